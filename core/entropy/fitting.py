"""Fitting a model to frames: which columns belong together, and how many wells they need."""

from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from core.entropy.mixture import Floats, Mixture, expect, improve, wrap
from core.entropy.model import Model
from core.jit import kernel, summing_kernel
from core.work import Work

_FEWEST, _MOST = 2048, 4096
"""The frames that are fitted, if there are that many."""
_BLOCKS = 12
_BINS = 8
_ROUNDS = 6
_WELLS = (3, 6, 14, 32)
_DRAWS = np.random.default_rng(0).random((_WELLS[-1], 3))
_GAIN = 0.01
"""What more wells must add to the mean log density of the held-out frames."""
_LINKED = 0.02
"""Columns that share less information than this are modelled apart."""


def fit(x: Floats, *, periodic: bool, work: Work) -> Model:
    """Fit a mixture to each set of columns that depend on each other."""
    n = x.shape[1]
    x = np.ascontiguousarray(x[:, :: -(-n // min(max(n // 5, _FEWEST), _MOST))])
    held_out = np.arange(x.shape[1]) * _BLOCKS // x.shape[1] % 3 == 1
    train, test = x.compress(~held_out, axis=1), x.compress(held_out, axis=1)
    links = dependence(x)
    centre: Floats
    scales: Floats
    if periodic:
        angles = np.float32(2 * np.pi) * train
        centre = np.arctan2(np.sin(angles).sum(axis=1), np.cos(angles).sum(axis=1)) / (2 * np.pi)
        scales = np.ones(len(x), np.float32)
    else:
        centre = train.mean(axis=1)
        scales = np.reciprocal(train.std(axis=1) + np.float32(1e-12), dtype=np.float32)

    def grow(columns: list[int]) -> tuple[list[int], Mixture, float]:
        wraps = np.full(len(columns), periodic, np.float32)
        return columns, *_grow(
            train[columns], test[columns], wraps, centre[columns], scales[columns]
        )

    def settle(columns: list[int]) -> list[tuple[list[int], Mixture]]:
        fits = [grow(columns)]
        wells, widths = len(fits[0][1].weights), fits[0][1].widths
        # The wells of several torsions multiply, and can be more than one mixture can learn.
        if len(columns) > 2 and (wells > 12 or widths.max(axis=1) @ fits[0][1].weights > 0.2):
            apart = work.map(grow, _join(links, columns, 2))
            fits = apart if sum(each[2] for each in apart) > fits[0][2] else fits
        for few, mixture, _ in fits:
            improve(mixture, x[few], 2)
        return [(few, mixture) for few, mixture, _ in fits]

    sets = _join(links, list(range(len(x))), len(x))
    return Model([factor for factors in work.map(settle, sets) for factor in factors])


def dependence(x: Floats) -> NDArray[np.float64]:
    """A rough mutual information for each pair of columns i < j, from a table of their octiles."""
    return _dependence(x, np.sort(x, axis=1))


@kernel
def _dependence(x: Floats, ordered: Floats) -> NDArray[np.float64]:
    d, n = x.shape
    bins, links = np.zeros((d, n), np.uint32), np.zeros((d, d))
    margins = np.zeros((d, _BINS))
    for j in range(d):
        for edge in range(1, _BINS):
            bound = ordered[j, edge * n // _BINS]
            for frame in range(n):
                bins[j, frame] += x[j, frame] >= bound
        for frame in range(n):
            margins[j, bins[j, frame]] += 1
        for i in range(j):
            counts = np.zeros((_BINS, _BINS))
            for frame in range(n):
                counts[bins[i, frame], bins[j, frame]] += 1
            links[i, j] = -((_BINS - 1) ** 2) / (2 * n)  # what chance alone gives
            for (a, b), count in np.ndenumerate(counts):
                if count:
                    links[i, j] += count / n * np.log(count * n / (margins[i, a] * margins[j, b]))
    return links


def _join(links: NDArray[np.float64], columns: list[int], most: int) -> list[list[int]]:
    """Join columns into sets of limited size, along the strongest links first."""
    sets = {j: [j] for j in columns}
    for i, j in sorted(combinations(columns, 2), key=lambda pair: -links[pair]):
        if links[i, j] > _LINKED and sets[i] is not sets[j] and len(sets[i] + sets[j]) <= most:
            joined = sorted(sets[i] + sets[j])
            sets.update(dict.fromkeys(joined, joined))
    return [sets[j] for j in columns if sets[j][0] == j]


@kernel
def _grow(
    train: Floats, test: Floats, wraps: Floats, centre: Floats, scales: Floats
) -> tuple[Mixture, float]:
    """Try more wells until that has twice failed to describe the held-out frames better."""
    d, n = train.shape
    best = Mixture(np.ones(1), np.empty((1, d)), np.zeros((1, d, d)), np.ones((1, d)), wraps)
    for j in range(d):
        best.centres[0, j] = centre[j]
    improve(best, train, np.int64(2))
    # A state that only the held-out frames visit says nothing about the wells' shapes.
    floor = mean_log_density(best, train, -np.inf) - 3 * d - 5
    best_score, failures = mean_log_density(best, test, floor), 0
    for wells in _WELLS:
        if failures == 2 or 4 * (d + 1) * wells > n or (d == 1 and wells == _WELLS[-1]):
            break
        mixture = scatter(train, wraps, scales, wells)
        improve(mixture, train, np.int64(_ROUNDS))
        score = mean_log_density(mixture, test, floor)
        failures += 1
        if score > best_score + _GAIN:
            best, best_score, failures = mixture, score, 0
    return best, best_score


@kernel
def mean_log_density(mixture: Mixture, x: Floats, floor: float) -> float:
    exponents, factors, _ = expect(mixture, x, np.empty((0, 0, 0)))
    total = 0.0
    for frame in range(len(factors)):
        total += max(exponents[frame] + np.log(factors[frame]), floor) / len(factors)
    return total


@summing_kernel
def _approach(
    x: Floats, wraps: Floats, scales: Floats, frame: int, nearest: Floats, out: Floats
) -> np.float32:
    """The squared distances to the nearest centre if this frame were one too, and their sum."""
    d, n = x.shape
    for i in range(n):
        out[i] = 0
    for j in range(d):
        origin, periodic, scale = x[j, frame], wraps[j], scales[j]
        for i in range(n):
            gap = wrap(x[j, i] - origin, periodic) * scale
            out[i] += gap * gap
    total = np.float32(0)
    for i in range(n):
        out[i] = min(out[i], nearest[i])
        total += out[i]
    return total


@summing_kernel
def scatter(x: Floats, wraps: Floats, scales: Floats, wells: int) -> Mixture:
    """Round wells about frames that lie far apart, by greedy k-means++."""
    d, n = x.shape
    centres, widths = np.empty((wells, d)), np.empty((wells, d))
    nearest = np.full(n, 1e6, np.float32)
    kept, trial = np.empty(n, np.float32), np.empty(n, np.float32)
    total = 1e6 * n
    for well in range(wells):
        least = np.inf
        for draw in _DRAWS[well]:
            frame, left = np.int64(0), draw * total
            while frame < n - 1 and left > nearest[frame]:
                frame, left = frame + 1, left - nearest[frame]
            remaining = _approach(x, wraps, scales, int(frame), nearest, trial)
            if remaining < least:
                least, kept, trial = float(remaining), trial, kept
                for j in range(d):
                    centres[well, j] = x[j, frame]
        nearest, kept, total = kept, nearest, least
    for well in range(wells):
        for j in range(d):
            widths[well, j] = np.sqrt(total / (3 * d * n) + 1e-20) / scales[j]
    return Mixture(np.full(wells, 1 / wells), centres, np.zeros((wells, d, d)), widths, wraps)
