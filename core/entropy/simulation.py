"""The bias of the kNN estimate, measured on frames that are drawn from the model.

This is a parametric bootstrap. The model's density q is known, so for drawn frames

    bias_k = S_k - <-ln q>
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.entropy.curve import curve
from core.entropy.model import from_turns
from core.entropy.noise import block_sums, variance_of_sum
from core.entropy.sample import NEAR, Sample, rank_weights
from core.entropy.task import Task
from core.neighbours.points import TURN, Points
from core.neighbours.search import Exclusion
from core.work import Work

QUERIES = 4096
"""Enough frames to ask about where only a correction or a trend is wanted."""
_MOST_DRAWS = 8
_MOST_DRAWN_FRAMES = 200_000


class Bias(NamedTuple):
    """In units of R."""

    by_k: NDArray[np.float64]
    variance: float
    """That of its mean over k, from the drawing."""


def count_draws(sample: Sample) -> int:
    """Few or correlated frames say little, so they are drawn several times."""
    wanted = 3 * QUERIES if len(sample.distinct.points.periods) < 3 else QUERIES
    draws = 1 + sample.memory.window // 12 + min(wanted // sample.size, 2)
    return min(draws, _MOST_DRAWS, 1 + _MOST_DRAWN_FRAMES // sample.size)


def log_unit(points: Points) -> float:
    """ln of the model's unit of volume. Its length is a turn, which for a torsion is the period."""
    return float(np.log(np.where(np.isfinite(points.periods), 1, points.steps * TURN)).sum())


def simulate(
    task: Task, sample: Sample, n: int, exclusion: Exclusion | None, draw: int, work: Work
) -> Bias:
    """The bias on n frames that visit the data's wells, with the data's correlation in time."""
    rng = np.random.default_rng([n, draw, *task.seed])
    points, weights = sample.distinct.points, rank_weights(min(NEAR, n - 1))
    memory = sample.memory._replace(window=exclusion.window if exclusion else 0)
    model, x = sample.model.imitate(n, sample.labels, memory, rng)
    every = min(max(n // (2 * QUERIES) // (1 + memory.window), 1), 5)
    found = curve(from_turns(x, points), weights, task.space, exclusion, every, work)
    asked = np.flatnonzero(~np.isnan(found.terms))
    log_densities = model.describe(x.take(asked, axis=1))[0]
    by_k = found.entropy + log_densities.mean(dtype=np.float64) - log_unit(points)
    errors = found.terms[asked] + log_densities
    errors = (errors - errors.mean()) / len(asked)
    if exclusion:
        return Bias(by_k, variance_of_sum(block_sums(errors, asked, n)))
    return Bias(by_k, float(errors @ errors))


def mean_of(draws: list[Bias]) -> Bias:
    """Of independent draws."""
    by_k = np.mean([each.by_k for each in draws], axis=0)
    return Bias(by_k, sum(each.variance for each in draws) / len(draws) ** 2)
