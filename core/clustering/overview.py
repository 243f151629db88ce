"""A look at the distances as a whole, through a sample of the structures."""

from math import floor, log10

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import squareform

from core.clustering.pairwise import Pairwise
from core.clustering.results import Histogram, Overview
from core.work import Work

_SAMPLE = 240
_BINS = 50
_SWEEP = 10


def survey(
    distances: Pairwise, scale: float, work: Work
) -> tuple[Overview, Histogram, NDArray[np.float64]]:
    """With the sample's finite distances. All lengths are multiplied by `scale`."""
    n = len(distances)
    # One from each stretch, at random, so that a period in the input cannot hide.
    edges = np.linspace(0, n, min(n, _SAMPLE) + 1).astype(np.intp)
    sample = np.random.default_rng(0).integers(edges[:-1], edges[1:])
    values = np.empty(len(sample) * (len(sample) - 1) // 2)
    if len(values):
        distances.subset(sample, work).condense(values, work)
    values *= scale
    finite = values[np.isfinite(values)]
    largest = float(finite.max(initial=0)) or 1.0
    values = np.minimum(values, 1.5 * largest)
    counts, bins = np.histogram(finite, _BINS, (0, largest))
    decimals = 3 - floor(log10(largest))
    overview = Overview.model_construct(
        structures=sample.tolist(),
        distances=values.round(decimals).tolist(),
        map=list(map(tuple, _plane(values).round(decimals).tolist())),
    )
    return overview, Histogram(edges=bins.tolist(), counts=counts.tolist()), finite


def _plane(condensed: NDArray[np.float64]) -> NDArray[np.float64]:
    squares = squareform(condensed**2)
    if len(squares) < 2:
        return np.zeros((1, 2))
    means = squares.mean(axis=0)
    # All of them: asked for two among many equal ones, LAPACK can return fewer.
    sizes, axes = np.linalg.eigh((means + means[:, None] - means.mean() - squares) / 2)
    sizes, axes = sizes[::-1][:2], axes[:, ::-1][:, :2]
    return np.asarray(axes * np.where(axes[0] < 0, -1, 1) * np.sqrt(np.maximum(sizes, 0)))


def usual_sweep(distances: NDArray[np.float64]) -> list[float]:
    """Round values of `d_max` from where few pairs are that close to where nearly all are."""
    if not (positive := distances[distances > 0]).size:
        return [1.0]
    low, high = np.quantile(positive, [0.05, 0.97])
    rough = max(high - low, high / 4) / _SWEEP
    power = floor(log10(rough))
    step = next(size for size in (1, 2, 2.5, 5, 10) if size * 10.0**power >= rough) * 10.0**power
    return [
        round(step * i, 2 - power) for i in range(max(round(low / step), 1), round(high / step) + 1)
    ]
