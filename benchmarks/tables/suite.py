"""The defaults beside their peers on real data: ``python -m benchmarks.tables.suite [KIND...]``.

It reads the folder ``suite`` in CUBEFOLD_DATA, whose ``tasks.json`` lists scenes, pairs and tables.
"""

import json
import os
import sys
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy import ndimage
from sklearn.metrics import balanced_accuracy_score, f1_score
from sklearn.model_selection import LeaveOneGroupOut, StratifiedGroupKFold

import cubefold as cf
from benchmarks.inputs import draw_labels, draw_strokes
from benchmarks.plain import peers

KINDS = ("points", "strokes", "scenes", "groups")
DRAWS, GAP = 10, 3


def read_scene(folder, task):
    """``name:west`` and ``name:east`` are halves, with the classes that both have."""
    name, *side = task.split(":")
    with np.load(folder / f"{name}.npz") as file:
        cube, truth = file["cube"], file["labels"].astype(int)
    if not side:
        return cube, truth
    half = truth.shape[1] // 2
    columns = {"west": slice(half), "east": slice(half + 4, None)}
    counts = [np.bincount(truth[:, c].ravel(), minlength=truth.max() + 1) for c in columns.values()]
    truth = np.where(np.minimum(*counts)[truth] >= 30, truth, 0)
    return cube[:, columns[side[0]]].copy(), truth[:, columns[side[0]]]


def scene_runs(folder, kind):
    """Each run's task, cube, labels, other cube or None, and truth."""
    tasks = json.loads((folder / "tasks.json").read_text())
    for pair in tasks["pairs"] if kind == "scenes" else ():
        (cube, known), (other, truth) = (read_scene(folder, task) for task in pair)
        for seed in range(3):
            yield " to ".join(pair), cube, draw_labels(known, 50, seed), other, truth
    for task in tasks["scenes"] if kind != "scenes" else ():
        cube, truth = read_scene(folder, task)
        for seed in range(DRAWS):
            is_points = kind == "points"
            labels = draw_labels(truth, 10, seed) if is_points else draw_strokes(truth, seed=seed)
            distance = ndimage.distance_transform_cdt(labels == 0, "chessboard")
            yield task, cube, labels, None, truth * (distance > (0 if is_points else GAP))


def scene_answers(folder, kind, honesty):
    for task, cube, labels, other, truth in scene_runs(folder, kind):
        if other is None:
            found = cf.classify(cube, labels)
        else:
            found = cf.fit(cube, labels).predict(other, confidence=True)
        honesty.append(judge(found, truth))
        test = truth > 0
        theirs = peers.of_scene(cube, labels, other, test)
        yield task, truth[test], {"auto": found.values[test], **theirs}


def table_answers(folder):
    for task in json.loads((folder / "tasks.json").read_text())["tables"]:
        with np.load(folder / f"{task}.npz") as file:
            spectra, labels, groups = file["X"].astype(float), file["y"], file["groups"]
        several = StratifiedGroupKFold(5, shuffle=True, random_state=0)
        splitter = several if groups.max() >= 10 else LeaveOneGroupOut()
        answers = defaultdict(labels.copy)
        for known, new in splitter.split(spectra, labels, groups):
            model = cf.fit(cf.Samples(spectra[known], labels[known], groups=groups[known]))
            answers["auto"][new] = model.predict(spectra[new])
            for name, found in peers.of_table(spectra[known], labels[known], spectra[new]).items():
                answers[name][new] = found
        yield task, labels, answers


def judge(found, truth):
    """The calibration error, the accuracy at 0.9 or more, and the interval's hit and width."""
    test = truth > 0
    confidence, right = np.nan_to_num(found.confidence[test]), (found.values == truth)[test]
    gaps = np.bincount(np.minimum(10 * confidence, 9).astype(int), right - confidence)
    sure, said = right[confidence >= 0.9], found.expected_accuracy
    actual = balanced_accuracy_score(truth[test], found.values[test])
    interval = (said.low <= actual <= said.high, said.high - said.low) if said else (0, np.nan)
    return abs(gaps).sum() / test.sum(), sure.mean() if len(sure) else np.nan, *interval


def print_kind(folder, kind):
    honesty, scores = [], defaultdict(list)
    runs = table_answers(folder) if kind == "groups" else scene_answers(folder, kind, honesty)
    for task, truth, answers in runs:
        macro = {"labels": np.unique(truth), "average": "macro", "zero_division": 0}
        scores[task].append([100 * f1_score(truth, each, **macro) for each in answers.values()])
    table = np.array([np.mean(rows, axis=0) for rows in scores.values()])
    table = np.column_stack([table, table[:, 1:].max(axis=1)])
    print(f"\n| {kind} | {' | '.join(answers)} | best peer |")
    for task, row in zip([*scores, "mean"], [*table, table.mean(axis=0)], strict=True):
        print(f"| {task} | {' | '.join(f'{score:.1f}' for score in row)} |")
    if honesty:
        words = (
            "Calibration error {:.1f}; {:.1f}% right at 0.9; {:.0f}% of intervals hold, {:.1f} wide"
        )
        print(words.format(*100 * np.nanmean(honesty, axis=0)), flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for each in sys.argv[1:] or KINDS:
        print_kind(Path(os.environ["CUBEFOLD_DATA"]) / "suite", each)
