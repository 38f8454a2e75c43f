"""Tables and folders of images, all simulated, beside pandas and Pillow."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

import cubefold as cf
from benchmarks.files import same
from benchmarks.harness import Job
from cubefold.io.outputs import Output
from cubefold.io.table_writer import write_table


def jobs(size: str, folder: Path) -> Iterator[Job]:
    count = 20_000 if size == "large" else 2_000
    yield from _tables(folder, count)
    yield from _workbook(folder / "spectra.xlsx", count // 40)
    yield _images(folder / "images", count // 10)


def _tables(folder: Path, count: int) -> Iterator[Job]:
    spectra = np.random.default_rng(0).random((100, 1000))
    rows = [",".join(f"{value:.5f}" for value in spectrum) for spectrum in spectra] * (count // 100)
    header = ",".join(["label", *map(str, range(400, 1400))])
    plain = "\n".join([header, *(f"tissue,{row}" for row in rows)])
    path = folder / "spectra.csv"
    for form, text, marks in (
        ("plain", plain, {}),
        ("quoted labels", plain.replace("tissue", '"tissue"'), {}),
        ("decimal commas", plain.replace(",", ";").replace(".", ","), {"sep": ";", "decimal": ","}),
    ):
        path.write_text(text)
        peer = partial(pd.read_csv, path, index_col=0, **marks)
        ours = partial(cf.open_samples, path)
        yield Job(f"Read a table {count}×1000, {form}", ours, "pandas", peer, same)
    values = np.random.default_rng(0).random((count, 10)).tolist()
    output = Output("table", overwrite=True)
    table = partial(write_table, folder / "written.csv", range(10), values, output)
    frame = partial(pd.DataFrame(values).to_csv, path, index=False)
    yield Job(f"Write a table {len(values)}×10", table, "pandas", frame)


def _workbook(path: Path, count: int) -> Iterator[Job]:
    spectra = np.random.default_rng(0).random((count, 100))
    pd.DataFrame(spectra, ["tissue"] * count, range(400, 500)).to_excel(path, index_label="label")
    ours = partial(cf.open_samples, path)
    peer = partial(pd.read_excel, path, index_col=0, engine="openpyxl")
    yield Job(f"Read a workbook {count}×100", ours, "pandas with openpyxl", peer, same)


def _images(folder: Path, count: int) -> Job:
    images = np.random.default_rng(0).integers(256, size=(count, 64, 64), dtype=np.uint8)
    for number, image in enumerate(images):
        (own := folder / f"class_{number % 5}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(own / f"{number:05}.png")

    def by_pillow() -> np.ndarray:
        return np.array([Image.open(path) for path in sorted(folder.glob("*/*.png"))])

    ours = partial(cf.open_samples, folder)
    return Job(f"Read a folder of {count} images", ours, "Pillow", by_pillow, same)
