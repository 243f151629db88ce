"""Exact all-k-nearest-neighbour search, on a torus or in Euclidean space."""

from collections.abc import Callable
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.jit import aligned
from core.neighbours.metrics import Metric
from core.neighbours.options import Algorithm
from core.neighbours.points import Points
from core.neighbours.scan import scan
from core.neighbours.tree import build
from core.simd import LANES, ROWS
from core.work import SERIAL, Work, spans


class Batch(NamedTuple):
    """The neighbours of some frames, while they are still in the processor's cache."""

    frames: NDArray[np.int32]
    """Shaped (packets, LANES). -1 marks a lane without a frame."""
    keys: NDArray[Any]
    """Shaped (packets, at least k, LANES), nearest first; see `best`. Lengths are in `step`s."""
    step: float


class Exclusion(NamedTuple):
    """Frames whose times differ by at most `window` are not each other's neighbours."""

    times: NDArray[np.int32]
    """In ascending order."""
    window: int

    def hidden(self) -> NDArray[np.intp]:
        """How many frames each frame cannot see, itself included."""
        last = np.searchsorted(self.times, self.times + self.window, side="right")
        return last - np.searchsorted(self.times, self.times - self.window)


def search[Result](
    points: Points,
    k: int,
    consume: Callable[[Batch], Result],
    *,
    algorithm: Algorithm = "auto",
    exclusion: Exclusion | None = None,
    metric: Metric | None = None,
    indices: bool = False,
    every: int = 1,
    work: Work = SERIAL,
) -> list[Result]:
    """Find each frame's k nearest other frames, and hand them to `consume` in batches.

    With `every`, only one in so many packets of frames is asked about, spread evenly through space.
    """
    d, n = points.coordinates.shape
    prune = algorithm != "naive"
    building, scanning = work.split(1, 9)
    tree = build(points, algorithm, metric, building)
    times = exclusion.times[tree.frames] if exclusion else tree.frames
    # The kernel looks at times only where it must: a negative window means the query alone.
    window = exclusion.window if exclusion else -1
    frames = tree.frames.reshape(-1, LANES)
    packets = np.arange(every // 2, len(frames), every)

    def run(span: tuple[int, int]) -> Result:
        shape = (span[1] - span[0], -(-k // ROWS) * ROWS, LANES)
        keys = aligned(prod(shape), np.dtype(np.int64 if indices else np.int32)).reshape(shape)
        scan(tree, times, window, k, prune, packets[span[0] : span[1]], keys)
        return consume(Batch(frames[packets[span[0] : span[1]]], keys, float(points.steps.max())))

    visited = min(n, 40 * 2**d) if prune else n
    nanoseconds = visited * (d + 2) + 400 * k
    size = min(max(len(packets) // 16, 2048 // LANES), 512, 50_000_000 // nanoseconds)
    return scanning.map(run, spans(len(packets), size))
