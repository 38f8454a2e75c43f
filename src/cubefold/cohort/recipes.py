"""What the user asked to learn with: a method, or the choice among the usual ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from cubefold.cohort import choosing
from cubefold.data.preparation import Preparation
from cubefold.data.preprocessing.steps import Steps, spelt_out
from cubefold.errors import CubefoldError
from cubefold.methods.tensor import USUAL_WINDOW
from cubefold.model.candidate import Candidate, parts_of
from cubefold.model.catalogue import name_of
from cubefold.parameters import check_parameters

IMAGE_METHOD = "tlapslrg"
CHOSEN = "chosen by validation"


@dataclass(frozen=True)
class Recipe:
    """How to learn.

    Attributes
    ----------
    candidate : Candidate
    normalisations : those to choose from
    share : of the training patients' pixels; None for the default number
    chooses : whether validation picks the model; the candidate serves if nobody can be held out
    steps : the preprocessing before the normalisation
    calibrates : if not, it learns and calls as the paper does
    """

    candidate: Candidate
    normalisations: tuple[str, ...]
    share: float | None
    chooses: bool = False
    steps: tuple[str, ...] = ()
    calibrates: bool = True

    @property
    def name(self) -> str:
        return CHOSEN if self.chooses else name_of(self.candidate.method)

    @property
    def reach(self) -> int | None:
        """How far around a pixel the method looks; None if it may look anywhere."""
        method = self.candidate.method
        if getattr(method, "takes_tensors", False):
            return (method.window or USUAL_WINDOW) // 2
        return None if _needs_positions(method) else 0

    @cached_property
    def identity(self) -> Any:
        return [
            self.candidate.identity,
            self.normalisations,
            self.chooses,
            self.steps,
            self.calibrates,
        ]


def make_recipes(
    methods: Sequence[Any],
    classifier: Any,
    normalise: str | None,
    shares: Sequence[float | None],
    settings: Mapping[str, Any],
    has_images: bool,
    preprocess: Steps | None = None,
) -> list[Recipe]:
    """One for each method and share. A setting goes to every method that has it."""
    steps = () if preprocess is None else spelt_out(preprocess)
    if normalise is None and preprocess is not None:
        normalise = "none"
    if normalise is not None:
        normalisations: tuple[str, ...] = (Preparation(normalise=normalise.lower()).normalise,)
    else:
        normalisations = choosing.FOR_IMAGES if has_images else choosing.FOR_SPECTRA
    if classifier is None and not (methods or settings):
        unaided = Candidate.of(IMAGE_METHOD, "svm") if has_images else choosing.LINEAR
        return [Recipe(unaided, normalisations, share, True, steps) for share in shares]
    candidates = [
        Candidate.of(method, "svm" if classifier is None else classifier, has_positions=has_images)
        for method in methods or [IMAGE_METHOD if has_images else "lda"]
    ]
    unknown = settings.keys() - {key for each in candidates for key in each.parameters}
    recipes = []
    for candidate in candidates:
        own = {key: settings[key] for key in settings if key in {*candidate.parameters, *unknown}}
        for share in shares:
            chosen = candidate.with_settings(own)
            for each in chosen.estimators:
                if hasattr(each, "allowed"):
                    check_parameters(each.get_params(deep=False), each.allowed)
            lifts_cap = share is not None and "max_class_size" not in own
            if lifts_cap and hasattr(chosen.classifier, "max_class_size"):
                chosen.classifier.max_class_size = None  # or a larger share would change nothing
            if _needs_positions(chosen.method) and not has_images:
                raise CubefoldError(
                    f"{name_of(chosen.method)} looks at each pixel's surroundings, and point "
                    "spectra have none. Name a spectral method, such as lda."
                )
            recipes.append(Recipe(chosen, normalisations, share, steps=steps))
    return recipes


def _needs_positions(method: Any) -> bool:
    return any(getattr(part, "needs_positions", False) for part in parts_of(method))
