"""A cohort's results in sentences, for the report and the terminal alike."""

from collections.abc import Mapping
from typing import Any

from cubefold.report.wording import counted

SIGNIFICANT = 0.05
FEW_ARRANGEMENTS = 120


def findings(summary: Mapping[str, Any]) -> list[str]:
    """The main results."""
    caution = [
        "Caution: a diagnosis was learned from a single patient, so the model cannot tell the "
        "disease from what is peculiar to that person."
    ] * (summary["fewest_trained"] == 1)
    confounding = [f"Caution, accepted as intended: {summary['confounding']}"] * bool(
        summary["confounding"]
    )
    if "protocol" not in summary:
        counts = ", ".join(f"{count} {call}" for call, count in summary["counts"].items() if count)
        return [
            *confounding,
            f"Calls for {counted(summary['n_patients'], 'patient')}: {counts}.",
            f"Model: {summary['model']}.",
            *caution,
        ]
    total, pixels = summary["n_tested"], summary["pixels"]
    control, hits = max(summary["controls"].items(), key=lambda item: item[1])
    kappa = "" if pixels["kappa"] is None else f", kappa {pixels['kappa']:.3f}"
    lines = [
        *confounding,
        f"{summary['right']} of {total} patients were called right, {summary['wrong']} wrong, "
        f"and {summary['undecided']} left undecided. {_protocol(summary)}",
        f"The likeliest diagnosis was right for {summary['likeliest_right']} of {total}. The best "
        f"control ({control[0].lower() + control[1:]}) gets {hits}.",
        _chance(summary),
        *_batches(summary),
        f"The paper's rule alone ({100 * summary['threshold']:g}% agree): "
        f"{_tally(summary['agreement_rule'])}.",
        *caution,
        f"By {'pixel' if summary['n_images'] else 'spectrum'}: OA {pixels['oa']:.1f}%, "
        f"AA {pixels['aa']:.1f}%{kappa}, with {_models(summary)}{_share(summary)}.",
    ]
    return lines + [
        f"Compared with {_models(run)}{_share(run)}"
        + ", under the paper's rule" * (not run["calibrated"])
        + f": {_tally(run)}; OA {run['pixels']['oa']:.1f}%."
        for run in summary["runs"][1:]
    ]


def probability_text(probability: float) -> str:
    """No cohort is large enough to vouch for 100%."""
    return "over 99%" if probability > 0.99 else f"{probability:.0%}"


def methods_paragraph(summary: Mapping[str, Any]) -> str:
    """What was done, to paste into a paper."""
    unit = "pixel" if summary["n_images"] else "spectrum"
    data = counted(summary["n_images"], "image") if summary["n_images"] else "point spectra"
    rule = f"at least {100 * summary['threshold']:g}% of the votes agreed"
    calibration = ""
    if summary["min_probability"] is not None:
        rule = (
            f"its probability reached {100 * summary['min_probability']:g}% (more, for a patient "
            "with few spectra)"
        )
        calibration = (
            "A Bayesian logistic fit to held-out training patients' votes gave each diagnosis a "
            "probability, with equal priors."
        )
    batches = " and ".join(summary["batches"])
    sentences = [
        f"We analysed {data} of {summary['n_patients']} patients "
        f"({', '.join(summary['diagnoses'])}) with cubefold {summary['versions']['cubefold']}.",
        summary["confounding"],
        "Each image was divided by the spectrum of its bare glass." * summary["glass"],
        f"Each {unit} was classified by {_models(summary)}, and so cast a vote.",
        f"We tested {summary['n_tested']} patients. {_protocol(summary)}",
        "No tested patient took part in choosing, tuning or calibrating their model.",
        calibration,
        f"A diagnosis was called when {rule}, unless the sample was unlike the training data or "
        "another set-up could explain it; other patients were reported as undecided.",
        "Intervals are 95%: Clopper–Pearson for proportions, and Newcombe's for the AUC.",
        f"The p-value is from {summary['permutation_arrangements']:,} arrangements of the "
        f"diagnoses over patients{f', within batches ({batches})' * bool(batches)}. It tests "
        f"{summary['permutation_model']}.",
    ]
    return " ".join(filter(None, sentences))


def _tally(counts: Mapping[str, Any]) -> str:
    return f"{counts['right']} right, {counts['wrong']} wrong, {counts['undecided']} undecided"


def _batches(summary: Mapping[str, Any]) -> list[str]:
    if run := summary["held_out_batches"]:
        return [
            f"With whole batches held out ({summary['batches'][0]}): {_tally(run)}; the likeliest "
            f"diagnosis was right for {run['likeliest_right']} of {run['n_tested']}."
        ]
    untested = "No batch was held out, so the calls may not hold in a new one."
    return [untested] * bool(summary["batches"])


def _protocol(summary: Mapping[str, Any]) -> str:
    folds = summary["folds"]
    if summary["protocol"] == "role":
        return f"The model learned from {len(folds[0]['train'])} other patients."
    if summary["protocol"] == "grouped folds":
        return f"They were tested in {len(folds)} groups, each by a model of all the others."
    return "Each was tested by a model of all the others."


def _chance(summary: Mapping[str, Any]) -> str:
    p, smallest = summary["permutation_p"], summary["permutation_smallest_p"]
    verdict = f"The model does better than chance: p = {p:.2g}."
    if smallest > SIGNIFICANT and summary["permutation_arrangements"] <= FEW_ARRANGEMENTS:
        verdict = (
            f"Chance cannot be ruled out: p = {p:.2g}, and with only "
            f"{counted(summary['permutation_arrangements'], 'arrangement')} of the diagnoses it "
            f"could not have been below {smallest:.2g}."
        )
    elif p > SIGNIFICANT:
        verdict = f"The result may be chance: p = {p:.2g}."
    within = "within batches" if summary["batches"] else "over patients"
    return f"{verdict} This shuffles diagnoses {within}, against {summary['permutation_model']}."


def _models(run: Mapping[str, Any]) -> str:
    models = run["models"]
    if len(models) == 1:
        return next(iter(models))
    return " or ".join(
        f"{name} ({count} of {sum(models.values())} folds)" for name, count in models.items()
    )


def _share(run: Mapping[str, Any]) -> str:
    return "" if run["train_share"] is None else f" on {100 * run['train_share']:g}% of the pixels"
