"""A K-D or VP tree laid out for SIMD: eight points to a leaf and eight children to a node.

Points are ordered so that every aligned run of 8, 64, 512... of them is a node. The tree then
needs no pointers: child c of node i is node 8 i + c of the level below.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.jit import kernel
from core.neighbours.metrics import Flat, Metric
from core.neighbours.options import Algorithm
from core.neighbours.order import SUBTREE, order
from core.neighbours.points import Points
from core.neighbours.sketch import ROOMY, Sketch, sketch
from core.neighbours.vantage import enclose
from core.simd import LANES, ROWS
from core.work import SERIAL, Work


class Tree(NamedTuple):
    """Arrays shaped (nodes, columns, 8) hold one entry for each child of a node."""

    frames: NDArray[np.int32]
    """The input row at each position; -1 at the positions that pad the last leaves."""
    leaves: NDArray[Any]
    centres: NDArray[Any]
    reaches: NDArray[Any] | None
    """In a K-D tree, half the width of each child's bounding box."""
    radii: NDArray[np.float32] | None
    """In a VP tree, the radius of each child's ball."""
    levels: NDArray[np.int64]
    """Where each level starts in `centres`, from the leaves' parents up to the root."""
    metric: Metric
    sketch: Sketch | None


def build(points: Points, algorithm: Algorithm, metric: Metric | None, work: Work) -> Tree:
    """Build the tree. For the naive scan the points stay as they come."""
    coordinates = points.coordinates
    d, n = coordinates.shape
    scales = (points.steps / points.steps.max()).astype(np.float32)
    vantage = algorithm == "vptree" or metric is not None
    # The naive scan tries far pairs too, whose squares overflow the sketch in fewer columns.
    roomy = d <= (2 if algorithm == "naive" else ROOMY)
    flat = Flat(None if scales.min() == 1 and roomy else scales)
    metric = metric or flat
    frames = np.full(-(-n // LANES) * LANES, -1, np.int32)
    if algorithm == "naive":
        frames[:n] = np.arange(n)
    else:
        frames[:n] = order(points, metric if vantage else None, work)
    counts = [len(frames) // ROWS]
    while len(counts) == 1 or counts[-1] > 1:
        counts.append(-(-counts[-1] // ROWS))
    levels = np.cumsum([0, *counts[1:]])
    leaves = np.empty((counts[0], d, ROWS), coordinates.dtype)
    centres, reaches = np.zeros((2, levels[-1], d, ROWS), coordinates.dtype)
    arrays = frames, leaves, centres, reaches, levels
    filling = work.uncounted if n > SUBTREE else SERIAL
    filling.map(lambda j: _fill(coordinates[j], j, *arrays), range(d))
    if not vantage:
        coarse = sketch(leaves, centres, reaches, flat.scales)
        return Tree(frames, leaves, centres, reaches, None, levels, metric, coarse)
    radii = np.zeros((levels[-1], ROWS), np.float32)
    for level, first in enumerate(levels[:-1]):
        size = ROWS ** (level + 1)
        enclose(coordinates, metric, frames[:n], size, centres[first:], radii[first:])
        work.advance()
    return Tree(frames, leaves, centres, None, radii, levels, metric, None)


@kernel
def _fill(
    column: NDArray[Any],
    j: int,
    frames: NDArray[np.int32],
    leaves: NDArray[Any],
    centres: NDArray[Any],
    reaches: NDArray[Any],
    levels: NDArray[np.int64],
) -> None:
    """Copy one column into the leaves, and bound it in every node."""
    count = len(leaves)
    lows, highs = np.empty(count, column.dtype), np.empty(count, column.dtype)
    value = column[0]
    for leaf in range(count):
        for r in range(ROWS):
            if frames[leaf * ROWS + r] >= 0:
                value = column[np.uint32(frames[leaf * ROWS + r])]
            leaves[leaf, j, r] = value
        low = high = value
        for r in range(ROWS):
            low, high = min(low, leaves[leaf, j, r]), max(high, leaves[leaf, j, r])
        lows[leaf], highs[leaf] = low, high
    for first in levels[:-1]:
        for child in range(count):
            node, r = divmod(child, ROWS)
            low, high = lows[child], highs[child]
            centres[first + node, j, r] = (np.float64(low) + np.float64(high)) / 2
            # From the centre as it was rounded, with a margin for the rounding in the search.
            centre = np.float64(centres[first + node, j, r])
            reach = max(high - centre, centre - low) * (1 + 1e-6) + 1e-6
            reaches[first + node, j, r] = min(reach, 2.0**31 - 1)
            lows[node] = min(low, lows[node]) if r else low
            highs[node] = max(high, highs[node]) if r else high
        count = (count + ROWS - 1) // ROWS
