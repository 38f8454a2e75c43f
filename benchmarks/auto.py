"""``auto`` beside a grid-searched SVM. ``python -m benchmarks.auto`` prints the accuracy tables.

Those need the real scenes and the splits in the folder that CUBEFOLD_DATA names.
"""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from scipy import ndimage
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import cubefold as cf
from benchmarks.harness import Job, command
from benchmarks.inputs import MICROSCOPE, draw_labels, draw_strokes, real_scenes, simulate_tissue
from benchmarks.plain.peers import filter_forest

GRID = {"svc__C": [1, 10, 100, 1000], "svc__gamma": [1e-4, 1e-3, 1e-2, 1e-1]}
SEEDS = range(10)

Split = tuple[np.ndarray, np.ndarray]


def grid_searched_svm(scene: cf.Scene, labels: np.ndarray) -> np.ndarray:
    cube = scene.read()
    search = GridSearchCV(make_pipeline(StandardScaler(), SVC()), GRID, cv=3)
    search.fit(cube[labels > 0], labels[labels > 0])
    return search.predict(cube.reshape(-1, cube.shape[2])).reshape(labels.shape)


def _beside_svm(name: str, scene: cf.Scene, truth: np.ndarray, per_class: int) -> Job:
    labels = draw_labels(truth, per_class)
    test = (truth > 0) & (labels == 0)
    return Job(
        f"auto, {name}, {per_class} labels a class",
        lambda: cf.classify(scene, labels),
        "scikit-learn, grid-searched SVM",
        lambda: grid_searched_svm(scene, labels),
        lambda *maps: "OA {:.1f} and {:.1f}".format(*(_score(m, truth, test) for m in maps)),
    )


def _beside_forest(name: str, cube: np.ndarray, truth: np.ndarray) -> Job:
    labels = draw_strokes(truth, 100)
    test = (truth > 0) & (labels == 0)
    return Job(
        f"auto, {name}, two strokes a class",
        lambda: cf.classify(cube, labels),
        "filter bank and forest",
        lambda: filter_forest(cube, labels, n_jobs=-1),
        lambda *maps: "OA {:.1f} and {:.1f}".format(*(_score(m, truth, test) for m in maps)),
        patience=15,
    )


def jobs(size: str, folder: Path) -> Iterator[Job]:
    if size == "small":
        for name, scene, truth in real_scenes():
            for per_class in (5, 30):
                yield _beside_svm(name, scene, truth.values, per_class)
        return
    truth = simulate_tissue(folder / "tissue.npy", MICROSCOPE)
    scene = cf.open_scene(folder / "tissue.npy")
    yield _beside_forest("simulated 696×520×128", np.load(folder / "tissue.npy"), truth)
    for name, real, reference in real_scenes():
        spans = [np.arange(side) % own for side, own in zip(MICROSCOPE, real.shape, strict=True)]
        tiled, classes = real.read()[np.ix_(*spans)], reference.values[np.ix_(*spans[:2])]
        yield _beside_forest(f"{name} tiled to 696×520×128", tiled, classes)
    for per_class in (5, 100):
        yield _beside_svm("simulated 696×520×128", scene, truth, per_class)
    painted = truth * (np.arange(len(truth)) % 80 < 11)[:, None]
    yield Job(
        f"auto, simulated 696×520×128, {np.count_nonzero(painted):,} painted labels",
        lambda: cf.classify(scene, painted),
        check=lambda found, _: f"OA {_score(found, truth, painted == 0):.1f}",
    )
    for side in (500, 1000, 2000):
        cube, labels = folder / f"cube_{side}.npy", folder / f"labels_{side}.npy"
        np.save(labels, draw_labels(simulate_tissue(cube, (side, side, 100)), 20))
        yield Job(
            f"cubefold classify, simulated {side}×{side}×100",
            command("classify", cube, labels, "-o", folder / "map.npy"),
        )


def _score(found: object, truth: np.ndarray, test: np.ndarray) -> float:
    return 100 * float(np.mean(np.asarray(found)[test] == truth[test]))


def _strokes(truth: np.ndarray, seed: int) -> np.ndarray:
    """One stroke in each class: the part of a 3×15 bar that touches a random pixel of it."""
    labels = np.zeros_like(truth)
    for row, column in np.argwhere(draw_labels(truth, 1, seed)):
        bar = np.zeros(truth.shape, bool)
        bar[max(row - 1, 0) : row + 2, max(column - 7, 0) : column + 8] = True
        pieces, _ = ndimage.label(bar & (truth == truth[row, column]))
        labels[pieces == pieces[row, column]] = truth[row, column]
    return labels


def _protocols(name: str, truth: np.ndarray) -> Iterator[tuple[str, list[Split]]]:
    def rest(masks: list[np.ndarray]) -> list[Split]:
        return [(train > 0, (truth > 0) & (train == 0)) for train in masks]

    if name == "Indian Pines":
        public = np.load(Path(os.environ["CUBEFOLD_DATA"]) / "indian_pines" / "splits.npz")
        yield from ((f"{n} a class", rest(public[f"random_{n}"])) for n in (5, 10, 20, 30))
        apart = zip(public["disjoint_20_train"], public["disjoint_20_test"], strict=True)
        yield "20 a class, other fields", list(apart)
    else:
        for n in (5, 20):
            yield f"{n} a class", rest([draw_labels(truth, n, seed) for seed in SEEDS])
    yield "one stroke a class", rest([_strokes(truth, seed) for seed in SEEDS])


def _errors(
    mapper: Callable[[np.ndarray], cf.ClassMap], truth: np.ndarray, splits: list[Split]
) -> np.ndarray:
    """The mean percentage of errors: overall, and in the more confident half."""
    errors = []
    for train, test in splits:
        found = mapper(truth * train)
        wrong = (found.values != truth)[test][np.argsort(found.confidence[test], kind="stable")]
        errors.append((wrong.mean(), wrong[len(wrong) // 2 :].mean()))
    return 100 * np.mean(errors, axis=0)


def print_accuracy(name: str, scene: cf.Scene, truth: np.ndarray) -> None:
    """A row for each protocol: OA, and in brackets the surer half's share of the error rate."""
    mappers = [
        lambda labels: cf.classify(scene, labels),
        lambda labels: cf.fit(scene, labels, "auto").predict(scene, truth, confidence=True),
        lambda labels: cf.classify(scene, labels, "tlapslrg", within=truth),
        lambda labels: cf.classify(scene, labels, "none", "1nn", within=truth),
    ]
    for protocol, splits in _protocols(name, truth):
        found = [_errors(mapper, truth, splits) for mapper in mappers]
        cells = [f"{100 - overall:.1f} ({surer / overall:.2f})" for overall, surer in found]
        print(f"| {name} | {protocol} | {' | '.join(cells)} |", flush=True)


def print_suggestions(name: str, scene: cf.Scene, truth: np.ndarray) -> None:
    """From 2 labels a class: eight rounds of ten suggestions, or 80 or 160 labels at random."""
    scores = []
    for seed in SEEDS:
        start = draw_labels(truth, 2, seed)
        order = np.random.default_rng(seed).permutation(np.flatnonzero(truth * (start == 0)))
        suggested, *drawn = (start.copy() for _ in range(3))
        for labels, count in zip(drawn, (80, 160), strict=True):
            labels.flat[order[:count]] = truth.flat[order[:count]]
        for _ in range(8):
            found = cf.suggest(scene, suggested, within=truth)
            suggested[found.rows, found.columns] = truth[found.rows, found.columns]
        scores.append([
            _score(cf.classify(scene, labels), truth, (truth > 0) & (labels == 0))
            for labels in (start, *drawn, suggested)
        ])  # fmt: skip
    print(f"| {name} | {' | '.join(f'{each:.1f}' for each in np.mean(scores, axis=0))} |")


if __name__ == "__main__":
    print("| Scene | Labels | auto | auto, saved | tlapslrg | Raw spectra, 1-NN |")
    for title, cube, reference in real_scenes():
        print_accuracy(title, cube, reference.values)
    print("\n| Scene | At the start | 80 at random | 160 at random | 80 suggested |")
    for title, cube, reference in real_scenes():
        print_suggestions(title, cube, reference.values)
