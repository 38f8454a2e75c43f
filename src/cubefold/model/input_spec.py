"""What a model expects of a scene, and how it brings one into that form."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cubefold.arrays.blocks import CACHE_BYTES, blocks
from cubefold.arrays.order import cap_classes, evenly
from cubefold.arrays.scale import typical_peak
from cubefold.data.bands import resampling
from cubefold.data.dataset import Dataset
from cubefold.data.learned_steps import as_plain
from cubefold.data.nodata import Kept, sample_places
from cubefold.data.pixels import Pixels
from cubefold.data.preparation import Preparation
from cubefold.data.samples import Samples
from cubefold.data.scene import Scene
from cubefold.data.units import converted
from cubefold.errors import CubefoldError
from cubefold.messages import notice, warn
from cubefold.model.lighting import Lighting
from cubefold.stages.protocol import have_data, saved_as

SHIFT = 0.2
"""Wavelengths are the same if within this share of the usual step between bands."""

OTHER_UNITS = 30.0
"""A scene this many times brighter or darker than in training is probably in other units."""

ENOUGH_PIXELS = 30
"""In fewer, a band may be 0 by chance."""


@saved_as("intake")
@dataclass(frozen=True, eq=False)
class InputSpec:
    """The bands of the training scenes, and their preparation.

    Attributes
    ----------
    good_bands : a boolean for each band of the files
    wavelengths : those of the good bands, if known
    preparation : Preparation
    calibrated : bool
        Whether the scenes were calibrated. If each had its own references, none are stored.
    brightness : float
        A bright training pixel's largest value, once prepared.
    references : which of "white" and "dark" the scenes were calibrated with, where that is known
    idle_bands : which of the prepared bands were 0 in some training pixel, where that is known
    flat_classes : the values of the flat spectra that were data in training, where that is known
    band_names : the names of a table's columns, if they had any
    unit, raman : those of the wavelengths, as in a Scene
    lighting : what the training spectra looked like, where that is known
    """

    good_bands: np.ndarray
    wavelengths: np.ndarray | None
    preparation: Preparation
    calibrated: bool
    brightness: float
    references: tuple[str, ...] = ()
    idle_bands: tuple[int, ...] | None = None
    flat_classes: tuple[float, ...] | None = None
    band_names: tuple[str, ...] | None = None
    unit: str | None = None
    raman: bool = False
    lighting: Lighting | None = None

    @classmethod
    def of(cls, dataset: Dataset) -> InputSpec:
        """From the training scenes, which must agree, and some of their pixels."""
        order = dataset.pixels.order()
        of_each_class = cap_classes(order, dataset.labels, 100)
        some = dataset.pixels[np.union1d(order[evenly(len(order), 1000)], of_each_class)]
        spectra = np.asarray(as_plain(some))
        is_idle = (spectra == 0).any(axis=0)
        spec = cls.of_scenes(some.scenes)
        lighting = Lighting.of(np.vstack([spectra[evenly(len(spectra), 128)], _anywhere(dataset)]))
        spectra = spec.preparation.preprocess(spectra)
        _check_units(some, spectra)
        return replace(
            spec,
            brightness=typical_peak(spectra),
            idle_bands=tuple(np.flatnonzero(is_idle | (~spectra.any(axis=1)).any()).tolist()),
            band_names=dataset.band_names,
            lighting=lighting,
        )

    @classmethod
    def of_scenes(cls, scenes: Sequence[Scene]) -> InputSpec:
        """What the scenes' bands and preparation show, without any of their values."""
        first, preparation = scenes[0], scenes[0].preparation
        spec = cls(
            first.good_bands,
            first.with_preparation(Preparation()).wavelengths,
            preparation,
            bool(preparation.references),
            1.0,
            preparation.references,
            flat_classes=first.kept,
            unit=first.unit,
            raman=first.raman,
        )
        for scene in scenes[1:]:
            spec._check_bands(scene, first.name, "Train on scenes with the same bands.")
            own = scene.preparation
            if (own.references, own.all_steps) != (spec.references, preparation.all_steps) or (
                not _same(own.bands, preparation.bands)
            ):
                raise CubefoldError(
                    f"{scene.name} is prepared differently from {first.name}. "
                    "Give every scene the same bands, preprocessing and kind of references."
                )
            if not (_same(own.white, preparation.white) and _same(own.dark, preparation.dark)):
                preparation = preparation.replace(white=None, dark=None)
        return replace(spec, preparation=preparation)

    @property
    def n_bands(self) -> int:
        """How many bands a scene has once it is prepared."""
        return self.preparation.count_bands(int(self.good_bands.sum()))

    def __call__(self, scene: Scene, resample: bool = False) -> Scene:
        """The scene, prepared as in training. Its own references replace the stored ones."""
        preparation = self.preparation
        if resample:
            targets = preparation.wavelengths_from(self.wavelengths)
            if targets is None:
                raise CubefoldError("The model has no wavelengths to resample to.")
            raw = scene.with_preparation(Preparation())
            known = converted(raw, scene.name, self.unit, self.raman)
            unit = self.unit or scene.unit or "nm"
            bands, weights = resampling(known, ~scene.empty_bands, targets, unit, scene.name)
            preparation = preparation.replace(
                bands=bands, resampling=weights, white=None, dark=None
            )
        else:
            can_resample = self.wavelengths is not None and scene.wavelengths is not None
            remedy = "Use a cube with the model's bands" + (
                ", or ask to resample (--resample)." if can_resample else ", or fit anew."
            )
            self._check_bands(scene, "the model", remedy)
        return scene.with_preparation(self._with_references(preparation, scene))

    def inspect(self, prepared: Scene, is_set: bool) -> tuple[Scene, float]:
        """Settle its flat spectra and its brightness as in training, and look for dead bands.

        Also says how far it then is from the training spectra, as :meth:`Lighting.distance`.
        """
        if prepared.kept is None:
            prepared = prepared.keeping(self._kept(is_set))
        places = sample_places(prepared.size, 14)
        preparation = prepared.preparation
        if preparation.white is not None:
            raw = prepared.with_preparation(Preparation())
            _check_raw(raw.spectra(*places), preparation.white, prepared)
        plain = prepared.with_preparation(preparation.plain)
        self._check_dead_bands(spectra := plain.spectra(*places), plain, is_set)
        gain, distance = 1.0, 0.0
        if self.lighting is not None:
            distance = self.lighting.distance(spectra, gain := self.lighting.gain(spectra))
        if gain == 1 or preparation.removes_gain:
            self._check_brightness(preparation.preprocess(spectra), prepared)
            return prepared, distance
        notice(
            f"{prepared.name} is {gain:.3g} times as bright as the training data, so its values "
            "are divided by that."
        )
        return prepared.with_preparation(preparation.replace(gain=gain)), distance

    def _check_brightness(self, spectra: np.ndarray, scene: Scene) -> None:
        spectra = spectra[have_data(spectra) & spectra.any(axis=1)]
        # The pixel most like the training data decides, since padding and background are not.
        ratios = np.abs(spectra).max(axis=1).astype(np.float64) / self.brightness
        ratio = min(ratios, key=lambda each: abs(np.log(each)), default=1)
        if not 1 / OTHER_UNITS < ratio < OTHER_UNITS:
            raise CubefoldError(
                f"The values of {scene.name} are about {ratio:.2g} times those that the model "
                "learned from. Convert them to its units, or fit the model anew."
            )

    def match_columns(self, samples: Samples) -> Samples:
        """A table with its bands picked by name or by wavelength, in the order of training."""
        from cubefold.io.class_names import fold_name

        ours, theirs = self.band_names, samples.band_names
        place = {fold_name(name): column for column, name in enumerate(theirs or ())}
        place |= {name: column for column, name in enumerate(theirs or ())}
        columns: Any = [place.get(name, place.get(fold_name(name))) for name in ours or ()]
        by_name = columns and None not in columns
        if not by_name and self.wavelengths is not None and samples.wavelengths is not None:
            places = converted(samples, samples.name, self.unit, self.raman)
            columns = [np.abs(places - each).argmin() for each in self.wavelengths]
            # Whether they are near enough is for the check of the wavelengths to say.
            if len(set(columns)) < len(columns):
                return samples
        elif not (ours and theirs):
            return samples
        elif lacking := [name for name, at in zip(ours, columns, strict=True) if at is None]:
            raise CubefoldError(
                f"{samples.name} lacks {len(lacking)} of the model's {len(ours)} columns, such as "
                f"{', '.join(map(repr, lacking[:5]))}. Name the columns as in training."
            )
        wavelengths = None if samples.wavelengths is None else samples.wavelengths[columns]
        values = samples.values[:, columns]
        return replace(samples, values=values, wavelengths=wavelengths, band_names=None)

    def _kept(self, is_set: bool) -> Kept:
        if self.flat_classes is not None:
            return self.flat_classes
        # Files of releases before 0.3 only show whether training saw a spectrum of zeros.
        saw_none = self.idle_bands is not None and len(self.idle_bands) < self.n_bands
        return () if saw_none and not is_set else None

    def _check_dead_bands(self, spectra: np.ndarray, scene: Scene, is_set: bool) -> None:
        """Refuse a scene that holds nothing in a band that the model relies on.

        A sample set gets a warning, as a part of each image may have been covered on purpose.
        """
        relied_on = np.ones(spectra.shape[1], bool)
        relied_on[slice(None) if self.idle_bands is None else list(self.idle_bands)] = False

        def is_dead(values: np.ndarray) -> np.ndarray:
            return (~np.isfinite(values) | ((values == 0) & relied_on)).all(axis=0)

        dead, lit = is_dead(spectra), np.isfinite(spectra) & (spectra != 0)
        if lit.any(axis=1).sum() < ENOUGH_PIXELS:
            return
        # A glance can miss a few bright objects on a dark ground.
        for strip in blocks(scene.shape[0], scene.shape[1] * spectra[0].nbytes, 4 * CACHE_BYTES):
            if not dead.any():
                return
            dead &= is_dead(scene.read(strip).reshape(-1, len(dead)))
        if dead.any():
            own = self.preparation.bands
            bands = np.flatnonzero(dead) if own is None else own[dead]
            message = (
                f"These bands hold nothing in {scene.name}, and the model relies on them: "
                f"{', '.join(map(str, bands))}. Fit it without them (--bands)."
            )
            if not is_set:
                raise CubefoldError(message)
            warn(message)

    def _with_references(self, preparation: Preparation, scene: Scene) -> Preparation:
        own = scene.preparation
        if own.references:
            # One new reference, such as today's white, keeps the other stored one.
            preparation = preparation.replace(
                white=preparation.white if own.white is None else own.white,
                dark=preparation.dark if own.dark is None else own.dark,
            )
            preparation.check_references(scene.name)
        frames = [frame for frame in (preparation.white, preparation.dark) if frame is not None]
        fit = all(f.shape[axis] in (1, scene.shape[axis]) for f in frames for axis in (0, 1))
        if self.calibrated and not (
            frames and fit and {*self.references} <= {*preparation.references}
        ):
            roles = self.references or ("white", "dark")
            raise CubefoldError(
                f"The model learned from calibrated scenes, and holds no references that fit "
                f"{scene.name}. Give its own: {' and '.join(f'--{role}' for role in roles)}, or "
                f"scene.prepare({', '.join(f'{role}=' for role in roles)})."
            )
        return preparation

    def _check_bands(self, scene: Scene, other: str, remedy: str) -> None:
        raw = scene.with_preparation(Preparation())
        ours, theirs, count = self.wavelengths, raw.wavelengths, int(self.good_bands.sum())
        if raw.shape[2] != count:
            raise CubefoldError(
                f"{scene.name} has {raw.shape[2]} bands, but {other} has {count}. {remedy}"
            )
        if ours is not None and theirs is not None:
            theirs = converted(raw, scene.name, self.unit, self.raman)
            step = np.median(np.abs(np.diff(ours))) if count > 1 else abs(ours[0]) / 100
            used = np.arange(count) if self.preparation.bands is None else self.preparation.bands
            off = used[np.abs(ours - theirs)[used] > SHIFT * step]
            if off.size:
                raise CubefoldError(
                    f"The wavelengths of {scene.name} differ from those of {other} in {off.size} "
                    f"of {count} bands: band {off[0]} is at {theirs[off[0]]:g}, not "
                    f"{ours[off[0]]:g}. {remedy}"
                )
        elif len(raw.good_bands) == len(self.good_bands):
            off = np.flatnonzero(raw.good_bands != self.good_bands)
            if off.size:
                raise CubefoldError(
                    f"{scene.name} and {other} mark different bands as bad, starting with band "
                    f"{off[0]}. {remedy}"
                )


def _anywhere(dataset: Dataset) -> np.ndarray:
    """Some plain spectra from all over the scenes, labelled or not."""
    scenes, rng, parts = dataset.pixels.scenes, np.random.default_rng(0), []
    if dataset.sample_shape is not None:
        return np.empty((0, dataset.pixels.shape[1]))
    for scene in scenes:
        places = (rng.integers(size, size=128 // len(scenes) + 1) for size in scene.size)
        parts.append(scene.with_preparation(scene.preparation.plain).spectra(*places))
    return np.vstack(parts)


def _check_raw(spectra: np.ndarray, white: np.ndarray, scene: Scene) -> None:
    """Refuse to calibrate reflectance a second time."""
    peak, full = np.fmax.reduce(spectra, axis=None), np.fmax.reduce(white, axis=None)
    if 0 < peak < 2 and full > 100 * peak:
        raise CubefoldError(
            f"{scene.name} seems to be calibrated already: its values reach {peak:.2g}, and the "
            f"white reference {full:.0f}. Give the raw cube, or fit on calibrated cubes."
        )


def _check_units(pixels: Pixels, spectra: np.ndarray) -> None:
    """Warn of training scenes that are nowhere near each other in brightness."""
    peaks = [
        (typical_peak(spectra[rows]), scene.name if scene.files else f"scene {number}")
        for number, (scene, rows) in enumerate(pixels.by_scene(), start=1)
    ]
    (low, darkest), (high, brightest) = min(peaks), max(peaks)
    if high > OTHER_UNITS * low:
        warn(
            f"The values of {brightest} are about {high / low:.2g} times those of {darkest}. If "
            "they are in other units, the model is meaningless: convert them, or normalise."
        )


def _same(first: np.ndarray | None, second: np.ndarray | None) -> bool:
    if first is None or second is None:
        return first is second
    return np.array_equal(first, second, equal_nan=True)
