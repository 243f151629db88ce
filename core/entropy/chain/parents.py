"""Choosing the features that predict a torsion, by forward selection on partial correlations."""

import numpy as np
from numpy.typing import NDArray

from core.entropy.mixture import Floats
from core.jit import summing_kernel
from core.model.arrays import Indices

NEAR_BAR, FAR_BAR = 6.0, 13.0
"""The chi-squared that a feature must reach: one of a nearby residue, and one among all others."""
_MOST_FEATURES = 40
_TOO_FEW = 8
"""Independent frames that do not count. Two torsions that each jump once always seem related."""


@summing_kernel
def memories(features: Floats) -> Floats:
    """Each feature's autocorrelation at lags 0, 1, 2, 4..., until it is lost in noise.

    They are scaled so that the dot product of two rows is Bartlett's factor 1 + 2 sum(rho rho'),
    by which correlation in time inflates the variance of the correlation of two features.
    """
    count, n = features.shape
    lags = max(int(np.log2(n)) - 1, 1)
    found = np.zeros((count, lags + 1), np.float32)
    for row in range(count):
        found[row, 0] = 1
        for power in range(lags):
            lag, total = 1 << power, np.float32(0)
            for i in range(n - lag):
                total += features[row, np.uint64(i)] * features[row, np.uint64(i + lag)]
            if total < 2.5 * np.sqrt(n):
                break
            # The trapezoid rule gives each lag those half way to its neighbours.
            found[row, power + 1] = total / (n - lag) * np.sqrt(2 * max(0.75 * lag, 1))
    return found


@summing_kernel
def select(
    correlations: Floats,
    memory: Floats,
    frames: int,
    first_target: int,
    last_target: int,
    bars: Floats,
    own: NDArray[np.bool_],
) -> tuple[Indices, NDArray[np.float64]]:
    """The features that predict some others, and the chi-squared that each had when it was taken.

    The candidates are the first `len(bars)` features. Those of the torsion's `own` group go first.
    """
    count, targets = len(bars), last_target - first_target
    # What is left of the variances and covariances, once the chosen features are regressed out.
    variances, target_variances = np.empty(count, np.float32), np.empty(targets)
    covariances = np.empty((targets, count), np.float32)
    independent = np.empty((targets, count), np.float32)
    for row in range(count):
        variances[row] = correlations[row, row]
    for target in range(targets):
        target_variances[target] = correlations[first_target + target, first_target + target]
        for row in range(count):
            covariances[target, row] = correlations[first_target + target, row]
            inflation = np.float32(0)
            for lag in range(memory.shape[1]):
                inflation += memory[row, lag] * memory[first_target + target, lag]
            independent[target, row] = max(frames / float(inflation) - _TOO_FEW, 0.0)
    basis, strengths = np.empty((_MOST_FEATURES, count), np.float32), np.empty(count, np.float32)
    chosen, chi_squares = np.empty(_MOST_FEATURES, np.intp), np.empty(_MOST_FEATURES)
    size, only_own = 0, True
    while size < _MOST_FEATURES:
        strengths[:] = 0
        for target in range(targets):
            scale = np.float32(1 / max(target_variances[target], 1e-4))
            for row in range(count):
                square = covariances[target, row] * covariances[target, row] * scale
                strengths[row] = max(strengths[row], square * independent[target, row])
        best, best_margin = -1, 0.0
        for row in range(count):
            if strengths[row] > bars[row] * variances[row] and variances[row] > 1e-3:
                margin = strengths[row] / variances[row] - bars[row]
                if margin > best_margin and (own[row] or not only_own):
                    best, best_margin = row, margin
        if best < 0:
            if not only_own:
                break
            only_own = False
            continue
        chosen[size], chi_squares[size] = best, best_margin + bars[best]
        scale = np.float32(1 / np.sqrt(variances[best]))
        for row in range(count):
            basis[size, row] = correlations[best, row]
        for earlier in range(size):
            overlap = basis[earlier, best]
            for row in range(count):
                basis[size, row] -= overlap * basis[earlier, row]
        for row in range(count):
            basis[size, row] *= scale
            variances[row] -= basis[size, row] * basis[size, row]
        for target in range(targets):
            overlap = covariances[target, best] * scale
            target_variances[target] -= overlap * overlap
            for row in range(count):
                covariances[target, row] -= overlap * basis[size, row]
        size += 1
    return chosen[:size], chi_squares[:size]
