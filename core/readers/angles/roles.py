"""What each column of a table is. Its format decides, or else its name, or else its values."""

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.model.names import (
    find_all,
    is_counter,
    is_other,
    is_run,
    is_time,
    is_torsion,
    plain,
    weight_form,
)
from core.model.residues import is_polymer
from core.readers.reading import Role
from core.readers.tables.grid import MISSING, word_codes
from core.readers.tables.table import Table

SAMPLE = 1000
"""Rows that are enough to tell a column by."""
_RESIDUE_NAME = re.compile(
    r"(?:res|resi|resn|residue|chain|seg|segment)"
    r"(?:[ _.]?(?:id|idx|index|no|nr|num|number|seq|name))?"
)
_RESIDUE_LABEL = re.compile(r"(?:\w[:_])?[A-Za-z]{3}[-_ :]?-?\d+[A-Za-z]?")
_LENGTH_NAME = re.compile(r"[dr][_-]?\d*|dis.*|len.*")
_LONGEST_LENGTH, _NARROWEST_TORSION = 45, 2.5
"""A torsion that stays between 0 and 45°, or spreads by less than 2.5°, is a rare one."""


class Sheet(NamedTuple):
    """A table, and what each of its columns is."""

    table: Table
    roles: list[Role]

    def columns(self, *wanted: Role) -> list[int]:
        """The columns with any of some roles."""
        return [column for column, role in enumerate(self.roles) if role in wanted]


class Sheets(NamedTuple):
    """The tables that a data set was read from."""

    runs: list[list[Sheet]]
    """For each file of its frames, the tables that stand side by side."""
    spare: list[Sheet]
    """Those that gave it no column."""


def find_column(table: Table, wanted: str) -> int | None:
    """The place of one column, by its name or by its index in the file."""
    if table.long_form and wanted.isdecimal():
        source = table.long_form[0]
        place = find_column(source, wanted)
        return None if place is None else find_column(table, source.name(place))
    found = find_all(table.names or [""] * table.values.shape[1], wanted)
    return found[0] if len(found) == 1 else None


def counts_frames(column: NDArray[np.float64]) -> bool:
    """Whether a column rises in equal steps, as a time or an index does."""
    with np.errstate(invalid="ignore"):
        steps = np.diff(column[:SAMPLE])
        if len(steps) < 2 or not np.count_nonzero(steps > 0) > 0.8 * len(steps):
            return False
        usual = np.median(steps)
        return bool(np.mean(np.abs(steps - usual) <= 0.02 * usual) > 0.8)


def looks_like_length(table: Table, column: int) -> bool:
    """Whether a column among degrees is more like a distance in ångström than like a torsion."""
    values = table.values[:: len(table.values) // SAMPLE + 1, column]
    if len(values) < 10 or not np.isfinite(values).all() or values.min() <= 0:
        return False
    # A torsion is narrow too, over a few steps of a simulation.
    is_narrow = table.holds_lengths and len(values) > 50 and values.std() < _NARROWEST_TORSION
    return bool(values.max() < _LONGEST_LENGTH or is_narrow)


def _is_empty(table: Table, column: int) -> bool:
    cells = table.values[:, column]
    if not (np.isnan(cells[0]) and np.isnan(cells).all()):
        return False
    return not table.words or all(
        table.words[code].lower() in MISSING for code in np.unique(word_codes(cells))
    )


def _has_words(table: Table, cells: NDArray[np.float64]) -> bool:
    codes = np.unique(word_codes(cells[np.isnan(cells)]))
    return any(table.words[code].lower() not in MISSING for code in codes)


def _is_text(table: Table, column: int) -> bool:
    """Mostly words. A column of numbers with many gaps is not, wherever the gaps are."""
    cells = table.values[:SAMPLE, column]
    if not table.words or np.isnan(cells).mean() <= 0.5:
        return False
    if _has_words(table, cells):
        return True
    # Sorted by residue, a table may have no phi until the first residue's rows end.
    cells = table.values[:, column]
    return bool(np.isnan(cells).mean() > 0.5) and _has_words(table, cells)


def _is_coordinate(table: Table, column: int, *, periodic: bool) -> bool:
    """Whether a column `w` is a torsion by its format, or one of a vector's components."""
    if periodic:
        return bool(table.torsions and table.torsions[column])
    sample = table.values[:SAMPLE]
    if (sample[:, column] < 0).any() or (column and plain(table.name(column - 1)) == "v"):
        return True
    quaternions = sample[:, column : column + 4], sample[:, max(column - 3, 0) : column + 1]
    return any(
        each.shape[1] == 4 and np.allclose(np.linalg.norm(each, axis=1), 1, 0, 0.02)
        for each in quaternions
    )


def _role(table: Table, column: int, *, periodic: bool) -> Role:
    name, sample = table.names[column] if table.names else "", table.values[:SAMPLE, column]
    form = weight_form(name)
    if form and not (plain(name) == "w" and _is_coordinate(table, column, periodic=periodic)):
        return "bias" if form == "bias" else "weight"
    if _is_empty(table, column):
        return "empty"
    if table.torsions and table.torsions[column]:
        return "torsion"
    if is_time(name):
        return "time"
    if is_run(name):
        return "run"
    if _RESIDUE_NAME.fullmatch(plain(name)):
        return "residue"
    if name and is_counter(name) and not is_torsion(name):
        return "index"
    if _is_text(table, column):
        texts = [table.text(row, column) for row in range(min(len(sample), 20))]
        if all(
            _RESIDUE_LABEL.fullmatch(each) and is_polymer(each.rpartition(":")[2][:3].upper())
            for each in texts
        ):
            return "residue"
        # Numbers that could not be read are still the torsion that their name says.
        has_numbers = re.match(r"[-+−]?\d", texts[0]) or not np.isnan(table.values[:, column]).all()
        return "torsion" if is_torsion(name) and has_numbers else "label"
    if table.torsions and periodic:
        return "other"
    if is_torsion(name):
        return "torsion"
    with np.errstate(invalid="ignore"):
        if name and is_other(name) and (periodic or not (sample % 1).any()):
            return "other"
    if table.values.shape[1] > 1 and counts_frames(sample):
        return "index"
    is_length = table.holds_lengths and _LENGTH_NAME.fullmatch(plain(name))
    return "other" if periodic and is_length and looks_like_length(table, column) else "unknown"


def find_roles(table: Table, *, periodic: bool) -> list[Role]:
    """In data that is not periodic, any measured column is wanted, and its role stays unknown."""
    return [_role(table, column, periodic=periodic) for column in range(table.values.shape[1])]
