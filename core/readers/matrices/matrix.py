"""A matrix of pairwise distances, as read."""

from decimal import Decimal
from math import isqrt
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from pydantic import Field

from core.readers.reading import LengthUnit, Order, Reading
from core.readers.upload import Array, Parsed, Upload, claim_space
from core.work import Work


class Matrix(Parsed):
    """Distances in the file's own numbers, so that a limit holds on the values as uploaded."""

    format: str
    values: Array
    """Square, or condensed."""
    unit: LengthUnit | None = None
    order: Order | None = None
    """Of a condensed matrix, where the format settles it."""
    labels: list[str] | None = None
    frames: Array | None = None
    """Each row's frame in the trajectory, from 0, if some were left out."""
    floor: float | None = None
    cap: float | None = None
    """Distances beyond these were clipped by the program that wrote the file."""
    notes: list[str] = Field(default_factory=list)
    reach: Array | None = None
    partner: Array | None = None
    """Each row's maximum, which checking the matrix finds anyway; see `MatrixDistances`."""

    @property
    def n(self) -> int:
        """The number of structures."""
        return len(self.values) if self.values.ndim == 2 else side(len(self.values))

    def reading(self) -> Reading:
        """How it was read."""
        return Reading(
            format=self.format,
            content="matrix",
            shape=[self.n] * 2,
            unit=self.unit,
            notes=self.notes,
        )

    def cell(self, row: int, column: int) -> str:
        """Where a cell is."""
        names = f"; {self.labels[row]} and {self.labels[column]}" if self.labels else ""
        return f"row {row}, column {column} (counting from 0{names})"


def side(pairs: int) -> int:
    """The n whose triangle has about so many pairs."""
    return (1 + isqrt(1 + 8 * pairs)) // 2


def shift_decimal(value: float, places: int) -> float:
    """Multiply by a power of ten as a person would: 0.07 nm is exactly 0.7 Å."""
    return float(Decimal(repr(float(value))).scaleb(places)) if places else float(value)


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


def refuse_value(upload: Upload, matrix: Matrix, row: int, column: int, value: float) -> Exception:
    """The error for a cell that is no distance."""
    what = "is NaN or empty" if np.isnan(value) else f"is negative ({value:g})"
    return upload.error(
        f"{matrix.cell(row, column)} {what}. Every pair needs a distance of 0 or more."
    )
