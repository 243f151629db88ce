"""Mutual information between groups, and the two expansions that are built on it."""

from itertools import combinations
from math import log, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial import KDTree

from core.entropy.chain.rule import chain_rule
from core.entropy.curve import curve
from core.entropy.estimate import estimate
from core.entropy.fitting import dependence
from core.entropy.model import to_turns
from core.entropy.options import Estimator
from core.entropy.reweighting import thinned
from core.entropy.sample import NEAR, rank_weights
from core.entropy.task import Task
from core.entropy.ties import separate
from core.entropy.value import Estimate, Value, combine
from core.errors import LimitError
from core.neighbours.search import Exclusion
from core.work import Work

MAX_PAIRS = 2_000_000
_WORTH_REPORTING = 0.05
"""In R. A pair with this much is reported with its error, even if it may be noise."""


class Edge(NamedTuple):
    """Two groups that share information."""

    first: int
    second: int
    information: Value
    joint: Value | None
    """Their joint entropy, where the information was taken from that."""
    significant: bool = True
    """Whether it stands out from the noise. Only then does it lower the total."""


def candidates(
    groups: list[list[int]], axes: NDArray[np.float64] | None, cutoff: float
) -> list[tuple[int, int]]:
    """All pairs of groups or, given a structure, those whose bonds come within the cut-off."""
    if axes is None:
        if (count := len(groups) * (len(groups) - 1) // 2) > MAX_PAIRS:
            raise LimitError(
                f"coupling {len(groups)} groups takes {count:,} pairs, and the limit is "
                f"{MAX_PAIRS:,}. Give coupling=auto, or upload the trajectory."
            )
        return list(combinations(range(len(groups)), 2))
    owners = np.repeat(np.arange(len(groups)), [2 * len(group) for group in groups])
    atoms = axes[np.concatenate(groups)].reshape(-1, 3)
    near = np.unique(owners[KDTree(atoms).query_pairs(cutoff, output_type="ndarray")], axis=0)
    return [(first, second) for first, second in near.tolist() if first != second]


def measure_pair(
    task: Task,
    pair: tuple[int, int],
    split: int,
    parts: tuple[Estimate, Estimate],
    n_pairs: int,
    estimator: Estimator,
    work: Work,
) -> Edge | None:
    """S_a + S_b - S_ab, for the columns before and after `split`. None if it is next to nothing."""
    significant = True
    if estimator == "auto":
        rough, significant = _screen(
            thinned(task, capped=True)[0], split, parts, n_pairs, work.uncounted
        )
        if not significant and rough < _WORTH_REPORTING:
            work.advance(1)
            return None
    joint = estimate(task, estimator, work).value
    information = combine([(1, parts[0].value), (1, parts[1].value), (-1, joint)])
    return Edge(*pair, information, joint, significant) if information.entropy > 0 else None


def _screen(
    task: Task, split: int, parts: tuple[Estimate, Estimate], n_pairs: int, work: Work
) -> tuple[float, bool]:
    """A rough mutual information, and whether chance would not give it among so many pairs.

    A table of two columns' octiles shows even a weak dependence, if it is smooth. The chain rule's
    test shows one between slow torsions, since it counts their independent frames. Any other brings
    frames closer to their neighbours than they are once one group is shifted in time. The shift
    changes nothing else, so the estimator's bias cancels.
    """
    points = separate(task.points, task.seed).points
    d, n = points.coordinates.shape
    independent = max(part.independent for part in parts)
    tabled = float(dependence(to_turns(points))[:split, split:].max())
    if tabled > max(45 / independent, 0.005):
        return tabled, True
    if tabled > _WORTH_REPORTING:
        groups = [list(range(split)), list(range(split, d))]
        # Among many pairs, the dependence must be one that half of the frames would show.
        chain = chain_rule(points, groups, [0, 1], None, work)
        if chain.history[0, -1 if n_pairs < 30 else -2] > tabled / 8:
            return tabled, True
    window = min(max(part.window for part in parts), n // 16)
    exclusion = Exclusion(np.arange(n, dtype=np.int32), window) if window else None
    shifted = points.coordinates.copy()
    shifted[split:] = np.roll(shifted[split:], n * 2 // 5, axis=1)
    apart = separate(points._replace(coordinates=shifted), task.seed).points
    if apart.coordinates.shape != shifted.shape:
        return tabled, True
    weights = rank_weights(min(NEAR, n // 2))
    together, alone = (
        curve(each, weights, task.space, exclusion, work=work).entropy @ weights
        for each in (points, apart)
    )
    slow = 2.5 / independent
    noise = sqrt(0.9 * sqrt(d / 2) * (1 + window / 12) / n + slow**2)
    rough = float(alone - together)
    return rough, rough > noise * max(sqrt(2 * log(n_pairs)), 2)


def spanning_tree(edges: list[Edge], count: int) -> list[Edge]:
    """The forest with the most information."""
    if not edges:
        return []
    known = {(edge.first, edge.second): edge for edge in edges}
    costs = [-edge.information.entropy for edge in edges]
    graph = coo_array((costs, tuple(np.array(list(known), np.int32).T)), shape=(count, count))
    rows, columns = minimum_spanning_tree(graph).nonzero()
    return [
        known[min(pair), max(pair)] for pair in zip(rows.tolist(), columns.tolist(), strict=True)
    ]
