"""Where a rigid body is, and how it is turned, in each frame."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from core.errors import InputError
from core.model.arrays import first_not_finite
from core.model.frames import Frames


@dataclass(frozen=True, eq=False)
class Motion:
    """Either part may be absent."""

    positions: NDArray[np.float64] | None
    """Shaped (frames, 3), in ångström."""
    quaternions: NDArray[np.float64] | None
    """Shaped (frames, 4), of length 1. Which component is the scalar does not matter."""
    frames: Frames

    def __post_init__(self) -> None:
        if self.positions is None and self.quaternions is None:
            raise InputError("a rigid body needs positions, quaternions or both.")
        for name, width in ("positions", 3), ("quaternions", 4):
            if (values := getattr(self, name)) is None:
                continue
            if values.shape != (len(self.frames), width):
                raise InputError(f"{name} are shaped (frames, {width}), not {values.shape}.")
            if bad := first_not_finite(values):
                raise InputError(f"the {name} are not finite in frame {self._number(bad[0])}.")
        if self.quaternions is not None:
            lengths = np.linalg.norm(self.quaternions, axis=1)
            # Tables round them, so a little is forgiven and then taken out.
            if abs(lengths[worst := int(np.abs(lengths - 1).argmax())] - 1) > 0.02:
                raise InputError(
                    f"the quaternion of frame {self._number(worst)} has length "
                    f"{lengths[worst]:.3g}, not 1. It must be a unit quaternion."
                )
            object.__setattr__(self, "quaternions", self.quaternions / lengths[:, None])

    def _number(self, row: int) -> int:
        return int(self.frames.numbers[row])

    @classmethod
    def of(cls, positions: ArrayLike | None, quaternions: ArrayLike | None = None) -> Self:
        """From arrays, as one run."""
        first, second = (
            None if each is None else np.asarray(each, np.float64)
            for each in (positions, quaternions)
        )
        count = max((len(each) for each in (first, second) if each is not None), default=1)
        return cls(first, second, Frames.of_file(count))
