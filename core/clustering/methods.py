"""Every clustering method, behind one signature."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from core.clustering.geometric import geometric
from core.clustering.kmedoids import kmedoids
from core.clustering.linkage import BYTES_PER_PAIR, Linkage, cut
from core.clustering.matrix import MatrixDistances, stored
from core.clustering.neighbourhoods import common_neighbours, gromos
from core.clustering.options import Method, Recipe
from core.clustering.pairwise import Pairwise
from core.clustering.partition import Clusters, from_labels, to_labels
from core.clustering.refine import refine
from core.model.arrays import Indices
from core.work import SERIAL, Work

_Run = Callable[[Pairwise, Sequence[float], Recipe, Work], list[Clusters]]
_RIVAL = 5000
"""Up to so many structures, refinement makes sure of doing no worse than complete linkage."""


def _measured(distances: Pairwise, labellings: list[Indices], work: Work) -> list[Clusters]:
    return [from_labels(distances, labels, work.part(1 / len(labellings))) for labels in labellings]


def _linkage(method: Linkage) -> _Run:
    def run(distances: Pairwise, limits: Sequence[float], _: Recipe, work: Work) -> list[Clusters]:
        return _measured(
            distances, cut(stored(distances, work), limits, method, work.part(0.8)), work.part(0.2)
        )

    return run


def _kmedoids(
    distances: Pairwise, _: Sequence[float], recipe: Recipe, work: Work
) -> list[Clusters]:
    labels = kmedoids(distances, recipe.n_clusters, recipe.seed, work.part(0.8))
    return _measured(distances, [labels], work.part(0.2))


def _gromos(distances: Pairwise, limits: Sequence[float], _: Recipe, work: Work) -> list[Clusters]:
    matrix, third = stored(distances, work), work.part(1 / 3 / len(limits))
    # As in `gmx cluster`, a neighbour is nearer than the cutoff.
    labellings = [gromos(matrix.within(np.nextafter(limit, 0), third), third) for limit in limits]
    return _measured(matrix, labellings, work.part(1 / 3))


def _common_neighbours(
    distances: Pairwise, limits: Sequence[float], recipe: Recipe, work: Work
) -> list[Clusters]:
    matrix, third, partitions = stored(distances, work), work.part(1 / 3 / len(limits)), []
    for limit in limits:
        labels = common_neighbours(
            matrix.within(recipe.radius or limit / 2, third), recipe.min_shared, third
        )
        partition = []
        for dense in from_labels(matrix, labels, third):
            if dense.diameter <= limit:
                partition.append(dense)
            else:
                (parts,) = geometric(
                    matrix.subset(dense.members, work.uncounted), [limit], 2, work.uncounted
                )
                partition += [part._replace(members=dense.members[part.members]) for part in parts]
        partitions.append(partition)
    return partitions


class _Method(NamedTuple):
    run: _Run
    bytes_per_pair: float | None
    """The memory that it needs beside the matrix; None if it needs no matrix."""


_METHODS: dict[Method, _Method] = {
    "geometric": _Method(
        lambda d, limits, recipe, work: geometric(d, limits, recipe.max_seeds, work), None
    ),
    "bipartition": _Method(lambda d, limits, _, work: geometric(d, limits, 2, work), None),
    "complete": _Method(_linkage("complete"), BYTES_PER_PAIR),
    "average": _Method(_linkage("average"), BYTES_PER_PAIR),
    "kmedoids": _Method(_kmedoids, None),
    "common-neighbours": _Method(_common_neighbours, 0.25),
    "gromos": _Method(_gromos, 0.25),
}


def check_memory(distances: Pairwise, recipe: Recipe, work: Work) -> bool:
    """Whether the recipe needs a matrix. It is refused if that would not fit."""
    extra, n = _METHODS[recipe.method].bytes_per_pair, len(distances)
    if extra is None and not recipe.refine:
        return False
    storage = 0 if isinstance(distances, MatrixDistances) else 4
    size = n * (n - 1) / 2 * (max(extra or 0, 0.5) + storage)
    subject = (
        f"For the matrix of {n:,} structures, "
        f"{'refine=true' if extra is None else f'method={recipe.method}'} needs"
    )
    work.limits.check(
        "max_memory",
        size,
        subject,
        "Use method=geometric without `refine`, which needs no matrix, or a `stride`.",
    )
    return True


def partition_all(
    distances: Pairwise, limits: Sequence[float], recipe: Recipe, work: Work = SERIAL
) -> list[Clusters]:
    """One partition for each limit; k-medoids has none, and gives one partition."""
    needs_matrix = check_memory(distances, recipe, work)
    storing, running, refining = work.split(
        needs_matrix and not isinstance(distances, MatrixDistances), 1, recipe.refine
    )
    if needs_matrix:
        distances = stored(distances, storing)
    partitions = _METHODS[recipe.method].run(distances, limits, recipe, running)
    if not recipe.refine:
        return partitions
    matrix, third = stored(distances, work), refining.part(1 / 3 / len(limits))
    rivals = cut(matrix, limits, "complete", work.uncounted) if len(matrix) <= _RIVAL else []
    refined = []
    for number, (limit, partition) in enumerate(zip(limits, partitions, strict=True)):
        bits = matrix.within(limit, third)
        labels = refine(bits, to_labels(partition), third)
        if rivals and len(np.unique(rivals[number])) <= labels.max():
            labels = refine(bits, rivals[number], work.uncounted)
        refined.append(labels)
    return _measured(matrix, refined, refining.part(1 / 3))
