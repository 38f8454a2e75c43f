"""Evaluating simulated cohorts.

``python -m benchmarks.cohort`` runs one of the paper's size instead, which takes 5 GB of disk.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import (
    GridSearchCV,
    LeaveOneOut,
    StratifiedGroupKFold,
    permutation_test_score,
)
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, Normalizer, scale
from sklearn.svm import SVC

import cubefold as cf
from benchmarks import harness
from benchmarks.harness import Afresh, Job, command
from cubefold import cohort
from cubefold.cohort.permutation import left_out_scores, permutation_test

PERMUTATIONS = 99


def nested_validation(table: Path) -> int:
    """The same protocol and kinds of candidate in scikit-learn: how many patients lead right."""
    samples = cf.open_samples(table)
    X, y, patients = samples.values, samples.labels, samples.groups
    linear = [LinearDiscriminantAnalysis("lsqr", shrinkage=each) for each in ("auto", 0.3)]
    grid = {
        "normalise": [FunctionTransformer(scale, kw_args={"axis": 1}), Normalizer(), "passthrough"],
        "classify": [*linear, SVC(C=100)],
    }
    pipeline = Pipeline([("normalise", "passthrough"), ("classify", SVC())])
    search = GridSearchCV(pipeline, grid, cv=StratifiedGroupKFold(5), n_jobs=-1)
    right = 0
    for held in (patients == patient for patient in np.unique(patients)):
        search.fit(X[~held], y[~held], groups=patients[~held])
        right += np.bincount(search.predict(X[held])).argmax() == y[held][0]
    return int(right)


def permutation_job(table: Path) -> Job:
    samples = cf.open_samples(table)
    names, first = np.unique(samples.groups, return_index=True)
    patients, y = [samples.values[samples.groups == n] for n in names], samples.labels[first] - 1
    means = np.array([each.mean(axis=0) for each in patients])
    model = LinearDiscriminantAnalysis("lsqr", shrinkage=0.01)
    rng = np.random.default_rng(0)
    return Job(
        f"{PERMUTATIONS} permutations of {len(names)} patients",
        lambda: permutation_test([left_out_scores(patients)], y, PERMUTATIONS, rng).p,
        "scikit-learn's permutation_test_score",
        lambda: permutation_test_score(
            model, means, y, cv=LeaveOneOut(), n_permutations=PERMUTATIONS, n_jobs=-1
        )[2],
        lambda ours, theirs: f"p {ours:.2g} and {theirs:.2g}",
    )


def image_jobs(folder: Path, **size: object) -> Iterator[Job]:
    table = cohort.simulate(folder / "images", **size)
    cohort.fit(table, model := folder / "model.cubefold")
    what = "{images} images of {shape[0]}×{shape[1]}×{shape[2]}".format(**size)
    yield Job(f"cohort.check, {what}", lambda: cohort.check(table))
    yield Job(f"cubefold cohort check, {what}", command("cohort", "check", table))
    yield Job(f"cohort.fit, {what}", lambda: cohort.fit(table))
    yield Job(f"cubefold cohort fit, {what}", command("cohort", "fit", table, "-o", model))
    yield Job(f"cohort.diagnose, {what}", lambda: cohort.diagnose(model, table))
    for name, arguments in (("evaluate", [table]), ("diagnose", [model, table])):
        yield Job(
            f"cubefold cohort {name}, {what}",
            Afresh(folder / name, "cohort", name, *arguments),
            check=lambda printed, _: printed.splitlines()[1].partition(". ")[0],
        )


def jobs(size: str, folder: Path) -> Iterator[Job]:
    large = size == "large"
    patients, bands = ((10, 9), 128) if large else ((5, 5), 48)
    table = cohort.simulate(
        folder / "spectra", patients=patients, spectra=20, shape=(1, 1, bands), signal=0.4
    )
    yield Job(
        f"evaluate, {sum(patients)} patients with 20 spectra of {bands} bands",
        lambda: cohort.evaluate(table).summary["leading_right"],
        "scikit-learn, nested",
        lambda: nested_validation(table),
        lambda ours, theirs: f"{ours} and {theirs} patients lead right",
    )
    yield permutation_job(table)
    side = 128 if large else 64
    yield from image_jobs(
        folder, patients=patients, images=2 * sum(patients), shape=(side, side, bands)
    )


if __name__ == "__main__":
    print(harness.HEADER)
    with tempfile.TemporaryDirectory() as name:
        for job in image_jobs(Path(name), images=54, shape=(696, 520, 128), region_pixels=5000):
            print(harness.run(job))
