"""Headers of two rows, one of residues and one of torsions, as pandas writes a pivoted table."""

import re

import numpy as np

from core.model.names import is_torsion
from core.readers.tables.grid import Grid

_RESIDUE = re.compile(r"(?:\w[:_])?(?:[A-Za-z]{1,4}[-_ ]?)?-?\d+[A-Za-z]?")
_LEVEL = re.compile(r"(?i)res.*|torsion|dihedral|angle|kind|variable")


def two_row_header(grid: Grid, start: int, width: int) -> tuple[list[str], int] | None:
    """Names such as GLY2:phi, and the first row of data, which was thought to be `start`."""
    for top in range(max(start - 3, 0), min(start + 1, len(grid) - 3)):
        upper, lower, third = (_cells(grid, row, width) for row in range(top, top + 3))
        # A third row may name the index, and nothing else.
        names_index = bool(np.isnan(grid.row(top + 2)).all() and third[0] and not third[-1])
        first = top + 2 + names_index
        if first < start or not (pairs := _pairs(upper, lower)):
            continue
        if first > start and not names_index and not _is_product(list(pairs.values())):
            continue  # a row is whole numbers, which may be data
        names = []
        for j in range(width):
            if j in pairs:
                names.append(":".join(pairs[j]))
            elif names_index and third[j]:
                names.append(third[j])
            elif j < min(pairs) and any(map(_LEVEL.fullmatch, (upper[j], lower[j]))):
                names.append("")  # these cells name the header's rows, not this column
            else:
                names.append(":".join(filter(None, (upper[j], lower[j]))))
        return names, first
    return None


def _cells(grid: Grid, row: int, width: int) -> list[str]:
    return (grid.text(row) + [""] * width)[:width]


def _pairs(upper: list[str], lower: list[str]) -> dict[int, tuple[str, str]]:
    """The residue and torsion of each column that has both. Empty, if they are no header."""
    pairs, above = {}, ""
    for j, below in enumerate(lower):
        above = upper[j] or above  # a workbook merges the cells of one residue
        for residue, kind in (above, below), (below, above):
            if _RESIDUE.fullmatch(residue) and is_torsion(kind) and not _LEVEL.fullmatch(kind):
                pairs[j] = residue, kind
    # Where no torsion comes twice, one row names the columns, and the other may be a title.
    kinds = {kind for _, kind in pairs.values()}
    return pairs if len(kinds) < len(set(pairs.values())) == len(pairs) else {}


def _is_product(pairs: list[tuple[str, str]]) -> bool:
    """Whether both residues and torsions come more than once, as they do in a header."""
    return all(len(set(level)) < len(pairs) for level in zip(*pairs, strict=True))
