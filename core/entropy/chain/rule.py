"""The information that groups share, by the chain rule. docs/entropy.md describes it.

sum of S(group) - S(all) = sum of I(group; state) - S(state)
                           + sum of I(torsion; earlier groups | its own group, state)
"""

from collections import defaultdict
from dataclasses import dataclass, field
from math import hypot

import numpy as np
from numpy.typing import NDArray

from core.entropy.chain.collective import find_states, told_by
from core.entropy.chain.links import Link, find_links
from core.entropy.mixture import Floats
from core.entropy.model import to_turns
from core.entropy.noise import BLOCKS
from core.entropy.reweighting import Weights, resampled, uneven
from core.entropy.ties import separate
from core.entropy.value import FRACTIONS, Value
from core.model.arrays import Indices
from core.neighbours.points import Points
from core.work import Work

FEWEST_FRAMES = 64
_MOST_FRAMES, _MOST_VALUES = 20_000, 4_000_000
"""Frames are thinned to whichever of the two allows more."""
_TELLING = 8
"""Columns, which are enough to tell copies by."""
_DOUBTED_INFORMATION, _DOUBTED_OVERFIT = 0.015, 0.3
"""The shares of each that count as an error. Tuned for coverage on the `benchmarks` molecules."""


@dataclass
class Chain:
    """The shared information, in units of R, dealt out over the groups."""

    history: NDArray[np.float64]
    """Shaped (groups, fractions): each group's part, as each of `FRACTIONS` would show it."""
    blocks: NDArray[np.float64]
    """Shaped (groups, blocks of time): what each block adds to the part's error."""
    overfit: NDArray[np.float64]
    pairs: dict[tuple[int, int], Value] = field(default_factory=dict)
    """What two groups share directly, beyond what states and other groups explain."""
    populations: list[float] = field(default_factory=lambda: [1.0])
    """Of the collective states."""

    def recent(self, members: list[int]) -> float:
        """The part of some groups' information that half as many frames would have missed."""
        return float((self.history[members, -1] - self.history[members, -2]).sum())

    def information(self, members: list[int]) -> Value:
        """Some groups' part. What is missed is missed in all of them, so those errors add up."""
        history = self.history[members].sum(axis=0)
        doubt = _doubt(history[-1], self.overfit[members].sum(), self.recent(members))
        blocks = self.blocks[members].sum(axis=0)
        return Value(float(history[-1]), blocks.tolist(), doubt**2, history.tolist())


def _doubt(information: float, overfit: float, recent: float) -> float:
    """More frames would reveal about as much again as the last doubling did."""
    return hypot(_DOUBTED_INFORMATION * information, _DOUBTED_OVERFIT * overfit, recent)


def _in_turns(points: Points, frames: Indices) -> Floats:
    """A column without a period is put on a circle that is twelve standard deviations round."""
    x = to_turns(points._replace(coordinates=points.coordinates.take(frames, axis=1)))
    for column in np.flatnonzero(np.isinf(points.periods)):
        offsets = x[column] - np.median(x[column])
        x[column] = np.clip(offsets / (12 * offsets.std() + 1e-30), -0.49, 0.49)
    return x


def _frames(points: Points, weights: Weights | None, n_columns: int) -> Indices:
    """Frames that count alike. Copies stand together, so that none is held out from another."""
    distinct = separate(points, [0])
    if weights is not None:
        weights = weights[distinct.frames] * (1 if distinct.weights is None else distinct.weights)
    weights = uneven(distinct.weights if weights is None else weights)
    most = max(_MOST_FRAMES, _MOST_VALUES // n_columns)
    return distinct.frames[resampled(len(distinct.frames), weights, most)]


def chain_rule(
    points: Points, groups: list[list[int]], order: list[int], weights: Weights | None, work: Work
) -> Chain:
    """For groups of columns, taken in some order. The result is in the groups' own order."""
    columns = [column for number in order for column in groups[number]]
    places = np.repeat(np.arange(len(order)), [len(groups[number]) for number in order])
    frames = _frames(points.take(columns[:_TELLING]), weights, len(columns))
    n, count = len(frames), len(groups)
    chain = Chain(
        np.zeros((count, len(FRACTIONS))), np.zeros((count, min(BLOCKS, n))), np.zeros(count)
    )
    if n < FEWEST_FRAMES:
        work.advance(1)
        return chain
    x, blocks = _in_turns(points.take(columns), frames), np.arange(n) * min(BLOCKS, n) // n
    states = find_states(x, places)
    if len(states) > 1 and not _add_states(chain, x, places, order, states, blocks, work.uncounted):
        states = [np.arange(n)]
    shared = defaultdict[tuple[int, int], list[tuple[float, Link]]](list)
    for members in states:
        population = len(members) / n
        for link in find_links(x, places, members, blocks, work.part(population)):
            for partner, share in _add_link(chain, link, population, order).items():
                first, second = sorted((order[link.group], partner))
                shared[first, second].append((share, link))
    for pair, found in sorted(shared.items()):
        information = sum(share * link.information for share, link in found)
        overfit = sum(share * link.overfit for share, link in found)
        errors = np.array([share for share, _ in found]) @ [link.blocks for _, link in found]
        chain.blocks[list(pair)] += errors / 2
        chain.overfit[list(pair)] += overfit / 2
        variance = _doubt(information, overfit, 0) ** 2
        chain.pairs[pair] = Value(information, errors.tolist(), variance)
    return chain


def _add_link(chain: Chain, link: Link, population: float, order: list[int]) -> dict[int, float]:
    """Add a link's information, and give each partner's share in it.

    Half goes to the torsion's group and half to its partners, so the chain's order hardly matters.
    """
    partners, shares = np.take(order, link.partners), population * np.array(link.shares)
    is_shown = np.outer(link.margins, FRACTIONS) >= 1
    halves = np.where(is_shown, shares[:, None] * link.information / 2, 0)
    chain.history[order[link.group]] += halves.sum(axis=0)
    np.add.at(chain.history, partners, halves)
    return {each: float(shares[partners == each].sum()) for each in set(partners.tolist())}


def _add_states(
    chain: Chain,
    x: Floats,
    places: Indices,
    order: list[int],
    states: list[Indices],
    blocks: Indices,
    work: Work,
) -> bool:
    """Add what the groups share through their state, if that is more than nothing."""
    n = x.shape[1]
    populations = [len(members) / n for members in states]
    surprises = np.empty(n)
    for members, population in zip(states, populations, strict=True):
        surprises[members] = -np.log(population)
    mixing = surprises.mean()
    mixing_errors = np.bincount(blocks, (surprises - mixing) / n)
    told = work.map(lambda place: told_by(x[places == place], states), range(len(order)))
    total = sum(gain.information for gain, _ in told if gain)
    if total <= mixing:
        return False
    for number, (gain, frames) in zip(order, told, strict=True):
        if gain:
            # The state's own entropy is counted once, by each group as far as it tells the state.
            share = gain.information / total
            chain.history[number] += gain.information - share * mixing
            chain.blocks[number] += np.bincount(blocks[frames], gain.terms) - share * mixing_errors
            chain.overfit[number] += gain.overfit
    chain.populations = sorted(populations, reverse=True)
    return True
