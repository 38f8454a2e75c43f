"""Every method and classifier by its command-line name. Listing them imports none."""

import difflib
import inspect
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Any, NamedTuple

from cubefold.errors import CubefoldError


@dataclass(frozen=True)
class Entry:
    """Where an estimator lives, as ``module:Class`` within the package."""

    location: str

    def load(self) -> type:
        module, name = self.location.split(":")
        return getattr(import_module(f"cubefold.{module}"), name)


METHODS = {
    "auto": Entry("auto.estimator:Auto"),
    "tlapslrg": Entry("methods.tlapslrg:TLapSLRG"),
    "ssrshe": Entry("methods.ssrshe:SSRSHE"),
    "tensor-lpp": Entry("methods.tensor_lpp:TensorLPP"),
    "joint-low-rank": Entry("methods.joint_low_rank:JointLowRankProjection"),
    "none": Entry("methods.raw:RawSpectra"),
    "pca": Entry("methods.pca:PCA"),
    "lda": Entry("methods.lda:LDA"),
    "pls": Entry("methods.pls:PLS"),
    "spca": Entry("methods.spca:SPCA"),
    "mnf": Entry("methods.mnf:MNF"),
    "lpp": Entry("methods.lpp:LPP"),
    "npe": Entry("methods.npe:NPE"),
    "mfa": Entry("methods.mfa:MFA"),
    "lfda": Entry("methods.lfda:LFDA"),
    "nwfe": Entry("methods.nwfe:NWFE"),
    "efdc": Entry("methods.efdc:EFDC"),
    "rlde": Entry("methods.rlde:RLDE"),
    "spp": Entry("methods.spp:SPP"),
    "sgda": Entry("methods.sgda:SGDA"),
    "cgda": Entry("methods.cgda:CGDA"),
    "bcgda": Entry("methods.bcgda:BCGDA"),
    "cdme": Entry("methods.cdme:CDME"),
    "slgda": Entry("methods.slgda:SLGDA"),
    "lspp": Entry("methods.lspp:LSPP"),
    "lrpp": Entry("methods.lrpp:LRPP"),
    "dhlp": Entry("methods.dhlp:DHLP"),
    "rshe": Entry("methods.rshe:RSHE"),
    "ssce": Entry("methods.ssce:SSCE"),
    "lpsnpe": Entry("methods.lpsnpe:LPSNPE"),
    "tlpp": Entry("methods.tlpp:TLPP"),
    "tslgda": Entry("methods.tslgda:TSLGDA"),
}

CLASSIFIERS = {
    "svm": Entry("classifiers.svm:TunedSVC"),
    "1nn": Entry("classifiers.nearest:NearestNeighbor"),
    "lda": Entry("classifiers.shrinkage_lda:ShrinkageLDA"),
    "plsda": Entry("classifiers.plsda:PLSDA"),
}


class Description(NamedTuple):
    """What ``cubefold methods`` and the manual's table say about a method."""

    name: str
    estimator: str
    needs: tuple[str, ...]
    family: str
    summary: str
    source: str
    checked: str
    reconstruction: bool
    defaults: dict[str, Any]
    documentation: str


def describe_method(name: str) -> Description:
    """A method's description, with what it needs at its default settings."""
    name = find(name, METHODS, "method")
    method = METHODS[name].load()()
    needs = {"labels": method.supervised, "positions": method.needs_positions}
    for_users = inspect.cleandoc(method.__doc__).partition("\n\nAttributes\n")[0]
    return Description(
        name=name,
        estimator=type(method).__name__,
        needs=tuple(need for need, needed in needs.items() if needed),
        **vars(method.about),
        defaults=method.get_params(deep=False),
        documentation=re.sub(r":\w+:`|`", "", for_users),
    )


def find(name: str, entries: Mapping[str, Entry], what: str) -> str:
    """The catalogue's spelling of a name. Letter case, hyphens and underscores do not matter."""
    from cubefold.parameters import bare_name  # with NumPy, which --help should not wait for

    by_letters = {bare_name(known): known for known in entries}
    if bare_name(name) not in by_letters:
        raise CubefoldError(f"There is no {what} {name!r}. {suggest_name(name, entries)}")
    return by_letters[bare_name(name)]


def name_of(estimator: Any) -> str:
    """An estimator's name in the catalogue, or its class's name if it is a user's own."""
    kind = type(estimator)
    location = f"{kind.__module__.removeprefix('cubefold.')}:{kind.__name__}"
    entries = (*METHODS.items(), *CLASSIFIERS.items())  # "lda" is in both
    return next((name for name, entry in entries if entry.location == location), kind.__name__)


def suggest_name(name: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(name.lower(), known, n=1)
    return f"Did you mean {close[0]!r}?" if close else f"Choose from: {', '.join(known)}."
