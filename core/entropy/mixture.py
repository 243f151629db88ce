"""A mixture of wells on the torus, whose density is known exactly.

Within a well, each torsion is normal about a linear function of those before it, and is cut off
half a turn either side. That is normalised whatever its parameters, spans the range from a narrow
correlated well to a flat torsion, and costs no more than a Gaussian. Lengths are in turns.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import erf

from core.jit import inline, kernel, summing_kernel
from core.simd import LANES, full, load, maximum, store, where

Floats = NDArray[np.float32]

_BLOCK = 256
_PRIOR = 2.0
"""Frames' worth of the pooled, uncorrelated variance in each well."""

# For a normal cut off at half a turn: the width that gives a variance. Flat is 1/12.
_WIDTHS = np.geomspace(0.05, 10, 200)
_VARIANCES = _WIDTHS**2 - _WIDTHS * np.exp(-0.125 / _WIDTHS**2) / (
    np.sqrt(2 * np.pi) * erf(0.5 / np.sqrt(2) / _WIDTHS)
)


class Mixture(NamedTuple):
    """Arrays over the wells."""

    weights: NDArray[np.float64]
    centres: NDArray[np.float64]
    slopes: NDArray[np.float64]
    """Shaped (wells, d, d), below the diagonal: how each column follows the earlier ones."""
    widths: NDArray[np.float64]
    wraps: Floats
    """1 for each periodic column, 0 for the others."""


@inline
def wrap(x: np.float32, wraps: np.float32) -> np.float32:
    """The nearest image."""
    return np.float32(x - wraps * np.rint(x))


@inline
def exp_negative(x: np.float32) -> np.float32:
    """exp(x) for x <= 0, to 1e-4, in a form that vectorises."""
    y = max(x, np.float32(-30)) * np.float32(1 / 128)
    power = np.float32(1) + y * (np.float32(1) + y * np.float32(0.5))
    for _ in range(7):
        power *= power
    return power


@inline
def _offsets(mixture: Mixture, well: int, x: Floats, start: int, size: int, out: Floats) -> None:
    for j in range(len(x)):
        centre, wraps = np.float32(mixture.centres[well, j]), mixture.wraps[j]
        for i in range(size):
            out[j, i] = wrap(x[j, np.uint64(start + i)] - centre, wraps)


@inline
def _residual(mixture: Mixture, well: int, j: int, offsets: Floats, size: int, out: Floats) -> None:
    for i in range(size):
        out[i] = offsets[j, i]
    for earlier in range(j):
        slope = np.float32(mixture.slopes[well, j, earlier])
        for i in range(size):
            out[i] -= slope * offsets[earlier, i]


@inline
def _likeliest(shares: Floats, size: int, top: Floats, label: NDArray[np.int32]) -> None:
    """Left to itself the compiler uses masked stores here, which some processors are slow at."""
    for i in range(0, size, LANES):
        highest, likeliest = full(np.float32(-3e38)), full(np.int32(0))
        for well in range(len(shares)):
            share = load(shares, well * _BLOCK + i)
            likeliest = where(share > highest, well, likeliest)
            highest = maximum(share, highest)
        store(top, i, highest)
        store(label, i, likeliest)


@summing_kernel
def expect(
    mixture: Mixture, x: Floats, moments: NDArray[np.float64]
) -> tuple[Floats, Floats, NDArray[np.int32]]:
    """The density at frames shaped (d, n), as `factor * exp(exponent)`, and their likeliest wells.

    Unless `moments` is empty, each well's weighted sums of (offsets, 1) x (offsets, 1) are added.
    """
    wells, (d, n) = len(mixture.weights), x.shape
    heights = np.empty(wells, np.float32)
    for well in range(wells):
        height = np.log(mixture.weights[well])
        for j in range(d):
            width = mixture.widths[well, j]
            inside = math.erf(0.5 / (np.sqrt(2) * width)) if mixture.wraps[j] else 1.0
            height -= np.log(np.sqrt(2 * np.pi) * width * inside)
        heights[well] = height
    exponents, labels = np.empty(n + LANES, np.float32), np.empty(n + LANES, np.int32)
    factors = np.zeros(n, np.float32)
    shares, offsets = np.empty((wells, _BLOCK), np.float32), np.ones((d + 1, _BLOCK), np.float32)
    scratch = np.empty(_BLOCK, np.float32)
    for start in range(0, n, _BLOCK):
        size = min(_BLOCK, n - start)
        top, total = exponents[start:], factors[start:]
        for well in range(wells):
            _offsets(mixture, well, x, start, size, offsets)
            for i in range(size):
                shares[well, i] = heights[well]
            for j in range(d):
                _residual(mixture, well, j, offsets, size, scratch)
                scale, wraps = np.float32(np.sqrt(0.5) / mixture.widths[well, j]), mixture.wraps[j]
                for i in range(size):
                    scaled = wrap(scratch[i], wraps) * scale
                    shares[well, i] -= scaled * scaled
        _likeliest(shares, size, top, labels[start:])
        for well in range(wells):
            for i in range(size):
                shares[well, i] = exp_negative(shares[well, i] - top[i])
                total[i] += shares[well, i]
        for well in range(len(moments)):
            _offsets(mixture, well, x, start, size, offsets)
            for i in range(size):
                shares[well, i] /= total[i]
            for j in range(d + 1):
                for i in range(size):
                    scratch[i] = shares[well, i] * offsets[j, i]
                for other in range(j + 1):
                    moment = np.float32(0)
                    for i in range(size):
                        moment += scratch[i] * offsets[other, i]
                    moments[well, j, other] += moment
    return exponents[:n], factors, labels[:n]


@summing_kernel
def improve(mixture: Mixture, x: Floats, rounds: int | np.int64) -> None:
    """Take some steps of expectation-maximisation, in place."""
    wells, d = mixture.centres.shape
    pooled, lower = np.empty(d), np.zeros((d, d))
    variances = np.empty(d)
    for _ in range(rounds):
        moments = np.zeros((wells, d + 1, d + 1))
        expect(mixture, x, moments)
        for j in range(d):
            pooled[j] = 0
            for well in range(wells):
                count = moments[well, d, d] + 1e-9
                spread = max(
                    moments[well, j, j] / count - (moments[well, d, j] / count) ** 2, 1e-16
                )
                pooled[j] += count * np.log(spread)
            pooled[j] = np.exp(pooled[j] / x.shape[1])
        for well in range(wells):
            sums = moments[well]
            count = sums[d, d] + 1e-9
            mixture.weights[well] = count / x.shape[1]
            # The covariance as L D L^T. The inverse of L holds the regressions on earlier columns.
            for j in range(d):
                mixture.centres[well, j] += sums[d, j] / count
                for other in range(j + 1):
                    scatter = sums[j, other] - sums[d, j] * sums[d, other] / count
                    value = (scatter + (_PRIOR * pooled[j] if other == j else 0)) / (count + _PRIOR)
                    for earlier in range(other):
                        value -= lower[j, earlier] * lower[other, earlier] * variances[earlier]
                    if other < j:
                        lower[j, other] = value / variances[other]
                    else:
                        variances[j] = max(value, 1e-6 * pooled[j])
                for other in range(j):
                    slope = lower[j, other]
                    for between in range(other + 1, j):
                        slope -= lower[j, between] * mixture.slopes[well, between, other]
                    mixture.slopes[well, j, other] = slope
                width = np.sqrt(variances[j])
                if mixture.wraps[j] and width > 0.1:
                    step = 0
                    while step < len(_WIDTHS) - 1 and _VARIANCES[step] < variances[j]:
                        step += 1
                    width = _WIDTHS[step]
                mixture.widths[well, j] = width


@kernel
def remember(
    normals: Floats, fresh: Floats, shares: NDArray[np.float64], decays: NDArray[np.float64]
) -> None:
    """Make a share of each row of independent normal deviates an AR(1) process."""
    for j in range(len(normals)):
        slow, kick = np.float64(normals[j, 0]), np.sqrt(1 - decays[j] ** 2)
        lasting, fleeting = np.sqrt(shares[j]), np.sqrt(1 - shares[j])
        for i in range(normals.shape[1]):
            normals[j, i] = lasting * slow + fleeting * normals[j, i] if i else slow
            slow = decays[j] * slow + kick * fresh[j, i]


@kernel
def compose(mixture: Mixture, wells: NDArray[np.int32], x: Floats) -> None:
    """Turn residuals, in widths, into frames in the given wells."""
    d, n = x.shape
    for j in range(d):
        for i in range(n):
            well = np.uint32(wells[i])
            offset = x[j, i] * mixture.widths[well, j]
            for earlier in range(j):
                offset += mixture.slopes[well, j, earlier] * x[earlier, i]
            x[j, i] = wrap(np.float32(offset), mixture.wraps[j])
    for j in range(d):
        for i in range(n):
            place = x[j, i] + mixture.centres[np.uint32(wells[i]), j]
            x[j, i] = wrap(np.float32(place), mixture.wraps[j])


def log_density(mixture: Mixture, x: Floats) -> tuple[Floats, NDArray[np.int32]]:
    """ln of the density at frames shaped (d, n), and each one's likeliest well."""
    exponents, factors, labels = expect(mixture, x, np.empty((0, 0, 0)))
    return exponents + np.log(factors), labels
