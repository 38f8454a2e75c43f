"""How good the calls are: the figures that STARD and TRIPOD+AI ask for, as plain values."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from cubefold.cohort.patients import UNDECIDED, Patient
from cubefold.evaluation.metrics import Accuracy

BINS = (0, 0.6, 0.8, 0.9, 1)
"""Of the likeliest diagnosis's probability."""


def proportion(hits: int, total: int) -> dict[str, Any]:
    """A share from 0 to 1, with the exact (Clopper–Pearson) 95% interval."""
    from scipy.special import betaincinv

    low = betaincinv(hits, total - hits + 1, 0.025) if hits else 0
    high = betaincinv(hits + 1, total - hits, 0.975) if hits < total else 1
    value = hits / total if total else None
    return {"value": value, "low": float(low), "high": float(high), "count": hits, "of": total}


def score_patients(patients: Sequence[Patient], diagnoses: Sequence[str]) -> dict[str, Any]:
    """Results by patient, by image and by pixel, as plain values.

    Sensitivity, specificity and predictive values are among the called. In ``among_all``, every
    undecided patient counts as a miss, which is the worst case.
    """
    truth = np.array([patient.diagnosis for patient in patients])
    calls = np.array([patient.call for patient in patients])
    decided = calls != UNDECIDED
    confusion = np.zeros((len(diagnoses), len(diagnoses)), np.int64)
    for patient in patients:
        confusion[diagnoses.index(patient.diagnosis)] += [*patient.pooled.votes.values()]
    pixels = Accuracy(np.arange(len(diagnoses)), confusion)
    images = [(image, patient) for patient in patients for image in patient.images]

    def share(hits: np.ndarray) -> dict[str, Any]:
        return proportion(int(hits.sum()), len(hits))

    def rates(among: np.ndarray) -> dict[str, Any]:
        found: dict[str, Any] = {key: {} for key in ("sensitivity", "specificity", "ppv", "npv")}
        for name in diagnoses:
            has, said, denied = truth == name, calls == name, decided & (calls != name)
            found["sensitivity"][name] = share(said[among & has])
            found["specificity"][name] = share(denied[among & ~has])
            found["ppv"][name] = share(has[said])
            found["npv"][name] = share(~has[among & ~said])
        return found

    def tally(calls: np.ndarray) -> dict[str, int]:
        right, undecided = int((calls == truth).sum()), int((calls == UNDECIDED).sum())
        return {"right": right, "wrong": len(calls) - right - undecided, "undecided": undecided}

    return {
        "n_tested": len(patients),
        **tally(calls),
        "causes": dict(Counter(patient.cause for patient in patients if patient.cause)),
        "agreement_rule": tally(np.array([patient.agreement_call for patient in patients])),
        "likeliest_right": sum(patient.likeliest == patient.diagnosis for patient in patients),
        "unlike_training": sum(any(image.doubt for image in each.images) for each in patients),
        "leading_right": sum(patient.leading == patient.diagnosis for patient in patients),
        "accuracy": share(calls == truth),
        **rates(decided),
        "among_all": rates(np.ones_like(decided)),
        "auc": {name: _auc(patients, name) for name in diagnoses},
        "calibration": _calibration(patients),
        "calls": {
            name: {
                call: int((calls[truth == name] == call).sum()) for call in (*diagnoses, UNDECIDED)
            }
            for name in diagnoses
        },
        "images": {
            "n_tested": len(images),
            "leading_right": sum(image.leading == patient.diagnosis for image, patient in images),
        },
        "pixels": {
            "n_tested": int(confusion.sum()),
            "oa": pixels.overall,
            "aa": pixels.average,
            "kappa": _or_none(pixels.kappa),
            "per_class": dict(zip(diagnoses, map(_or_none, pixels.per_class), strict=True)),
            "confusion": confusion.tolist(),
        },
    }


def _auc(patients: Sequence[Patient], name: str) -> dict[str, float] | None:
    """Against all other diagnoses, with the 95% score interval of Newcombe (2006, method 5).

    Unlike DeLong's, it does not shrink to a point when few patients are ranked perfectly.
    """
    scores = np.array([each.score(name) for each in patients])
    has = np.array([each.diagnosis == name for each in patients])
    if has.all() or not has.any():
        return None
    signs = np.sign(scores[has, None] - scores[~has])
    value, grid = float(signs.mean() + 1) / 2, np.linspace(0, 1, 1001)
    spread = 1 + (len(has) / 2 - 1) * ((1 - grid) / (2 - grid) + grid / (1 + grid))
    inside = np.square(grid - value) <= 1.96**2 * grid * (1 - grid) * spread / signs.size
    plausible = [value, *grid[inside].tolist()]
    return {"value": value, "low": min(plausible), "high": max(plausible)}


def _calibration(patients: Sequence[Patient]) -> list[dict[str, Any]]:
    """How often the likeliest diagnosis was right, beside its mean probability, in a few bins."""
    known = [each for each in patients if each.probabilities]
    stated = np.array([each.probability for each in known], float)
    right = np.array([each.likeliest == each.diagnosis for each in known], bool)
    bins = np.digitize(stated, BINS[1:-1])
    return [
        {
            "from": BINS[at],
            "to": BINS[at + 1],
            "stated": float(stated[bins == at].mean()),
            "right": proportion(int(right[bins == at].sum()), int((bins == at).sum())),
        }
        for at in np.unique(bins)
    ]


def _or_none(value: float) -> float | None:
    return None if np.isnan(value) else float(value)
