"""A VP tree splits by distance from a point, and bounds nodes by balls."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.jit import kernel
from core.neighbours.metrics import Metric, squares
from core.simd import IN_ORDER, LANES, ROWS, least_row, store


@kernel
def _squares_from(
    coordinates: NDArray[Any], metric: Metric, origin: int, frames: NDArray[np.int32]
) -> NDArray[np.float32]:
    d, n = len(coordinates), len(frames)
    point = np.empty((1, d, ROWS), coordinates.dtype)
    others = np.empty((d, LANES), coordinates.dtype)
    out = np.empty(n + LANES, np.float32)
    for j in range(d):
        for row in range(ROWS):
            point[0, j, row] = coordinates[j, origin]
    for start in range(0, n, LANES):
        for j in range(d):
            for lane in range(LANES):
                others[j, lane] = coordinates[j, frames[min(start + lane, n - 1)]]
        store(out, start, least_row(squares(metric, others, point, 0, IN_ORDER)))
    return out[:n]


@kernel
def key_by_distance(coordinates: NDArray[Any], metric: Metric, keys: NDArray[np.int64]) -> None:
    """Key frames by their distance from a vantage point at the edge of their set."""
    frames = keys.astype(np.int32)
    vantage = frames[_squares_from(coordinates, metric, frames[0], frames).argmax()]
    bits = _squares_from(coordinates, metric, vantage, frames).view(np.int32)
    for i in range(len(keys)):
        keys[i] = np.int64(bits[i]) << 32 | frames[i]


@kernel
def enclose(
    coordinates: NDArray[Any],
    metric: Metric,
    frames: NDArray[np.int32],
    size: int,
    centres: NDArray[Any],
    radii: NDArray[np.float32],
) -> None:
    """Put a ball around each run of `size` frames, about the one midway between two far ones."""
    for child in range((len(frames) + size - 1) // size):
        members = frames[child * size : (child + 1) * size]
        edge = members[_squares_from(coordinates, metric, members[0], members).argmax()]
        farthest = _squares_from(coordinates, metric, edge, members)
        opposite = _squares_from(coordinates, metric, members[farthest.argmax()], members)
        for i in range(len(members)):
            farthest[i] = -max(farthest[i], opposite[i])
        centre = members[farthest.argmax()]
        node, row = divmod(child, ROWS)
        for j in range(len(coordinates)):
            centres[node, j, row] = coordinates[j, centre]
        reach = _squares_from(coordinates, metric, centre, members)
        radii[node, row] = np.sqrt(reach[reach.argmax()]) * (1 + 1e-5)
