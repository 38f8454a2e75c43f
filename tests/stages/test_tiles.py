import numpy as np
import pytest
import scipy.ndimage
from hypothesis import given
from hypothesis import strategies as st

import cubefold as cf
from cubefold.spatial import tiles
from cubefold.stages.projection import Projection
from cubefold.stages.window_filter import WindowFilter, separable_filter


def test_separable_filter_is_scipys_correlation(rng):
    image, rows, columns = rng.random((7, 9, 2)), rng.random((1, 5)), rng.random((1, 5))
    expected = scipy.ndimage.correlate(image, (rows.T * columns)[..., None], mode="reflect")
    np.testing.assert_allclose(separable_filter(image, rows, columns)[:, :, 0, 0], expected)


@given(
    st.tuples(st.integers(1, 80), st.integers(1, 80)),
    st.sampled_from([3, 5]),
    st.sampled_from([0, 0.2]),
    st.permutations([0, 1, 2]),
)
def test_tiles_agree_with_patches_at_borders_and_beside_no_data(shape, window, gaps, layout):
    rng = np.random.default_rng(0)
    cube = rng.random((*shape, 4))
    cube[rng.random(shape) < gaps, 1] = rng.choice([np.nan, np.inf])
    stored = np.ascontiguousarray(cube.transpose(layout)).transpose(np.argsort(layout))
    rows, columns, bands = (
        rng.standard_normal(size) for size in [(2, window), (3, window), (2, 4)]
    )
    offset = rng.random(12)
    stages = Projection((bands,), np.zeros(2)), WindowFilter(rows, columns, offset)
    pixels = cf.Scene(stored).pixels()
    pixels = pixels[rng.integers(len(pixels), size=len(pixels))]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tiles, "TILE_BYTES", 1)
        patch.setattr(tiles, "READ_BYTES", 2000)
        tiled = tiles.features_at(pixels, stages)

    by_patch = np.einsum(
        "nrcb,ir,jc,kb->nijk", pixels.windows(window), rows, columns, bands, optimize=True
    )
    np.testing.assert_allclose(tiled, by_patch.reshape(-1, 12) - offset, atol=1e-9)
