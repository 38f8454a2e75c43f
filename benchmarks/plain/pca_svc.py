"""How cubes are mapped without cubefold: a memory map, PCA(10) and SVC(C=100).

python -m benchmarks.plain.pca_svc TRAINING.npz FOLDER CUBE...
"""

import sys
from pathlib import Path

import numpy as np
from sklearn.decomposition import PCA
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.svm import SVC


def train(spectra: np.ndarray, labels: np.ndarray) -> Pipeline:
    pipeline = make_pipeline(PCA(10, random_state=0), SVC(C=100))
    return pipeline.fit(spectra.astype(np.float32), labels)


def predict(pipeline: Pipeline, path: Path) -> np.ndarray:
    cube = np.load(path, mmap_mode="r")
    strips = (cube[top : top + 32].reshape(-1, cube.shape[2]) for top in range(0, len(cube), 32))
    classes = [pipeline.predict(strip.astype(np.float32)) for strip in strips]
    return np.concatenate(classes).reshape(cube.shape[:2]).astype(np.uint8)


if __name__ == "__main__":
    training, folder, *cubes = map(Path, sys.argv[1:])
    fitted = train(**np.load(training))
    for cube_path in cubes:
        np.save(folder / cube_path.name, predict(fitted, cube_path))
