"""Samples in the form that the search kernels want."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.jit import kernel, read_only
from core.work import SERIAL, Work, spans

TURN = 2.0**32
_SEAM_BINS = 32
_TOGETHER = 8
"""Columns that share a cache line."""


class Points(NamedTuple):
    """Coordinates, shaped (columns, frames), on a scale where each column spans at most `TURN`.

    Periodic data is int32, so that overflow is the wrap; a step is 2.3e-10 of the period.
    Euclidean data stays in floats, because outliers can make its range as wide as they like.
    """

    coordinates: NDArray[Any]
    steps: NDArray[np.float64]
    """The length, in the input's unit, of one step along each column."""
    periods: NDArray[np.float64]
    """In the input's unit; `inf` for a column that is not periodic."""

    def take(self, columns: Sequence[int]) -> Points:
        """The same frames in some of the columns."""
        adjacent = list(columns) == list(range(columns[0], columns[-1] + 1))
        chosen = slice(columns[0], columns[-1] + 1) if adjacent else list(columns)
        return Points(*(field[chosen] for field in self))


def place(samples: NDArray[Any], periods: NDArray[np.float64], work: Work = SERIAL) -> Points:
    """Scale samples shaped (frames, columns). A column without a period has `inf`."""
    columns = np.empty(samples.shape[::-1], np.int32 if np.isfinite(periods).any() else np.float64)
    if np.isfinite(periods).all():
        periods = np.array(periods, np.float64)

        def convert(span: tuple[int, int]) -> None:
            part = slice(*span)
            _to_lattice(read_only(samples[:, part], np.float64), periods[part], columns[part])

        work.map(convert, spans(len(periods), _TOGETHER))
        return Points(columns, periods / TURN, periods)
    samples = np.asarray(samples, np.float64)
    low, high = samples.min(axis=0), samples.max(axis=0)
    if np.isfinite(periods).any():
        # A period of more than twice its range never brings two values of a column closer.
        wide = np.where(np.isfinite(periods), periods, 2.5 * (high - low) + (high == low))
        return place(samples, wide, work)._replace(periods=periods)
    step = 2.0 ** np.ceil(np.log2((high - low).max() or 1.0) + 1) / TURN
    np.divide((samples - (low + high) / 2).T, step, out=columns)
    return Points(columns, np.full(len(periods), step), periods)


@kernel
def _to_lattice(
    samples: NDArray[np.float64], periods: NDArray[np.float64], columns: NDArray[np.int32]
) -> None:
    n, d = samples.shape
    for j in range(d):
        column, scale = columns[j], 1 / periods[j]
        for i in range(n):
            turns = samples[i, j] * scale
            column[i] = np.int64(np.rint((turns - np.floor(turns)) * TURN))
        # Boxes do not wrap, so the seam goes where the fewest points are.
        counts = np.zeros(_SEAM_BINS, np.int64)
        for i in range(0, n, 1 + n // 1024):
            counts[np.uint32(column[i]) // (2**32 // _SEAM_BINS)] += 1
        shift = np.int32(2**31 - (2 * counts.argmin() + 1) * (2**31 // _SEAM_BINS))
        for i in range(n):
            column[i] += shift
