"""The labelling loop: `Session.update` beside a forest, and the waits in the page itself.

"large" paints a 10 GB cube, for which the temporary folder needs that much space.
"""

import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import psutil

import cubefold as cf
from benchmarks.harness import Job
from benchmarks.inputs import MICROSCOPE, draw_strokes
from benchmarks.plain import peers
from tests.labelling import QUIET, Painter, Server, find_browser

CLASSES, FIELD = 8, 58
VAST = (6264, 6264, 128)


def simulate(path: Path, shape: tuple[int, int, int]) -> np.ndarray:
    """Square fields of eight classes, each field with its own staining. Returns the truth."""
    rows, columns, bands = shape
    rng, axis = np.random.default_rng(0), np.linspace(0, 1, bands, dtype=np.float32)
    base = 2000 + 800 * np.sin(5 * axis)
    spectra = base * (1 + 0.03 * np.cos(np.arange(CLASSES + 1)[:, None] * (2 * axis + 1)))
    coarse = rows // FIELD + 1, columns // FIELD + 1
    kinds, stains = rng.integers(1, CLASSES + 1, coarse), rng.standard_normal(coarse)
    noise = rng.normal(0, 200, (16 * columns + 4096, bands)).astype(np.int16)
    across = np.arange(columns) // FIELD
    cube = np.lib.format.open_memmap(path, "w+", np.int16, shape)
    for row in range(rows):
        if row % FIELD == 0:
            kind, stain = kinds[row // FIELD, across], stains[row // FIELD, across, None]
            line = (spectra[kind] + 0.02 * stain * base * np.cos(4 * axis)).astype(np.int16)
        cube[row] = line + noise[rng.integers(len(noise), size=columns)]
    cube.flush()
    return kinds.astype(np.uint8)[np.arange(rows) // FIELD][:, across]


def strokes(truth: np.ndarray) -> np.ndarray:
    """A stroke of 3×30 pixels in each of three fields of each class, near the top left."""
    labels, corners = np.zeros_like(truth), truth[:680:FIELD, :500:FIELD]
    for value in range(1, CLASSES + 1):
        for row, column in FIELD * np.argwhere(corners == value)[:3]:
            labels[row + 20 : row + 23, column + 14 : column + 44] = value
    return labels


def forest(features: np.ndarray, labels: np.ndarray, n_jobs: int) -> np.ndarray:
    known = np.flatnonzero(labels)
    trees = peers.forest(n_jobs)
    return trees.fit(features[known], labels.flat[known]).predict(features)


def mirrored(cube: np.ndarray, truth: cf.Labels) -> tuple[np.ndarray, np.ndarray]:
    """A real scene, mirrored up to the microscope's size, with strokes on its 8 largest classes."""
    counts = truth.counts()
    largest = truth.where(np.isin(truth.values, sorted(counts, key=counts.get)[-CLASSES:]))
    more = [(0, wanted - size) for wanted, size in zip(MICROSCOPE, truth.shape, strict=False)]
    labels = np.pad(draw_strokes(largest.values, size=135), more)
    return np.pad(cube[..., : MICROSCOPE[2]], [*more, (0, 0)], "symmetric"), labels


def beside_a_forest(name: str, cube: np.ndarray, labels: np.ndarray) -> Iterator[Job]:
    session, expected = cf.Session(cube), cf.classify(cube, labels)
    features = peers.filter_bank(cube)[0].reshape(labels.size, -1)
    for n_jobs in (1, 2):
        yield Job(
            f"Session.update, {name}, 696×520×128, {np.count_nonzero(labels):,} labels",
            partial(session.update, labels),
            f"100 trees on ready features, n_jobs={n_jobs}",
            partial(forest, features, labels, n_jobs),
            lambda ours, _: f"{np.mean(ours == expected):.0%} as classify",
        )


@contextmanager
def serving(folder: Path, cube: Path, labels: Path) -> Iterator[Server]:
    server = Server("label", cube, "--labels", labels, "-o", folder / str(time.time_ns()))
    try:
        yield server
    finally:
        server.kill()


def in_the_page(folder: Path, cube: Path, labels: Path) -> str:
    from playwright.sync_api import sync_playwright

    has_picture = """() => { const c = document.querySelector("#scene");
        return c.getContext("2d").getImageData(c.width / 2, c.height / 2, 1, 1).data[3] }"""
    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=find_browser(), args=QUIET).new_page()
        start = time.perf_counter()
        with serving(folder, cube, labels) as server:
            painter = Painter(page, server.address, cf.open_scene(cube).size)
            while not page.evaluate(has_picture):
                time.sleep(0.02)
            first, waits = time.perf_counter() - start, []
            painter.rest()
            for row in range(5, 55, 10):
                painter.drag((5, row), (25, row), lift=False)
                start = time.perf_counter()
                page.mouse.up()
                painter.rest()
                waits.append(time.perf_counter() - start)
    wait = statistics.median(waits)
    return f"from the command to the first picture {first:.2f} s; brush to map {wait:.2f} s"


def on_a_vast_cube(folder: Path, cube: Path, labels: Path) -> str:
    """Three strokes in different parts, each until the part in view has its map."""
    peak, waits = 0, []
    with serving(folder, cube, labels) as server:
        process = psutil.Process(server.process.pid)
        for at in (300, 3000, 6000):
            server.ask("0/view", {"row": at, "column": at, "clusters": False})
            start = time.perf_counter()
            server.edit("brush", value=1, width=3, points=[[at, at], [at + 20, at]])
            while server.ask(f"0/pixel/{at}/{at}")["confidence"] < 1:
                memory = process.memory_info()
                peak = max(peak, memory.rss - getattr(memory, "shared", 0))
                time.sleep(0.03)
            waits.append(f"{time.perf_counter() - start:.1f}")
    return f"{peak / 1e6:.0f} MB beyond mapped files; the part in view after {', '.join(waits)} s"


def jobs(size: str, folder: Path) -> Iterator[Job]:
    cube, given = folder / "cube.npy", folder / "labels.npy"
    np.save(given, labels := strokes(simulate(cube, MICROSCOPE if size == "small" else VAST)))

    def observed(name: str, work: partial) -> Job:
        return Job(name, work, check=lambda said, _: said, patience=0)

    if size == "large":
        yield observed("Painting a 10 GB cube", partial(on_a_vast_cube, folder, cube, given))
        return
    scene, truth = cf.datasets.indian_pines()
    yield from beside_a_forest("simulated", np.load(cube), labels)
    yield from beside_a_forest("mirrored Indian Pines", *mirrored(scene.read(), truth))
    if find_browser():
        yield observed("The page, 696×520×128", partial(in_the_page, folder, cube, given))
        np.save(cube := folder / "pines.npy", scene.source)
        np.save(given := folder / "pines_labels.npy", draw_strokes(truth.values))
        yield observed("The page, Indian Pines", partial(in_the_page, folder, cube, given))
