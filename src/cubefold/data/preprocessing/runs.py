"""Where a spectrum's bands lie next to each other, and where there is a gap."""

from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

GAP = 3.0
"""A step more than this many times the usual one nearby is a gap. Two dropped bands are not."""

NEARBY = 9


def runs_of(axis: np.ndarray) -> list[slice]:
    """The stretches of bands between gaps. A turn back, as where detectors overlap, is a gap."""
    steps = np.diff(axis)
    if not steps.size:
        return [slice(0, len(axis))]
    steps = steps * np.sign(np.median(steps))
    # A local median, since one instrument may sample finely here and coarsely there.
    around = sliding_window_view(np.pad(np.abs(steps), NEARBY // 2, "reflect"), NEARBY)
    is_gap = (steps <= 0) | (steps > (GAP + 1e-6) * np.median(around, axis=1))
    edges = [0, *(np.flatnonzero(is_gap) + 1).tolist(), len(axis)]
    return [slice(*pair) for pair in pairwise(edges)]
