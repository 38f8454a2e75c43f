"""What a practised user would write with scikit-learn instead of cubefold."""

import numpy as np
from scipy import ndimage, signal
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC


def forest(n_jobs=None):
    return RandomForestClassifier(100, random_state=0, n_jobs=n_jobs)


def lda():
    return LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto")


def filter_bank(cube, pca=None):
    """Blurs and edges of ten principal components, as in ilastik; and the PCA, to use again."""
    spectra = cube.reshape(-1, cube.shape[2]).astype(np.float32)
    pca = pca or PCA(min(10, cube.shape[2]), random_state=0).fit(spectra)
    image = pca.transform(spectra).reshape(*cube.shape[:2], -1)
    layers = [ndimage.gaussian_filter(image, (s, s, 0)) for s in (0, 1, 2, 4, 8)]
    for sigma in (1, 3):
        layers += [ndimage.gaussian_gradient_magnitude(image[..., k], sigma) for k in range(3)]
    return np.dstack(layers), pca


def filter_forest(cube, labels, other=None, n_jobs=None):
    bank, pca = filter_bank(cube)
    fitted = forest(n_jobs).fit(bank[labels > 0], labels[labels > 0])
    if other is not None:
        bank, _ = filter_bank(other, pca)
    return fitted.predict(bank.reshape(-1, bank.shape[2])).reshape(bank.shape[:2])


def of_scene(cube, labels, other, test):
    """Each peer's classes for the pixels ``test`` of the other cube, or else of the same."""
    known = cube[labels > 0].astype(np.float32), labels[labels > 0]
    asked = (cube if other is None else other)[test].astype(np.float32)
    peers = {"forest": forest(), "svm": make_pipeline(StandardScaler(), SVC(C=100)), "lda": lda()}
    found = {name: peer.fit(*known).predict(asked) for name, peer in peers.items()}
    return found | {"filters": filter_forest(cube, labels, other)[test]}


def of_table(spectra, labels, asked):
    found = {"forest": forest().fit(spectra, labels).predict(asked)}
    classes, numbers, counts = np.unique(labels, return_inverse=True, return_counts=True)
    targets = np.diag(np.sqrt(len(labels) / counts))[numbers]
    for name in ("snv", "sg"):
        rows = np.vstack([spectra, asked])
        if name == "sg":
            rows = signal.savgol_filter(rows, min(11, rows.shape[1] // 8 * 2 + 1), 2, deriv=1)
        rows = rows - rows.mean(axis=1, keepdims=True)
        known, new = np.split(rows / (rows.std(axis=1, keepdims=True) + 1e-12), [len(labels)])
        found[f"{name}-lda"] = lda().fit(known, labels).predict(new)
        scores = PLSRegression(10, scale=False).fit(known, targets).predict(new)
        found[f"{name}-pls"] = classes[scores.argmax(axis=1)]
    return found
