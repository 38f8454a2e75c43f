"""Turn methods, splits and sweeps into tasks, so that nothing is fitted twice."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from cubefold.errors import CubefoldError
from cubefold.evaluation.metrics import Accuracy
from cubefold.evaluation.results import Run, Scores, ScoreTable, Split, Sweep
from cubefold.model.candidate import describe
from cubefold.runner.runner import Runner
from cubefold.runner.tasks import Outcome, Task, fingerprint
from cubefold.workflows.compare.competitors import Competitor, require_taker
from cubefold.workflows.compare.data import KINDS, ComparisonData
from cubefold.workflows.compare.plan import SIZES, Plan, SweepPlan
from cubefold.workflows.compare.trial import Fold, forget_scenes, nested_size, run_trial


@dataclass(frozen=True)
class _Slot:
    """Where the result of one variant of a task belongs."""

    scores: Scores
    split: Split
    repeat: int
    task: int
    variant: int


class Schedule:
    """Hands out empty scores, and fills them all in when it is run."""

    def __init__(self, data: ComparisonData, plan: Plan, competitors: list[Competitor]) -> None:
        self.data, self.plan, self.competitors = data, plan, competitors
        self.tasks: list[Task] = []
        self._slots: list[_Slot] = []
        self._folds: dict[str, Fold] = {}

    def table(self, kind: Any) -> ScoreTable:
        """Every method on one kind of split."""
        split = self.data.split(kind, self.plan, max(each.window for each in self.competitors))
        scores = {
            each.name: self._add([each], split, detailed=True)[0] for each in self.competitors
        }
        return ScoreTable(split, scores)

    def sweep(self, sweep: SweepPlan, kind: Any) -> Sweep:
        """The methods that have the swept parameters, at every point of the grid."""
        keys = list(sweep.grid)
        points = list(product(*sweep.grid.values()))
        variants = {
            competitor.name: [
                competitor.adopting(dict(zip(keys, point, strict=True))) for point in points
            ]
            for competitor in self._swept(sweep, kind)
        }
        # One buffer for all points, so that they share their test pixels.
        everyone = [*self.competitors, *(each for row in variants.values() for each in row)]
        window = max(each.window for each in everyone)
        by_size = defaultdict(list)
        for index, point in enumerate(points):
            size = tuple((k, v) for k, v in zip(keys, point, strict=True) if k in SIZES)
            by_size[size].append(index)

        scores: dict[str, dict[int, Scores]] = defaultdict(dict)
        for size, members in by_size.items():
            changes: dict[str, Any] = {**dict.fromkeys(SIZES if size else ()), **dict(size)}
            plan = replace(self.plan, repeats=sweep.repeats or self.plan.repeats, **changes)
            split = self.data.split(kind, plan, window)
            for name, row in variants.items():
                for indices in _sharing_a_fit(row, members):
                    added = self._add([row[index] for index in indices], split, detailed=False)
                    scores[name].update(zip(indices, added, strict=True))
        ordered = {name: {p: row[i] for i, p in enumerate(points)} for name, row in scores.items()}
        return Sweep(split.name, sweep.grid, ordered)

    def run(self, runner: Runner) -> None:
        try:
            outcomes = runner.run(self.tasks, self.data.name)
        finally:
            forget_scenes()
        for slot in self._slots:
            slot.scores.runs.append(_score(slot, outcomes[slot.task]))

    def _swept(self, sweep: SweepPlan, kind: Any) -> list[Competitor]:
        settings = [key for key in sweep.grid if key not in SIZES]
        if len(settings) < len(sweep.grid) and kind not in KINDS:
            raise CubefoldError("This split fixes the training size, so that cannot be swept.")
        by_name = {each.name: each for each in self.competitors}
        if unknown := set(sweep.methods or ()) - by_name.keys():
            raise CubefoldError(f"A sweep names {min(unknown)!r}, which is not in the comparison.")
        chosen = [by_name[name] for name in sweep.methods or by_name]
        for key in settings:
            require_taker(chosen, key)
        return [each for each in chosen if not settings or any(map(each.takes, settings))]

    def _add(self, variants: Sequence[Competitor], split: Split, detailed: bool) -> list[Scores]:
        scores = [Scores(each.facts, [], {}) for each in variants]
        who = [(each.identity, describe(each.tuning)) for each in variants]
        for repeat in range(len(split.folds)):
            key, fold = self._fold(split, repeat)
            details = detailed and repeat == 0
            slot = partial(_Slot, split=split, repeat=repeat, task=len(self.tasks))
            self._slots += [slot(each, variant=index) for index, each in enumerate(scores)]
            self.tasks.append(Task(run_trial, (variants, fold, details), [who, key, details]))
        return scores

    def _fold(self, split: Split, repeat: int) -> tuple[str, Fold]:
        (train, test), data = split.folds[repeat], self.data
        seed = int(np.random.SeedSequence([self.plan.random_state, repeat]).generate_state(1)[0])
        disjoint = split.overlap == 0
        # Tuning holds out what the split does, so that it aims at the same test.
        dataset, scene_hash = replace(data.dataset, maps=()), data.hashes["data"]
        if dataset.scene.preparation.learns:
            dataset = dataset.with_learned_steps(train)
            scene_hash = fingerprint([scene_hash, train])  # each repeat has a scene of its own
        known = (replace(dataset, groups=None) if split.mixes_groups else dataset)[train]
        key = fingerprint([data.hashes, train, test, seed, disjoint, known.groups])
        if key not in self._folds:
            self._folds[key] = Fold(known, dataset.pixels[test], seed, scene_hash, disjoint)
        return key, self._folds[key]


def _sharing_a_fit(variants: list[Competitor], indices: list[int]) -> list[list[int]]:
    """Group the variants whose methods are the same, but for their nested components."""
    groups = defaultdict(list)
    for index in indices:
        competitor = variants[index]
        settings = competitor.method.get_params()
        if nested_size(competitor):
            settings["n_components"] = "nested"
        groups[index if competitor.tuning else fingerprint(describe(settings))].append(index)
    return list(groups.values())


def _score(slot: _Slot, outcome: Outcome) -> Run:
    train, test = slot.split.folds[slot.repeat]
    run = Run(
        slot.repeat, len(train), len(test), messages=tuple(each.text for each in outcome.messages)
    )
    result: dict[str, Any] = (
        {"error": outcome.error} if outcome.error else dict(outcome.value[slot.variant])
    )
    if "error" in result:
        return replace(run, **result)
    slot.scores.details.update(result.pop("details"))
    accuracy = Accuracy.of(slot.split.labels[test], result["predicted"], slot.split.classes)
    return replace(run, accuracy=accuracy, **result)
