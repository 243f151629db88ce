"""Collective states, such as folded and unfolded, which many groups change between together.

A few parents cannot stand in for such a state, and each state has couplings of its own.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr, logsumexp

from core.entropy.chain.gain import Gain, Halves, measure
from core.entropy.chain.parents import memories
from core.entropy.fitting import fit
from core.entropy.mixture import Floats
from core.jit import kernel
from core.model.arrays import Indices
from core.work import SERIAL

_MOST_STATES = 8
_FEWEST_FRAMES = 200
_FEWEST_VISITS = 8
"""Independent looks at the state. With fewer, any slow torsion would seem to follow it."""
_SAMPLE = 2500
"""Frames, on which a split is sought."""
_BINS = 12
_MODES = 3
_BETWEEN = 0.08
"""The most frames near the divide, as a share of the smaller state. One broad well has 0.27."""
_ABOVE_CHANCE = 1.8
"""Slow torsions fall into states by chance. A real state is told so many times better."""
_DOUBT = 1e-3
"""The chance that a frame's state is not what a group says, however sure that is."""


def find_states(x: Floats, groups: Indices) -> list[Indices]:
    """The frames of each state, of torsions shaped (d, n). Each is split while it has a gap."""
    pending, final = [np.arange(x.shape[1])], list[Indices]()
    while pending:
        frames = pending.pop(0)
        has_room = len(pending) + len(final) + 2 <= _MOST_STATES
        side = _split(x, groups, frames) if has_room else None
        if side is None:
            final.append(frames)
        else:
            pending += [frames[side], frames[~side]]
    return final


class _Cut(NamedTuple):
    """Frames on two sides."""

    counts: NDArray[np.float64]
    """The torsions' histograms on either side."""
    odds: NDArray[np.float64]
    """For each frame, ln of the odds of the second side."""
    told: float
    """The sum over groups of the information that their best torsion has about the side."""
    mixing: float
    """The side's own entropy."""


def _split(x: Floats, groups: Indices, frames: Indices) -> NDArray[np.bool_] | None:
    """Each frame's side of a gap, if the groups together tell that more than twice over."""
    if len(frames) < 2 * _FEWEST_FRAMES or groups[-1] < 2:
        return None
    sample = x.take(frames[:: len(frames) // _SAMPLE + 1], axis=1)
    edges = np.sort(sample, axis=1)[:, np.arange(1, _BINS) * sample.shape[1] // _BINS].copy()
    by_chance = None
    for cut in _cuts(sample, edges, groups):
        if not (_has_gap(cut.odds) and cut.told > 2.2 * cut.mixing):
            continue
        if by_chance is None:
            by_chance = max(each.told for each in _cuts(_out_of_step(sample), edges, groups))
        if cut.told < _ABOVE_CHANCE * by_chance:
            continue
        bins = _binned(x.take(frames, axis=1), edges)
        side = _log_odds(bins, cut.counts, np.empty(0, bool)) > 0
        if min(side.sum(), (~side).sum()) >= _FEWEST_FRAMES and _is_revisited(side):
            return side
    return None


def _out_of_step(x: Floats) -> Floats:
    """Each torsion shifted in time by its own lag: as slow as before, but no longer coupled."""
    lags = np.random.default_rng(0).integers(x.shape[1], size=len(x))
    return np.array([np.roll(row, lag) for row, lag in zip(x, lags, strict=True)])


def _cuts(x: Floats, edges: Floats, groups: Indices) -> Iterator[_Cut]:
    """Cut along each main mode, and let the torsions' histograms on either side move the cut."""
    bins = _binned(x, edges)
    for mode in _main_modes(x):
        side = mode > 0
        for _ in range(8):
            counts = _count(bins, side)
            odds = _log_odds(bins, counts, side)
            moved, side = np.count_nonzero(side != (odds > 0)), odds > 0
            if moved < len(side) // 500 + 1:
                break
        joint = counts / len(side)
        mixing = entr(joint[0].sum(axis=0)).sum()
        told = mixing + entr(joint.sum(axis=2)).sum(axis=1) - entr(joint).sum(axis=(1, 2))
        by_group = np.maximum.reduceat(told, np.flatnonzero(np.diff(groups, prepend=-1)))
        yield _Cut(counts, odds, float(by_group.sum()), float(mixing))


def _main_modes(x: Floats) -> Floats:
    """Each frame's place along the first principal components of the sines and cosines."""
    angles = np.float32(2 * np.pi) * x
    waves = np.array([np.cos(angles), np.sin(angles)])
    waves -= waves.mean(axis=2, keepdims=True)
    waves /= np.sqrt(np.einsum("kji,kji->j", waves, waves) + np.float32(1e-12))[:, None]
    waves = waves.reshape(-1, x.shape[1])
    axes = np.random.default_rng(0).standard_normal((len(waves), _MODES), np.float32)
    for _ in range(5):
        axes = np.linalg.qr(waves @ (axes.T @ waves).T)[0]
    return np.asarray(axes.T @ waves)


@kernel
def _binned(x: Floats, edges: Floats) -> NDArray[np.uint8]:
    bins = np.zeros(x.shape, np.uint8)
    for j in range(len(x)):
        for edge in edges[j]:
            for i in range(x.shape[1]):
                bins[j, i] += x[j, i] >= edge
    return bins


@kernel
def _count(bins: NDArray[np.uint8], side: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Shaped (torsions, bins, sides)."""
    counts = np.zeros((len(bins), _BINS, 2))
    for j in range(len(bins)):
        for i in range(len(side)):
            counts[j, bins[j, i], np.uint8(side[i])] += 1
    return counts


@kernel
def _log_odds(
    bins: NDArray[np.uint8], counts: NDArray[np.float64], side: NDArray[np.bool_]
) -> NDArray[np.float64]:
    """Of the second side, by naive Bayes. Frames whose `side` is given do not count themselves."""
    sizes = np.full(2, 0.5 * _BINS)
    for place in range(_BINS):
        sizes[0], sizes[1] = sizes[0] + counts[0, place, 0], sizes[1] + counts[0, place, 1]
    odds = np.full(bins.shape[1], (1 - len(bins)) * np.log(sizes[1] / sizes[0]))
    table = np.empty((3, _BINS))
    for j in range(len(bins)):
        for place in range(_BINS):
            first, second = counts[j, place, 0] + 0.5, counts[j, place, 1] + 0.5
            table[0, place] = np.log(second / max(first - 1, 0.5))
            table[1, place] = np.log(max(second - 1, 0.5) / first)
            table[2, place] = np.log(second / first)
        for i in range(len(odds)):
            odds[i] += table[np.uint8(side[i]) if len(side) else np.uint8(2), bins[j, i]]
    return odds


def _has_gap(odds: NDArray[np.float64]) -> bool:
    above, below = odds[odds > 0], -odds[odds <= 0]
    if (smaller := min(len(above), len(below))) < 20:
        return False
    reach = min(np.median(above), np.median(below)) / 4
    return bool(np.count_nonzero(np.abs(odds) < reach) < _BETWEEN * smaller)


def _is_revisited(side: NDArray[np.bool_]) -> bool:
    memory = memories(((side - side.mean()) / side.std()).astype(np.float32)[None])[0]
    return bool(len(side) / (memory @ memory) >= _FEWEST_VISITS)


def told_by(x: Floats, states: list[Indices]) -> tuple[Gain | None, Indices]:
    """The information that one group's torsions have about the state, and its terms' frames.

    That is the mean of ln p(x | state) - ln p(x), with a mixture of wells for each state.
    """
    dealt = [Halves.of(frames) for frames in states]
    parts = [np.concatenate([each.order[each.spans[half]] for each in dealt]) for half in (0, 1)]
    middle, order = len(parts[0]), np.concatenate(parts)
    labels = np.empty(x.shape[1], np.intp)
    for state, frames in enumerate(states):
        labels[frames] = state
    populations = np.bincount(labels) / len(labels)
    log_ratios = []
    for half in 0, 1:
        models = [
            fit(x.take(each.order[each.spans[half]], axis=1), periodic=True, work=SERIAL)
            for each in dealt
        ]
        densities = np.array([model.describe(x)[0] for model in models])
        overall = logsumexp(densities, axis=0, b=populations[:, None].astype(np.float32))
        ratios = np.exp(densities[labels, np.arange(len(labels))] - overall)
        log_ratios.append(np.log((1 - _DOUBT) * ratios + _DOUBT)[order])
    return measure(log_ratios, Halves(order, (slice(0, middle), slice(middle, None)))), order
