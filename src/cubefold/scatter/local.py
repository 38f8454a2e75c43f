"""Scatters in which every pair of samples counts, the more the nearer they are."""

import numpy as np

from cubefold.arrays.blocks import CACHE_BYTES, blocks
from cubefold.arrays.lifting import distance_columns, lift, middle_row
from cubefold.arrays.order import class_batches, class_blocks
from cubefold.arrays.threads import thread_map
from cubefold.scatter.classes import means_and_between
from cubefold.solvers.eigen import ScatterPair

STRIP = 128
"""The rows of an affinity matrix that are held at once."""

SHARES = 8
"""The classes are dealt out to at most so many tasks, each with scatters of its own."""


def local_fisher_scatters(
    samples: np.ndarray, sorted_labels: np.ndarray, widths: np.ndarray
) -> ScatterPair:
    """LFDA's scatters, for the affinity A_ij = exp(−‖x_i − x_j‖² / (η_i η_j)) within a class."""
    means, between = means_and_between(samples, sorted_labels)
    within, sizes = np.zeros_like(between), np.bincount(sorted_labels)
    densest = np.lexsort((widths, sorted_labels))[sizes.cumsum() - sizes]  # never a hot pixel
    for batch in class_batches(sorted_labels, 2 * STRIP):
        own, labels = samples[batch], sorted_labels[batch]
        centred = own - samples[densest[labels]]
        pull = _local_pull(centred, labels, widths[batch]) / sizes[labels, None]
        within += centred.T @ pull
        between += centred.T @ (
            (own - means[labels] - pull) * (1 - sizes / len(samples))[labels, None]
        )
    return ScatterPair(large=(between + between.T) / 2, small=(within + within.T) / 2)


def _local_pull(centred: np.ndarray, labels: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """The P for which the symmetric part of XᵀP is ½ Σ A_ij (x_i − x_j)(x_i − x_j)ᵀ.

    A is symmetric, so only its lower half is made, one strip at a time.
    """
    lifted = lift(centred, 0.0)
    sharpness = 1 / np.maximum(widths, 1e-100)[:, None]  # a width of 0 links only duplicates
    scaled = lifted * sharpness
    pull, degrees = np.empty_like(lifted), np.zeros(len(centred))
    for strip in blocks(len(centred), 1, STRIP):
        affinity = (distance_columns(lifted[strip]).T * -sharpness[strip]) @ scaled[: strip.stop].T
        np.exp(np.clip(affinity, -200, 0, out=affinity), out=affinity)
        affinity[:, strip] = np.tril(affinity[:, strip], -1)
        if labels[0] != labels[-1]:
            affinity *= labels[strip, None] == labels[: strip.stop]
        pull[strip] = affinity @ lifted[: strip.stop]
        degrees[: strip.stop] += affinity.sum(axis=0)
    degrees += pull[:, -1]
    return centred * degrees[:, None] - 2 * pull[:, :-2]


def nonparametric_scatters(samples: np.ndarray, sorted_labels: np.ndarray) -> ScatterPair:
    """NWFE's scatters of each sample about a local mean of each other class, and of its own.

    A local mean weighs a class's samples by their inverse distances. A difference counts by its
    own inverse length, normalised over the sample's class.
    """
    lifted, members = lift(samples, middle_row(samples)), class_blocks(sorted_labels)

    def about(classes: list[slice]) -> np.ndarray:
        pair = np.zeros((2, samples.shape[1], samples.shape[1]))
        for block in classes:
            differences = _from_local_means(lifted, lifted[block])
            shares = _inverse(np.sqrt(np.vecdot(differences, differences)))
            shares *= _inverse(np.bincount(sorted_labels, shares))[sorted_labels]
            differences *= np.sqrt(shares)[:, None]
            pair[1] += differences[block].T @ differences[block]
            differences[block] = 0
            pair[0] += differences.T @ differences
        return pair

    count = min(len(members), SHARES) if len(samples) > 4 * samples.shape[1] else 1
    pairs = thread_map(about, [members[first::count] for first in range(count)])
    return ScatterPair(*np.sum(pairs, axis=0))


def _from_local_means(lifted: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Each lifted sample less its local mean of the members; 0 where all are its duplicates."""
    differences, columns = np.empty((len(lifted), lifted.shape[1] - 2)), distance_columns(members)
    for strip in blocks(len(lifted), 8 * len(members), max(CACHE_BYTES, 8 * len(members) * STRIP)):
        own = lifted[strip]
        weights = own @ columns
        rounding = 1e-13 * own[:, -2:-1] + 1e-28
        weights[weights <= rounding] = np.inf
        np.divide(1, np.sqrt(weights, out=weights), out=weights)
        totals = weights @ members[:, -1:]
        weights *= _inverse(totals)
        means = np.matmul(weights, members[:, :-2], out=differences[strip])
        np.subtract(own[:, :-2], means, out=means)
        means[totals[:, 0] == 0] = 0
    return differences


def _inverse(values: np.ndarray) -> np.ndarray:
    """1 / v, or 0 where v is 0: a sample and its duplicates say nothing about each other."""
    return np.divide(1, values, out=np.zeros_like(values), where=values > 1e-14)
