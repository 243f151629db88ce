"""The geometric partitional algorithm of Xu, Zou and Wang (2015).

A cluster wider than `d_max` is split around the corners of the largest simplex that it holds.
docs/clustering.md gives the rules, which settle every tie.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from core.clustering.pairwise import Pairwise
from core.clustering.partition import Clusters, MeasuredCluster, single
from core.jit import kernel
from core.model.arrays import Indices
from core.rmsd.farthest import Pair
from core.work import SERIAL, Work

_FLAT = 1e-5
"""A squared height up to this share of the squared diameter adds no dimension."""
_TIE = 1e-12
"""Squared heights this close, as a share of the squared diameter, differ only by rounding."""


def geometric(
    distances: Pairwise, limits: Sequence[float], max_seeds: int = 4, work: Work = SERIAL
) -> list[Clusters]:
    """Partition the structures for each `d_max`. Splits that several have in common are shared."""
    partitions: list[Clusters] = [[] for _ in limits]
    n, uncounted = len(distances), work.uncounted
    stack = [(distances, np.arange(n), np.arange(n), list(range(len(limits))))]
    while stack:
        parent, indices, members, undecided = stack.pop()
        if len(members) == 1:
            final, measured = undecided, single(members)
        else:
            cluster = parent.subset(indices, uncounted)
            farthest = cluster.farthest_pair(uncounted)
            final = [which for which in undecided if farthest.distance <= limits[which]]
            if final:
                measured = MeasuredCluster(members, farthest.distance, cluster.cohesion(uncounted))
        for which in final:
            partitions[which].append(measured)
        work.advance(len(final) * len(members) / (len(limits) * n))

        if len(final) < len(undecided):
            too_wide = [which for which in undecided if limits[which] < farthest.distance]
            smallest = min(limits[which] for which in too_wide)
            to_seeds, gaps = _seed(cluster, farthest, smallest, max_seeds, uncounted)
            # A larger d_max stops the same sequence of seeds earlier.
            by_count = defaultdict(list)
            for which in too_wide:
                by_count[sum(gap >= limits[which] for gap in gaps)].append(which)
            for count, alike in by_count.items():
                order, ends = _join_nearest(to_seeds[:count])
                for start, end in zip([0, *ends], ends, strict=False):
                    if end > start:
                        stack.append((cluster, order[start:end], members[order[start:end]], alike))
    return partitions


def _seed(
    cluster: Pairwise, farthest: Pair, d_max: float, max_seeds: int, work: Work
) -> tuple[NDArray[np.float64], list[float]]:
    """Each seed's distances to all points, and the least gap between the seeds up to each."""
    rows = [cluster.row(farthest.first, work), cluster.row(farthest.second, work)]
    gaps = [farthest.distance] * 2
    seed, scale = farthest.second, farthest.distance**2
    if max_seeds > 2 and np.isfinite(scale):
        heights = rows[0] ** 2
        axes: NDArray[np.float64] = np.empty((0, len(cluster)))
        while len(rows) < max_seeds:
            axes, seed = _add_axis(axes, heights, rows[0], rows[-1], seed, _TIE * scale)
            gap = min(row[seed] for row in rows)
            if gap < d_max or heights[seed] <= _FLAT * scale:
                break
            rows.append(cluster.row(seed, work))
            gaps.append(min(gap, gaps[-1]))
    return np.array(rows), gaps


@kernel
def _add_axis(
    axes: NDArray[np.float64],
    heights: NDArray[np.float64],
    to_origin: NDArray[np.float64],
    to_seed: NDArray[np.float64],
    seed: int,
    tie: float,
) -> tuple[NDArray[np.float64], int]:
    """Widen the seeds' span by one seed, and find the point that is highest above it.

    This is a step of Cholesky's method on the Gram matrix about the first seed. A squared height
    is a ratio of Cayley-Menger determinants, and can be negative if distances are not Euclidean.
    """
    count, n = axes.shape
    wider = np.empty((count + 1, n))
    length = np.sqrt(heights[seed])
    highest = -np.inf
    for point in range(n):
        product = (to_origin[point] ** 2 + to_origin[seed] ** 2 - to_seed[point] ** 2) / 2
        for axis in range(count):
            wider[axis, point] = axes[axis, point]
            product -= axes[axis, point] * axes[axis, seed]
        wider[count, point] = product / length
        heights[point] -= wider[count, point] ** 2
        highest = max(highest, heights[point])
    candidate = 0
    while heights[candidate] < highest - tie:
        candidate += 1
    return wider, candidate


@kernel
def _join_nearest(to_seeds: NDArray[np.float64]) -> tuple[Indices, list[int]]:
    """The points in order of their nearest seed, and where each seed's points end."""
    count, n = to_seeds.shape
    nearest = np.zeros(n, np.intp)
    ends = [0] * (count + 1)
    for point in range(n):
        for seed in range(1, count):
            if to_seeds[seed, point] < to_seeds[nearest[point], point]:
                nearest[point] = seed
        ends[nearest[point] + 1] += 1
    for seed in range(count):
        ends[seed + 1] += ends[seed]
    order = np.empty(n, np.intp)
    for point in range(n):
        order[ends[nearest[point]]] = point
        ends[nearest[point]] += 1
    return order, ends[:count]
