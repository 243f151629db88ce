"""Finding a table among titles, headers and footers."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from core.readers.tables.dialect import Dialect
from core.readers.tables.grid import MISSING, Grid
from core.readers.tables.table import Table
from core.readers.upload import Upload

_TITLE_ROWS = 200
_SUMMARY = re.compile(
    r"(?i)(mean|average|avg|total|sum|std\w*|sd|min\w*|max\w*|median|count|end|&)\b.*|&"
)
_UNIT = re.compile(r"(?i)[\[(]?(deg\w*|°|rad\w*|[fpnµum]?s|nm|å|k(j|cal)/mol|-|)[\])]?")


def first_data_row(upload: Upload, grid: Grid) -> int:
    """The first row below any title and header."""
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


def header(grid: Grid, start: int, width: int) -> list[str] | None:
    """The names above the data: a row, a row with units below it, or the last comment."""
    rows = [grid.text(row) for row in range(max(start - 2, 0), start)]
    if len(rows) == 2 and len(rows[0]) == len(rows[1]) and all(map(_UNIT.fullmatch, rows[1])):
        rows = [
            [
                f"{name} ({unit.strip('[]()')})" if unit.strip("[]()-") else name
                for name, unit in zip(*rows, strict=True)
            ]
        ]
    comments = [
        text.lstrip("#%").strip() for row, text in grid.comments if row == start and text[0] != "@"
    ]
    dialects = Dialect(grid.separator, False), Dialect(None, False), Dialect(",", False)
    commented = [dialect.split(text) for text in comments[-1:] for dialect in dialects]
    for names in rows[-1:] + commented:
        # "phi (deg)" is one name, even where spaces part the cells.
        names = (
            re.sub(r"\0([\[(][^\0]*[\])])", r" \1", "\0".join(names)).split("\0")
            if len(names) > width
            else names
        )
        while len(names) > width and not names[-1]:
            names = names[:-1]
        if len(names) == width and (width == 1 or sum(map(bool, names)) > 1 or names[-1]):
            if (
                names in commented
                and width > 1
                and not any(
                    re.search(r"(?i)phi|psi|chi|omega|time|frame|step|\d", name) for name in names
                )
            ):
                continue
            return [name.rstrip(",") for name in names]
        if rows and names == rows[-1] and len(names) == width - 1 and width > 2:
            return ["", *names]  # R leaves out the name of its row labels
    return None


def rectangle(
    upload: Upload, format_name: str, grid: Grid, rows: range, names: Sequence[str] | None = None
) -> Table:
    """Some rows as a table. A header that comes again starts a new run."""
    notes = []
    start, stop = rows.start, rows.stop
    if start == stop:
        raise upload.error("the file holds no rows of numbers.")
    width = (
        len(names)
        if names
        else int(np.bincount(grid.widths[start : min(stop, start + 1000)]).argmax())
    )
    if not names and stop - start == 2:
        width = int(grid.widths[start])
    while stop - start > 1 and _is_footer(grid, stop - 1, start, width):
        stop -= 1
        notes.append(f"Line {grid.lines[stop]} is a footer, and was left out.")
    last = stop == len(grid)
    short = grid.widths[stop - 1] < width and (grid.unterminated or not last)
    broken = (
        last
        and grid.unterminated
        and np.isnan(grid.row(stop - 1)[-1])
        and not np.isnan(grid.row(start)[-1])
    )
    broken = broken and re.fullmatch(r"[-+.\deE]*", grid.text(stop - 1)[-1]) is not None
    if stop - start > 1 and (short or broken or (last and grid.cut)) and stop == rows.stop:
        stop -= 1
        notes.append(f"Line {grid.lines[stop]} is cut off, and was left out.")

    cells, widths = (
        np.asarray(grid.cells[grid.starts[start] : grid.starts[stop]]),
        np.asarray(grid.widths[start:stop]),
    )
    lines = np.asarray(grid.lines[start:stop])
    again = np.empty(0, np.intp)
    if start and not names:
        again = _repeats_of_heading(grid, start, stop)
    if len(again) or (widths != width).any():
        kept = np.delete(np.arange(start, stop), again - start)
        for row in kept[grid.widths[kept] != width]:
            if grid.widths[row] < width or any(grid.text(row)[width:]):
                raise upload.error(
                    f"line {grid.lines[row]} has {grid.widths[row]} values, but the other rows "
                    f"have {width}. Every row needs the same number of columns."
                )
        cells, lines = (
            np.asarray(grid.cells)[grid.starts[kept, None] + np.arange(width)],
            grid.lines[kept],
        )
    breaks = sorted({int(row) - start - count for count, row in enumerate(again)})
    named = list(names) if names else header(grid, start, width)
    return Table(
        upload, format_name, cells.reshape(-1, width), named, grid.words, lines, breaks, notes
    )


def find_table(upload: Upload, format_name: str, grid: Grid) -> Table:
    """The table in a grid."""
    start = first_data_row(upload, grid)
    if len(grid) > start + 2:
        # pandas heads unnamed columns 0, 1, 2...
        first, second = grid.row(start), grid.row(start + 1)
        numbers = first[np.isfinite(first)]
        counts = len(numbers) > 1 and numbers[0] in (0, 1) and (np.diff(numbers) == 1).all()
        if counts and (second[np.isfinite(second)] % 1 != 0).any():
            start += 1
    table = rectangle(upload, format_name, grid, range(start, len(grid)))
    if table.names and all(name.isdigit() or not name for name in table.names):
        table.names = None
    if (
        start
        and table.names is None
        and grid.widths[start - 1] > 1
        and any(re.match(r"(?i)(phi|psi|chi|omega)", word) for word in grid.text(start - 1))
        and grid.separator
    ):
        raise upload.error(
            f"the header on line {grid.lines[start - 1]} has {grid.widths[start - 1]} names, but "
            f"the rows have {table.values.shape[1]} values."
        )
    return table


def _is_footer(grid: Grid, row: int, start: int, width: int) -> bool:
    filled = [cell for cell in grid.text(row) if cell]
    if (
        not filled
        or not re.search(r"[^-+.,\deE\s]", filled[0])
        or filled[0].lower() in MISSING | {"inf", "-inf"}
    ):
        return False
    sparse = np.isfinite(grid.row(row)).sum() * 2 < np.isfinite(grid.row(start)).sum()
    labelled = np.isnan(grid.row(start)[0])
    return bool(
        _SUMMARY.fullmatch(filled[0])
        or (not labelled and (grid.widths[row] != width or (sparse and width > 1)))
        or (labelled and not np.isfinite(grid.row(row)).any())
    )


def _repeats_of_heading(grid: Grid, start: int, stop: int) -> NDArray[np.intp]:
    """The rows that repeat one above `start`, as where files were joined."""
    heading = {grid.row(row).tobytes() for row in range(start)}
    firsts = np.asarray(grid.cells).view(np.int64)[grid.starts[start:stop]]
    suspects = np.flatnonzero(np.isin(firsts, [np.frombuffer(row, np.int64)[0] for row in heading]))
    return np.array(
        [row for row in suspects[:100_000] + start if grid.row(row).tobytes() in heading], np.intp
    )
