"""Which boxes and points may still hold a neighbour of some query in a packet.

A `rough` packet asks the sketch. One whose points the sketch cannot tell apart asks the tree.
numba drops a branch on an argument that is None, so such fields of the tree are passed singly.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.jit import aligned, inline, kernel
from core.neighbours.metrics import squared_gaps, squares
from core.neighbours.sketch import Sketch, rough_limit, rough_squares, within
from core.neighbours.tree import Tree
from core.simd import (
    BLOCK,
    IN_ORDER,
    LANES,
    ROWS,
    Vector,
    any_lane,
    fan,
    load,
    load_tile,
    maximum,
    reinterpret,
    row_bits,
    spread,
    sqrt,
    store,
)


class Packet(NamedTuple):
    """Room for the queries that walk the tree together."""

    queries: NDArray[Any]
    """Shaped (columns, LANES)."""
    outlines: NDArray[np.int32]
    """The same in the sketch."""
    fanned: NDArray[np.int32]
    """The outlines and their limits, as `within` wants them."""


@kernel
def new_packet(leaves: NDArray[Any]) -> Packet:
    """With a spare row, which laying out writes into."""
    d, pairs = leaves.shape[1], (leaves.shape[1] + 1) // 2
    return Packet(
        aligned((d + 1) * LANES, leaves.dtype).reshape(-1, LANES)[:d],
        aligned((pairs + 1) * LANES, np.int32).reshape(-1, LANES)[:pairs],
        aligned((pairs + 1) * BLOCK, np.int32).reshape(-1, BLOCK),
    )


@inline
def _lay_out(leaves: NDArray[Any], first: int, queries: NDArray[Any]) -> None:
    for j in range(len(queries)):
        for leaf in range(LANES // ROWS):
            row = load_tile(leaves, ((first + leaf) * len(queries) + j) * ROWS)
            store(queries, j * LANES + leaf * ROWS, row)


@inline
def enter(tree: Tree, sketch: Sketch | None, packet: Packet, leaf: int) -> bool:
    """Make the points from this leaf on the queries, and say whether to ask the sketch."""
    _lay_out(tree.leaves, leaf, packet.queries)
    if sketch is None:
        return False
    _lay_out(sketch.leaves, leaf, packet.outlines)
    for j in range(len(packet.outlines)):
        store(packet.fanned, j * BLOCK, fan(load(packet.outlines, j * LANES)))
    own = rough_squares(sketch, packet.outlines, sketch.leaves, None, leaf)
    return bool(any_lane(np.int32((5 * sketch.slack) ** 2) < own))


@inline
def tighten(sketch: Sketch | None, packet: Packet, rough: bool, bound: Vector) -> Vector:
    """The limit that leaves out no point whose key is below `bound`."""
    if sketch is not None and rough:
        limit = rough_limit(sketch, bound)
        store(packet.fanned, len(packet.outlines) * BLOCK, fan(0 - limit))
        return limit
    return bound


@inline
def to_children(
    tree: Tree, sketch: Sketch | None, packet: Packet, rough: bool, node: int
) -> Vector:
    """Keys that no point in each of a node's eight children can be below."""
    if sketch is not None and rough:
        return rough_squares(sketch, packet.outlines, sketch.centres, sketch.reaches, node)
    return _exactly_to_children(tree, tree.reaches, tree.radii, packet.queries, node)


@inline
def _exactly_to_children(
    tree: Tree,
    reaches: NDArray[Any] | None,
    radii: NDArray[np.float32] | None,
    queries: NDArray[Any],
    node: int,
) -> Vector:
    if reaches is not None:
        scales = tree.metric.scales  # type: ignore[union-attr]
        total = squared_gaps(queries, tree.centres, reaches, node, IN_ORDER, scales, len(queries))
    if radii is not None:
        distances = sqrt(squares(tree.metric, queries, tree.centres, node, IN_ORDER)) * (1 - 1e-5)
        gaps = maximum(distances - spread(radii, node * ROWS, IN_ORDER), 0)
        total = gaps * gaps
    return reinterpret(total, np.int32)


@inline
def near_leaves(
    tree: Tree, sketch: Sketch | None, packet: Packet, rough: bool, limit: Vector, node: int
) -> int:
    """As bits, the children of a node that are within the limit."""
    if sketch is not None and rough:
        return within(sketch, packet.fanned, sketch.centres, sketch.reaches, node)
    keys = _exactly_to_children(tree, tree.reaches, tree.radii, packet.queries, node)
    return int(row_bits(keys < limit))


@inline
def near_points(
    tree: Tree, sketch: Sketch | None, packet: Packet, rough: bool, limit: Vector, leaf: int
) -> int:
    """As bits, the points of a leaf that are within the limit."""
    if sketch is not None and rough:
        return within(sketch, packet.fanned, sketch.leaves, None, leaf)
    keys = reinterpret(squares(tree.metric, packet.queries, tree.leaves, leaf, IN_ORDER), np.int32)
    return int(row_bits(keys < limit))
