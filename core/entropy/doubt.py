"""The part of the default estimator's error that does not come from the frames' own noise.

The shares were tuned for coverage on the families in `benchmarks`.
"""

from math import hypot, sqrt

import numpy as np

from core.entropy.sample import Sample
from core.entropy.simulation import log_unit
from core.neighbours.points import TURN, Points

_OF_TERMS = {"simulated_bias": 0.08, "extrapolation": 0.5, "sheppard": 0.5, "weighting": 0.25}
_OF_MISFIT, _OF_WALLS = 0.5, 0.055
"""The error from walls goes with the square root of `share_at_walls`."""
_EDGE = 0.02
"""The share of the frames, at each end of a column, whose density shows a wall."""
_STEEP = 0.2
"""Density at the edge, times the standard deviation. A box has 0.29, and a normal well 0.02."""


def doubt(terms: dict[str, float], sample: Sample, distance: float) -> float:
    """A standard error in R, given the terms and the neighbours' mean distance."""
    return hypot(
        *(share * terms[name] for name, share in _OF_TERMS.items()),
        _OF_MISFIT * misfit(terms, sample),
        _OF_WALLS * sqrt(share_at_walls(sample.distinct.points, distance)),
    )


def misfit(terms: dict[str, float], sample: Sample) -> float:
    """The model's cross-entropy less the estimate. It is 0 if the model is the truth."""
    cross_entropy = log_unit(sample.distinct.points) - float(sample.shares @ sample.log_densities)
    return cross_entropy - terms["knn"] - terms["simulated_bias"] - terms["extrapolation"]


def share_at_walls(points: Points, distance: float) -> float:
    """How many hard walls lie within a distance of a frame, on average.

    A ball that reaches past a wall is partly empty, and the model's wells have no such edge.
    """
    coordinates = points.coordinates[:, :: points.coordinates.shape[1] // 2048 + 1]
    values = np.sort(coordinates, axis=1).astype(np.float64)
    count = max(int(_EDGE * values.shape[1]), 8)
    if 4 * count > values.shape[1]:
        return 0.0
    depths = np.array([values[:, count] - values[:, 0], values[:, -1] - values[:, -1 - count]])
    densities = count / values.shape[1] / np.maximum(depths, 1)
    # The seam lies in a periodic column's widest gap, and a ball may reach across it.
    gaps = np.where(np.isfinite(points.periods), TURN - (values[:, -1] - values[:, 0]), np.inf)
    is_wall = (densities * values.std(axis=1) > _STEEP) & (gaps > 2 * depths)
    return float(np.minimum(densities * distance / points.steps, 0.5)[is_wall].sum())
