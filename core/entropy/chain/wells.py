"""A torsion's wells, and the features by which it predicts other torsions. Lengths are in turns."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.entropy.fitting import mean_log_density, scatter
from core.entropy.mixture import Floats, exp_negative, improve, wrap
from core.jit import summing_kernel

_MOST_WELLS = 6
_QUANTILES = 384
_GAIN = 0.008
"""What a further well must add to the mean log density."""
_WIDEST = 0.125
"""A wider well would feel the wrap, so a broad torsion is covered by several."""
_NARROWEST = 0.05
"""As a share of the width of one well for all frames. It keeps wells off rounded values."""
_FARTHEST = 4.0
"""An offset counts up to so many widths."""


class Wells(NamedTuple):
    """Normal wells of one torsion, the most populated first."""

    weights: NDArray[np.float64]
    centres: NDArray[np.float64]
    widths: NDArray[np.float64]

    @property
    def n_features(self) -> int:
        """See `fill_features`."""
        return max(2 * len(self.weights) - 1, 2)


def find_wells(x: Floats) -> Wells:
    """The fewest wells that describe a torsion's values."""
    ordered = np.sort(x[:: len(x) // 8192 + 1])
    count = min(_QUANTILES, len(ordered))
    quantiles = ordered[(2 * np.arange(count) + 1) * len(ordered) // (2 * count)][None]
    ones = np.ones(1, np.float32)
    best, best_score, narrowest, failures = None, -np.inf, 0.0, 0
    for wells in range(1, _MOST_WELLS + 1):
        mixture = scatter(quantiles, ones, ones, wells)
        improve(mixture, quantiles, np.int64(3 if wells == 1 else 12))
        narrowest = narrowest or _NARROWEST * min(mixture.widths.max(), _WIDEST)
        np.maximum(mixture.widths, narrowest, out=mixture.widths)
        if mixture.widths.max() > _WIDEST and (best or wells < _MOST_WELLS):
            continue
        score = mean_log_density(mixture, quantiles, -np.inf)
        if best is None or score > best_score + _GAIN + 4 / len(x):
            best, best_score, failures = mixture, score, 0
        elif (failures := failures + 1) == 2:
            break
    best = best or mixture
    order = np.argsort(-best.weights)
    widths = np.clip(best.widths[order, 0], 1e-7, _WIDEST)
    return Wells(np.maximum(best.weights[order], 1e-6), best.centres[order, 0], widths)


@summing_kernel
def fill_features(wells: Wells, x: Floats, out: Floats) -> None:
    """For each frame: its offset within each well, then its share in each well but the first.

    An offset is multiplied by the share. A lone well has the offset's square in place of shares.
    Each feature has mean 0 and variance 1, or is 0 throughout.
    """
    count, n = len(wells.weights), len(x)
    shares, top = np.empty((count, n), np.float32), np.full(n, -3e38, np.float32)
    total, farthest = np.zeros(n, np.float32), np.float32(_FARTHEST)
    for well in range(count):
        centre, scale = np.float32(wells.centres[well]), np.float32(1 / wells.widths[well])
        height = np.float32(np.log(wells.weights[well] * scale))
        for i in range(n):
            offset = wrap(x[i] - centre, np.float32(1)) * scale
            out[well, i] = min(max(offset, -farthest), farthest)
            shares[well, i] = height - np.float32(0.5) * offset * offset
        for i in range(n):
            top[i] = max(top[i], shares[well, i])
    for well in range(count):
        for i in range(n):
            shares[well, i] = exp_negative(shares[well, i] - top[i])
            total[i] += shares[well, i]
    for well in range(count):
        for i in range(n):
            shares[well, i] /= total[i]
            out[well, i] *= shares[well, i]
        if well:
            for i in range(n):
                out[count + well - 1, i] = shares[well, i]
    if count == 1:
        for i in range(n):
            out[1, i] = out[0, i] * out[0, i]
    for row in range(len(out)):
        sums = squares = np.float32(0)
        for i in range(n):
            sums += out[row, i]
            squares += out[row, i] * out[row, i]
        mean = np.float32(sums / n)
        variance = squares / n - mean * mean
        scale = np.float32(1 / np.sqrt(variance) if variance > 1e-4 else 0)
        for i in range(n):
            out[row, i] = (out[row, i] - mean) * scale
