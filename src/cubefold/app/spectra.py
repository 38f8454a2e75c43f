"""The numbers behind the page's chart of spectra."""

from typing import Any

import numpy as np

from cubefold.app.mapping import CubeMap
from cubefold.app.project import Project
from cubefold.arrays.order import cap_classes
from cubefold.errors import CubefoldError
from cubefold.stages.protocol import have_data

A_CLASS = 200
"""The most pixels of a class, in each cube, that its mean and spread are taken from."""


def class_spectra(project: Project) -> list[dict[str, Any]]:
    found: dict[int, list[np.ndarray]] = {}
    for cube in project.labelled:
        with project.lock:
            labels = project.labels[cube.key].ravel()
            values = labels[places := np.flatnonzero(labels)]
        some = cap_classes(np.arange(len(values)), values, A_CLASS)
        spectra = cube.scene.spectra(*np.divmod(places[some], cube.scene.size[1]))
        has_data = have_data(spectra)
        for value in np.unique(values[some][has_data]).tolist():
            found.setdefault(value, []).append(spectra[has_data & (values[some] == value)])
    joined = {value: np.concatenate(own, dtype=np.float64) for value, own in found.items()}
    return [
        {"value": value, "mean": own.mean(axis=0).tolist(), "spread": own.std(axis=0).tolist()}
        for value, own in joined.items()
    ]


def at_pixel(shown: CubeMap, row: int, column: int) -> dict[str, Any]:
    scene = shown.cube.scene
    if row >= scene.size[0] or column >= scene.size[1]:
        raise CubefoldError(f"That pixel is outside {scene.name}.")
    spectrum = scene.spectra(np.array([row]), np.array([column]))[0]
    return {
        "spectrum": spectrum.tolist() if np.isfinite(spectrum).all() else None,
        "value": int(shown.values[row, column]),
        "cluster": int(shown.clusters[row, column]),
        "confidence": float(shown.confidence[row, column]),
        "novelty": float(shown.novelty[row, column]),
    }
