"""A simulated cohort of stained sections under a microscope. No patient in it is real."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from string import ascii_uppercase

import numpy as np

from cubefold.arrays.blocks import blocks
from cubefold.data.labels import Labels
from cubefold.errors import CubefoldError
from cubefold.io.atomic import PathLike
from cubefold.io.envi_header import format_header
from cubefold.io.outputs import Output
from cubefold.io.table_writer import write_table
from cubefold.io.writers import write_classes

LAMP_COUNTS = 3000
NOISE_COUNTS = 25
DISEASES = ("band", "deposit", "slope", "density")


@dataclass(frozen=True, eq=False)
class SimulatedPatient:
    """Light passes two stains and, within the region, a deposit: counts = lamp × exp(−absorbance).

    Attributes
    ----------
    lamp : array of shape (bands,)
    absorbers : array of shape (4, bands); the two stains, the deposit, and what disease adds
    """

    lamp: np.ndarray
    absorbers: np.ndarray

    @classmethod
    def draw(
        cls,
        diagnosis: int,
        bands: int,
        rng: np.random.Generator,
        signal: float = 1.0,
        variation: float = 1.0,
        disease: str = "band",
        lot: int = 0,
        lamp: tuple[float, float] = (1, 0),
    ) -> "SimulatedPatient":
        """A patient with a thickness, staining, lamp and deposit of their own.

        The parameters are as in :func:`simulate`.
        """
        axis = np.linspace(0, 1, bands)

        def peak(centre: float, width: float) -> np.ndarray:
            return np.exp(-0.5 * np.square((axis - centre) / width))

        stains = np.array([0.5 * peak(0.24, 0.09), 0.3 * peak(0.38, 0.14) + 0.1 * (1 - axis)])
        stains *= np.exp(0.12 * variation * rng.standard_normal((2, 1)))
        quirks = np.array([peak(centre, 0.06) for centre in np.linspace(0, 1, 12)])
        deposit = 0.25 * peak(0.12, 0.12) + 0.008 * variation * rng.standard_normal(12) @ quirks
        if lot:
            # Another lot of dye is stronger or weaker, and brings an impurity of its own.
            dye = np.random.default_rng(lot)
            stains *= np.exp(dye.normal(0, 0.15, (2, 1)))
            stains[0] += 0.06 * peak(dye.uniform(0.3, 0.9), 0.06)
        band = 0.1 * peak((0.55 + 0.17 * diagnosis) % 1, 0.04)
        sick = {"band": band, "deposit": band * (diagnosis > 0)}
        sick |= {"slope": 0.4 * diagnosis * axis, "density": np.full(bands, 0.4 * diagnosis)}
        gain, tilt = variation * rng.normal(0, (0.06, 0.03))
        light = LAMP_COUNTS * (0.35 + 0.65 * peak(0.45, 0.3)) * np.exp(gain + tilt * (axis - 0.5))
        light *= lamp[0] * np.exp(lamp[1] * axis)
        return cls(light, np.vstack([stains, deposit, signal * sick[disease]]))

    def counts(self, amounts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Noisy spectra of shape (n, bands), from the absorbers' amounts of shape (n, 4)."""
        light = np.exp(amounts.astype(np.float32) @ -self.absorbers.astype(np.float32))
        light *= self.lamp.astype(np.float32)
        light += NOISE_COUNTS * rng.standard_normal(light.shape, np.float32)
        return light.clip(0, 65535).astype("<u2")

    def spectra(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Point spectra of the deposit."""
        return self.counts(
            np.exp(rng.normal(0, (0.25, 0.25, 0.1), (count, 3)))[:, [0, 1, 2, 2]], rng
        )

    def image(
        self,
        shape: tuple[int, ...],
        region_pixels: int,
        rng: np.random.Generator,
        lesion: float = 1.0,
        glass: bool = False,
    ) -> tuple[np.ndarray, np.ndarray]:
        """A cube, and the mask of the deposits, which lie scattered over a round body."""
        rows, columns = shape[:2]
        textures = [_texture(rows, columns, rng) for _ in range(3)]
        down, across = np.ogrid[-1 : 1 : rows * 1j, -1 : 1 : columns * 1j]
        body = 1 / (1 + np.exp(25 * (np.hypot(down, across) - 0.8)))
        mask = np.zeros((rows, columns), bool)
        mask.flat[np.argsort(-(textures[2] + 9 * body), axis=None)[:region_pixels]] = True
        thickness = (body > 0.3) | mask if glass else np.ones_like(mask)
        stains = [np.exp(0.25 * each) * (0.4 + 0.6 * body) * thickness for each in textures[:2]]
        deposit = mask * np.exp(rng.normal(0, 0.1, mask.shape))
        sick = deposit
        if lesion < 1:
            spread = _texture(rows, columns, rng)
            sick = deposit * (spread <= np.quantile(spread[mask], lesion))
        amounts = np.stack([*stains, deposit, sick], axis=2).reshape(-1, 4)
        amounts[:, :2] *= np.exp(rng.normal(0, 0.04, 2))
        parts = [self.counts(amounts[block], rng) for block in blocks(len(amounts), 1, 2048)]
        return np.concatenate(parts).reshape(rows, columns, -1), mask


def simulate(
    folder: PathLike,
    *,
    patients: Sequence[int] = (10, 9),
    images: int | None = None,
    spectra: int | None = None,
    shape: tuple[int, int, int] = (96, 96, 48),
    region_pixels: int | None = None,
    signal: float = 1.0,
    variation: float = 1.0,
    disease: str = "band",
    lesion: float = 1.0,
    glass: bool = False,
    masks: bool = True,
    lamp: tuple[float, float] = (1, 0),
    lots: Sequence[int] | None = None,
    random_state: int = 0,
    overwrite: bool = False,
) -> Path:
    """Write a simulated cohort into a folder, and return the path of its table.

    Parameters
    ----------
    patients : how many have each diagnosis
    images : how many there are in all; by default, two a patient
    spectra : write a table with this many point spectra a patient, and no images
    shape : of each cube
    region_pixels : in each mask; by default, a tenth of the image
    signal : how much the diagnoses differ. 1 is clear, and with 0 they do not differ at all
    variation : how much the patients differ otherwise
    disease : {"band", "deposit", "slope", "density"}
        Each diagnosis absorbs in a narrow band of its own. Or the first is healthy, and the others
        absorb in such a band, more and more towards the red, or alike in all bands.
    lesion : the share of each region that the disease covers
    glass : whether bare glass surrounds the tissue
    masks : whether the table names masks
    lamp : its brightness, and its tilt: the logarithm of its gain from the first band to the last
    lots : each patient's lot of stain, from 0, which the table gives as ``batch``
    """
    diagnoses = np.repeat(np.arange(len(patients)), patients)
    images = 2 * len(diagnoses) if images is None else images
    if images < len(diagnoses) or not 0 < len(patients) <= len(ascii_uppercase):
        raise CubefoldError("Ask for 1 to 26 diagnoses, and at least an image for each patient.")
    if disease not in DISEASES or not 0 < lesion <= 1:
        raise CubefoldError(f"Give a lesion above 0 and up to 1, and a disease from {DISEASES}.")
    if lots is not None and len(lots) != len(diagnoses):
        raise CubefoldError(f"Give a lot for each of the {len(diagnoses)} patients.")
    folder, rng = Path(folder), np.random.default_rng(random_state)
    output = Output("simulated cohort", (), overwrite)
    table = output.check(folder / "simulated_cohort.csv")
    wavelengths = np.linspace(400, 1000, shape[2]).round(2).tolist()
    rows: list[list[object]] = []
    for number, diagnosis in enumerate(diagnoses.tolist()):
        lot = 0 if lots is None else lots[number]
        patient = SimulatedPatient.draw(
            diagnosis, shape[2], rng, signal, variation, disease, lot, lamp
        )
        who = [f"SIM{number + 1:02}", f"Simulated {ascii_uppercase[diagnosis]}"]
        who += [f"lot {lot}"] * (lots is not None)
        if spectra:
            rows += [[*who, *spectrum] for spectrum in patient.spectra(spectra, rng).tolist()]
            continue
        for view in range(len(range(number, images, len(diagnoses)))):
            cube, mask = patient.image(
                shape, region_pixels or shape[0] * shape[1] // 10, rng, lesion, glass
            )
            stem = f"images/simulated_{number + 1:02}_{view + 1}"
            _write_cube(folder / stem, cube, wavelengths, output)
            if masks:
                write_classes(folder / f"{stem}_mask.png", Labels(mask), output)
            rows.append([*who, f"{stem}.hdr", *[f"{stem}_mask.png"] * masks])
    columns = [f"{each:g}nm" for each in wavelengths] if spectra else ["image", *["mask"] * masks]
    write_table(
        table, ["patient", "diagnosis", *["batch"] * (lots is not None), *columns], rows, output
    )
    return table


def _texture(rows: int, columns: int, rng: np.random.Generator) -> np.ndarray:
    """A smooth random field of unit deviation."""
    frequency = np.hypot(np.fft.fftfreq(rows)[:, None], np.fft.rfftfreq(columns))
    waves = np.fft.rfft2(rng.standard_normal((rows, columns)))
    field = np.fft.irfft2(waves * np.exp(-np.square(12 * frequency)), (rows, columns))
    return field / field.std()


def _write_cube(stem: Path, cube: np.ndarray, wavelengths: list[float], output: Output) -> None:
    """As ENVI, line by line, which is how push-broom cameras store it."""
    header = {
        "description": "{Simulated by cubefold}",
        **dict(zip(("lines", "samples", "bands"), cube.shape, strict=True)),
        "data type": 12,
        "interleave": "bil",
        "byte order": 0,
        "wavelength units": "nm",
        "wavelength": wavelengths,
    }
    with output.file(stem.with_suffix(".img")) as draft:
        np.ascontiguousarray(cube.transpose(0, 2, 1)).tofile(draft)
    output.write_text(stem.with_suffix(".hdr"), format_header(header))
