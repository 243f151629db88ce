"""Frames of torsions, or of any other coordinates whose entropy is wanted."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from core.readers.reading import Reading


@dataclass
class Torsions:
    """Values shaped (frames, columns), in the input's unit."""

    values: NDArray[Any]
    names: list[str]
    periods: NDArray[np.float64]
    """`inf` for a column that is not periodic."""
    runs: list[int]
    """The frames in each stretch that is continuous in time."""
    reading: Reading
    places: list[int]
    """Each column's index in the file, by which a user may name it."""
    residues: list[str] | None = None
    bonds: NDArray[np.float64] | None = None
    """From a structure: the atoms on each torsion's axis, shaped (columns, 2, 3), in ångström."""
    atoms: NDArray[np.intp] | None = None
    """Which atoms those are."""

    def strided(self, stride: int) -> Self:
        """Every so-manyth frame."""
        return self if stride == 1 else self.frames(np.arange(len(self.values)) % stride == 0)

    def frames(self, kept: NDArray[np.bool_]) -> Self:
        """The same columns in some of the frames."""
        runs = [int(part.sum()) for part in np.split(kept, np.cumsum(self.runs)[:-1])]
        return replace(self, values=self.values[kept], runs=[run for run in runs if run])

    def columns(self, kept: list[int]) -> Self:
        """The same frames in some of the columns."""
        return replace(
            self,
            values=self.values[:, kept],
            names=[self.names[j] for j in kept],
            periods=self.periods[kept],
            places=[self.places[j] for j in kept],
            residues=self.residues and [self.residues[j] for j in kept],
            bonds=None if self.bonds is None else self.bonds[kept],
            atoms=None if self.atoms is None else self.atoms[kept],
        )
