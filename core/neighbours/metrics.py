"""The distances that a search can use.

A metric is a named tuple with a static method `squares`. That takes queries shaped (columns,
LANES) and points shaped (nodes, columns, 8), and gives the squared distances from each query to
eight points: a node's own if `rows` is `IN_ORDER`, or else those at these `places` from it. The VP
tree asks nothing more of a metric than the triangle inequality.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload
from numpy.typing import NDArray

from core.jit import inline
from core.simd import LANES, ROWS, SAME, Vector, add_squares, full_block, load, minimum, spread

Rows = tuple[int, ...]


@inline
def squared_gaps(
    queries: NDArray[Any],
    centres: NDArray[Any],
    reaches: NDArray[Any] | None,
    node: int,
    rows: Rows,
    scales: NDArray[np.float32] | None,
    columns: int,
) -> Vector:
    """Over the first columns: to eight points or, given `reaches`, to eight boxes."""
    total = full_block(np.float32(0))
    for j in range(columns):
        at = (node * len(queries) + j) * ROWS
        reach, scale = spread(reaches, at, rows), spread(scales, j, SAME)
        total = add_squares(
            load(queries, j * LANES), spread(centres, at, rows), reach, scale, total
        )
    return total


class Flat(NamedTuple):
    """Euclidean distance, which on int32 coordinates is to the nearest periodic image."""

    scales: NDArray[np.float32] | None
    """Each column's step, as a fraction of the longest; None where all are equal."""

    @staticmethod
    def squares(
        metric: Flat, queries: NDArray[Any], points: NDArray[Any], node: int, rows: Rows
    ) -> Vector:
        """See the module."""
        return squared_gaps(queries, points, None, node, rows, metric.scales, len(queries))


class Rigid(NamedTuple):
    """A position followed by a quaternion, where q and -q are the same orientation."""

    positions: int
    """The columns before the quaternion."""

    @staticmethod
    def squares(
        metric: Rigid, queries: NDArray[Any], points: NDArray[Any], node: int, rows: Rows
    ) -> Vector:
        """See the module."""
        same = opposite = squared_gaps(queries, points, None, node, rows, None, metric.positions)
        for j in range(metric.positions, len(queries)):
            x, others = (
                load(queries, j * LANES),
                spread(points, (node * len(queries) + j) * ROWS, rows),
            )
            same = add_squares(x, others, None, None, same)
            opposite = add_squares(0 - x, others, None, None, opposite)
        return minimum(same, opposite)


Metric = Flat | Rigid


def squares(
    metric: Any, queries: NDArray[Any], points: NDArray[Any], node: int, rows: Rows
) -> Vector:
    """In a kernel, the metric's own method."""


def _squares(metric: Any, queries: Any, points: Any, node: Any, rows: Any) -> Any:
    return metric.instance_class.squares


overload(squares, jit_options={"forceinline": True, "error_model": "numpy"}, strict=False)(_squares)
