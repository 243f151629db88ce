"""A K-D tree's points and boxes cut to their upper 16 bits, to rule out candidates cheaply.

Two columns share an int32, and their squared gaps take half the exact ones' instructions. A
distance in the sketch is at most `slack` too long, and an overflow can only shorten it. So what is
too far away in the sketch is too far away in truth, and the search stays exact.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.jit import inline, kernel
from core.simd import (
    BLOCK,
    IN_ORDER,
    LANES,
    ROWS,
    SAME,
    Vector,
    add_two_squares,
    convert,
    full_block,
    least_row,
    load,
    load_block,
    load_tile,
    reinterpret,
    spread,
    sqrt,
    store,
    tile_bits,
    where,
)

ROOMY = 6
"""With so many columns, the pairs that a tree tries seldom overflow. More are scaled down."""
_GRAIN = 2**16


class Sketch(NamedTuple):
    """Arrays as in a tree, with a pair of columns in place of each column."""

    leaves: NDArray[np.int32]
    centres: NDArray[np.int32]
    reaches: NDArray[np.int32]
    scales: NDArray[np.int32] | None
    factor: float
    """What a step of the tree measures here."""
    slack: float


def sketch(
    leaves: NDArray[Any],
    centres: NDArray[Any],
    reaches: NDArray[Any],
    scales: NDArray[np.float32] | None,
) -> Sketch:
    """Sketch a tree whose columns count by these scales. Above `ROOMY` columns it needs some."""
    d, shrink, halves = leaves.shape[1], 1.0, None
    if scales is not None:
        shrink = min(0.499, math.sqrt(2 / d))
        halves = np.r_[scales * (shrink * _GRAIN), [0] * (d % 2)].astype(np.int16).view(np.int32)
    arrays = _coarsen(leaves, 0), _coarsen(centres, 0), _coarsen(reaches, 1)
    # Each gap can be a step too long from the cut, and another from the product with its scale.
    return Sketch(*arrays, halves, shrink / _GRAIN * (1 + 1e-5), 1.6 * math.sqrt(d))


@kernel
def _coarsen(fine: NDArray[Any], margin: int) -> NDArray[np.int32]:
    nodes, d, _ = fine.shape
    pairs = np.empty((nodes + 1, (d + 1) // 2, ROWS), np.int32)
    for node in range(nodes):
        for j in range(0, d, 2):
            pair = _upper(fine, node * d + j, margin)
            if j + 1 < d:
                pair = pair | _upper(fine, node * d + j + 1, margin) << 16
            store(pairs, (node * pairs.shape[1] + j // 2) * ROWS, pair)
    return pairs[:nodes]


@inline
def _upper(fine: NDArray[Any], tile: int, margin: int) -> Vector:
    whole = convert(convert(load_tile(fine, tile * ROWS), np.int64), np.int32)
    return (whole >> 16) + margin & 0xFFFF


@inline
def rough_squares(
    sketch: Sketch,
    queries: NDArray[np.int32],
    centres: NDArray[np.int32],
    reaches: NDArray[np.int32] | None,
    node: int,
) -> Vector:
    """From a query in each lane to a leaf's eight points, or to a node's eight boxes."""
    total = full_block(np.int32(0))
    for j in range(len(queries)):
        at = (node * len(queries) + j) * ROWS
        x, centre = load(queries, j * LANES), spread(centres, at, IN_ORDER)
        reach = spread(reaches, at, IN_ORDER)
        total = add_two_squares(x, centre, reach, spread(sketch.scales, j, SAME), total)
    return total


@inline
def within(
    sketch: Sketch,
    fanned: NDArray[np.int32],
    centres: NDArray[np.int32],
    reaches: NDArray[np.int32] | None,
    node: int,
) -> int:
    """As bits, which of those points or boxes are below some query's limit.

    `fanned` has a `fan` of the queries for each pair of columns, and last of their negated limits.
    That puts the candidates in the lanes, where their bits are quick to collect.
    """
    pairs = len(fanned) - 1
    total = load_block(fanned, pairs * BLOCK)
    for j in range(pairs):
        at = (node * pairs + j) * ROWS
        x, centre = load_block(fanned, j * BLOCK), load_tile(centres, at)
        reach = load_tile(reaches, at)
        total = add_two_squares(centre, x, reach, spread(sketch.scales, j, SAME), total)
    return int(tile_bits(least_row(total) < 0))


@inline
def rough_limit(sketch: Sketch, bound: Vector) -> Vector:
    """What a rough square stays below if its point's key is below `bound`."""
    radius = sqrt(reinterpret(bound, np.float32)) * sketch.factor + sketch.slack
    return where(radius < 46_000, convert(radius * radius, np.int32) + 1, 2**31 - 1)
