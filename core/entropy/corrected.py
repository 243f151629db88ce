"""The default estimator: the kNN estimate, and a named term for each way in which it is off.

docs/entropy.md describes it.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.entropy.curve import Curve, curve
from core.entropy.doubt import doubt
from core.entropy.noise import block_sums
from core.entropy.sample import NEAR, Sample, describe, rank_weights
from core.entropy.simulation import QUERIES, count_draws, mean_of, simulate
from core.entropy.task import Task
from core.entropy.terms import extrapolation, miller_madow, sheppard, weighting
from core.entropy.value import FRACTIONS, Estimate, Value
from core.work import Work

_FEWEST_FOR_HISTORY = 24
_BRIEF_WINDOW = 3
"""A Theiler window up to this changes the bias too little to matter for the convergence."""


def corrected(task: Task, work: Work) -> Estimate:
    """The entropy of one group, with its terms, its error and its history."""
    sample = describe(task, work.uncounted)
    n, n_frames = sample.size, task.points.coordinates.shape[1]
    near = min(NEAR, n - 1)
    by_rank = np.r_[rank_weights(near), np.zeros(max(task.k - near, 0))]
    exclusion = sample.theiler_window(n, len(by_rank))
    early_sizes = np.searchsorted(sample.distinct.frames, n_frames * np.array(FRACTIONS[:-1]))
    has_history = task.history and early_sizes[0] >= _FEWEST_FOR_HISTORY
    searching, simulating, looking_back = work.split(4, 1, 1 if has_history else 0)

    draws = count_draws(sample)
    steps: list[Callable[[], Any]] = [
        partial(curve, sample.distinct.points, by_rank, task.space, exclusion, work=searching),
        *(
            partial(simulate, task, sample, n, exclusion, draw, simulating.part(1 / draws))
            for draw in range(draws)
        ),
    ]
    outcomes = work.uncounted.map(lambda step: step(), steps)
    found: Curve = outcomes[0]
    bias = mean_of(outcomes[1:])

    independent = n / (1 + sample.memory.window / 3)
    terms = {
        "knn": float(sample.shares @ found.terms),
        "simulated_bias": -float(bias.by_k @ rank_weights(near)),
        "extrapolation": extrapolation(
            found.entropy[:near] - bias.by_k, found.mean_distance[:near], independent
        ),
        "miller_madow": miller_madow(sample),
        "sheppard": sheppard(sample),
        "weighting": weighting(sample, n),
    }
    entropy = sum(terms.values())

    deviations = sample.shares * (found.terms - terms["knn"])
    blocks = block_sums(deviations, sample.distinct.frames, n_frames)
    systematic = doubt(terms, sample, float(found.mean_distance @ by_rank))
    history = []
    if has_history:
        early = looking_back.each(
            lambda size, part: _from_first(size, task, sample, bias.by_k, part),
            early_sizes.tolist(),
        )
        kept = terms["extrapolation"] + terms["sheppard"]
        history = [
            each + kept + terms["miller_madow"] / share
            for each, share in zip(early, FRACTIONS, strict=False)
        ] + [entropy]
    value = Value(entropy, blocks.tolist(), bias.variance + systematic**2, history)
    return replace(
        found.estimate(value, task.k, n),
        dithered=sample.distinct.rounding is not None,
        window=exclusion.window if exclusion else 0,
        terms=terms,
    )


def _from_first(n: int, task: Task, sample: Sample, bias: NDArray[np.float64], work: Work) -> float:
    """The terms `knn`, `simulated_bias` and `weighting` for the first n distinct frames.

    `bias` is that of all frames, for each k.
    """
    whole = sample.distinct.points
    points = whole._replace(coordinates=np.ascontiguousarray(whole.coordinates[:, :n]))
    fewer, exclusion = sample.size / n, sample.theiler_window(n, NEAR)
    if exclusion and exclusion.window > _BRIEF_WINDOW:
        bias = simulate(task, sample, n, exclusion, 0, work.uncounted).by_k
    else:
        # The bias goes with the ball's squared radius, which fewer frames reach at a smaller k.
        ranks = np.arange(1, max(round(NEAR / fewer), 1) + 1)
        alike = fewer * ranks - (fewer - 1) * max(0.5 - 1 / len(whole.periods), 0)
        bias = np.interp(alike, np.arange(1, NEAR + 1), bias)
    by_rank, every = rank_weights(len(bias)), min(max(2 * n // QUERIES, 1), 8)
    found = curve(points, by_rank, task.space, exclusion, every, work)
    # The model's density stands in for the frames that were not asked about.
    log_densities = sample.log_densities[:n]
    knn = np.nanmean(found.terms + log_densities)
    knn -= np.average(log_densities, weights=sample.shares[:n])
    return float(knn - bias @ by_rank + weighting(sample, n))
