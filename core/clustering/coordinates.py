"""Distances computed from frames as they are needed, so that no matrix is ever stored."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from core.clustering.matrix import stored
from core.clustering.pairwise import Cohesion, Pairwise
from core.model.arrays import Indices
from core.rmsd.conformations import Conformations
from core.rmsd.farthest import Pair, farthest_pair
from core.work import Work

_FEW = 1500
"""For so few frames their own small matrix is the quickest way."""
EXACT = 5000
"""Above this size, a cluster's mean distance and medoid come from a sample."""
_SAMPLE = 256
_FINALISTS = 32


@dataclass
class ComputedDistances:
    """The distances among some frames."""

    conformations: Conformations
    members: Indices

    @classmethod
    def of(cls, conformations: Conformations) -> Self:
        """Among all of them."""
        return cls(conformations, np.arange(len(conformations)))

    def __len__(self) -> int:
        return len(self.members)

    def row(self, index: int, work: Work) -> NDArray[np.float64]:
        """The distance from one structure to each."""
        return np.asarray(
            self.conformations.between(self.members[[index]], self.members, work)[0], np.float64
        )

    def farthest_pair(self, work: Work) -> Pair:
        """The two structures farthest apart; among equals, the lowest indices."""
        return farthest_pair(self.conformations, self.members, work)

    def cohesion(self, work: Work) -> Cohesion:
        """Summarise all pairs. The medoid has the least total distance to the rest."""
        n = len(self)
        if n <= EXACT:
            return stored(self, work).cohesion(work)
        totals, smallest = np.zeros(n), np.inf
        for picked in np.random.default_rng(0).choice(n, (4, _SAMPLE // 4), replace=False):
            distances = self.conformations.between(self.members[picked], self.members, work)
            totals += distances.sum(axis=0)
            distances[np.arange(len(picked)), picked] = np.inf
            smallest = min(smallest, float(distances.min()))
        finalists = np.sort(np.argsort(totals, kind="stable")[:_FINALISTS])
        exact = self.conformations.between(self.members[finalists], self.members, work).sum(
            axis=1, dtype=float
        )
        return Cohesion(
            smallest,
            totals.sum() / (_SAMPLE * (n - 1)),
            int(finalists[exact.argmin()]),
            sampled=True,
        )

    def subset(self, indices: Indices, work: Work) -> Pairwise:
        """The distances among these structures, given in ascending order."""
        part = ComputedDistances(self.conformations, self.members[indices])
        return stored(part, work) if len(part) <= _FEW else part

    def condense(self, out: NDArray[Any], work: Work) -> None:
        """Write these distances in scipy's condensed order."""
        self.conformations.condense(self.members, out, work)
