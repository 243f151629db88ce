"""The density of one torsion, given features f of others.

    q(x | f) = sum over wells k of softmax(a f)_k * normal(x - centre_k - b_k f; width_k)

It is fitted by expectation-maximisation, with a Newton step for `a` and least squares for `b`.
"""

import numpy as np
from numpy.typing import NDArray

from core.entropy.chain.wells import Wells
from core.entropy.mixture import Floats, exp_negative, wrap
from core.jit import inline, summing_kernel
from core.model.arrays import Indices

Doubles = NDArray[np.float64]

_CHUNK = 256
_ROUNDS = 6
_ROUGH_FROM = 4000
"""With so many frames, the first half of the rounds use a third of them."""
_STRAY = 1e-3
"""The chance of a value anywhere on the circle, so that one outlier cannot rule a fit."""
_RIDGE = 2.0
"""Frames' worth of belief that a feature has no effect."""
_LONGEST_STEP = 3.0
"""In the logarithm of a well's odds. Newton's step would overshoot for a rare well."""
_TIGHTEST = 0.003
"""How narrow a well can get, as a share of its width when nothing else is known."""


@inline
def _gather(features: Floats, rows: Indices, start: int, size: int, out: Floats) -> None:
    """A chunk of some features, below the constant in the first row."""
    for place in range(len(rows)):
        row = rows[place]
        for i in range(size):
            out[place + 1, i] = features[row, np.uint64(start + i)]


@inline
def _combine(factors: Doubles, features: Floats, size: int, out: Floats) -> None:
    for well in range(len(factors)):
        for i in range(size):
            out[well, i] = 0
        for row in range(len(features)):
            factor = np.float32(factors[well, row])
            for i in range(size):
                out[well, i] += factor * features[row, i]


@inline
def _softmax(logits: Floats, size: int, scratch: Floats) -> None:
    for i in range(size):
        scratch[0, i], scratch[1, i] = logits[0, i], 0
    for well in range(1, len(logits)):
        for i in range(size):
            scratch[0, i] = max(scratch[0, i], logits[well, i])
    for well in range(len(logits)):
        for i in range(size):
            logits[well, i] = exp_negative(logits[well, i] - scratch[0, i])
            scratch[1, i] += logits[well, i]
    for well in range(len(logits)):
        for i in range(size):
            logits[well, i] /= scratch[1, i]


@inline
def _add_equations(features: Floats, size: int, scratch: Floats, sums: Doubles) -> None:
    """Add to the normal equations. `scratch` starts with the weights and the weighted aims."""
    count = len(features)
    for row in range(count):
        moment = np.float32(0)
        for i in range(size):
            scratch[2, i] = scratch[0, i] * features[row, i]
            moment += scratch[1, i] * features[row, i]
        sums[count, row] += moment
        for other in range(row + 1):
            moment = np.float32(0)
            for i in range(size):
                moment += scratch[2, i] * features[other, i]
            sums[row, other] += moment


@inline
def _step(sums: Doubles, factors: Doubles) -> float:
    """Solve the ridged equations by Cholesky's method, and move the factors.

    Returns what that takes off the weighted sum of squares.
    """
    count = len(factors)
    for row in range(count):
        sums[row, row] += _RIDGE if row else 1e-3
        sums[count, row] -= _RIDGE * factors[row] if row else 0
    for row in range(count + 1):
        for other in range(min(row + 1, count)):
            rest = sums[row, other]
            for earlier in range(other):
                rest -= sums[row, earlier] * sums[other, earlier]
            sums[row, other] = (
                rest / sums[other, other] if other < row else np.sqrt(max(rest, 1e-3))
            )
    explained = 0.0
    for row in range(count - 1, -1, -1):
        explained += sums[count, row] ** 2
        for later in range(row + 1, count):
            sums[count, row] -= sums[later, row] * sums[count, later]
        sums[count, row] /= sums[row, row]
        factors[row] += sums[count, row]
    return explained


@summing_kernel
def predict(
    x: Floats,
    wells: Wells,
    features: Floats,
    of_weights: Indices,
    of_centres: Indices,
    first: int,
    last: int,
) -> Floats:
    """Fit to the frames from `first` to before `last`, and give the density at every frame.

    `of_weights` and `of_centres` are the rows of `features` that move those of the wells.
    """
    count, n = len(wells.weights), len(x)
    odds, shifts = np.zeros((count, len(of_weights) + 1)), np.zeros((count, len(of_centres) + 1))
    widths = wells.widths.copy()
    for well in range(count):
        odds[well, 0] = np.log(wells.weights[well] / wells.weights[0])
        shifts[well, 0] = wells.centres[well]
    odds_features = np.ones((len(of_weights) + 1, _CHUNK), np.float32)
    shift_features = np.ones((len(of_centres) + 1, _CHUNK), np.float32)
    priors, offsets = np.empty((count, _CHUNK), np.float32), np.empty((count, _CHUNK), np.float32)
    joint, scratch = np.empty((count, _CHUNK), np.float32), np.empty((3, _CHUNK), np.float32)
    densities = np.empty(n, np.float32)
    rounds = _ROUNDS if count > 1 else 3
    for done in range(rounds + 1):
        odds_sums = np.zeros((count, len(of_weights) + 2, len(of_weights) + 1))
        shift_sums = np.zeros((count, len(of_centres) + 2, len(of_centres) + 1))
        squares = np.zeros(count)
        begin, end = (first, last) if done < rounds else (0, n)
        is_rough = done < rounds // 2 and last - first >= _ROUGH_FROM
        for start in range(begin, end, 3 * _CHUNK if is_rough else _CHUNK):
            size = min(_CHUNK, end - start)
            values, density = x[start:], densities[start:]
            _gather(features, of_weights, start, size, odds_features)
            _gather(features, of_centres, start, size, shift_features)
            _combine(odds, odds_features, size, priors)
            _combine(shifts, shift_features, size, offsets)
            _softmax(priors, size, scratch)
            for i in range(size):
                density[i] = _STRAY
            for well in range(count):
                scale = np.float32(-0.5 / widths[well] ** 2)
                height = np.float32(1 / (np.sqrt(2 * np.pi) * widths[well]))
                for i in range(size):
                    offset = wrap(values[i] - offsets[well, i], np.float32(1))
                    offsets[well, i] = offset
                    joint[well, i] = (
                        priors[well, i] * height * exp_negative(scale * offset * offset)
                    )
                for i in range(size):
                    density[i] += joint[well, i]
            for well in range(count if done < rounds else 0):
                square = np.float32(0)
                for i in range(size):
                    scratch[0, i] = joint[well, i] / density[i]
                    scratch[1, i] = scratch[0, i] * offsets[well, i]
                    square += scratch[1, i] * offsets[well, i]
                squares[well] += square
                _add_equations(shift_features, size, scratch, shift_sums[well])
                if well:
                    for i in range(size):
                        prior, inside = priors[well, i], 1 - np.float32(_STRAY) / density[i]
                        surprise = np.float32(scratch[0, i] - prior * np.float32(inside))
                        bound = abs(surprise) * np.float32(1 / _LONGEST_STEP)
                        scratch[0, i], scratch[1, i] = max(prior - prior * prior, bound), surprise
                    _add_equations(odds_features, size, scratch, odds_sums[well])
        for well in range(count if done < rounds else 0):
            frames = shift_sums[well, 0, 0]
            left = max(squares[well] - _step(shift_sums[well], shifts[well]), 0)
            variance = (left + _RIDGE * widths[well] ** 2) / (frames + _RIDGE)
            widths[well] = max(np.sqrt(variance), _TIGHTEST * wells.widths[well])
            if well:
                _step(odds_sums[well], odds[well])
    return densities
