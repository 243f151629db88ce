"""A K-D or VP tree laid out for SIMD: eight points to a leaf and eight children to a node.

Points are ordered so that every aligned run of 8, 64, 512... of them is a node. The tree then
needs no pointers: child c of node i is node 8 i + c of the level below.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.jit import inline, kernel
from core.neighbours.metrics import Flat, Metric
from core.neighbours.options import Algorithm
from core.neighbours.points import Points
from core.neighbours.sketch import ROOMY, Sketch, sketch
from core.neighbours.vantage import enclose, key_by_distance
from core.simd import LANES, ROWS, full, load, store, where
from core.work import SERIAL, Work

_SPREAD_SAMPLE = 32
_FEW = 64
_SUBTREE = 1 << 13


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
    flat = Flat(None if scales.min() == 1 and d <= ROOMY else scales)
    metric = metric or flat
    # A key is a coordinate in its upper half and a frame in its lower half.
    keys = np.arange(n, dtype=np.int64)
    if algorithm != "naive" and d == 1 and not vantage:
        keys |= coordinates[0].astype(np.int64) << 32
        keys.sort()
    elif algorithm != "naive":
        _order(coordinates, metric if vantage else None, points.steps, keys, work)

    frames = np.full(-(-n // LANES) * LANES, -1, np.int32)
    frames[:n] = keys
    counts = [len(frames) // ROWS]
    while len(counts) == 1 or counts[-1] > 1:
        counts.append(-(-counts[-1] // ROWS))
    levels = np.cumsum([0, *counts[1:]])
    leaves = np.empty((counts[0], d, ROWS), coordinates.dtype)
    centres, reaches = np.zeros((2, levels[-1], d, ROWS), coordinates.dtype)
    arrays = frames, leaves, centres, reaches, levels
    filling = work.part(0) if n > _SUBTREE else SERIAL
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


def _order(
    coordinates: NDArray[Any],
    vantage: Metric | None,
    steps: NDArray[np.float64],
    keys: NDArray[np.int64],
    work: Work,
) -> None:
    if len(keys) <= _SUBTREE:
        _split_fully(coordinates, vantage, steps, keys)
        work.advance(1)
    else:
        middle = _split(coordinates, vantage, steps, keys, np.empty_like(keys))
        halves = [keys[:middle], keys[middle:]]
        work.each(lambda half, part: _order(coordinates, vantage, steps, half, part), halves)


@kernel
def _split_fully(
    coordinates: NDArray[Any],
    vantage: Metric | None,
    steps: NDArray[np.float64],
    keys: NDArray[np.int64],
) -> None:
    stack = np.empty(64, np.int64)
    spare = np.empty(max(len(keys), 2 * _FEW), np.int64)
    start, top = 0, 0
    stack[0] = len(keys)
    while top >= 0:
        if stack[top] - start <= ROWS:
            start = stack[top]
            top -= 1
        else:
            stack[top + 1] = start + _split(
                coordinates, vantage, steps, keys[start : stack[top]], spare
            )
            top += 1


@kernel
def _split(
    coordinates: NDArray[Any],
    vantage: Metric | None,
    steps: NDArray[np.float64],
    keys: NDArray[np.int64],
    spare: NDArray[np.int64],
) -> int:
    """Part the keys at the node boundary nearest their middle."""
    n = len(keys)
    if vantage is None:
        _key_by_widest(coordinates, steps, keys)
    if vantage is not None:
        key_by_distance(coordinates, vantage, keys)
    child = ROWS
    while child * ROWS < n:
        child *= ROWS
    middle = ((n - 1) // child + 2) // 2 * child
    if n <= _FEW:
        _rank(keys, spare)
    else:
        _select(keys, spare, middle)
    return middle


@inline
def _key_by_widest(
    coordinates: NDArray[Any], steps: NDArray[np.float64], keys: NDArray[np.int64]
) -> None:
    n = len(keys)
    axis, widest = 0, -1.0
    stride = np.uint64(1 + (n - 1) // _SPREAD_SAMPLE)
    for j in range(len(coordinates)):
        origin = np.float32(coordinates[j, np.uint32(keys[0])])
        i, total, square, count = stride, np.float32(0), np.float32(0), 1
        while i < np.uint64(n):
            value = np.float32(coordinates[j, np.uint32(keys[i])]) - origin
            total, square, count = total + value, square + value * value, count + 1
            i += stride
        width = (square - total * total / count) * steps[j] ** 2
        axis = j if width > widest else axis
        widest = max(width, widest)
    for place in range(n):
        frame = np.uint32(keys[place])
        keys[place] = np.int64(coordinates[axis, frame]) << 32 | np.int64(frame)


@inline
def _rank(keys: NDArray[np.int64], spare: NDArray[np.int64]) -> None:
    """Sort a few keys by counting the smaller ones, which has no branch to mispredict."""
    n = len(keys)
    short = spare[_FEW:].view(np.int32)
    for i in range(n):
        spare[i] = keys[i]
        short[i] = keys[i] >> 32 & -_FEW | i
    for start in range(0, n, LANES):
        row, ranks = load(short, start), full(np.int32(0))
        for i in range(n):
            ranks = ranks + where(short[i] < row, full(np.int32(1)), 0)
        store(short, _FEW + start, ranks)
    for i in range(n):
        keys[np.uint32(short[_FEW + i])] = spare[i]


@inline
def _select(keys: NDArray[np.int64], spare: NDArray[np.int64], middle: int) -> None:
    """Quickselect on distinct keys, with a partition step that has no branch to mispredict."""
    one = np.uint64(1)
    low, high, target = np.uint64(0), np.uint64(len(keys)), np.uint64(middle)
    draw = np.uint32(middle)
    while low < target:
        # Scattered pivots, since frames in time order are often nearly sorted.
        draw = np.uint32(draw * 1664525 + 1013904223)
        a, b = keys[low], keys[low + (np.uint64(draw) * (high - low) >> np.uint64(32))]
        pivot = max(min(a, b), min(max(a, b), keys[high - one]))
        if high - low == 2:
            pivot = max(a, keys[high - one])
        below = low
        for i in range(low, high):
            key = keys[i]
            keys[below] = spare[i - below] = key
            below += np.uint64(key < pivot)
        for i in range(high - below):
            keys[below + i] = spare[i]
        high = below if below > target else high
        low = low if below > target else below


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
