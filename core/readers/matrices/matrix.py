"""A matrix of pairwise distances, as read."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from pydantic import Field

from core.model.distances import DistanceUnit
from core.model.matrix import side
from core.readers.options import Order
from core.readers.upload import Array, Parsed, Upload, claim_space
from core.work import Work


class Matrix(Parsed):
    """Distances in the file's own numbers, so that a limit holds on the values as uploaded."""

    format: str
    values: Array
    """Square, or condensed."""
    unit: DistanceUnit | None = None
    order: Order | None = None
    """Of a condensed matrix, where the format settles it."""
    labels: list[str] | None = None
    frames: Array | None = None
    """Each row's frame in the trajectory, from 0, if some were left out."""
    total: int | None = None
    """How many frames that trajectory has, if the file says."""
    times: Array | None = None
    """Each row's, in picoseconds."""
    floor: float | None = None
    cap: float | None = None
    """Distances beyond these were clipped by the program that wrote the file."""
    notes: list[str] = Field(default_factory=list)
    reach: Array | None = None
    partner: Array | None = None
    """Set once it has been checked; see `RowMaxima`."""

    @property
    def n(self) -> int:
        """The number of structures."""
        return len(self.values) if self.values.ndim == 2 else side(len(self.values))


def new_array(
    upload: Upload, folder: Path, shape: tuple[int, ...], dtype: DTypeLike, work: Work
) -> NDArray[Any]:
    """An array of zeros on disk, for a matrix that has to be rearranged."""
    size = int(np.prod(shape, dtype=float)) * np.dtype(dtype).itemsize
    work.limits.check("max_decompressed_size", size, f"{upload.name} has")
    if not size:
        return np.zeros(shape, dtype)
    path = folder / f"{len(list(folder.iterdir()))}.array"
    array = np.memmap(path, dtype, "w+", shape=shape)
    claim_space(path)
    return array
