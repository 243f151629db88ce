"""A rectangular table with named columns."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from core.model.arrays import Indices
from core.model.units import AngleUnit
from core.readers.tables.grid import spell
from core.readers.upload import Upload


@dataclass
class Table:
    """Rows of frames, and what the file says about its columns."""

    upload: Upload
    format: str
    values: NDArray[np.float64]
    names: list[str] | None = None
    words: list[str] = field(default_factory=list)
    """What the cells of text say; see `Grid`."""
    lines: NDArray[np.int32] | None = None
    breaks: list[int] = field(default_factory=list)
    """The rows at which the file starts again."""
    notes: list[str] = field(default_factory=list)
    torsions: list[bool] | None = None
    """Which columns are torsions, where the format settles that."""
    unit: AngleUnit | None = None
    holds_lengths: bool = False
    """Whether its program writes distances beside torsions, with nothing to mark them."""
    time_unit: str | None = None
    """Of its column of times, where the format says."""
    periods: list[float] | None = None
    residues: list[str] | None = None
    is_regrouped: bool = False
    """Whether rows were moved to bring each run's together."""
    long_form: tuple[Table, Indices] | None = None
    """If the file has several rows for each frame: those rows, and the frame of each."""
    hint: str = "Name the torsions with `columns`."
    """What to tell a user whose file has no torsions."""

    def name(self, column: int) -> str:
        """A column's name, or else its index."""
        return (self.names and self.names[column]) or str(column)

    def place(self, row: int, column: int) -> str:
        """Where a cell is, in the terms that its file is read in."""
        if self.lines is None:
            return f"row {row}, column {self.name(column)} (counting from 0)"
        counted = "" if self.names and self.names[column] else " (counting from 0)"
        return f"line {self.lines[row]}, column {self.name(column)}{counted}"

    def text(self, row: int, column: int) -> str:
        """A cell as text."""
        return spell(self.values[row, column], self.words)
