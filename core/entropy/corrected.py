"""The default estimator. docs/entropy.md describes it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.entropy.curve import Curve, curve
from core.entropy.fitting import fit
from core.entropy.mixture import Floats
from core.entropy.model import Labels, Memory, Model, find_memory, from_turns, to_turns
from core.entropy.noise import BLOCKS, block_sums, variance_of_sum
from core.entropy.task import Task
from core.entropy.ties import Distinct, separate
from core.entropy.value import FRACTIONS, Estimate, Value
from core.limits import require_frames
from core.neighbours.points import TURN
from core.neighbours.search import Exclusion
from core.work import Work

NEAR = 8
"""The default estimate rests on each frame's nearest so many neighbours."""
_FEWEST = 24
_MOST_DRAWS = 8
_DOUBT = 0.08
"""The share of the correction that counts as its error."""
_BRIEF = 3
"""A window up to this changes the bias too little to matter for the convergence."""
_QUERIES = 4096
"""Enough frames to ask about where only a correction or a trend is wanted."""


class _Sample(NamedTuple):
    """Distinct frames, and what a model says about them."""

    distinct: Distinct
    model: Model
    densities: Floats
    labels: Labels
    memory: Memory
    runs: NDArray[np.intp]
    """Each frame's run."""

    def exclusion(self, n: int, k: int) -> Exclusion | None:
        """For the first frames, a window that leaves each of them k neighbours."""
        window = min(self.memory.window, n // 16, (n - k - 1) // 2)
        times = np.arange(n) + self.runs[:n] * window
        return Exclusion(times.astype(np.int32), window) if window > 0 else None


def corrected(task: Task, work: Work) -> Estimate:
    """The kNN estimate, less the error that it makes on frames drawn from a model of the data."""
    total = task.points.coordinates.shape[1]
    # The model follows the columns' order, which must not be the one that they happened to come in.
    spreads = task.points.coordinates[:, :: total // 512 + 1].std(axis=1) * task.points.steps
    ordered = (
        task.points if task.space.oriented else task.points.take(np.argsort(-spreads).tolist())
    )
    distinct = separate(ordered, task.seed)
    n = len(distinct.frames)
    require_frames(n, task.k, task.name, " distinct ones")
    near = min(NEAR, n - 1)
    weights = np.r_[rank_weights(near), np.zeros(max(task.k - near, 0))]
    x = to_turns(distinct.points)
    model = fit(x, periodic=distinct.points.coordinates.dtype == np.int32, work=work.uncounted)
    densities, labels = model.describe(x, work.uncounted)
    runs = np.searchsorted(np.cumsum(task.runs), distinct.frames, side="right")
    sample = _Sample(distinct, model, densities, labels, find_memory(model, x, labels), runs)
    exclusion = sample.exclusion(n, len(weights))

    sizes = [int(np.searchsorted(distinct.frames, total * share)) for share in FRACTIONS[:-1]]
    if not task.history or sizes[0] < _FEWEST:
        sizes = []
    searching, imitating, looking_back = work.split(4, 1, bool(sizes))
    # Few or correlated frames say little, so the drawn ones are given more tries.
    draws = min(
        1 + sample.memory.window // 12 + min(_QUERIES * (3 if len(x) < 3 else 1) // n, 2),
        _MOST_DRAWS,
        1 + 200_000 // n,
    )
    steps: list[Callable[[], Any]] = [
        lambda: curve(distinct.points, weights, task.space, exclusion, work=searching),
        *(
            partial(_bias, task, sample, n, exclusion, draw, imitating.part(1 / draws))
            for draw in range(draws)
        ),
    ]
    outcomes = work.uncounted.map(lambda step: step(), steps)
    found: Curve = outcomes[0]
    drawn = outcomes[1:]
    bias = np.mean([each[0] for each in drawn], axis=0)
    noise = sum(each[1] for each in drawn) / draws**2
    early = looking_back.each(
        lambda size, part: _early(task, sample, size, bias, part), sizes[::-1]
    )[::-1]

    shares = (
        np.full(n, 1 / n) if distinct.weights is None else distinct.weights / distinct.weights.sum()
    )
    raw = float(shares @ found.terms)
    blocks = block_sums(shares * (found.terms - raw), distinct.frames, total)
    by_k = found.entropy[:near] - bias
    correction = -float(bias @ weights[:near]) - _repeats(sample, n)
    trend = _trend(by_k, found.mean_distance[:near], n / (1 + sample.memory.window / 3))
    # Rounding and dithering each add a twelfth of the squared step, as Sheppard found.
    blur = 0 if distinct.rounding is None else model.blur(distinct.rounding / 6 / TURN**2)
    visits = _visits(sample)
    entropy = raw + correction + trend + visits - blur
    doubt = (_DOUBT * correction) ** 2 + (trend / 2) ** 2 + (blur / 2) ** 2
    shifts = trend - blur + visits / np.array(FRACTIONS)
    history = [*(early + shifts[:-1]).tolist(), entropy] if early else []
    return replace(
        found.estimate(Value(entropy, blocks.tolist(), noise + doubt, history), task.k, n),
        dithered=distinct.rounding is not None,
        window=exclusion.window if exclusion else 0,
        correction=entropy - raw,
    )


def rank_weights(near: int) -> NDArray[np.float64]:
    """Nearer neighbours have less bias, and farther ones less noise."""
    return np.arange(near, 0, -1) / (near * (near + 1) / 2)


def _trend(by_k: NDArray[np.float64], distances: NDArray[np.float64], frames: float) -> float:
    """Where the model misses something, estimates still drift with r^2. Follow that to r = 0."""
    weights, squares = rank_weights(len(by_k)), (distances / distances[-1]) ** 2
    if len(by_k) < NEAR or squares[0] > 0.9:
        return 0.0
    centred = squares - squares.mean()
    slope = centred @ by_k / (centred @ centred)
    # Only the part of the slope that stands out from the noise counts.
    noise = 6 / np.sqrt(frames) / (1 - squares[0])
    return float(-(weights @ squares) * slope * max(1 - (noise / (slope or noise)) ** 2, 0))


def _visits(sample: _Sample) -> float:
    """What the wells' populations lose by being counted in a finite number of visits.

    This is Miller and Madow's correction. It does not hold for a well that is hardly revisited.
    """
    total = 0.0
    for label in sample.labels if sample.memory.sticky else ():
        n, wells = len(label), int(label.max()) + 1
        count = min(BLOCKS, n)
        visits = np.bincount(np.arange(n) * count // n * wells + label, minlength=count * wells)
        blocks = visits.reshape(count, wells).T
        for block, size in zip(blocks, blocks.sum(axis=1), strict=True):
            variance = variance_of_sum(block - size / count)
            total += variance / (2 * size * n) if variance < size**2 / 6 else 0.0
    return total


def _bias(
    task: Task, sample: _Sample, n: int, exclusion: Exclusion | None, draw: int, work: Work
) -> tuple[NDArray[np.float64], float]:
    """The error for each k on n drawn frames, and the variance that drawing them adds."""
    rng = np.random.default_rng([n, draw, *task.seed])
    points, weights = sample.distinct.points, rank_weights(min(NEAR, n - 1))
    memory = sample.memory._replace(window=exclusion.window if exclusion else 0)
    model, x = sample.model.imitate(n, sample.labels, memory, rng)
    every = min(max(n // (2 * _QUERIES) // (1 + memory.window), 1), 5)
    found = curve(from_turns(x, points), weights, task.space, exclusion, every, work)
    asked = np.flatnonzero(found.terms == found.terms)
    densities = model.describe(x.take(asked, axis=1))[0]
    # The model's unit of length is a turn, which for a periodic column is its period.
    lengths = np.where(np.isfinite(points.periods), 1, points.steps * TURN)
    bias = found.entropy + densities.mean(dtype=np.float64) - np.log(lengths).sum()
    errors = found.terms[asked] + densities
    errors = (errors - errors.mean()) / len(asked)
    return bias, variance_of_sum(block_sums(errors, asked, n)) if exclusion else float(
        errors @ errors
    )


def _early(task: Task, sample: _Sample, n: int, bias: NDArray[np.float64], work: Work) -> float:
    """The estimate from the first n distinct frames, given the bias for all of them."""
    whole = sample.distinct.points
    points = whole._replace(coordinates=np.ascontiguousarray(whole.coordinates[:, :n]))
    factor, exclusion = len(sample.densities) / n, sample.exclusion(n, NEAR)
    if exclusion and exclusion.window > _BRIEF:
        weights = rank_weights(NEAR)
        bias = _bias(task, sample, n, exclusion, 0, work.uncounted)[0]
    else:
        # The bias goes with the ball's squared radius, which fewer frames reach at a smaller k.
        ranks = np.arange(1, max(round(NEAR / factor), 1) + 1)
        alike = factor * ranks - (factor - 1) * max(0.5 - 1 / len(whole.periods), 0)
        weights, bias = rank_weights(len(ranks)), np.interp(alike, np.arange(1, NEAR + 1), bias)
    terms = curve(
        points, weights, task.space, exclusion, min(max(2 * n // _QUERIES, 1), 8), work
    ).terms
    # The model's density stands in for the frames that were not asked about.
    surprises = terms + sample.densities[:n]
    shares = None if sample.distinct.weights is None else sample.distinct.weights[:n]
    raw = surprises[terms == terms].mean() - np.average(sample.densities[:n], weights=shares)
    return float(raw - bias @ weights - _repeats(sample, n))


def _repeats(sample: _Sample, n: int) -> float:
    """How far the weights of repeated frames move the density from that of the distinct ones.

    This is a Kullback-Leibler divergence, over strata of like well and like density.
    """
    if sample.distinct.weights is None:
        return 0.0
    weights, densities = sample.distinct.weights[:n], sample.densities[:n]
    strata = np.searchsorted(np.quantile(densities, [0.03, 0.1, 0.25, 0.45, 0.7, 0.9]), densities)
    for label in sample.labels:
        if (strata.max() + 1) * (label.max() + 1) <= n // 10:
            strata = strata * (label.max() + 1) + label[:n]
    counts, sums = np.bincount(strata), np.bincount(strata, weights)
    weighted, even = sums[counts > 0] / sums.sum(), counts[counts > 0] / n
    chance = (len(even) - 1) * weights.var() / weights.mean() ** 2 / (2 * n)
    return max(float(weighted @ np.log(weighted / even) - chance), 0.0)
