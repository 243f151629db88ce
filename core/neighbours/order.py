"""The order of the points in a tree: halved again and again, by a coordinate or by a distance.

A key is what is compared in its upper half, and a frame in its lower half.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.jit import inline, kernel
from core.neighbours.metrics import Metric
from core.neighbours.points import Points
from core.neighbours.vantage import key_by_distance
from core.simd import LANES, ROWS, full, load, store, where
from core.work import Work

_SPREAD_SAMPLE = 32
_FEW = 64
SUBTREE = 1 << 13
"""Up to so many points are not worth a second thread."""


def order(points: Points, vantage: Metric | None, work: Work) -> NDArray[np.int32]:
    """The frames, such that each aligned run of 8, 64, 512... is compact."""
    coordinates = points.coordinates
    keys = np.arange(coordinates.shape[1], dtype=np.int64)
    if len(coordinates) == 1 and vantage is None:
        keys |= coordinates[0].astype(np.int64) << 32
        keys.sort()
    else:
        _order(coordinates, vantage, points.steps, keys, work)
    return keys.astype(np.int32)


def _order(
    coordinates: NDArray[Any],
    vantage: Metric | None,
    steps: NDArray[np.float64],
    keys: NDArray[np.int64],
    work: Work,
) -> None:
    if len(keys) <= SUBTREE:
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
