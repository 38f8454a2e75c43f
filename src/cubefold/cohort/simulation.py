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


@dataclass(frozen=True, eq=False)
class SimulatedPatient:
    """Light passes two stains and, within the region, a deposit: counts = lamp × exp(−absorbance).

    Attributes
    ----------
    lamp : array of shape (bands,)
    absorbers : array of shape (3, bands); the two stains and the deposit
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
    ) -> "SimulatedPatient":
        """A patient with a thickness, staining, lamp and deposit of their own."""
        axis = np.linspace(0, 1, bands)

        def peak(centre: float, width: float) -> np.ndarray:
            return np.exp(-0.5 * np.square((axis - centre) / width))

        stains = np.array([0.5 * peak(0.24, 0.09), 0.3 * peak(0.38, 0.14) + 0.1 * (1 - axis)])
        stains *= np.exp(0.12 * variation * rng.standard_normal((2, 1)))
        quirks = np.array([peak(centre, 0.06) for centre in np.linspace(0, 1, 12)])
        deposit = 0.25 * peak(0.12, 0.12) + 0.008 * variation * rng.standard_normal(12) @ quirks
        deposit += 0.1 * signal * peak((0.55 + 0.17 * diagnosis) % 1, 0.04)
        gain, tilt = variation * rng.normal(0, (0.06, 0.03))
        lamp = LAMP_COUNTS * (0.35 + 0.65 * peak(0.45, 0.3)) * np.exp(gain + tilt * (axis - 0.5))
        return cls(lamp, np.vstack([stains, deposit]))

    def counts(self, amounts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Noisy spectra of shape (n, bands), from the absorbers' amounts of shape (n, 3)."""
        light = np.exp(amounts.astype(np.float32) @ -self.absorbers.astype(np.float32))
        light *= self.lamp.astype(np.float32)
        light += NOISE_COUNTS * rng.standard_normal(light.shape, np.float32)
        return light.clip(0, 65535).astype("<u2")

    def spectra(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Point spectra of the deposit."""
        return self.counts(np.exp(rng.normal(0, (0.25, 0.25, 0.1), (count, 3))), rng)

    def image(
        self, shape: tuple[int, ...], region_pixels: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """A cube, and the mask of the deposits, which lie scattered over a round body."""
        rows, columns = shape[:2]
        textures = [_texture(rows, columns, rng) for _ in range(3)]
        down, across = np.ogrid[-1 : 1 : rows * 1j, -1 : 1 : columns * 1j]
        body = 1 / (1 + np.exp(25 * (np.hypot(down, across) - 0.8)))
        mask = np.zeros((rows, columns), bool)
        mask.flat[np.argsort(-(textures[2] + 9 * body), axis=None)[:region_pixels]] = True
        stains = [np.exp(0.25 * texture) * (0.4 + 0.6 * body) for texture in textures[:2]]
        deposit = mask * np.exp(rng.normal(0, 0.1, mask.shape))
        amounts = np.stack([*stains, deposit], axis=2).reshape(-1, 3)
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
    """
    diagnoses = np.repeat(np.arange(len(patients)), patients)
    images = 2 * len(diagnoses) if images is None else images
    if images < len(diagnoses) or not 0 < len(patients) <= len(ascii_uppercase):
        raise CubefoldError("Ask for 1 to 26 diagnoses, and at least an image for each patient.")
    folder, rng = Path(folder), np.random.default_rng(random_state)
    output = Output("simulated cohort", (), overwrite)
    table = output.check(folder / "simulated_cohort.csv")
    wavelengths = np.linspace(400, 1000, shape[2]).round(2).tolist()
    rows: list[list[object]] = []
    for number, diagnosis in enumerate(diagnoses.tolist()):
        patient = SimulatedPatient.draw(diagnosis, shape[2], rng, signal, variation)
        who = [f"SIM{number + 1:02}", f"Simulated {ascii_uppercase[diagnosis]}"]
        if spectra:
            rows += [[*who, *spectrum] for spectrum in patient.spectra(spectra, rng).tolist()]
            continue
        for view in range(len(range(number, images, len(diagnoses)))):
            cube, mask = patient.image(shape, region_pixels or shape[0] * shape[1] // 10, rng)
            stem = f"images/simulated_{number + 1:02}_{view + 1}"
            _write_cube(folder / stem, cube, wavelengths, output)
            write_classes(folder / f"{stem}_mask.png", Labels(mask), output)
            rows.append([*who, f"{stem}.hdr", f"{stem}_mask.png"])
    columns = [f"{each:g}nm" for each in wavelengths] if spectra else ["image", "mask"]
    write_table(table, ["patient", "diagnosis", *columns], rows, output)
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
