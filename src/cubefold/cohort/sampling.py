"""One visit to a cube: a sample of its region, the faults that it shows, and training pixels."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from cubefold.cohort.regions import Region, content_hash, cut_out, saturation
from cubefold.cohort.table import Problem
from cubefold.data.nodata import empty_bands
from cubefold.data.pixels import Pixels
from cubefold.data.preparation import Preparation
from cubefold.data.scene import Scene
from cubefold.errors import CubefoldError
from cubefold.stages.protocol import have_data

NOTICEABLE = 0.01
"""A share of saturated or missing pixels that deserves a warning."""


@dataclass(frozen=True, eq=False)
class RegionSample:
    """What is kept of a region, so that no fold has to read its cube.

    Attributes
    ----------
    spectra : array of shape (n, bands); calibrated, and perhaps with gaps
    saturated : booleans of the same shape
    line_hash : a hash that copies of the cube share
    drawn : indices into the region's positions, in random order; every draw is a start of it
    cutout : those pixels with their surroundings, in memory
    """

    region: Region
    spectra: np.ndarray
    saturated: np.ndarray
    line_hash: str
    drawn: np.ndarray
    cutout: Pixels | None

    @classmethod
    def of(
        cls, region: Region, scene: Scene, wanted: int = 0, reach: int = 0, random_state: int = 0
    ) -> RegionSample:
        """Draw ``wanted`` training pixels too, with all that is within ``reach`` of them."""
        sample = region.sample(scene)
        spectra, drawn, cutout = np.asarray(sample), np.empty(0, np.intp), None
        if wanted:
            rng = np.random.default_rng([random_state, len(region.positions)])
            drawn = rng.permutation(len(region.positions))[: 2 * wanted + 10]
            centres = np.asarray(region.pixels(scene, drawn))
            drawn = drawn[have_data(centres[:, ~empty_bands(~np.isfinite(spectra))])][:wanted]
            cutout = cut_out(region.pixels(scene, drawn), reach) if len(drawn) else None
        if region.entry.spectra is not None:
            return cls(region, spectra, np.zeros(spectra.shape, bool), "", drawn, cutout)
        return cls(region, spectra, saturation(sample), content_hash(scene), drawn, cutout)

    def prepared(self, preparation: Preparation) -> np.ndarray:
        """The sample's spectra that have data, once prepared."""
        spectra = preparation(self.spectra.copy(), *np.zeros((2, len(self.spectra)), int))
        return spectra[have_data(spectra)]

    def faults(self, preparation: Preparation, max_saturated: float) -> list[tuple[str, bool]]:
        """What is wrong with the values, each with whether it is serious."""
        usable = self.prepared(preparation)
        lacking = 1 - len(usable) / len(self.spectra)
        used = slice(None) if preparation.bands is None else preparation.bands
        saturated = float(self.saturated[:, used].any(axis=1).mean())
        name = self.region.entry.name
        whole = f"the region of {name}" if name else "the spectra"
        faults = []
        if saturated > min(NOTICEABLE, max_saturated):
            remedy = "Scan it again with less light, mask that part out, or raise --max-saturated."
            serious = saturated > max_saturated
            faults.append((f"{saturated:.0%} of {whole} is saturated. {remedy}", serious))
        if lacking > NOTICEABLE:
            suspects = "the mask and the references" if name else "the table"
            remedy = f"Check {suspects}, or leave such bands out with --bands."
            message = f"{lacking:.0%} of {whole} has no data in some band, or is 0 in all. {remedy}"
            faults.append((message, lacking > 0.5))
        return faults


def shared_images(regions: Mapping[int, Region], line_hashes: Mapping[int, str]) -> list[Problem]:
    """One cube under two patients, by any name, and one region that is listed twice."""
    alike, same = defaultdict(list), defaultdict(list)
    for index, line_hash in line_hashes.items():
        alike[line_hash].append(index)
    alike.pop("", None)
    problems = []
    for line_hash, indices in alike.items():
        paths = {index: regions[index].entry.paths["image"].resolve() for index in indices}
        hashes = dict.fromkeys(paths.values(), line_hash)
        for path, index in {path: index for index, path in paths.items()}.items():
            try:
                if len(hashes) > 1:
                    hashes[path] = content_hash(regions[index].scene(), whole=True)
            except CubefoldError as error:
                hashes[path] = str(path)
                problems.append(Problem(f"{regions[index].entry.place}: {error}", (index,)))
        for index in indices:
            same[hashes[paths[index]]].append(index)
    for indices in same.values():
        entries = [regions[index].entry for index in indices]
        listed = " and ".join(f"{entry.name} (patient {entry.patient})" for entry in entries)
        if len({entry.patient for entry in entries}) > 1:
            message = f"The same image is under two patients: {listed}. Keep it under one."
            problems.append(Problem(message, tuple(indices)))
        elif len({regions[index].positions.tobytes() for index in indices}) < len(indices):
            message = f"The same image and region count twice: {listed}. Remove one row."
            problems.append(Problem(message, tuple(indices), serious=False))
    return problems


def shared_spectra(regions: Mapping[int, Region]) -> list[Problem]:
    """Point spectra that stand under two patients. A few may be equal by chance."""
    owners: dict[bytes, int] = {}
    sizes: Counter[int] = Counter()
    shared: Counter[tuple[int, int]] = Counter()
    for index, region in regions.items():
        if region.entry.spectra is None:
            continue
        values = region.entry.spectra.values
        for spectrum in {row.tobytes() for row in values[np.ptp(values, axis=1) > 0]}:
            sizes[index] += 1
            if (owner := owners.setdefault(spectrum, index)) != index:
                shared[owner, index] += 1
    return [
        Problem(
            f"Patients {regions[first].entry.patient} and {regions[second].entry.patient} have "
            f"{count} of the same spectra. Keep each spectrum under one patient.",
            (first, second),
            serious=10 * count >= min(sizes[first], sizes[second]),
        )
        for (first, second), count in shared.items()
    ]
