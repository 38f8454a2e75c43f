"""The few things about ``auto`` that a user may set."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal

from cubefold.auto.views import WINDOW
from cubefold.errors import CubefoldError
from cubefold.parameters import ODD, check_parameters

MOST_SAMPLES = 4000
ALLOWED = {"window": ODD.or_("auto")}


@dataclass(frozen=True)
class Settings:
    """As in :class:`cubefold.Auto`, and the number of threads."""

    n_components: int | None = None
    window: int | Literal["auto"] = "auto"
    max_samples: int | None = MOST_SAMPLES
    n_jobs: int | None = None

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Settings:
        if others := [key for key in given if key not in asdict(cls())]:
            raise CubefoldError(
                f"auto has no setting {others[0]!r}, only {', '.join(asdict(cls()))}. Name the "
                "method or the classifier that it is for, such as tlapslrg or svm."
            )
        check_parameters(given, ALLOWED)
        return cls(**given)

    @property
    def side(self) -> int:
        return WINDOW if self.window == "auto" else int(self.window)
