"""Orders of rows that do not depend on the order in which the rows came."""

from itertools import pairwise

import numpy as np


def order_by_value(samples: np.ndarray, labels: np.ndarray | None = None) -> np.ndarray:
    """Sort samples along one fixed direction. Only duplicates tie, and scale does not matter."""
    flat = samples.reshape(len(samples), -1)
    direction = np.sqrt(np.arange(flat.shape[1]) + np.pi)
    # Unlike BLAS, einsum rounds a row the same way wherever it stands.
    key = np.einsum("ij,j->i", flat, direction)
    return np.lexsort((key,) if labels is None else (labels, key))


def order_by_position(images: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Sort pixels along each image's Z-curve, on which even steps cover a region evenly."""
    rows, columns = rows.astype(np.int64), columns.astype(np.int64)
    curve = np.zeros_like(rows)
    for bit in range(int(max(rows.max(initial=0), columns.max(initial=0))).bit_length()):
        curve |= (rows >> bit & 1) << (2 * bit + 1) | (columns >> bit & 1) << (2 * bit)
    return np.lexsort((curve, images))


def evenly(count: int, at_most: int) -> np.ndarray:
    """Indices of at most ``at_most`` of ``count`` rows, at even steps."""
    kept = min(count, at_most)
    return (2 * np.arange(kept) + 1) * count // max(1, 2 * kept)


def cap_classes(order: np.ndarray, labels: np.ndarray, at_most: int | None) -> np.ndarray:
    """Regroup the rows in ``order`` by class, and thin each class evenly to ``at_most`` rows."""
    order = order[np.argsort(labels[order], kind="stable")]
    members = [order[block] for block in class_blocks(labels[order])]
    if not at_most or all(len(rows) <= at_most for rows in members):
        return order
    return np.concatenate([rows[evenly(len(rows), at_most)] for rows in members])


def fair_share(class_sizes: np.ndarray, total: int) -> int:
    """The largest cap on a class that keeps all classes within ``total``; at least 1."""
    sizes = np.sort(class_sizes)
    left_by_smaller = total - (np.cumsum(sizes) - sizes)
    return max(1, int(np.max(left_by_smaller // np.arange(len(sizes), 0, -1))))


def class_blocks(sorted_labels: np.ndarray) -> list[slice]:
    """The slice that each class takes up in sorted labels."""
    changes = np.flatnonzero(sorted_labels[1:] != sorted_labels[:-1]) + 1
    edges = [0, *changes.tolist(), len(sorted_labels)] if len(sorted_labels) else []
    return [slice(*pair) for pair in pairwise(edges)]


def class_batches(sorted_labels: np.ndarray, at_most: int) -> list[slice]:
    """Slices that each hold one class, or several with at most ``at_most`` rows together."""
    batches: list[slice] = []
    for block in class_blocks(sorted_labels):
        joins = batches and block.stop - batches[-1].start <= at_most
        batches.append(slice(batches.pop().start, block.stop) if joins else block)
    return batches
