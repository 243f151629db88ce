"""A matrix of pairwise distances."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from core.errors import InputError
from core.jit import read_only
from core.model.arrays import Indices
from core.model.frames import Frames
from core.model.matrix import compare_triangles, row_maxima, row_starts, side
from core.work import SERIAL, Work

DistanceUnit = Literal["angstrom", "nm", "degrees"]


class RowMaxima(NamedTuple):
    """Each row's largest distance to a later row, and the first row at that distance.

    Checking a matrix finds them anyway, and clustering starts from them.
    """

    reach: NDArray[np.float64]
    partner: Indices


def describe_cell(row: int, column: int, labels: Sequence[str] | None = None) -> str:
    """Where a cell is, for a message."""
    names = f"; {labels[row]} and {labels[column]}" if labels else ""
    return f"row {row}, column {column} (counting from 0{names})"


def no_distance(row: int, column: int, value: float, labels: Sequence[str] | None = None) -> str:
    """The message for a cell that is no distance."""
    what = "is NaN or empty" if np.isnan(value) else f"is negative ({value:g})"
    return f"{describe_cell(row, column, labels)} {what}. Every pair needs a distance of 0 or more."


def count_structures(values: NDArray[Any]) -> int:
    """The side of a square or condensed matrix. Any other shape is refused."""
    if values.ndim == 2 and values.shape[0] == values.shape[1]:
        return len(values)
    if values.ndim != 1:
        raise InputError(f"the array has shape {values.shape}. A matrix is square or condensed.")
    if (n := side(len(values))) * (n - 1) // 2 != len(values):
        raise InputError(
            f"{len(values)} values are neither a square nor a condensed matrix: {n} structures "
            f"have {n * (n - 1) // 2} pairs, and {n + 1} have {n * (n + 1) // 2}."
        )
    return n


def check_distances(
    values: NDArray[Any], labels: Sequence[str] | None = None, work: Work = SERIAL
) -> RowMaxima:
    """Read the upper triangle once, and refuse a NaN or a negative distance."""
    n, flat = count_structures(values), read_only(values.reshape(-1))
    starts = row_starts(n, square=values.ndim == 2)
    reach, partner = row_maxima(flat, starts, work)
    if (bad := np.flatnonzero(~(reach[:-1] >= 0))).size:
        row = int(bad[0])
        cells = flat[starts[row] + row + 1 : starts[row] + n]
        place = int((~(cells >= 0)).argmax())
        raise InputError(no_distance(row, row + 1 + place, cells[place], labels))
    return RowMaxima(reach, partner)


@dataclass(frozen=True, eq=False)
class Distances:
    """A float matrix, square or condensed in scipy's order, of which some rows are in use.

    It stays in the unit that it came in. It can be too large to copy, and a limit on a cluster's
    diameter must hold on the numbers as they were uploaded.
    """

    values: NDArray[Any]
    maxima: RowMaxima
    """From `check_distances`, which a large matrix goes through only once."""
    rows: Indices
    frames: Frames
    """One for each of `rows`."""
    unit: DistanceUnit | None = None
    floor: float | None = None
    cap: float | None = None
    """Distances beyond these were clipped by the program that wrote them."""

    def __post_init__(self) -> None:
        n = count_structures(self.values)
        if self.values.dtype not in (np.float32, np.float64):
            raise InputError(f"distances must be floats, not {self.values.dtype}.")
        if len(self.maxima.reach) != n or not (self.maxima.reach[:-1] >= 0).all():
            raise InputError("these distances have not passed `check_distances`.")
        if len(self.rows) != len(self.frames) or self.rows[-1] >= n:
            raise InputError(f"there are {len(self.frames)} frames for a matrix of {n} rows.")
        if self.unit not in (None, "angstrom", "nm", "degrees"):
            raise InputError(f"distances are in angstrom, nm or degrees, not in {self.unit}.")

    @classmethod
    def of(
        cls,
        values: ArrayLike,
        *,
        unit: DistanceUnit | None = None,
        labels: Sequence[str] | None = None,
        work: Work = SERIAL,
    ) -> Self:
        """From a symmetric square, or a condensed matrix in scipy's order."""
        array = np.asarray(values)
        array = read_only(array, np.float32 if array.dtype == np.float32 else np.float64)
        maxima = check_distances(array, labels, work)
        if array.ndim == 2 and (compare_triangles(array, work).differ or array.diagonal().any()):
            raise InputError("a square of distances must be symmetric, with 0 on its diagonal.")
        n = len(maxima.reach)
        return cls(array, maxima, np.arange(n), Frames.of_file(n, labels=labels), unit)

    def __len__(self) -> int:
        return len(self.frames)

    def take(self, kept: Indices) -> Self:
        """The distances among some of the frames. Nothing is copied."""
        return replace(self, rows=self.rows[kept], frames=self.frames.take(kept))
