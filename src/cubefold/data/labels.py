"""A map of classes."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from cubefold.data.display import LEGEND_KEY, colours_of, legend_text, paint
from cubefold.data.display import Colour as Colour
from cubefold.data.georeference import Georeference
from cubefold.data.notebook import notebook_html, thinning
from cubefold.data.to_xarray import data_array
from cubefold.errors import CubefoldError
from cubefold.messages import collecting, notice, under

if TYPE_CHECKING:
    from xarray import DataArray


class Labels:
    """A whole number for each pixel; 0 is unlabelled. Classes need not be consecutive.

    Parameters
    ----------
    values : array of shape (rows, columns)
        Whole numbers, or booleans. NaN and masked entries count as unlabelled, and so does
        one negative marker, such as -1 or -9999.
    names, colours : mappings from a class's value, optional
        Colours are (red, green, blue), from 0 to 255.
    georeference : Georeference, optional
    files : tuple of Path
        The files that the labels came from. Messages name the first; none is ever overwritten.

    Attributes
    ----------
    missing : booleans of shape (rows, columns), or None
        The unlabelled pixels that were given as no-data and not as 0, if there are any.
    assumptions : tuple of str
        Whatever was assumed about the inputs.
    """

    def __init__(
        self,
        values: ArrayLike,
        names: Mapping[int, str] | None = None,
        colours: Mapping[int, Colour] | None = None,
        *,
        georeference: Georeference | None = None,
        files: tuple[Path, ...] = (),
    ) -> None:
        self.files = files
        with collecting() as heard:
            self.values, self.missing = _as_classes(values, self.name)
        self.assumptions = tuple(heard)
        self.names = dict(names or {})
        self.colours = dict(colours or {})
        self.georeference = georeference

    @property
    def name(self) -> str:
        return str(self.files[0]) if self.files else "the labels"

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    @property
    def classes(self) -> np.ndarray:
        """The values in use, in rising order, without 0."""
        flat = self.values.ravel()
        classes = np.unique(flat[_run_ends(flat)])
        return classes[classes > 0]

    def counts(self) -> dict[int, int]:
        """The number of pixels of each class."""
        flat = self.values.ravel()
        ends = np.flatnonzero(_run_ends(flat))
        classes = np.unique(flat[ends])
        counts = np.bincount(classes.searchsorted(flat[ends]), np.diff(ends, prepend=-1))
        return {k: int(n) for k, n in zip(classes.tolist(), counts.tolist(), strict=True) if k}

    def class_name(self, value: int) -> str:
        return self.names.get(int(value), f"class {value}")

    def where(self, keep: ArrayLike) -> "Labels":
        """The same classes, with every pixel outside ``keep`` unlabelled."""
        values = np.where(keep, self.values, 0)
        kept = Labels(
            values, self.names, self.colours, georeference=self.georeference, files=self.files
        )
        kept.assumptions = self.assumptions
        return kept

    def check_covers(self, shape: tuple[int, ...], scene_name: str) -> None:
        """Refuse labels that do not have one value for each pixel of a scene."""
        check_size(self.shape, self.name, shape, scene_name)

    def to_xarray(self) -> "DataArray":
        """The values as ``(y, x)`` with the georeference, for rioxarray. No-data is 0.

        The names and colours are JSON in the attribute ``cubefold_classes``.
        """
        values = self.values.astype(np.min_scalar_type(self.values.max(initial=0)))
        return data_array(
            values, self.georeference, "classes", 0, **{LEGEND_KEY: legend_text(self)}
        )

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.values, dtype=dtype, copy=copy)

    def __getitem__(self, key: Any) -> Any:
        return self.values[key]

    # Without these, ``labels == 2`` would be a quiet False.
    def __eq__(self, other: Any) -> Any:
        return self.values == np.asarray(other) if _is_numeric(other) else NotImplemented

    def __ne__(self, other: Any) -> Any:
        return self.values != np.asarray(other) if _is_numeric(other) else NotImplemented

    def __gt__(self, other: Any) -> Any:
        return self.values > np.asarray(other)

    __hash__ = object.__hash__

    def __repr__(self) -> str:
        rows, columns = self.shape
        headline = f"<{type(self).__name__} {rows}×{columns}, {len(self.classes)} classes>"
        return under(headline, self.assumptions)

    def _repr_html_(self) -> str:
        colours = colours_of(self)
        legend = [
            (colours[value], f"{value} {self.names.get(value, '')}".strip() + f": {pixels:,} px")
            for value, pixels in self.counts().items()
        ]
        return notebook_html(repr(self), self._pictures(thinning(self.shape)), legend)

    def _pictures(self, step: int) -> dict[str, np.ndarray]:
        """What a notebook shows, by caption. A result may add its own."""
        return {"Classes": paint(self, step=step)}


def as_labels(labels: Labels | ArrayLike) -> Labels:
    return labels if isinstance(labels, Labels) else Labels(labels)


def check_size(size: tuple[int, ...], name: str, shape: tuple[int, ...], scene_name: str) -> None:
    """Refuse what was drawn on an image of another size than the scene's."""
    if size == shape[:2]:
        return
    remedy = "Draw them on this scene, at its full size."
    if size == shape[1::-1]:
        remedy = "They look transposed: swap their rows and columns."
    elif size == shape[1:]:
        remedy = "The cube seems to have its bands first: give --axes bands,rows,columns."
    raise CubefoldError(
        f"The shape of {name} is {size[0]}×{size[1]}, but {scene_name} has "
        f"{shape[0]}×{shape[1]} pixels. {remedy}"
    )


def _run_ends(flat: np.ndarray) -> np.ndarray:
    """A map is mostly runs of one class, which are far fewer to sort than its pixels."""
    ends = np.ones(flat.size, bool)
    np.not_equal(flat[:-1], flat[1:], out=ends[:-1])
    return ends


def _is_numeric(value: object) -> bool:
    return isinstance(value, int | float | np.number | np.ndarray | Labels)


def _as_classes(given: ArrayLike, name: str) -> tuple[np.ndarray, np.ndarray | None]:
    """The values with 0 for no-data, and where that is."""
    if isinstance(given, str | Path):
        raise CubefoldError(f"Open the labels first: open_labels({str(given)!r}, scene).")
    values = np.asarray(given)
    if values.ndim == 3 and values.shape[2] == 1:
        values = values[:, :, 0]
    if values.ndim != 2 or values.dtype.kind not in "buif":
        raise CubefoldError(
            f"{name}: labels are one whole number for each pixel, of shape (rows, columns); "
            f"these have shape {values.shape} and type {values.dtype}."
        )
    if values.dtype.kind == "b":
        values = values.astype(np.uint8)
    missing = np.isnan(values) if values.dtype.kind == "f" else np.zeros(values.shape, bool)
    if hasattr(given, "filled"):
        missing |= np.ma.getmaskarray(np.asanyarray(given)).reshape(values.shape)
    if values.dtype.kind != "u" and (values < 0).any():
        _check_marker(values[~missing], name)
        missing |= values < 0
    if has_gaps := missing.any():
        values = np.where(missing, 0, values)
    if values.dtype.kind == "f":
        odd = (values != np.round(values)) | (np.abs(values) > np.float64(2**53))
        if odd.any():
            raise CubefoldError(
                f"{name}: labels must be whole numbers, but one is {values[odd][0]:g}. "
                "If they were resized, resize them by nearest neighbour."
            )
        values = values.astype(np.int64)
    return values, missing if has_gaps else None


def _check_marker(values: np.ndarray, name: str) -> None:
    """Refuse negative labels, but for the -1 of scikit-learn or a GIS's no-data such as -9999."""
    negative = values[values < 0]
    if not negative.size:
        return
    marker = negative.max()
    if -99 < marker != -1 or negative.min() != marker:
        raise CubefoldError(
            f"{name}: the label {negative.min():g} is negative. "
            "Mark unlabelled pixels with 0, and number the classes from 1."
        )
    if marker == -1 and not values.all():
        raise CubefoldError(
            f"{name}: there are labels of both -1 and 0, so 0 may be a class. If it is, add 1 to "
            "every label. Otherwise mark all unlabelled pixels with 0."
        )
    if marker == -1 and not (values > 1).any():
        raise CubefoldError(
            f"{name}: the negative label -1 may be a class, as no label is above 1. "
            "Mark unlabelled pixels with 0, and number the classes from 1."
        )
    notice(f"{name}: took the {negative.size:,} labels of {marker:g} for unlabelled.")
