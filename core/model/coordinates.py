"""Frames of atoms' positions."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from core.errors import InputError
from core.model.arrays import Indices, Positions, first_not_finite
from core.model.frames import Frames


@dataclass(frozen=True, eq=False)
class Coordinates:
    """Positions shaped (frames, atoms, 3), in ångström, with molecules whole."""

    positions: Positions
    frames: Frames
    names: list[str]
    """The atoms, as a message would call them."""
    symmetries: Indices | None = None
    """The orders of the atoms that leave the molecule the same. The first is the identity."""
    docked: bool = False
    """Whether the frames share a receptor's axes, so that where they lie matters."""

    def __post_init__(self) -> None:
        shape = len(self.frames), len(self.names), 3
        if self.positions.shape != shape or not self.names or self.positions.dtype != np.float32:
            raise InputError(
                f"coordinates must be float32 shaped (frames, atoms, 3), here {shape}, but they "
                f"are {self.positions.dtype} shaped {self.positions.shape}."
            )
        if bad := first_not_finite(self.positions):
            raise InputError(
                f"{self.names[bad[1]]} has NaN or infinite coordinates in frame "
                f"{self.frames.numbers[bad[0]]}."
            )
        if (orders := self.symmetries) is not None:
            identity = np.arange(len(self.names))
            if not np.array_equal(orders[0], identity) or (np.sort(orders) != identity).any():
                raise InputError("symmetries are orders of all the atoms, the identity first.")

    @classmethod
    def of(
        cls, positions: ArrayLike, *, symmetries: Indices | None = None, docked: bool = False
    ) -> Self:
        """From an array shaped (frames, atoms, 3), as one run."""
        array = np.asarray(positions, np.float32)
        if array.ndim != 3:
            raise InputError(f"coordinates are shaped (frames, atoms, 3), not {array.shape}.")
        names = [f"atom {i}" for i in range(array.shape[1])]
        return cls(array, Frames.of_file(len(array)), names, symmetries, docked)

    def __len__(self) -> int:
        return len(self.frames)

    def atoms(self, kept: Indices) -> Self:
        """The same frames in some of the atoms, without their symmetries."""
        names = [self.names[i] for i in kept]
        positions = self.positions.take(kept, axis=1)
        return replace(self, positions=positions, names=names, symmetries=None)


class Body(NamedTuple):
    """The atoms of a rigid body, and those that it moves against, in the same frames."""

    moving: Coordinates
    reference: Coordinates
