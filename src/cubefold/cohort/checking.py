"""Find every problem of a cohort at once, before any long work."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from cubefold.arrays.blocks import require_memory
from cubefold.arrays.threads import thread_map
from cubefold.cohort.batches import Batching, find_batchings
from cubefold.cohort.model import CohortModel
from cubefold.cohort.regions import Region
from cubefold.cohort.sampling import RegionSample, shared_images, shared_spectra
from cubefold.cohort.table import Cohort, Problem
from cubefold.data.bands import Bands, choose_bands
from cubefold.data.nodata import empty_bands
from cubefold.data.preparation import Preparation
from cubefold.errors import CubefoldError
from cubefold.io.dataset import Reading
from cubefold.messages import notice, one_notice_of_each_kind, send, warn
from cubefold.model.input_spec import InputSpec
from cubefold.report.text import assumed
from cubefold.report.wording import counted
from cubefold.runner.tasks import Task, attempt

MAX_SATURATED = 0.05
Found = TypeVar("Found")


@dataclass(eq=False, repr=False)
class Check:
    """What :func:`check` found. Printing it lists every problem.

    Attributes
    ----------
    problems : list of Problem
    regions, samples : by the index of the entry, for those that could be read
    bands : the indices of the bands to use, if not all
    batchings : the ways in which the patients fall into batches
    confounding : why the batch gives the diagnosis away, if it does
    assumptions : whatever was assumed about the files
    """

    cohort: Cohort
    problems: list[Problem]
    regions: dict[int, Region] = field(default_factory=dict)
    samples: dict[int, RegionSample] = field(default_factory=dict)
    bands: np.ndarray | None = None
    batchings: list[Batching] = field(default_factory=list)
    confounding: str = ""
    assumptions: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        """Whether the work can go on. Warnings do not stop it."""
        return not any(problem.serious for problem in self.problems)

    @property
    def warnings(self) -> list[str]:
        return [problem.message for problem in self.problems if not problem.serious]

    @property
    def files(self) -> tuple[Path, ...]:
        """All that no output may replace."""
        named = (path for entry in self.cohort.entries for path in entry.paths.values())
        read = (path for region in self.regions.values() for path in region.files)
        return tuple(dict.fromkeys((self.cohort.path, *named, *read)))

    @property
    def cube_files(self) -> list[Path]:
        """Those that a worker must see. Point spectra travel with their tasks."""
        images = (region for region in self.regions.values() if region.entry.spectra is None)
        return [path for region in images for path in region.files]

    def preparation(self, steps: tuple[str, ...] = ()) -> Preparation:
        """The cohort's bands and then these steps, which have learned nothing yet."""
        outlines = (region.outline for region in self.regions.values())
        usual = max(outlines, key=lambda outline: outline.wavelengths is not None)
        return Preparation(bands=self.bands, steps=steps).along(
            usual.wavelengths, usual.good_bands, str(self.cohort.path)
        )

    def require(self) -> None:
        """Raise one error with every problem, or else pass the warnings on."""
        if not self.ok:
            raise CubefoldError(str(self))
        for message in self.warnings:
            warn(message)

    def note(self, index: int, message: str, serious: bool = True) -> None:
        """Add a problem of one entry for each line of the message."""
        place = self.cohort.entries[index].place
        lines = self.as_typed(message).split("\n")
        self.problems += [Problem(f"{place}: {line}", (index,), serious) for line in lines]

    def as_typed(self, message: str) -> str:
        """Cubes are opened by their whole paths. Spell them as the user did."""
        if self.cohort.path.is_absolute():
            return message
        folder = re.escape(f"{Path.cwd()}{os.sep}")
        return re.sub(rf"(^|[\s('\"]){folder}", r"\1", message)

    def open_regions(self, reading: Reading, use_glass: bool) -> None:
        """Read every header and mask."""
        entries = self.cohort.entries
        self.regions = self._each(
            range(len(entries)),
            lambda index: Region.open(entries[index], reading, use_glass),
            "Opening",
        )
        self.problems += shared_spectra(self.regions)

    def settle_glass(self) -> None:
        """Glass is the white reference of all images, or of none."""
        lacking = [each.entry.name for each in self.regions.values() if each.lamp is None]
        if self.regions and not lacking:
            notice("No white reference is given, so each image's bare glass serves as one.")
        elif len(lacking) < len(self.regions):
            notice(
                f"Bare glass is not used as a white reference, as {len(lacking)} of the images "
                f"show none that is unsaturated, such as {lacking[0]}."
            )
            self.regions = {at: replace(each, lamp=None) for at, each in self.regions.items()}

    def check_batches(self, allow_confounding: bool) -> None:
        self.batchings = find_batchings(self.cohort, self.regions)
        reasons = (each.confounding(self.cohort) for each in self.batchings)
        self.confounding = next(filter(None, reasons), "")
        if self.confounding and not allow_confounding:
            remedy = (
                "Measure some patients of each diagnosis in one batch. If this is intended, say "
                "so with --allow-confounding."
            )
            self.problems.append(Problem(f"{self.confounding} {remedy}"))

    def compare_with_each_other(self) -> None:
        """The odd ones out are those that differ from most."""

        def bands_of(region: Region) -> tuple[int, bytes]:
            wavelengths = region.outline.wavelengths
            return region.outline.shape[2], b"" if wavelengths is None else wavelengths.tobytes()

        regions = list(self.regions.values())
        if not regions:
            return
        counts = Counter(region.outline.shape[2] for region in regions)
        kinds = Counter(map(bands_of, regions))
        usual = max(
            regions, key=lambda r: (counts[bands_of(r)[0]], any(bands_of(r)[1]), kinds[bands_of(r)])
        )
        references = Counter(region.entry.references for region in regions).most_common(1)[0][0]
        for index, region in self.regions.items():
            self._compare_references(index, references, "most others have")
            try:
                InputSpec.of_scenes((usual.outline, region.outline))
            except CubefoldError as error:
                self.note(index, str(error))

    def compare_with_model(self, model: CohortModel, resample: bool) -> None:
        if not self.cohort.has_images and any(stage.halo for stage in model.model.stages):
            raise CubefoldError(
                f"The model looks at each pixel's surroundings, and {self.cohort.path} holds "
                "point spectra. Give it images, or fit on point spectra."
            )
        intake = model.model.intake
        plain = Preparation(bands=intake.preparation.bands)
        bands_only = replace(intake, preparation=plain, calibrated=False)
        for index, region in self.regions.items():
            self._compare_references(index, model.references, "the model's images had")
            if model.glass and region.lamp is None and "white" not in region.entry.references:
                self.note(
                    index,
                    "The model takes bare glass for its white reference, and none that is "
                    "unsaturated shows here. Scan it again with some glass in view.",
                )
            try:
                bands_only(region.outline, resample)
            except CubefoldError as error:
                self.note(index, str(error))

    def sample(self, wanted: Mapping[int, int], reach: int = 0, random_state: int = 0) -> None:
        """Visit each cube once: for its sample, and for the training pixels that are wanted."""

        def visit(index: int) -> RegionSample:
            region = self.regions[index]
            return RegionSample.of(
                region, region.scene(), wanted.get(index, 0), reach, random_state
            )

        bands = max((region.outline.shape[2] for region in self.regions.values()), default=0)
        require_memory(
            4 * bands * sum(wanted.values()) * (2 * reach + 1) ** 2,
            f"Holding {sum(wanted.values()):,} training pixels with their windows",
            "Lower the training share.",
        )
        self.samples = self._each(list(self.regions), visit, "Checking")
        line_hashes = {index: sample.line_hash for index, sample in self.samples.items()}
        self.problems += shared_images(self.regions, line_hashes)

    def check_values(self, bands: Bands | None, max_saturated: float) -> None:
        """Settle which bands are used, and look for saturated and missing values in them."""
        counts = Counter(sample.spectra.shape[1] for sample in self.samples.values())
        count = max(counts, key=counts.__getitem__, default=0)
        usual = [sample for sample in self.samples.values() if sample.spectra.shape[1] == count]
        if usual:
            outline = usual[0].region.outline
            wanted = slice(None) if bands is None else bands
            chosen = choose_bands(wanted, count, outline, outline.name)
            empty = (
                np.mean([empty_bands(~np.isfinite(each.spectra)) for each in usual], axis=0) >= 0.5
            )[chosen]
            if empty.any() and not empty.all():
                notice(
                    f"Left out the bands that have no data: {', '.join(map(str, chosen[empty]))}."
                )
                chosen = chosen[~empty]
            self.bands = chosen if len(chosen) < count else None
        for index, sample in self.samples.items():
            preparation = Preparation(
                bands=self.bands if sample.spectra.shape[1] == count else None
            )
            for message, serious in sample.faults(preparation, max_saturated):
                self.note(index, message, serious)

    @one_notice_of_each_kind()
    def _each(
        self, indices: range | list[int], work: Callable[[int], Found], description: str
    ) -> dict[int, Found]:
        # On threads: reading lets go of the interpreter, and what is read stays in this process.
        def run(index: int) -> Any:
            return attempt(index, Task(work, (index,), all_cores=True))

        results = {}
        for index, outcome in thread_map(run, indices, None, description):
            for message in outcome.messages:
                send(message._replace(text=self.as_typed(message.text)))
            if outcome.error is None:
                results[index] = outcome.value
            else:
                self.note(index, outcome.error)
        return results

    def _compare_references(self, index: int, usual: tuple[str, ...], whose: str) -> None:
        own = self.cohort.entries[index].references
        if own != usual:
            ours, theirs = (" and ".join(each) or "none" for each in (own, usual))
            self.note(
                index, f"The references here are {ours}, but {whose} {theirs}. Calibrate all alike."
            )

    def __str__(self) -> str:
        cohort, serious = self.cohort, [each for each in self.problems if each.serious]
        counts = Counter(cohort.diagnosis.values())
        split = ", ".join(f"{counts[name]} {name}" for name in cohort.diagnoses)
        pixels = sum(len(region.positions) for region in self.regions.values())
        data = f"{pixels:,} spectra"
        if cohort.has_images:
            data = f"{len(cohort.entries)} images, {pixels:,} region pixels"
        people = f"{len(cohort.patients)} patients" + f" ({split})" * bool(split)
        verdict = f"{counted(len(serious), 'problem')}:" if serious else "No problems."
        serious.sort(key=lambda problem: problem.entries[:1])
        own = f"{cohort.path}, "
        return "\n".join([
            f"{cohort.path}: {people}, {data}. {verdict}",
            *(f"- {each.message.removeprefix(own)}" for each in serious),
            *(f"- Warning: {each.removeprefix(own)}" for each in self.warnings),
        ])  # fmt: skip

    def __repr__(self) -> str:
        return str(self) + assumed(self.assumptions)
