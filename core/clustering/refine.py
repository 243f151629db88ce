"""Fewer clusters under the same diameter limit, by Culberson's iterated greedy colouring.

Take the clusters in a new order, and put each structure into the first cluster that it fits.
Members of one old cluster fit each other, so the count never rises.
"""

import numpy as np

from core.clustering.neighbourhoods import Bits, has
from core.jit import kernel
from core.model.arrays import Indices
from core.work import Work

_OPERATIONS = 3e9
_FEWEST_ROUNDS, _MOST_ROUNDS = 30, 1000


def refine(bits: Bits, labels: Indices, work: Work) -> Indices:
    """`bits` says which structures may share a cluster. The orders are seeded."""
    rng, n = np.random.default_rng(0), len(labels)
    labels = best = np.unique(labels, return_inverse=True)[1]
    rounds = int(
        np.clip(_OPERATIONS / (n * (labels.max() + n / 8 + 300)), _FEWEST_ROUNDS, _MOST_ROUNDS)
    )
    for number in range(rounds):
        sizes = np.bincount(labels)
        orders = -np.arange(len(sizes)), -sizes, rng.permutation(len(sizes))
        ranks = orders[number % 3].astype(np.float64)
        labels = _first_fit(
            bits, np.argsort(ranks[labels] * len(sizes) + labels + rng.random(n) / 2), len(sizes)
        )
        # Rounds that gain nothing only stir the members, so the first to reach a count is kept.
        best = labels if labels.max() < best.max() else best
        work.advance(1 / rounds)
    return best


@kernel
def _first_fit(bits: Bits, order: Indices, most: int) -> Indices:
    labels = np.empty(len(order), np.intp)
    fitting = np.full((most, bits.shape[1]), ~np.uint64(0))
    for structure in order:
        label = 0
        while not has(fitting, label, structure):
            label += 1
        labels[structure] = label
        for word in range(bits.shape[1]):
            fitting[label, word] &= bits[structure, word]
    return labels
