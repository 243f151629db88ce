"""The kinds of array that the model holds, and the check that all of them share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.intp]
Words = NDArray[np.str_]
Positions = NDArray[np.float32]
"""In ångström, with x, y and z along the last axis."""


def first_not_finite(values: NDArray[Any]) -> tuple[int, ...] | None:
    """The index of the first NaN or infinity, if there is one."""
    # A sum needs no second array, and is finite if all its terms are.
    with np.errstate(all="ignore"):
        if np.isfinite(values.sum()):
            return None
    finite = np.isfinite(values)
    if finite.all():
        return None
    return tuple(map(int, np.unravel_index(finite.argmin(), values.shape)))
