"""How a matrix of distances lies in memory, and the passes over it that check it."""

from itertools import pairwise
from math import isqrt
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.jit import kernel, read_only
from core.model.arrays import Indices
from core.work import Work, spans

CHUNK = 1 << 21
"""Pairs to a chunk of work."""
TILE = 64
"""Rows and columns that stay in the cache while they are read across."""


def side(pairs: int) -> int:
    """The n whose triangle has about so many pairs."""
    return (1 + isqrt(1 + 8 * pairs)) // 2


def row_starts(n: int, *, square: bool = False) -> Indices:
    """Offsets such that the distance between i < j is at `starts[i] + j` of the flat matrix."""
    i = np.arange(n)
    return i * n if square else i * (2 * n - i - 3) // 2 - 1


def row_spans(n: int, pairs: int = CHUNK) -> list[tuple[int, int]]:
    """Cut the rows of an upper triangle into spans of about so many pairs."""
    count = n * n // (2 * pairs) + 1
    if count == 1:
        return [(0, n)]
    cuts = np.unique(np.rint(n * (1 - np.sqrt(np.linspace(1, 0, count + 1)))).astype(int))
    return list(pairwise(cuts.tolist()))


def row_maxima(
    values: NDArray[Any], starts: Indices, work: Work
) -> tuple[NDArray[np.float64], Indices]:
    """Each row's largest value right of the diagonal, and its column. NaN or a negative wins."""
    reach, partner = np.full(len(starts), -1.0), np.full(len(starts), -1)
    arrays = values.view(f"u{values.itemsize}"), values, starts, reach, partner
    work.map(lambda span: _row_maxima(*arrays, *span), row_spans(len(starts)))
    return reach, partner


@kernel
def _row_maxima(
    bits: NDArray[Any],
    values: NDArray[Any],
    starts: NDArray[np.intp],
    reach: NDArray[np.float64],
    partner: NDArray[np.intp],
    begin: int,
    end: int,
) -> None:
    """Read as unsigned integers, NaN and negative floats are larger than any distance."""
    n = len(starts)
    for i in range(begin, min(end, n - 1)):
        first = starts[i] + i + 1
        row = bits[first : starts[i] + n]
        top, place = row[0], 0
        for block in range(0, len(row), 256):
            cells, highest = row[block : block + 256], top
            for j in range(len(cells)):
                highest = max(highest, cells[j])
            if highest > top:
                top, place = highest, block
        while row[place] != top:
            place += 1
        if values[first + place] == 0:  # -0.0 would hide the rest of the row
            for j in range(len(row)):
                if not values[first + j] >= 0:
                    place = j
                    break
                place = j if values[first + j] > values[first + place] or (j == 0) else place
        reach[i], partner[i] = values[first + place], i + 1 + place


class Triangles(NamedTuple):
    """Whether each triangle of a square holds anything, and whether the two differ."""

    upper_filled: bool
    lower_filled: bool
    differ: bool


def compare_triangles(square: NDArray[Any], work: Work) -> Triangles:
    """Look at both triangles of a square matrix."""
    values = read_only(square)
    found = work.map(lambda span: _compare(values, *span), spans(len(values), 4 * TILE))
    return Triangles(*np.any(found, axis=0).tolist())


@kernel
def _compare(values: NDArray[Any], begin: int, end: int) -> tuple[bool, bool, bool]:
    upper = lower = uneven = False
    for tile in range(begin, len(values), TILE):
        for i in range(begin, end):
            for j in range(max(tile, i + 1), min(tile + TILE, len(values))):
                above, below = values[i, np.uint64(j)], values[np.uint64(j), i]
                upper |= abs(above) > 0
                lower |= abs(below) > 0
                uneven |= above != below
    return upper, lower, uneven
