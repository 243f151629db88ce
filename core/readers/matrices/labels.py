"""Telling a text matrix's distances from the labels above and beside them."""

import numpy as np
from numpy.typing import NDArray

from core.readers.tables.grid import MISSING, Grid, spell, word_codes
from core.readers.tables.layout import header

Rows = list[NDArray[np.float64]]


def is_blank(cells: NDArray[np.float64], grid: Grid) -> NDArray[np.bool_]:
    """Which cells are empty, or say that their value is missing."""
    blank = np.isnan(cells)
    if blank.any():
        codes, places = np.unique(word_codes(cells[blank]), return_inverse=True)
        blank[blank] = np.array([grid.words[code].lower() in MISSING for code in codes])[places]
    return blank


def _is_empty(row: NDArray[np.float64], place: int) -> bool:
    return len(row) > 1 and bool(np.isnan(row[place])) and not word_codes(row[[place]])[0]


def _rises(cells: NDArray[np.float64]) -> bool:
    return len(cells) > 1 and bool((np.diff(cells) > 0).all())


def _trimmed(rows: Rows) -> Rows:
    """Without a separator that ends every line, or the empty columns to the left of a table."""
    if all(_is_empty(row, -1) for row in rows) and np.isfinite(rows[-1]).sum() > 1:
        rows = [row[:-1] for row in rows]
    while all(_is_empty(row, 0) for row in rows) and len(rows[0]) > len(rows) + 1:
        rows = [row[1:] for row in rows]
    return rows


def _is_numbering(rows: Rows, first: NDArray[np.float64], *, named: bool) -> bool:
    """Whether the first row numbers the columns, where it could be taken for distances."""
    top, n = rows[0], len(rows) - 1
    numbers = top[np.isfinite(top)]
    if n < 2 or not _rises(numbers):
        return False
    if np.array_equal(numbers[-n:], first[1:]) and len(rows[1]) == n + 1:
        # A symmetric matrix's first row equals its first column too, but then without a corner.
        has_corner = np.isnan(top[0]) or len(top) <= n or not np.array_equal(top, first)
        if has_corner or (rows[1][1] == rows[2][2] == 0 and len(numbers) == n):
            return True
    fits = len(numbers) == n and len(rows[1]) == n + named
    return bool(fits and (numbers % 1 == 0).all() and rows[1][int(named)] == 0)


def labelled_rows(
    grid: Grid, start: int, stop: int, headed: bool | None
) -> tuple[Rows, list[str] | None, list[int]]:
    """The rows without their labels, the labels from the first column or the header, and lines."""
    # In a lower triangle without its diagonal, the first row is only a label.
    one_distance = np.isnan(grid.row(start)[0]) and np.isfinite(grid.row(start)).sum() == 1
    if start and one_distance and grid.text(start - 1)[0]:
        start -= bool(is_blank(grid.row(start - 1)[1:], grid).all())
    rows = _trimmed([grid.row(row) for row in range(start, stop)])
    first = np.array([row[0] for row in rows])
    named = 2 * np.isnan(first[1:]).sum() >= len(first) and not is_blank(first[1:], grid).all()
    if headed is None and _is_numbering(rows, first, named=bool(named)):
        start, rows, first = start + 1, rows[1:], first[1:]
    widest = max(map(len, rows))
    numbered = widest == len(rows) + 1 and _rises(first) and (start or (first % 1 == 0).all())
    names = header(grid, start, widest) or header(grid, start, len(rows))
    names = None if headed is False else names
    labels = names[-len(rows) :] if names and len(names) >= len(rows) and any(names) else None
    if named or numbered:
        above, labels = labels, [spell(cell, grid.words) for cell in first]
        rows = [row[1:] for row in rows]
        square = len(set(map(len, rows))) == 1
        if square and above and above != labels and sorted(above) == sorted(set(labels)):
            order = [above.index(label) for label in labels]
            rows = [row[order] for row in rows]
    elif names and len(names) == widest:
        labels = names
    return rows, labels, grid.lines[start:stop].tolist()
