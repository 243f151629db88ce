"""Finding a text matrix below its titles, and beside any columns of remarks."""

import numpy as np

from core.readers.options import Heading
from core.readers.tables.grid import MISSING, Grid
from core.readers.upload import Upload

_TITLE_ROWS = 200


def find_matrix(upload: Upload, grid: Grid, heading: Heading) -> tuple[Grid, int]:
    """The grid without what is skipped or only remarks, and its first row of distances."""
    grid = grid.below(heading.skip_rows or 0)
    start = _first_row(upload, grid)
    if heading.header:
        start = min(max(start, 1), len(grid) - 1)
    return _without_remarks(grid, start), start


def _without_remarks(grid: Grid, start: int) -> Grid:
    """Drop columns of text other than the labels, and empty ones beside a square or pairs."""
    width = int(grid.widths[-1])
    rows = np.flatnonzero(np.asarray(grid.widths) == width)
    rows = rows[rows > start]
    if len(rows) < max(len(grid) - start - 1, 2):
        return grid
    sample = rows[np.linspace(0, len(rows) - 1, min(len(rows), 50)).astype(int)].tolist()
    lacks_numbers = np.flatnonzero(np.isnan([grid.row(row) for row in sample]).all(axis=0)).tolist()
    if not lacks_numbers or lacks_numbers == [0]:
        return grid
    texts = [grid.text(row) for row in sample]
    wordy = [j for j in lacks_numbers if any(each[j].lower() not in MISSING for each in texts)]
    n_numeric = width - len(lacks_numbers)
    is_pair_list = n_numeric in (1, 3) and len(rows) > 3
    if is_pair_list:
        labels = [0, 1] if n_numeric == 1 else []
    else:
        # The labels are the first column that holds anything.
        labels = [j for j in wordy[:1] if lacks_numbers[: j + 1] == list(range(j + 1))]
    is_whole = is_pair_list or (n_numeric == len(grid) - start and bool(labels))
    remarks = [j for j in (lacks_numbers if is_whole else wordy) if j not in labels]
    return grid.without_columns(remarks, width) if remarks else grid


def _first_row(upload: Upload, grid: Grid) -> int:
    """The first row below any title and header. A triangle's rows have no one shape to go by."""
    numeric = [np.isfinite(grid.row(row)) for row in range(min(len(grid), _TITLE_ROWS))]
    counts = [int(row.sum()) for row in numeric]
    if not any(counts):
        raise upload.error(
            "the file holds no rows of numbers." if len(grid) else "the file is empty."
        )
    rich = [row for row, count in enumerate(counts) if 2 * count >= max(counts)]
    usual = numeric[rich[len(rich) // 2]]
    for row, cells in enumerate(numeric):
        if not counts[row]:
            continue
        text = grid.text(row)
        words = [j for j in np.flatnonzero(~cells) if text[j].lower() not in MISSING | {"inf"}]
        misplaced = [j for j in words if j >= len(usual) or usual[j]]
        # A mistyped number does not make a row a title, and a lone date or count is one.
        fractions = (grid.row(row)[cells] % 1 != 0).any()
        mistyped = len(cells) == len(usual) and fractions and counts[row] >= len(misplaced)
        above_header = (
            0 in counts[row + 1 : row + 4]
            and row < rich[len(rich) // 2]
            and len(cells) != len(usual)
        )
        if (
            (not misplaced or mistyped)
            and not above_header
            and not (
                words
                and counts[row] < usual.sum() / 2
                and len(words) >= counts[row]
                and len(words) > (~usual).sum()
            )
        ):
            return row
    return rich[0]
