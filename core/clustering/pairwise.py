"""What a clustering method may ask of its data."""

from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from core.model.arrays import Indices
from core.rmsd.farthest import Pair
from core.work import Work


class Cohesion(NamedTuple):
    """The pairwise distances within a set of structures."""

    smallest: float
    mean: float
    medoid: int
    sampled: bool = False
    """Whether the three come from a sample of the pairs."""


class Pairwise(Protocol):
    """The distances among some structures, which are numbered from 0 in their input's order."""

    def __len__(self) -> int: ...

    def row(self, index: int, work: Work) -> NDArray[np.float64]:
        """The distance from one structure to each."""

    def farthest_pair(self, work: Work) -> Pair:
        """The two structures farthest apart; among equals, the lowest indices."""

    def cohesion(self, work: Work) -> Cohesion:
        """Summarise all pairs. The medoid has the least total distance to the rest."""

    def subset(self, indices: Indices, work: Work) -> Pairwise:
        """The distances among these structures, given in ascending order."""

    def condense(self, out: NDArray[Any], work: Work) -> None:
        """Write these distances in scipy's condensed order."""
