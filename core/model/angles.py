"""Frames of torsions, or of any other coordinates whose entropy is wanted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from core.errors import InputError
from core.model.arrays import Indices, first_not_finite
from core.model.frames import Frames
from core.model.names import residues
from core.model.units import TURNS, AngleUnit


@dataclass(frozen=True, eq=False)
class Angles:
    """Values shaped (frames, columns).

    They stay in the unit that they came in, so that a mapped table is never copied. Methods
    measure each column against its period, and so need not know the unit.
    """

    values: NDArray[Any]
    frames: Frames
    names: list[str]
    periods: NDArray[np.float64]
    """In the values' unit; `inf` for a column that is not periodic."""
    unit: AngleUnit | None
    """None if the periods are all that is known."""
    places: list[int]
    """Each column's index in its file, by which a user may name it."""
    residues: list[str] | None = None
    """Each column's residue, where that is known."""
    axes: NDArray[np.float64] | None = None
    """From a structure: the ends of each torsion's bond, shaped (columns, 2, 3), in ångström."""
    atoms: Indices | None = None
    """Which atoms those are, shaped (columns, 2)."""

    def __post_init__(self) -> None:
        shape = len(self.frames), len(self.names)
        if self.values.shape != shape or not self.names or self.values.dtype.kind != "f":
            raise InputError(
                f"angles must be real numbers shaped (frames, columns), here {shape}, but they "
                f"are {self.values.dtype} shaped {self.values.shape}."
            )
        for name in "periods", "places", "residues", "axes", "atoms":
            if (each := getattr(self, name)) is not None and len(each) != len(self.names):
                raise InputError(f"there are {len(each)} {name} for {len(self.names)} columns.")
        if not (self.periods > 0).all():
            raise InputError("each period must be more than 0.")
        if self.unit is not None and self.unit not in TURNS:
            raise InputError(f"angles are in degrees or radians, not in {self.unit}.")
        if bad := first_not_finite(self.values):
            raise InputError(
                f"column {self.names[bad[1]]} is {self.values[bad]} in frame "
                f"{self.frames.numbers[bad[0]]}. Every value must be a finite number."
            )

    @classmethod
    def of(
        cls,
        values: ArrayLike,
        *,
        unit: AngleUnit | None = "radians",
        periods: ArrayLike | None = None,
        names: Sequence[str] | None = None,
        frames: Frames | None = None,
    ) -> Self:
        """From an array shaped (frames, columns), as one run. The period is a turn if not given."""
        array = np.asarray(values)
        array = array if array.dtype.kind == "f" else array.astype(np.float64)
        if array.ndim != 2:
            raise InputError(f"angles are shaped (frames, columns), not {array.shape}.")
        n, d = array.shape
        names = list(names or map(str, range(d)))
        if periods is None:
            periods = TURNS.get(unit, np.inf) if unit else np.inf
        every = np.asarray(periods, np.float64)
        every = np.full(d, every) if every.size == 1 else every
        frames = frames or Frames.of_file(n)
        return cls(array, frames, names, every, unit, list(range(d)), residues(names))

    def __len__(self) -> int:
        return len(self.frames)

    def take(self, kept: Indices) -> Self:
        """The same columns in some of the frames."""
        if len(kept) == len(self):
            return self
        return replace(self, values=self.values[kept], frames=self.frames.take(kept))

    def columns(self, kept: list[int]) -> Self:
        """The same frames in some of the columns."""
        return replace(
            self,
            values=self.values[:, kept],
            names=[self.names[j] for j in kept],
            periods=self.periods[kept],
            places=[self.places[j] for j in kept],
            residues=self.residues and [self.residues[j] for j in kept],
            axes=None if self.axes is None else self.axes[kept],
            atoms=None if self.atoms is None else self.atoms[kept],
        )

    def in_unit(self, unit: AngleUnit | None) -> Self:
        """The same angles in another unit, if both units are known."""
        if not unit or not self.unit or unit == self.unit:
            return self
        convert = np.degrees if unit == "degrees" else np.radians
        return replace(self, values=convert(self.values), periods=convert(self.periods), unit=unit)
