"""Tensor LPP beside a loop over the graph's edges, and its projection beside TensorLy's."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from scipy.linalg import subspace_angles
from tensorly.tenalg import multi_mode_dot

import cubefold as cf
from benchmarks.harness import Job
from benchmarks.plain import tensor_lpp as plain


def simulate_images(count: int, n_classes: int = 38) -> tuple[np.ndarray, np.ndarray]:
    """Each class is a pattern of 32×32, under light that mixes eight others, and noise."""
    rng = np.random.default_rng(0)
    labels = np.arange(count) % n_classes + 1
    patterns, lights = rng.random((n_classes + 1, 1024)), rng.random((8, 1024))
    images = rng.random((count, 8)) @ lights
    for start in range(0, count, 1000):
        some = slice(start, start + 1000)
        images[some] += patterns[labels[some]] + 0.3 * rng.random(images[some].shape)
    return images.reshape(count, 32, 32), labels


def faces() -> tuple[str, np.ndarray, np.ndarray]:
    """Yale B at unit length if CUBEFOLD_DATA holds it, or as many simulated images."""
    if not Path(os.environ.get("CUBEFOLD_DATA") or "-").is_dir():
        return "simulated", *simulate_images(2414)
    samples = cf.datasets.yale_b()
    images = np.asarray(samples, np.float64)
    return "Yale B", images / np.linalg.norm(images, axis=(1, 2), keepdims=True), samples.labels


def ours(images: np.ndarray, labels: np.ndarray | None) -> list[np.ndarray]:
    method = cf.TensorLPP((15, 15), supervised=labels is not None, shrinkage=0, tol=0)
    return method.fit(images, labels).factors_


def by_edges(images: np.ndarray, labels: np.ndarray | None) -> list[np.ndarray]:
    W = plain.heat_graph(images) if labels is None else plain.cosine_graph(images, labels)
    return plain.tensor_lpp(images, W, (15, 15))


def angle(factors: list[np.ndarray], others: list[np.ndarray]) -> str:
    angles = [subspace_angles(a.T, b.T).max() for a, b in zip(factors, others, strict=True)]
    return f"within {np.degrees(max(angles)):.0e}°"


def projection_job(name: str, images: np.ndarray) -> Job:
    method = cf.TensorLPP((15, 15)).fit(images[:200])
    rows, columns = method.factors_[0], method.factors_[1] / method.scale_
    offset = rows @ method.mean_ @ columns.T
    return Job(
        f"Project {len(images):,} images in both modes, {name}",
        partial(method.transform_tensors, images),
        "TensorLy",
        lambda: multi_mode_dot(images, [rows, columns], [1, 2]) - offset,
        lambda ours, theirs: f"within {abs(ours - theirs).max():.0e}",
        ("BLAS", lambda: rows @ (columns @ images.reshape(-1, 32).T).reshape(-1, 32).T),
    )


def jobs(size: str, folder: Path) -> Iterator[Job]:
    name, images, labels = faces()
    if size == "small":
        images, labels = images[::10], labels[::10]
    for graph, given in (("heat", None), ("supervised", labels)):
        yield Job(
            f"Tensor LPP of {len(images):,} images, {name}, {graph} graph",
            partial(ours, images, given),
            "A loop over the edges",
            partial(by_edges, images, given),
            angle,
        )
    yield projection_job(name, np.ascontiguousarray(images))
