"""Bring georeferenced points and rasters onto a scene's grid."""

from dataclasses import replace

import numpy as np

from cubefold.data.georeference import Georeference
from cubefold.data.labels import Labels
from cubefold.data.scene import Scene
from cubefold.errors import CubefoldError
from cubefold.io.gdal import as_crs
from cubefold.messages import notice, warn

DEGREES = "EPSG:4326"

# GDAL warps only between stated systems. Any will do if it is the same on both sides.
_ANY_SYSTEM = "EPSG:3857"
# In pixels. Programs disagree by half of one on whether a coordinate is a corner or a centre.
_SAME_GRID = 0.51


def to_pixels(points: np.ndarray, crs: str | None, place: Georeference) -> np.ndarray:
    """Map coordinates of shape (n, 2) as fractional columns and rows; NaN beyond a projection.

    If either side states no system, they are taken to have the same.
    """
    if crs and place.crs and crs != place.crs:
        from pyproj import Transformer  # rasterio would fail for all points if one is too far

        source, target = (as_crs(each).to_wkt() for each in (crs, place.crs))
        projection = Transformer.from_crs(source, target, always_xy=True)
        points = np.transpose(projection.transform(*points.T.tolist()))
        points[~np.isfinite(points)] = np.nan
    # Rounding keeps a corner that went through the inverse transform in its own pixel.
    return np.round(place.to_pixels(points), 6)


def onto_scene(labels: Labels, scene: Scene) -> Labels:
    """The labels on the scene's grid. Unless both are georeferenced, they must be on it already."""
    ours, theirs = labels.georeference, scene.georeference
    if not (ours and theirs) or (ours == theirs and labels.shape == scene.size):
        labels.check_covers(scene.shape, scene.name)
        return labels
    fits, outline = labels.shape == scene.size, _outline(scene.size)
    if ours.is_bent or theirs.is_bent:
        return _on_same_control_points(labels, scene, ours, theirs)
    seen = _in_pixels_of(ours, outline, theirs)
    if fits and np.abs(seen - outline).max() <= _SAME_GRID:
        return labels
    stated = bool(ours.crs) + bool(theirs.crs)
    if _window(seen, labels.shape) is not None:
        # A pixel that covers several of the labels' takes their majority, not one by chance.
        area = abs(np.linalg.det(seen[[1, 2]] - seen[0])) if np.isfinite(seen).all() else 0
        moved = _warp(labels, scene, majority=bool(area > 2 * np.prod(scene.size)))
        if moved is not None:
            if stated < 2:
                warn(f"{labels.name}: took its coordinate system to be that of {scene.name}.")
            return moved
    if fits and stated == 1:  # a GIS gives a made-up grid to what it saves without a system
        warn(
            f"{labels.name} and {scene.name} disagree on their place, but one has no coordinate "
            "system, so they were matched pixel for pixel."
        )
        return labels
    raise CubefoldError(
        f"The georeference of {labels.name} puts it elsewhere than {scene.name}. Check that it "
        "belongs to this scene, and that both have the right coordinate system."
    )


def _on_same_control_points(
    labels: Labels, scene: Scene, ours: Georeference, theirs: Georeference
) -> Labels:
    """Off a regular grid, labels cannot be resampled, so they must share the scene's pixels."""
    pixels = np.array(ours.control_points or theirs.control_points)[:, :2]
    gap = np.abs(_in_pixels_of(theirs, pixels, ours) - pixels).max()
    if labels.shape == scene.size and gap <= _SAME_GRID:
        return labels
    raise CubefoldError(
        f"{labels.name} does not share the pixels of {scene.name}, and only control points place "
        "one of them. Give shapes or points, or put both on a grid with gdalwarp."
    )


def crop_to(raster: Scene, scene: Scene | None) -> Scene:
    """The part of a label file that lies on a scene, so that a country's map is not read whole."""
    ours, theirs = raster.georeference, scene and scene.georeference
    if not (scene and ours and theirs and ours.crs and theirs.crs) or raster.size == scene.size:
        return raster
    window = _window(_in_pixels_of(ours, _outline(scene.size), theirs), raster.size)
    if window is None or ours.control_points:
        return raster
    left, top = ours.to_map(np.array([window[1].start, window[0].start])).tolist()
    a, b, _, d, e, _ = ours.transform
    place = replace(ours, transform=(a, b, left, d, e, top))
    return Scene(
        raster.source[window], nodata=raster.nodata, georeference=place, files=raster.files
    )


def _outline(size: tuple[int, ...]) -> np.ndarray:
    """Three corners, then points all over: straight edges bend in another projection."""
    steps = np.linspace(0, 1, 21)
    mesh = np.dstack(np.meshgrid(steps, steps)).reshape(-1, 2)
    return np.vstack([[(0, 0), (1, 0), (0, 1)], mesh]) * size[::-1]


def _in_pixels_of(target: Georeference, pixels: np.ndarray, source: Georeference) -> np.ndarray:
    return to_pixels(source.to_map(pixels), source.crs, target)


def _window(points: np.ndarray, size: tuple[int, ...]) -> tuple[slice, slice] | None:
    """The rows and columns of a raster around some points; None if they all miss it."""
    points = points[np.isfinite(points).all(axis=1), ::-1]
    if not len(points) or (points.max(axis=0) <= 0).any() or (points.min(axis=0) >= size).any():
        return None
    top, left = np.maximum(points.min(axis=0) - 2, 0).astype(int).tolist()
    bottom, right = np.minimum(points.max(axis=0) + 3, size).astype(int).tolist()
    return slice(top, bottom), slice(left, right)


def _warp(labels: Labels, scene: Scene, majority: bool) -> Labels | None:
    """None if the labels' raster covers no pixel's centre."""
    from rasterio import Affine
    from rasterio.warp import Resampling, reproject

    ours, theirs = labels.georeference, scene.georeference
    assert ours is not None
    assert theirs is not None
    source, target = (ours.crs, theirs.crs) if ours.crs and theirs.crs else (_ANY_SYSTEM,) * 2

    # GDAL takes unit pixels at the origin for no georeference, so both grids are moved off it.
    shift = np.array([0, 0, 0.125, 0, 0, 0.125]) * (source == target)

    def warped(codes: np.ndarray, resampling: Resampling) -> np.ndarray:
        reproject(
            codes,
            out := np.zeros(scene.size, codes.dtype),
            src_transform=Affine(*ours.transform + shift),
            src_crs=as_crs(source),
            dst_transform=Affine(*theirs.transform + shift),
            dst_crs=as_crs(target),
            resampling=resampling,
        )
        return out

    # GDAL is exact and quick on small codes: 0 is outside, 1 no-data, and the rest are ranks.
    values = np.r_[0, labels.classes].astype(labels.values.dtype)
    codes = (values.searchsorted(labels.values) + 2).astype(np.min_scalar_type(len(values) + 1))
    if labels.missing is not None:
        codes[labels.missing] = 1
    found = warped(codes, Resampling.nearest)
    if not found.any():
        return None
    if majority:
        found = np.where(found, warped(codes, Resampling.mode), 0)
    moved = Labels(
        np.pad(values, (2, 0))[found],
        labels.names,
        labels.colours,
        georeference=theirs,
        files=labels.files,
    )
    if labels.values.any() and not moved.values.any():
        raise CubefoldError(
            f"No label of {labels.name} covers a pixel of {scene.name}: they lie elsewhere, or "
            "are smaller than its pixels. Give labels of this scene, or give points."
        )
    notice(
        f"{labels.name}: resampled to the grid of {scene.name}, by "
        f"{'majority' if majority else 'nearest neighbour'}. It covers "
        f"{np.count_nonzero(found):,} of the {found.size:,} pixels."
    )
    if lost := sorted(set(labels.classes.tolist()) - set(moved.classes.tolist())):
        notice(f"{labels.name}: no pixel is left of {', '.join(map(labels.class_name, lost))}.")
    return moved
