"""k-medoids, by Voronoi iteration from k-means++ seeds. It needs no matrix."""

import numpy as np

from core.clustering.pairwise import Pairwise
from core.errors import InputError
from core.model.arrays import Indices
from core.work import Work

_ROUNDS = 30
_FAR = 1e100


def kmedoids(distances: Pairwise, count: int, seed: int, work: Work) -> Indices:
    """The labels of the best of a few starts."""
    if count > len(distances):
        raise InputError(f"n_clusters={count} is more than the {len(distances)} structures.")
    rng, starts = np.random.default_rng(seed), 10 if len(distances) <= 2000 else 2
    found = [_descend(distances, count, rng, work.part(1 / starts)) for _ in range(starts)]
    return min(found, key=lambda each: each[0])[1]


def _descend(
    distances: Pairwise, count: int, rng: np.random.Generator, work: Work
) -> tuple[float, Indices]:
    n, uncounted = len(distances), work.uncounted
    nearest, labels = np.full(n, _FAR), np.zeros(n, np.intp)

    def attract(label: int, medoid: int) -> None:
        row = distances.row(medoid, uncounted)
        labels[row < nearest] = label
        np.minimum(nearest, row, out=nearest)
        uncounted.advance()

    medoids: list[int] = []
    while len(medoids) < count and nearest.any():
        medoids.append(int(rng.choice(n, p=nearest**2 / (nearest @ nearest))))
        attract(len(medoids) - 1, medoids[-1])
    for _ in range(_ROUNDS):
        clusters = [np.flatnonzero(labels == label) for label in np.unique(labels)]
        moved = [
            int(
                members[
                    distances.subset(members, uncounted).cohesion(uncounted).medoid
                    if len(members) > 1
                    else 0
                ]
            )
            for members in clusters
        ]
        if moved == medoids:
            break
        medoids, nearest[:] = moved, _FAR
        for label, medoid in enumerate(medoids):
            attract(label, medoid)
    work.advance(1)
    return float(nearest.sum()), labels
