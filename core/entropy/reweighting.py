"""Turning the weighted frames of a biased run into frames that count alike."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from core.entropy.task import Task
from core.errors import InputError
from core.model.arrays import Indices

Weights = NDArray[np.float64]

_MOST_DRAWS = 6
_CAP = 2
"""Times the weight of a typical frame, sum(w^2) / sum(w)."""


def uneven(weights: Weights | None) -> Weights | None:
    """Weights with a largest of 1, or None if they are all alike."""
    if weights is None or weights.min() == weights.max():
        return None
    return np.asarray(weights / weights.max())


def effective_frames(weights: Weights) -> float:
    """Kish's effective sample size, sum(w)^2 / sum(w^2)."""
    return float(weights.sum() ** 2 / (weights @ weights))


def thinned(task: Task, *, capped: bool) -> list[Task]:
    """Samples that keep each frame with a chance in proportion to its weight.

    They are systematic, so together they use the light frames evenly. If `capped`, a few heavy
    frames do not thin all the rest: they are always kept, with the weight that is left over.
    """
    if (weights := task.weights) is None:
        return [task]
    cap = min(float(_CAP * (weights @ weights) / weights.sum()), 1.0) if capped else 1.0
    expected = np.r_[0, np.cumsum(np.minimum(weights / cap, 1))]
    if expected[-1] < task.k + 2:
        raise InputError(
            f"the weights leave about {effective_frames(weights):.0f} effective frames of "
            f"{len(weights):,}, too few for k={task.k}. A few frames carry nearly all the weight: "
            "check `weights_as`, `energy_unit` and `temperature`, or drop the start with `begin`."
        )
    count = min(round(np.count_nonzero(weights) / expected[-1]), _MOST_DRAWS)
    samples = []
    for draw in range(count):
        kept = np.flatnonzero(np.diff(np.floor(expected + (draw + 0.5) / count)))
        left_over = np.maximum(weights[kept] / cap, 1)
        samples.append(
            replace(
                task,
                points=task.points._replace(coordinates=task.points.coordinates.take(kept, axis=1)),
                runs=np.diff(np.searchsorted(kept, np.cumsum([0, *task.runs]))).tolist(),
                seed=[*task.seed, draw],
                weights=left_over if left_over.max() > 1 else None,
            )
        )
    return samples


def resampled(n: int, weights: Weights | None, most: int) -> Indices:
    """Up to `most` of n frames, evenly spaced in cumulative weight. A heavy one repeats."""
    if weights is None:
        return np.arange(min(n, most)) * n // min(n, most)
    count = min(n, most, int(3 * effective_frames(weights)))
    cumulative = np.cumsum(weights)
    return np.searchsorted(cumulative, (np.arange(count) + 0.5) * float(cumulative[-1]) / count)
