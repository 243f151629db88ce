"""The small corrections of the default estimator. Each is in units of R, and is to be added."""

import numpy as np
from numpy.typing import NDArray

from core.entropy.noise import BLOCKS, variance_of_sum
from core.entropy.sample import NEAR, Sample, rank_weights
from core.neighbours.points import TURN

_SLOPE_NOISE = 6
"""Times 1/sqrt(frames): what a slope must exceed. Tuned on the families in `benchmarks`."""
_DENSITY_STRATA = [0.03, 0.1, 0.25, 0.45, 0.7, 0.9]
"""Quantiles."""


def extrapolation(
    by_k: NDArray[np.float64], distances: NDArray[np.float64], independent: float
) -> float:
    """Richardson extrapolation to distance 0, for the bias that the model missed.

    That bias grows as the square of the neighbours' distance: S_k = S + b r_k^2. The slope b is
    shrunk by the factor max(1 - (noise / b)^2, 0), so that noise is not extrapolated.
    """
    squares = (distances / distances[-1]) ** 2
    if len(by_k) < NEAR or squares[0] > 0.9:
        return 0.0
    centred = squares - squares.mean()
    slope = centred @ by_k / (centred @ centred)
    noise = _SLOPE_NOISE / np.sqrt(independent) / (1 - squares[0])
    if abs(slope) <= noise:
        return 0.0
    return float(-(rank_weights(NEAR) @ squares) * slope * (1 - (noise / slope) ** 2))


def miller_madow(sample: Sample) -> float:
    """What the wells' populations p lose by being counted in few visits: sum of Var(p) / 2p.

    The variance allows for correlation in time. The formula does not hold for a well that is hardly
    revisited, and the simulated bias has this term already unless frames stick to their wells.
    """
    if not sample.memory.sticky:
        return 0.0
    total, n = 0.0, sample.size
    count = min(BLOCKS, n)
    for label in sample.labels:
        wells = int(label.max()) + 1
        visits = np.bincount(np.arange(n) * count // n * wells + label, minlength=count * wells)
        for in_blocks in visits.reshape(count, wells).T:
            size = in_blocks.sum()
            variance = variance_of_sum(in_blocks - size / count)
            if variance < size**2 / 6:
                total += variance / (2 * size * n)
    return total


def sheppard(sample: Sample) -> float:
    """Sheppard's correction: rounding and dithering each add step^2 / 12 to a column's variance."""
    if sample.distinct.rounding is None:
        return 0.0
    return -sample.model.entropy_of_noise(2 * sample.distinct.rounding / 12 / TURN**2)


def weighting(sample: Sample, n: int) -> float:
    """For the first n frames, -KL(p || p'), where p counts them by weight and p' counts each once.

    Neighbours' distances measure p'. The divergence is taken over strata of like well and like
    density, less what chance gives it.
    """
    if sample.distinct.weights is None:
        return 0.0
    weights, densities = sample.distinct.weights[:n], sample.log_densities[:n]
    strata = np.searchsorted(np.quantile(densities, _DENSITY_STRATA), densities)
    for label in sample.labels:
        if (strata.max() + 1) * (label.max() + 1) <= n // 10:
            strata = strata * (label.max() + 1) + label[:n]
    counts, sums = np.bincount(strata), np.bincount(strata, weights)
    weighted, even = sums[counts > 0] / sums.sum(), counts[counts > 0] / n
    chance = (len(even) - 1) * weights.var() / weights.mean() ** 2 / (2 * n)
    return -max(float(weighted @ np.log(weighted / even) - chance), 0.0)
