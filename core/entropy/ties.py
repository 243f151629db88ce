"""Frames that are equal: either copies of one frame, or different frames rounded to one value.

A copy must never be a neighbour, so copies are merged into one frame with their weight. Rounded
values are spread evenly over the interval that they stand for.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from core.limits import MAX_GROUP
from core.neighbours.points import Points

_MULTIPLIERS = np.random.default_rng(0).integers(0, 2**63, MAX_GROUP, np.uint64) * 2 + 1
_STRETCH = 64
"""So many frames that come again in the same order are an overlap, and carry no weight."""

Indices = NDArray[np.intp]


class Distinct(NamedTuple):
    """The frames that are not copies."""

    points: Points
    frames: Indices
    """Their rows in the input."""
    weights: NDArray[np.float64] | None
    """How often each occurs, unless all occur equally often."""
    rounding: NDArray[np.float64] | None = None
    """If they were dithered: each column's mean squared step, in steps of the lattice."""


def separate(points: Points, seed: list[int]) -> Distinct:
    """Merge copies and dither what ties remain."""
    hashes = _hash(points.coordinates)
    frames = np.arange(len(hashes))
    ordered = np.sort(hashes)
    if (ordered[1:] != ordered[:-1]).all():
        return Distinct(points, frames, None)

    lattices = [_Lattice.of(points.coordinates[0])]
    beside = _hash([lattices[0].next_sites(), *points.coordinates[1:]])
    frames = frames[~_in_overlap(hashes)]
    weights: NDArray[Any] = np.ones(len(frames))
    # Chance makes a frame equal to another about as often as it makes it one step away.
    repeats = hashes[frames[1:]] == hashes[frames[:-1]]
    if repeats.sum() > 3 * np.count_nonzero(hashes[frames[1:]] == beside[frames[:-1]]) + 3:
        starts = np.flatnonzero(np.r_[True, ~repeats])
        frames, weights = frames[starts], np.add.reduceat(weights, starts)
    sites, firsts, places = np.unique(hashes[frames], return_index=True, return_inverse=True)
    tied = np.count_nonzero(np.bincount(places) > 1)
    wanted = np.sort(beside[frames[firsts]])
    adjacent = np.count_nonzero(sites[np.searchsorted(sites, wanted) % len(sites)] == wanted)
    rounding = None
    if 0 < tied <= 4 * adjacent:
        lattices += [_Lattice.of(column) for column in points.coordinates[1:]]
        rng = np.random.default_rng(seed)
        steps = np.array([lattice.steps()[frames] for lattice in lattices])
        shifts = steps * (rng.random(steps.shape) - 0.5)
        coordinates = points.coordinates.take(frames, axis=1)
        coordinates += shifts.astype(coordinates.dtype)
        rounding = np.mean(steps**2, axis=1)
    else:
        order = np.argsort(firsts)
        frames, weights = frames[firsts[order]], np.bincount(places, weights)[order]
        coordinates = points.coordinates.take(frames, axis=1)
    uneven = weights if np.ptp(weights) else None
    return Distinct(points._replace(coordinates=coordinates), frames, uneven, rounding)


def _hash(columns: Any) -> NDArray[np.uint64]:
    hashes = np.zeros(len(columns[0]), np.uint64)
    for column, multiplier in zip(columns, _MULTIPLIERS, strict=False):
        bits = column.view(f"u{column.itemsize}")
        hashes += (bits ^ bits >> 32 if column.itemsize == 8 else bits) * multiplier
    return hashes


def _in_overlap(hashes: NDArray[np.uint64]) -> NDArray[np.bool_]:
    """The frames in stretches that came before, as after a restart or in a file joined twice."""
    marks = np.zeros(len(hashes) + 1, np.intp)
    if len(hashes) >= 2 * _STRETCH:
        windows = hashes
        for power in range(_STRETCH.bit_length() - 1):
            windows = windows[: -(2**power)] * _MULTIPLIERS[power] + windows[2**power :]
        # A stretch that hardly moves can come again by chance.
        moves = np.r_[0, np.cumsum(hashes[1:] != hashes[:-1])]
        lively = np.flatnonzero(moves[_STRETCH - 1 :] - moves[: 1 - _STRETCH] >= _STRETCH // 4)
        if not np.diff(np.sort(windows[lively])).all():
            again = np.delete(lively, np.unique(windows[lively], return_index=True)[1])
            marks[again] += 1
            marks[again + _STRETCH] -= 1
    return np.cumsum(marks[:-1]) > 0


class _Lattice(NamedTuple):
    """The values that a column takes. Steps are local, since `%g` rounds large values more."""

    sites: NDArray[Any]
    places: Indices
    gaps: NDArray[np.float64]

    @classmethod
    def of(cls, column: NDArray[Any]) -> _Lattice:
        sites, places = np.unique(column, return_inverse=True)
        gaps = np.diff(sites.astype(np.float64)) if len(sites) > 1 else np.ones(1)
        # One angle written in two ways, such as -10.1 and 349.9, leaves a gap that is no step.
        usual = np.quantile(gaps, 0.75, method="higher")
        gaps[gaps < 1e-4 * usual] = usual
        return cls(sites, places, np.r_[gaps, gaps[-1]])

    def _nearby(self, reach: int) -> NDArray[np.float64]:
        return sliding_window_view(np.pad(self.gaps, reach, "reflect"), 2 * reach + 1)

    def next_sites(self) -> NDArray[Any]:
        """For each frame the value one step up or, if no frame has that, one that none has."""
        adjacent = self.gaps <= 1.02 * self._nearby(10).min(axis=1)
        following = np.where(adjacent, np.roll(self.sites, -1), self.sites[0] - 1)
        following[-1] = self.sites[0] - 1
        return following[self.places]

    def steps(self) -> NDArray[np.float64]:
        """For each frame, the width of the interval that its value stands for."""
        return np.asarray(np.partition(self._nearby(4), 3, axis=1)[self.places, 3])
