"""Where a rigid body is, and how it is turned, in each frame."""

from collections.abc import Sequence
from math import inf
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.errors import InputError, listing
from core.readers.angles.read import read_angles
from core.readers.reading import LengthUnit, Reading
from core.readers.upload import Upload
from core.work import Work


class Motion(NamedTuple):
    """Either part may be absent."""

    positions: NDArray[np.float64] | None
    """Shaped (frames, 3), in ångström."""
    quaternions: NDArray[np.float64] | None
    """Shaped (frames, 4). Which component is the scalar does not change the entropy."""
    runs: list[int]
    reading: Reading


def read_motion(
    uploads: Sequence[Upload],
    work: Work,
    *,
    columns: Sequence[str] | None,
    unit: LengthUnit | None,
    stride: int,
) -> Motion:
    """From tables with a position, a quaternion, or the one and then the other."""
    table = read_angles(uploads, work, columns=columns, periods=[inf]).strided(stride)
    values = np.asarray(table.values, np.float64)
    if values.shape[1] not in (3, 4, 7):
        raise InputError(
            "a rigid body needs x, y, z, or a quaternion, or both, but the columns are "
            f"{listing(table.names)}. Choose 3, 4 or 7 with `columns`."
        )
    if values.shape[1] == 7 and np.allclose(np.linalg.norm(values[:, :4], axis=1), 1, 0, 0.02):
        values = np.roll(values, 3, axis=1)
    positions = quaternions = None
    if values.shape[1] != 4:
        positions = values[:, :3] * (10 if unit == "nm" else 1)
        table.reading.unit = unit or "angstrom"
    if values.shape[1] != 3:
        lengths = np.linalg.norm(values[:, -4:], axis=1)
        if abs(lengths[worst := int(np.abs(lengths - 1).argmax())] - 1) > 0.02:
            raise InputError(
                f"the quaternion of frame {worst} has length {lengths[worst]:.3g}, not 1. "
                "The last four columns must be a unit quaternion."
            )
        quaternions = values[:, -4:] / lengths[:, None]
    return Motion(positions, quaternions, table.runs, table.reading)
