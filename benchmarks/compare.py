"""Comparisons and scores, beside the scripts that people write for them with scikit-learn."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy.ndimage import uniform_filter
from sklearn import metrics
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC

import cubefold as cf
from benchmarks.harness import Afresh, Job, Process, command

SCORE_SCRIPT = """
import sys, numpy as np
from sklearn import metrics
mapped, truth = map(np.load, sys.argv[1:])
pair = truth[truth > 0], mapped[truth > 0]
print(metrics.accuracy_score(*pair), metrics.cohen_kappa_score(*pair))
print(metrics.confusion_matrix(*pair), np.bincount(mapped.ravel()))
"""


def jobs(size: str, folder: Path) -> Iterator[Job]:
    yield from _comparisons(repeats=2 if size == "small" else 10, folder=folder)
    yield from _scores(side=700 if size == "small" else 2200, folder=folder)


def _comparisons(repeats: int, folder: Path) -> Iterator[Job]:
    scene, truth = cf.datasets.indian_pines()
    pixels, y = scene.labelled_pixels(truth)
    X = np.asarray(pixels, float)
    splitter = cf.splits.RandomSplit(20, n_splits=repeats)
    common = {"split": "random", "repeats": repeats, "controls": "basic"}

    def by_scikit_learn(classifier: Any) -> dict[str, float]:
        """PCA and the same four controls."""
        lda = LinearDiscriminantAnalysis(solver="eigen", shrinkage="auto")
        smooth = uniform_filter(scene.read(), (9, 9, 1))[pixels.rows, pixels.columns].astype(float)
        entrants = {
            "pca": (make_pipeline(PCA(30), classifier), X),
            "none": (classifier, X),
            "lda": (make_pipeline(lda, classifier), X),
            "mean-lda": (make_pipeline(lda, classifier), smooth),
            "position": (KNeighborsClassifier(1), np.c_[pixels.rows, pixels.columns]),
        }
        return {
            name: 100 * cross_val_score(model, table, y, cv=splitter, n_jobs=-1).mean()
            for name, (model, table) in entrants.items()
        }

    # The same 20 candidates and 3 folds as TunedSVC.
    search = GridSearchCV(SVC(), {"C": [1, 10, 100, 1000], "gamma": 4.0 ** np.arange(-2, 3)}, cv=3)
    yield Job(
        f"PCA and the controls, tuned SVM, {repeats} repeats",
        lambda: cf.compare(scene, truth, "pca", **common).first["pca"].overall.mean,
        "cross_val_score",
        lambda: by_scikit_learn(make_pipeline(_UnitVariance(), search))["pca"],
        lambda ours, theirs: f"PCA's OA {ours:.1f} and {theirs:.1f}",
    )

    sizes = list(range(2, 41, 2))

    def our_sweep() -> np.ndarray:
        sweep = {"n_components": sizes, "methods": ["pca"]}
        result = cf.compare(scene, truth, "pca", classifier="1nn", sweep=sweep, **common)
        return result.sweeps[0].overall("pca")

    def their_sweep() -> np.ndarray:
        by_scikit_learn(KNeighborsClassifier(1))
        pipe = make_pipeline(PCA(), KNeighborsClassifier(1))
        grid = {"pca__n_components": sizes}
        search = GridSearchCV(pipe, grid, cv=splitter, refit=False, n_jobs=-1).fit(X, y)
        return 100 * search.cv_results_["mean_test_score"]

    yield Job(
        f"A sweep of {len(sizes)} sizes of PCA and the controls, 1-NN, {repeats} repeats",
        our_sweep,
        "GridSearchCV",
        their_sweep,
        lambda ours, theirs: f"OA within {np.abs(ours - theirs).max():.2f}",
    )

    yield Job(
        f"cubefold compare indian_pines, {repeats} repeats, with its report",
        Afresh(folder / "comparisons", "compare", "indian_pines", "--repeats", repeats),
    )


class _UnitVariance(FunctionTransformer):
    def fit(self, X: np.ndarray, y: object = None) -> "_UnitVariance":
        self.scale_ = np.sqrt(X.var(axis=0).sum())
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return X / self.scale_


def _scores(side: int, folder: Path) -> Iterator[Job]:
    """On simulated maps of 16 classes."""
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 17, (side // 10,) * 2, np.uint8).repeat(10, 0).repeat(10, 1)
    mapped = np.where(
        rng.random(truth.shape) < 0.8, truth, rng.integers(1, 17, truth.shape, np.uint8)
    )
    files = folder / "map.npy", folder / "truth.npy"
    np.save(files[0], mapped)
    np.save(files[1], truth)

    def by_scikit_learn() -> float:
        pair = truth[truth > 0], mapped[truth > 0]
        metrics.confusion_matrix(*pair), metrics.accuracy_score(*pair), np.bincount(mapped.ravel())
        return metrics.cohen_kappa_score(*pair)

    yield Job(
        f"Score a {side}×{side} map",
        lambda: cf.score(mapped, truth).kappa,
        "sklearn.metrics",
        by_scikit_learn,
        lambda ours, theirs: f"kappa within {abs(ours - theirs):.0e}",
    )
    yield Job(
        f"cubefold score, {side}×{side}",
        command("score", *files),
        "a script with sklearn.metrics",
        Process("-c", SCORE_SCRIPT, *files),
    )
