"""Conformations with the way in which they are compared, and the distances among them."""

from dataclasses import dataclass
from math import isqrt
from typing import Self

import numpy as np

from core.errors import InputError
from core.jit import kernel, read_only
from core.model.angles import Angles
from core.model.coordinates import Coordinates
from core.rmsd.tiles import Floats, Indices, Measure, tile
from core.simd import LANES
from core.work import Work, spans

_OPERATIONS = 300_000_000
"""Numbers compared in one chunk of work."""


@dataclass(frozen=True)
class Conformations:
    """Rows of coordinates or of torsions."""

    values: Floats
    measure: Measure

    @classmethod
    def of_coordinates(cls, coordinates: Coordinates, *, fit: bool | None = None) -> Self:
        """Compared by RMSD: after superposition, unless they are docked or `fit` says otherwise."""
        n, atoms, _ = coordinates.positions.shape
        fit = not coordinates.docked if fit is None else fit
        if fit and atoms < 2:
            raise InputError(
                "superposition needs more than 1 atom. Widen `selection`, or give fit=false."
            )
        symmetries = coordinates.symmetries
        orders = np.arange(atoms)[None] if symmetries is None else symmetries
        orders = (3 * orders[:, :, None] + np.arange(3)).reshape(len(orders), -1)
        measure = Measure(fit, atoms, orders, np.full(3 * atoms, np.inf, np.float32))
        return cls(read_only(coordinates.positions).reshape(n, -1), measure)

    @classmethod
    def of_angles(cls, angles: Angles) -> Self:
        """Compared by the root-mean-square difference of their torsions."""
        values, periods = angles.values, angles.periods
        wrapped = np.mod(
            values, periods, where=np.isfinite(periods), out=np.array(values, np.float64)
        )
        measure = Measure(
            False, len(periods), np.arange(len(periods))[None], periods.astype(np.float32)
        )
        return cls(read_only(wrapped, np.float32), measure)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def cost(self) -> int:
        """Of one pair, in numbers compared."""
        return (len(self.measure.periods) + 100) * len(self.measure.mappings)

    def between(
        self, rows: Indices, columns: Indices, work: Work, source: Floats | None = None
    ) -> Floats:
        """The distances from some frames, of these or of `source`, to some of these."""
        first = (
            self.values
            if source is None
            else read_only(source, np.float32).reshape(len(source), -1)
        )
        rows, columns = np.array(rows, np.intp), np.array(columns, np.intp)
        size = (
            -(
                -min(
                    _OPERATIONS // (self.cost * (len(rows) + 30)) + 1,
                    len(columns) // work.threads + 256,
                )
                // LANES
            )
            * LANES
        )
        parts = work.map(
            lambda span: tile(self.measure, first, rows, self.values, columns[slice(*span)]),
            spans(len(columns), size),
        )
        return parts[0] if len(parts) == 1 else np.hstack(parts)

    def matched(self, positions: Floats) -> Floats:
        """Frames shaped (n, atoms, 3), each with its atoms mapped to lie nearest the first."""
        if len(self.measure.mappings) == 1:
            return positions
        plain = self.measure._replace(mappings=self.measure.mappings[:1].copy())
        first, everything = (
            read_only(positions[:1].reshape(1, -1)),
            np.arange(len(self.measure.mappings)),
        )
        best = []
        for frame in positions:
            options = read_only(frame.reshape(-1)[self.measure.mappings])
            best.append(
                options[tile(plain, first, np.zeros(1, np.intp), options, everything).argmin()]
            )
        return np.array(best).reshape(positions.shape)

    def bands(self, n: int) -> list[tuple[int, int]]:
        """Spans of the rows of an upper triangle. Square tiles centre the fewest frames a pair."""
        return spans(n - 1, min(isqrt(_OPERATIONS // self.cost), 512, max(n // 16, 32)))

    def fill(self, members: Indices, band: tuple[int, int], out: Floats, work: Work) -> None:
        """Write a band of the members' condensed matrix, to an array that starts where it does."""
        n, (begin, end) = len(members), band
        size = min(_OPERATIONS // (self.cost * (end - begin)) // LANES + 1, 64) * LANES
        for start, stop in spans(n - begin, size):
            columns = members[begin + start : begin + stop]
            values = tile(self.measure, self.values, members[begin:end], self.values, columns)
            _scatter(values, n - begin, start, out)
            work.advance((stop - start) / (n - begin))

    def condense(self, members: Indices, out: Floats, work: Work) -> None:
        """Write the members' distances in scipy's condensed order."""
        n, flat = len(members), np.asarray(out)
        work.each(
            lambda band, part: self.fill(members, band, flat[band_start(n, band[0]) :], part),
            self.bands(n),
        )


def band_start(n: int, row: int) -> int:
    """Where a row starts in a condensed matrix."""
    return row * (2 * n - row - 1) // 2


@kernel
def _scatter(values: Floats, n: int, first_column: int, out: Floats) -> None:
    for i in range(len(values)):
        skip = max(i + 1 - first_column, 0)
        source, target = values[i, skip:], out[i * (2 * n - i - 3) // 2 - 1 + first_column + skip :]
        for j in range(len(source)):
            target[j] = source[j]
