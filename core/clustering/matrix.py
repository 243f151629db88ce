"""Distances read from a matrix that may be far larger than is worth copying.

The work is bound by memory, so it is arranged to read little. Only the upper triangle is used,
where each row is contiguous. Each row's maximum is handed down to subsets: it stays exact while
its partner is still there, and is otherwise a bound that spares rows which cannot hold the
farthest pair. Nothing here assumes the triangle inequality.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from core.clustering.pairwise import Cohesion, Pairwise
from core.jit import inline, kernel, read_only, summing_kernel
from core.model.arrays import Indices
from core.model.distances import Distances
from core.model.matrix import CHUNK, row_spans, row_starts
from core.rmsd.farthest import Pair
from core.work import Work

_COMPACT_BYTES = 1 << 26
_UNKNOWN = -1


@dataclass
class MatrixDistances:
    """Some rows of a square or condensed matrix."""

    values: NDArray[Any]
    starts: Indices
    rows: Indices
    reach: NDArray[np.float64]
    """For each row, no less than its largest distance to a later row."""
    partner: Indices
    """The first later row at exactly that distance, if that is known."""

    @classmethod
    def whole(cls, values: NDArray[Any], n: int) -> Self:
        """All of a flat float32 or float64 matrix, square or condensed in scipy's order."""
        starts = row_starts(n, square=len(values) == n * n)
        return cls(read_only(values), starts, np.arange(n), np.full(n, np.inf), np.full(n, -1))

    @classmethod
    def of(cls, distances: Distances, work: Work) -> MatrixDistances:
        """The rows that are in use."""
        reach, partner = distances.maxima.reach.copy(), distances.maxima.partner.copy()
        whole = cls.whole(distances.values.reshape(-1), len(reach))
        whole.reach, whole.partner = reach, partner
        return whole if len(distances) == len(whole) else whole.subset(distances.rows, work)

    def __len__(self) -> int:
        return len(self.rows)

    def row(self, index: int, work: Work) -> NDArray[np.float64]:
        """The distance from one structure to each."""
        return _row(self.values, self.starts, self.rows, index)

    def farthest_pair(self, work: Work) -> Pair:
        """The two structures farthest apart; among equals, the lowest indices."""
        arrays = self.values, self.starts, self.rows, self.reach, self.partner
        spans = row_spans(len(self))
        if len(spans) == 1:
            first = _farthest(*arrays, 0, len(self), np.zeros(1))
        else:
            floor = np.zeros(1)
            work.map(lambda span: _farthest(*arrays, *span, floor), spans)
            first = _farthest(*arrays, 0, len(self), floor)
        return Pair(first, int(self.partner[first]), float(self.reach[first]))

    def cohesion(self, work: Work) -> Cohesion:
        """Summarise all pairs. The medoid has the least total distance to the rest."""
        n = len(self)
        spans = row_spans(n, max(CHUNK, n * n // 256))
        parts = work.map(lambda span: _totals(self.values, self.starts, self.rows, *span), spans)
        totals = sum((part[1] for part in parts[1:]), parts[0][1])
        # Totals that differ only by the order of their sums are a tie.
        medoid = int((totals <= totals.min() * (1 + 1e-12)).argmax())
        return Cohesion(min(part[0] for part in parts), totals.sum() / (n * (n - 1)), medoid)

    def subset(self, indices: Indices, work: Work) -> MatrixDistances:
        """The distances among these structures, given in ascending order."""
        n = len(indices)
        rows, reach, partner = _select(self.rows, self.reach, self.partner, indices)
        part = MatrixDistances(self.values, self.starts, rows, reach, partner)
        # A thin scatter of rows wastes most of each cache line, at this level and all below.
        thin = 4 * n < rows[-1] - rows[0]
        if thin and n >= 64 and n * n * self.values.itemsize <= 2 * _COMPACT_BYTES:
            values = np.empty(n * (n - 1) // 2, self.values.dtype)
            part.condense(values, work)
            return MatrixDistances(read_only(values), row_starts(n), np.arange(n), reach, partner)
        return part

    def within(self, limit: float, work: Work) -> NDArray[np.uint64]:
        """A row of bits for each structure: which are at most so far from it, itself too."""
        bits = np.zeros((len(self), -(-len(self) // 64)), np.uint64)
        # On one thread, since each pair sets a bit in two rows.
        for span in (spans := row_spans(len(self), 8 * CHUNK)):
            _mark(self.values, self.starts, self.rows, limit, bits, *span)
            work.advance(1 / len(spans))
        return bits

    def condense(self, out: NDArray[Any], work: Work) -> None:
        """Write these distances in scipy's condensed order."""
        arrays = self.values, self.starts, self.rows, row_starts(len(self)), np.asarray(out)
        work.map(lambda span: _gather(*arrays, *span), row_spans(len(self), CHUNK // 8))


def stored(distances: Pairwise, work: Work) -> MatrixDistances:
    """Any distances as a matrix."""
    if isinstance(distances, MatrixDistances):
        return distances
    n = len(distances)
    values = np.empty(n * (n - 1) // 2, np.float32)
    distances.condense(values, work)
    return MatrixDistances.whole(values, n)


@inline
def _at(values: NDArray[Any], start: int, row: int) -> Any:
    # Unsigned, or each access would be checked for a negative index.
    return values[np.uint64(start + row)]


@kernel
def _row(values: NDArray[Any], starts: Indices, rows: Indices, index: int) -> NDArray[np.float64]:
    out = np.zeros(len(rows))
    for j in range(index):
        out[j] = _at(values, starts[rows[j]], rows[index])
    for j in range(index + 1, len(rows)):
        out[j] = _at(values, starts[rows[index]], rows[j])
    return out


@kernel
def _select(
    rows: Indices, reach: NDArray[np.float64], partner: Indices, indices: Indices
) -> tuple[Indices, NDArray[np.float64], Indices]:
    n = len(indices)
    place = np.full(len(rows) + 1, _UNKNOWN)
    kept_rows, kept_reach, kept_partner = np.empty(n, np.intp), np.empty(n), np.empty(n, np.intp)
    for i in range(n):
        place[indices[i]] = i
    for i in range(n):
        kept_rows[i], kept_reach[i] = rows[indices[i]], reach[indices[i]]
        kept_partner[i] = place[partner[indices[i]]]
    return kept_rows, kept_reach, kept_partner


@kernel
def _farthest(
    values: NDArray[Any],
    starts: Indices,
    rows: Indices,
    reach: NDArray[np.float64],
    partner: Indices,
    begin: int,
    end: int,
    floor: NDArray[np.float64],
) -> int:
    """The first row of a span with the greatest reach. Rows that might be it are made exact.

    `floor` is a distance that some pair is known to have. Threads share it without a lock: a
    lost update costs a few rows, and does not change the answer.
    """
    end = min(end, len(rows) - 1)
    first, best = -1, -1.0
    for i in range(begin, end):
        if partner[i] != _UNKNOWN and reach[i] > floor[0]:
            floor[0] = reach[i]
    for i in range(begin, end):
        if reach[i] < floor[0] or reach[i] <= best:
            continue
        if partner[i] == _UNKNOWN:
            start, later = starts[rows[i]], rows[i + 1 :]
            top, place = _at(values, start, later[0]), 0
            # Most blocks hold no new maximum, and testing for one needs no branch per value.
            for block in range(0, len(later), 64):
                columns, above = later[block : block + 64], False
                for j in range(len(columns)):
                    above |= _at(values, start, columns[j]) > top
                if above:
                    for j in range(len(columns)):
                        if _at(values, start, columns[j]) > top:
                            top, place = _at(values, start, columns[j]), block + j
                if top >= reach[i]:
                    break
            reach[i], partner[i] = top, i + 1 + place
        if reach[i] > best:
            first, best = i, reach[i]
            floor[0] = max(floor[0], best)
    return first


@kernel
def _gather(
    values: NDArray[Any],
    starts: Indices,
    rows: Indices,
    out_starts: Indices,
    out: NDArray[Any],
    begin: int,
    end: int,
) -> None:
    for i in range(begin, end):
        start, later, target = starts[rows[i]], rows[i + 1 :], out[out_starts[i] + i + 1 :]
        for j in range(len(later)):
            target[j] = _at(values, start, later[j])


@kernel
def _mark(
    values: NDArray[Any],
    starts: Indices,
    rows: Indices,
    limit: float,
    bits: NDArray[np.uint64],
    begin: int,
    end: int,
) -> None:
    column = np.zeros(len(rows), np.uint64)
    for i in range(begin, end):
        start, own = starts[rows[i]], np.uint64(i % 64)
        column[i] |= np.uint64(1) << own
        for word in range(i // 64, bits.shape[1]):
            found = np.uint64(0)
            for j in range(max(64 * word, i + 1), min(64 * word + 64, len(rows))):
                near = np.uint64(_at(values, start, rows[np.uint64(j)]) <= limit)
                found |= near << np.uint64(j & 63)
                column[np.uint64(j)] |= near << own
            bits[i, word] |= found
        if i % 64 == 63 or i == end - 1:
            for j in range(i // 64 * 64, len(rows)):
                bits[j, i // 64] |= column[j]
                column[j] = 0


@summing_kernel
def _totals(
    values: NDArray[Any], starts: Indices, rows: Indices, begin: int, end: int
) -> tuple[float, NDArray[np.float64]]:
    """The smallest distance in a span of rows, and what the span adds to each row's total."""
    totals = np.zeros(len(rows))
    smallest = np.inf
    for i in range(begin, end):
        start, later, others = starts[rows[i]], rows[i + 1 :], totals[i + 1 :]
        total, below = 0.0, False
        for j in range(len(later)):
            distance = np.float64(_at(values, start, later[j]))
            total += distance
            others[j] += distance
            below |= bool(distance < smallest)
        totals[i] += total
        if below:
            for j in range(len(later)):
                smallest = min(smallest, _at(values, start, later[j]))
    return smallest, totals
