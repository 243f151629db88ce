"""The nearest candidates so far, as sorted keys with one query in each SIMD lane.

A key is the float32 squared distance read as an int32, which sorts the same way and compares
faster. An int64 key carries the neighbour's frame below that. Candidates queue up until they are
eight, and sorting networks then merge them in without a branch.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.jit import inline
from core.neighbours.metrics import squares
from core.neighbours.tree import Tree
from core.simd import (
    BLOCK,
    IN_ORDER,
    LANES,
    ROWS,
    Vector,
    any_lane,
    convert,
    full_block,
    load,
    load_block,
    lower_rows,
    merge_rows,
    places,
    reinterpret,
    sort_rows,
    spread,
    store,
    where,
)

FAR = 0x7F800000
"""The key of an infinite distance."""
NUMBERS = np.arange(ROWS, dtype=np.int32)
_BITS = np.arange(2**ROWS + 1)[:, None] >> NUMBERS & 1
_SET = np.argsort(-_BITS, kind="stable").astype(np.int32).ravel()
"""For each byte, the places of its eight bits, with those that are set first."""
_COUNT = _BITS.sum(axis=1)


@inline
def _shift(best: NDArray[Any]) -> int:
    return 32 if isinstance(best[0, 0, 0], np.int64) else 0


@inline
def clear(best: NDArray[Any], place: int) -> None:
    """Start the packet at this place of `best`, shaped (packets, a multiple of 8, LANES)."""
    far = convert(full_block(np.int32(FAR)), best) << _shift(best)
    for rank in range(0, best.shape[1], ROWS):
        store(best, (place * best.shape[1] + rank) * LANES, far)


@inline
def ranked(best: NDArray[Any], place: int, rank: int) -> Vector:
    """A packet's int32 keys of one rank, counted from 0."""
    return convert(load(best, (place * best.shape[1] + rank) * LANES) >> _shift(best), np.int32)


@inline
def enqueue(queue: NDArray[np.int32], count: int, leaf: int, bits: int) -> int:
    """Add the positions of a leaf's chosen points, and give the new length."""
    store(queue, count, load(_SET, bits * ROWS) + leaf * ROWS)
    return int(count + _COUNT[np.uint64(bits)])


@inline
def measure(
    tree: Tree,
    queries: NDArray[Any],
    own: int,
    times: NDArray[np.int32],
    window: int,
    queue: NDArray[np.int32],
    first: int,
    count: int,
) -> Vector:
    """Keys for the next eight of `count` queued points, from the queries at position `own`."""
    rows = places(queue, first, len(queries) * ROWS)
    keys = reinterpret(squares(tree.metric, queries, tree.leaves, 0, rows), np.int32)
    positions, chosen = load(queue, first), places(queue, first, ROWS)
    if window >= 0 or any_lane((positions ^ own) < LANES):
        apart = abs(load(times, own) - spread(times, 0, chosen))
        keys = where(max(window, 0) < apart, keys, FAR)
    if count < ROWS:
        keys = where(spread(NUMBERS, 0, IN_ORDER) < count, keys, FAR)
    if any_lane(len(tree.frames) - LANES < positions):
        keys = where(spread(tree.frames, 0, chosen) < 0, FAR, keys)
    return keys


@inline
def keep(
    best: NDArray[Any],
    place: int,
    keys: Vector,
    frames: NDArray[np.int32],
    queue: NDArray[np.int32],
    first: int,
) -> None:
    """Merge what `measure` gave into a packet's keys, and drop the farthest."""
    wide = convert(keys, best)
    if _shift(best):
        wide = wide << 32 | convert(spread(frames, 0, places(queue, first, ROWS)) & 2**31 - 1, best)
    start = place * best.shape[1] * LANES
    at = start + best.shape[1] * LANES - BLOCK
    carried = lower_rows(load_block(best, at), sort_rows(wide))
    while at > start:
        carried, upper = merge_rows(load_block(best, at - BLOCK), carried)
        store(best, at, upper)
        at -= BLOCK
    store(best, at, carried)
