"""The solvers of the low-rank methods, beside plain versions with a full SVD and a solve."""

import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import cubefold as cf
from benchmarks.harness import Job
from benchmarks.inputs import real_scenes
from benchmarks.plain import low_rank as plain
from benchmarks.plain import tlapslrg as plain_graph
from benchmarks.tensor_lpp import faces
from benchmarks.tlapslrg import patches
from cubefold.graphs.low_rank import distances, unit_spread
from cubefold.methods.joint_low_rank import PCA_MARGIN
from cubefold.solvers.low_rank import TOL, LowRankSolver


def joint_job(count: int) -> Job:
    name, images, _ = faces()
    rows = images[np.random.default_rng(0).choice(len(images), count, replace=False)]
    rows = rows.reshape(count, -1)
    return Job(
        f"Joint low-rank projection of {count:,} images, {name}",
        lambda: cf.JointLowRankProjection(50).fit(rows).objective_[-1],
        "The paper's method",
        lambda: plain.joint_projection(rows, 50, math.ceil(PCA_MARGIN * 50))[1],
        lambda ours, theirs: f"objective {ours / theirs - 1:+.2%}",
    )


def representation_job(
    name: str, rows: np.ndarray, costs: np.ndarray, penalty: float, tol: float = TOL
) -> Job:
    value = partial(plain.objective, rows, costs=costs, error_penalty=penalty)
    return Job(
        name,
        lambda: LowRankSolver(len(rows), tol).solve(rows, costs, penalty),
        "The augmented Lagrangian method",
        partial(plain.representation, rows, costs, penalty),
        lambda ours, theirs: f"objective {value(ours) / value(theirs) - 1:+.2%}",
    )


def class_graph_job(name: str, rows: np.ndarray, tol: float) -> Job:
    def value(W: np.ndarray) -> float:
        """Algorithm 1 leaves a little on the diagonal, which the problem forbids."""
        return plain_graph.objective(rows, W - np.diag(np.diag(W)), manifold_penalty=0)

    return Job(
        name,
        partial(cf.graphs.sparse_low_rank_graph, rows, manifold_penalty=0, tol=tol),
        "Algorithm 1",
        partial(plain_graph.algorithm_1, rows, manifold_penalty=0),
        lambda ours, theirs: f"objective {value(ours) / value(theirs) - 1:+.2%}",
    )


def jobs(size: str, folder: Path) -> Iterator[Job]:
    count = 300 if size == "small" else 1000
    yield joint_job(count)

    lspp, lrpp = cf.LSPP(), cf.LRPP()
    for where, scene, truth in real_scenes():
        pixels, _ = scene.labelled_pixels(truth)
        chosen = np.random.default_rng(0).choice(len(pixels), count, replace=False)
        rows = unit_spread(np.asarray(pixels[chosen], np.float64))
        spectra = f"graph of {count:,} spectra, {where}"
        costs = np.where(np.eye(count, dtype=bool), np.inf, lspp.sparse_penalty)
        yield representation_job(f"LSPP's {spectra}", rows, costs, lspp.error_penalty, lspp.tol)
        costs, penalty = distances(rows) / lrpp.rank_penalty, lrpp.error_penalty / lrpp.rank_penalty
        yield representation_job(f"LRPP's {spectra}", rows, costs, penalty)

        flat = patches(scene, truth, count)
        centres = flat.reshape(count, 81, -1)[:, 40].copy()
        yield class_graph_job(f"SLGDA's {spectra}", centres, cf.SLGDA().tol)
        name = f"TSLGDA's graph of {count:,} patches, {where}"
        yield class_graph_job(name, flat, cf.TSLGDA().tol)
        yield class_graph_job(f"{name}, tol = 0.2", flat, 0.2)
