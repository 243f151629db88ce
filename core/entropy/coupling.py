"""Mutual information between groups, and the two expansions that are built on it."""

from itertools import combinations
from math import log, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial import KDTree

from core.entropy.corrected import NEAR, rank_weights
from core.entropy.curve import curve
from core.entropy.fitting import dependence
from core.entropy.model import to_turns
from core.entropy.task import Task
from core.entropy.ties import separate
from core.entropy.value import Estimate, Value
from core.errors import LimitError
from core.neighbours.search import Exclusion
from core.work import Work

MAX_PAIRS = 2_000_000


class Edge(NamedTuple):
    """Two groups that share information, and their joint entropy."""

    first: int
    second: int
    information: Value
    joint: Value


def candidates(
    groups: list[list[int]], axes: NDArray[np.float64] | None, cutoff: float
) -> list[tuple[int, int]]:
    """All pairs of groups or, given a structure, those whose bonds come within the cut-off."""
    if axes is None:
        if (count := len(groups) * (len(groups) - 1) // 2) > MAX_PAIRS:
            raise LimitError(
                f"coupling {len(groups)} groups takes {count:,} pairs, and the limit is "
                f"{MAX_PAIRS:,}. Give coupling=none, or upload the trajectory."
            )
        return list(combinations(range(len(groups)), 2))
    owners = np.repeat(np.arange(len(groups)), [2 * len(group) for group in groups])
    atoms = axes[np.concatenate(groups)].reshape(-1, 3)
    near = np.unique(owners[KDTree(atoms).query_pairs(cutoff, output_type="ndarray")], axis=0)
    return [(first, second) for first, second in near.tolist() if first != second]


def stands_out(
    task: Task, split: int, parts: tuple[Estimate, Estimate], pairs: int, work: Work
) -> bool:
    """Whether two groups depend on each other by more than chance would give among so many pairs.

    A table of two columns' octiles shows even a weak dependence, if it is smooth. Any other brings
    frames closer to their neighbours than they are once one group is shifted in time. The shift
    changes nothing else, so the estimator's bias cancels.
    """
    points = separate(task.points, task.seed).points
    d, n = points.coordinates.shape
    independent = max(part.independent for part in parts)
    if dependence(to_turns(points))[:split, split:].max() > max(45 / independent, 0.005):
        return True
    window = min(max(part.window for part in parts), n // 16)
    exclusion = Exclusion(np.arange(n, dtype=np.int32), window) if window else None
    shifted = points.coordinates.copy()
    shifted[split:] = np.roll(shifted[split:], n * 2 // 5, axis=1)
    apart = separate(points._replace(coordinates=shifted), task.seed).points
    if apart.coordinates.shape != shifted.shape:
        return True
    weights = rank_weights(min(NEAR, n // 2))
    together, alone = (
        curve(each, weights, task.space, exclusion, work=work).entropy @ weights
        for each in (points, apart)
    )
    slow = 2.5 / independent
    noise = sqrt(0.9 * sqrt(d / 2) * (1 + window / 12) / n + slow**2)
    return bool(alone - together > noise * max(sqrt(2 * log(pairs)), 2))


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
