"""Who takes part in a comparison: methods by name, a user's own estimators, and the controls."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from cubefold.auto.estimator import Auto
from cubefold.classifiers.nearest import NearestNeighbor
from cubefold.errors import CubefoldError
from cubefold.evaluation.controls import MeanFilterLDA, Position, UniformGraph
from cubefold.evaluation.peers import PEERS, FilterBank, peers_for
from cubefold.evaluation.results import MethodFacts
from cubefold.methods.base import Embedding
from cubefold.methods.mnf import MNF
from cubefold.methods.tensor import USUAL_WINDOW
from cubefold.model.candidate import Candidate, parts_of, widest_window
from cubefold.model.catalogue import METHODS, find, name_of
from cubefold.workflows.compare.plan import Grid, Plan, frozen

SCENE_METHODS = ("auto", "tlapslrg", "ssrshe", "lfda", "pca")
SPECTRA_METHODS = ("auto", "pca", "lfda", "nwfe")
IMAGE_METHODS = ("tensor-lpp", "pca", "lpp")

CONTROLS = {
    "none": "raw data",
    "lda": "shrinkage LDA",
    "mean-lda": "a mean filter, then LDA",
    "position": "the nearest training pixel; no spectra",
}
"""The basic controls. The strong ones add the peers, whose "lda" replaces this one."""

_FOR_SCENES: Mapping[str, Any] = {
    "mean-lda": MeanFilterLDA,
    "position": Position,
    "uniform-graph": UniformGraph,
}
AUTO = "auto"


@dataclass(frozen=True, eq=False, kw_only=True)
class Competitor(Candidate):
    """A candidate under its name in a comparison.

    Attributes
    ----------
    control : what it stands for, if it is a control
    tuning : the values to choose among, within the training data
    is_peer : whether it is a control whose settings are fixed
    """

    name: str
    control: str = ""
    tuning: Grid = field(default_factory=dict)
    is_peer: bool = False
    maps_scene: bool = False

    @property
    def is_auto(self) -> bool:
        return isinstance(self.method, Auto)

    @property
    def window(self) -> int:
        """The largest that it may use."""
        return 1 if self.is_auto else widest_window({**self.method.get_params(), **self.tuning})

    def takes(self, key: str) -> list[str]:
        """Its parameters that a key names. ``a+b`` names two, and ``pca.a`` is for pca alone.

        auto chooses for itself, so it takes only what is addressed to it.
        """
        if self.is_peer:
            return []
        owner, _, names = key.rpartition(".")
        if (owner or self.is_auto) and _letters(owner) != _letters(self.name):
            return []
        return [name for name in names.split("+") if name in self.parameters]

    def adopting(self, settings: Mapping[str, Any]) -> "Competitor":
        """A copy with those of the settings that it takes."""
        values = {name: frozen(settings[key]) for key in settings for name in self.takes(key)}
        tuning = {
            key: each for key, each in self.tuning.items() if key.rpartition(".")[2] not in values
        }
        return replace(self.with_settings(values), tuning=tuning)

    @property
    def facts(self) -> MethodFacts:
        if self.is_peer:
            # Its widest blur spans 65 pixels, and so wide a buffer would leave nothing to test.
            is_wide = any(isinstance(part, FilterBank) for part in parts_of(self.method))
            window = None if is_wide else 1
            return MethodFacts(self.name, "its own", {}, self.control, window, is_wide)
        whole_scene = any(
            isinstance(p, Auto | MNF) and p.needs_positions for p in parts_of(self.method)
        )
        control, shrinkage = self.control, self.parameters.get("shrinkage", "auto")
        if control and shrinkage != "auto":
            control = f"LDA with shrinkage={shrinkage}"
        return MethodFacts(
            self.name,
            "its own" if self.classifier is None else name_of(self.classifier),
            {**self.parameters, **self.tuning},
            control,
            None if self.maps_scene else self.window,
            whole_scene or self.maps_scene,
        )


def enter(plan: Plan, sample_shape: tuple[int, ...] | None) -> list[Competitor]:
    """The methods that were asked for, and then the controls."""
    choices = plan.methods
    if choices is None:
        by_modes = {0: SCENE_METHODS, 1: SPECTRA_METHODS}
        choices = by_modes.get(len(sample_shape or ()), IMAGE_METHODS)
    peers = peers_for(sample_shape) if plan.controls == "strong" else ()
    chosen: dict[str, Competitor] = {}
    for name, choice in _named(choices):
        if name is None and isinstance(choice, str) and _letters(choice) in {*peers} - {"lda"}:
            continue  # it takes part anyway
        competitor = _competitor(name, choice, plan, sample_shape is None)
        if competitor.name in chosen:
            raise CubefoldError(
                f"Two methods are called {competitor.name!r}. Give each its own name."
            )
        is_method = competitor.name in peers
        chosen[competitor.name] = replace(competitor, control="") if is_method else competitor
    methods = [each for each in chosen.values() if not each.control]

    widest = max((each.window for each in methods), default=1)
    basic = [
        n for n in CONTROLS if n not in peers and (sample_shape is None or n not in _FOR_SCENES)
    ]
    raw, *others = (_control(name, chosen, plan, widest, sample_shape is None) for name in basic)
    competitors = [*methods, raw, *(_peer(name, chosen) for name in peers), *others]
    for key in (*plan.settings, *plan.tuning):
        require_taker(competitors, key)
    return competitors


def _control(
    name: str, chosen: Mapping[str, Competitor], plan: Plan, window: int, of_scene: bool
) -> Competitor:
    if name in chosen:
        if chosen[name].control != CONTROLS[name]:
            raise CubefoldError(f"{name!r} is the name of a control. Give your method another.")
        return chosen[name]
    bare = _competitor(None, name, replace(plan, settings={}, tune={}), of_scene)
    # A control follows the window and the classifier's settings, and keeps its other own.
    follows = {"window", *(bare.classifier.get_params())}
    shared = {k: v for k, v in plan.settings.items() if k in follows or "." in k}
    return bare.adopting({"window": window} if window > 1 else {}).adopting(shared)


def _peer(name: str, chosen: Mapping[str, Competitor]) -> Competitor:
    """A method that was asked for keeps its name, and the peer of that name gives way."""
    peer = PEERS[name]
    while name in chosen:
        name = f"plain-{name}"
    return Competitor(peer.build(), name=name, control=peer.description, is_peer=True)


def require_taker(competitors: list[Competitor], key: str) -> None:
    """Refuse a setting that no method has."""
    owner, dot, names = key.rpartition(".")
    for name in names.split("+"):
        if not any(competitor.takes(owner + dot + name) for competitor in competitors):
            known = sorted({p for each in competitors if not each.is_peer for p in each.parameters})
            raise CubefoldError(
                f"None of these methods has a setting {key!r}. Choose from: {', '.join(known)}."
            )


def _named(choices: Any) -> list[tuple[str | None, Any]]:
    if isinstance(choices, Mapping):
        return [(str(name), choice) for name, choice in choices.items()]
    if isinstance(choices, str):
        choices = choices.replace(",", " ").split()
    return [(None, each) for each in (choices if isinstance(choices, list | tuple) else [choices])]


def _competitor(name: str | None, choice: Any, plan: Plan, of_scene: bool) -> Competitor:
    own = dict(choice) if isinstance(choice, Mapping) else {"method": choice}
    name, asked = own.pop("name", name), own.pop("method", None)
    classifier = own.pop("classifier", plan.classifier)
    if isinstance(asked, str):
        known = find(asked, {**METHODS, **_FOR_SCENES}, "method")
        asked = _FOR_SCENES[known]() if known in _FOR_SCENES else known
    if isinstance(asked, Position):
        classifier = NearestNeighbor(max_class_size=None)
    candidate = Candidate.of(asked, classifier, has_positions=of_scene)
    method = candidate.method
    kind = next((k for k, each in _FOR_SCENES.items() if type(method) is each), name_of(method))
    name = str(name or kind)
    if not of_scene and kind in _FOR_SCENES:
        raise CubefoldError(f"{kind} needs a scene, and this is a sample set. Leave it out.")

    competitor = Competitor(
        method,
        None if kind == AUTO else candidate.classifier,
        name=name,
        maps_scene=of_scene and kind == AUTO,
        control=CONTROLS.get(name, "") if name == kind and candidate.classifier is not None else "",
    )
    own = {f"{name}.{key}": value for key, value in own.items()}
    for key in own:
        require_taker([competitor], key)
    if isinstance(method, Embedding) and getattr(method, "window", 1) is None:
        competitor = competitor.adopting({"window": USUAL_WINDOW})
    tuning = {
        f"{name}.{each}" if competitor.is_auto else each: values
        for key, values in plan.tuning.items()
        for each in competitor.takes(key)
    }
    general_first = dict(sorted(plan.settings.items(), key=lambda pair: "." in pair[0]))
    return replace(competitor.adopting(general_first), tuning=tuning).adopting(own)


def _letters(name: str) -> str:
    return name.lower().replace("_", "-")
