"""The neighbour lists themselves."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from core.errors import InputError
from core.jit import kernel
from core.limits import MAX_GROUP, require_frames
from core.model.angles import Angles
from core.neighbours.best import ranked
from core.neighbours.options import Algorithm, Search
from core.neighbours.points import TURN, Points, place
from core.neighbours.search import Batch, search
from core.simd import LANES, convert, prefetch, reinterpret, sqrt, store
from core.work import SERIAL, Work

_SPARSE = 6
"""From so many columns on, neighbours are usually far apart, compared with a lattice's step."""


class Neighbours(NamedTuple):
    """Both are shaped (frames, k), nearest first. Distances are in the input's unit."""

    distances: NDArray[np.float64]
    indices: NDArray[np.int32]


def neighbour_lists(
    angles: Angles,
    plan: Search,
    allocate: Callable[[str, tuple[int, int], DTypeLike], NDArray[Any]],
    work: Work,
) -> Neighbours:
    """Each frame's nearest other frames, in arrays that `allocate` supplies."""
    (n, d), k = angles.values.shape, plan.k
    require_frames(n, k)
    if d > MAX_GROUP:
        raise InputError(
            f"the data has {d} columns, and the limit is {MAX_GROUP}. Choose some with `columns`."
        )
    work.limits.check(
        "max_memory", n * (30 * d + 12 * k), "The job needs", "Try a larger `stride`."
    )
    found = Neighbours(
        allocate("distances", (n, k), np.float64), allocate("indices", (n, k), np.int32)
    )
    nearest(angles.values, angles.periods, *found, algorithm=plan.algorithm, work=work)
    return found


def nearest(
    samples: NDArray[Any],
    periods: NDArray[np.float64],
    distances: NDArray[Any],
    indices: NDArray[np.int32] | None = None,
    *,
    algorithm: Algorithm = "auto",
    work: Work = SERIAL,
) -> None:
    """Fill arrays shaped (frames, k) with each frame's neighbours, nearest first."""
    k, d = distances.shape[1], len(periods)

    def consume(batch: Batch) -> None:
        _scatter(*batch, np.asarray(distances), None if indices is None else np.asarray(indices))

    def fill(points: Points) -> None:
        search(points, k, consume, algorithm=algorithm, indices=indices is not None, work=work)

    # Euclidean data goes much faster in 32 bits than in 64, where that is known to be exact enough.
    if (
        np.isinf(periods).all()
        and 1e-20 < (size := float(max(samples.max(), -samples.min()))) < 1e20
    ):
        if ((narrow := samples.astype(np.float32, copy=False)) == samples).all():
            step = 2.0 ** np.ceil(np.log2(size) + 2) / TURN
            fill(
                Points(np.divide(narrow.T, np.float32(step), order="C"), np.full(d, step), periods)
            )
            return
        if d >= _SPARSE and (period := 2.01 * np.ptp(samples, axis=0).max()) > 1e-4 * size:
            fill(place(samples, np.full(d, period), work.uncounted))
            if distances[:, 0].min() > 1.5e6 * np.sqrt(d) * period / TURN:
                return
    fill(place(samples, periods, work.uncounted))


@kernel
def _scatter(
    frames: NDArray[np.int32],
    keys: NDArray[Any],
    step: float,
    distances: NDArray[Any],
    indices: NDArray[np.int32] | None,
) -> None:
    k = distances.shape[1]
    lengths = np.empty((k, LANES), distances.dtype)
    for packet in range(len(frames)):
        # Frames lie all over the output, so the next packet's rows are sent for in good time.
        for frame in frames[min(packet + 1, len(frames) - 1)]:
            prefetch(distances, frame * k)
            prefetch(distances, frame * k + k - 1)
        for rank in range(k):
            steps = sqrt(reinterpret(ranked(keys, packet, rank), np.float32))
            store(lengths, rank * LANES, convert(convert(steps, np.float64) * step, lengths))
        for lane in range(LANES):
            if frames[packet, lane] >= 0:
                frame = np.uint32(frames[packet, lane])
                for rank in range(k):
                    distances[frame, rank] = lengths[rank, lane]
                    if indices is not None:
                        indices[frame, rank] = keys[packet, rank, lane]
