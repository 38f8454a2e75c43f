"""Mapping simulated microscope cubes, from 600 labels of two classes.

``python -m benchmarks.mapping`` maps one of 10 GB instead, which takes that much disk.
"""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.decomposition import PCA

import cubefold as cf
from benchmarks.harness import HEADER, Job, Process, command, run
from benchmarks.inputs import MICROSCOPE, draw_labels, draw_strokes, simulate_tissue
from benchmarks.plain import pca_svc

CONTRASTS = {"overlapping": 0.02, "well-separated": 0.2}
"""The further the classes lie apart, the fewer support vectors the peer needs."""


def jobs(size: str, folder: Path) -> Iterator[Job]:
    for kind in CONTRASTS:
        yield from _predictions(kind, 1 if size == "small" else 8, folder)
    model, cube = folder / "model.cubefold", folder / "cube_0.npy"
    if size == "large":
        simulate_tissue(cube, (MICROSCOPE[0] * 5, MICROSCOPE[1] * 2, 128), contrast=0.2)
    values = np.load(cube, "r")
    what, pca = "{:,}×{:,}×{}".format(*values.shape), PCA(10).fit(values[0].astype("f4"))
    yield Job(
        f"`transform`, {what}",
        partial(cf.load_model(model).transform, cube),
        "PCA",
        lambda: pca.transform(values.reshape(-1, 128).astype("f4")),
    )
    yield Job(
        f"`cubefold transform`, {what}", command("transform", model, cube, "-o", folder / "f.npy")
    )
    if size == "large":
        yield Job(
            f"`cubefold predict`, {what}", command("predict", model, cube, "-o", folder / "m.npy")
        )


def _predictions(kind: str, count: int, folder: Path) -> Iterator[Job]:
    cubes = [folder / f"cube_{number}.npy" for number in range(count)]
    truths = [
        simulate_tissue(path, seed=seed, contrast=CONTRASTS[kind])
        for seed, path in enumerate(cubes)
    ]
    labels, model_path = draw_labels(truths[0], 300), folder / "model.cubefold"
    model = cf.fit(cubes[0], labels, output=model_path)
    pixels, classes = cf.open_scene(cubes[0]).labelled_pixels(labels)
    np.savez(folder / "training.npz", spectra=np.asarray(pixels), labels=classes)
    pipeline = pca_svc.train(np.asarray(pixels), classes)
    vectors = f"the peer has {len(pipeline[-1].support_)} support vectors"
    (folder / "theirs").mkdir(exist_ok=True)

    def accuracies(*maps: object) -> str:
        shares = (np.mean(np.array(each) == truths) for each in maps)
        return f"OA {' and '.join(f'{100 * share:.1f}' for share in shares)}; {vectors}"

    what = f"{count} × 696×520×128, {kind}"
    yield Job(
        f"`cubefold predict`, {what}",
        command("predict", model_path, *cubes, "-o", folder / "ours"),
        "PCA and SVC script",
        Process("-m", pca_svc.__name__, folder / "training.npz", folder / "theirs", *cubes),
    )
    yield Job(
        f"`predict`, {what}",
        lambda: cf.predict(model, cubes),
        "PCA and SVC",
        lambda: [pca_svc.predict(pipeline, path) for path in cubes],
        accuracies,
        ("reading and summing", lambda: [np.load(path, "r").sum() for path in cubes]),
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        piece, cube, model = (Path(name) / each for each in ("a.npy", "b.npy", "m.cubefold"))
        cf.fit(piece, draw_labels(truth := simulate_tissue(piece), 300), output=model)
        rows = np.tile(np.load(piece), (1, 9, 1))
        whole = np.lib.format.open_memmap(cube, "w+", rows.dtype, (12 * len(rows), *rows.shape[1:]))
        whole.reshape(12, *rows.shape)[:] = rows
        whole.flush()
        marks = np.zeros(whole.shape[:2], np.uint8)
        marks[: len(truth), : truth.shape[1]] = draw_strokes(truth, 100)
        np.save(labels := Path(name) / "labels.npy", marks)
        print(HEADER)
        for verb, *inputs in ("predict", model, cube), ("classify", cube, labels):
            work = command(verb, *inputs, "-o", Path(name) / "map.npy")
            print(run(Job(f"`cubefold {verb}`, {whole.nbytes / 1e9:.0f} GB", work)), flush=True)
