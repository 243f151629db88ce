"""Finding a table among titles, headers and footers.

It goes by what each column holds. A row is data if it has numbers where the body has numbers, and
the header is the row above that has names there.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.model.names import is_counter, weight_form
from core.readers.options import Heading
from core.readers.tables.dialect import Dialect
from core.readers.tables.grid import MISSING, Grid
from core.readers.tables.levels import two_row_header
from core.readers.tables.table import Table
from core.readers.upload import Upload

_LOOKED_AT = 300
"""Rows, among which the body must start."""
_SUMMARY = re.compile(
    r"(?i)(?:mean|average|avg|totals?|sum|std|stdev|stddev|stderr|standard|sd|sem|min|minimum|max|"
    r"maximum|median|count|end|\d+%)(?:[ _.][a-z.]+)*(?: *[:=].*)?\.?|&"
)
_UNIT = re.compile(r"(?i)[\[(]?(deg\w*|°|rad\w*|[fpnµum]?s|nm|å|k(j|cal)/mol|-|)[\])]?")


class _Body(NamedTuple):
    """What the rows of data look like."""

    width: int
    """Without the empty cells that a separator at the end of each line makes."""
    numeric: NDArray[np.intp]
    """The columns of numbers."""

    def cells(self, grid: Grid, row: int) -> tuple[int, int]:
        """How many of the columns of numbers have a number in a row, and how many a word."""
        cells, text = grid.row(row), grid.text(row)
        present = self.numeric[self.numeric < len(cells)].tolist()
        words = [j for j in present if np.isnan(cells[j]) and text[j].lower() not in MISSING]
        return int(np.count_nonzero(~np.isnan(cells[present]))), len(words)


def _filled_width(grid: Grid, row: int) -> int:
    return max((j + 1 for j, cell in enumerate(grid.text(row)) if cell), default=0)


def _body(upload: Upload, grid: Grid) -> tuple[_Body, int]:
    """The shape that most rows with numbers have, and the first row that has just that shape."""
    rows = [row for row in range(min(len(grid), _LOOKED_AT)) if not np.isnan(grid.row(row)).all()]
    if not rows:
        raise upload.error(
            "the file holds no rows of numbers." if len(grid) else "the file is empty."
        )
    # The later rows lie below any title, and the very last may be a footer or cut off.
    later = rows[len(rows) // 2 : -1][:25] or rows[-1:]
    widths = np.asarray(grid.widths)
    width = int(widths[rows[0]] if rows == [0, 1] else np.bincount(widths[later]).argmax())
    alike = [row for row in later if widths[row] == width] or rows[:1]
    is_number = ~np.isnan([grid.row(row) for row in alike])
    numeric = np.flatnonzero(2 * is_number.sum(axis=0) >= len(alike))
    filled = width
    if np.isnan(grid.row(alike[0])[-1]):
        filled = max(_filled_width(grid, row) for row in alike)
    whole = (
        row for row in rows if widths[row] >= filled and not np.isnan(grid.row(row)[numeric]).any()
    )
    return _Body(filled, numeric), next(whole, alike[0])


def _first_data_row(grid: Grid, body: _Body, whole: int) -> int:
    """Rows above the first whole one are data too if they are below the header, or much like it."""
    start = whole
    for row in reversed(range(whole)):
        numbers, words = body.cells(grid, row)
        is_heading = words or all(map(_UNIT.fullmatch, grid.text(row)))
        if is_heading and not numbers and grid.widths[row] >= body.width - 1:
            return row + 1
        if not numbers and words:
            break
        # One mistyped number does not make a row a title, and a lone date or count is one.
        has_fractions = (np.nan_to_num(grid.row(row), posinf=0, neginf=0) % 1).any()
        is_damaged_data = not words or (numbers >= words and has_fractions)
        if start == row + 1 and grid.widths[row] >= body.width and is_damaged_data:
            start = row
    return start


def _is_numbered_header(grid: Grid, body: _Body, row: int) -> bool:
    """Whether rising whole numbers head columns of fractions, as pandas's 0, 1, 2 do."""
    if grid.text(row) == ["", "0"]:
        return True  # a series with its index
    below = [grid.row(each) for each in range(row + 1, min(row + 21, len(grid) - 1))]
    if not below or any(len(each) < body.width for each in [grid.row(row), *below]):
        return False
    with np.errstate(invalid="ignore"):
        fractions = np.array([each[body.numeric] % 1 > 0 for each in below])
    numbers = grid.row(row)[body.numeric]
    counted = numbers[np.isfinite(numbers)]
    if len(counted) > 1 and counted[0] in (0, 1) and (np.diff(counted) == 1).all():
        return bool(fractions[0].any())
    heads = numbers[fractions.mean(axis=0) > 0.8]
    is_rising = len(heads) > 1 and np.isfinite(heads).all() and (np.diff(heads) > 0).all()
    return bool(len(below) == 20 and is_rising and heads[0] > 0 and not (heads % 1).any())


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
        is_comment = names in commented
        if len(names) > width:
            # "phi (deg)" is one name, even where spaces part the cells.
            names = re.sub(r"\0([\[(][^\0]*[\])])", r" \1", "\0".join(names)).split("\0")
        while len(names) > width and not names[-1]:
            names = names[:-1]
        if len(names) == width and (width == 1 or sum(map(bool, names)) > 1 or names[-1]):
            is_prose = not any(
                re.search(r"(?i)phi|psi|chi|omega|time|frame|step|\d", each) or weight_form(each)
                for each in names
            )
            if not (is_comment and width > 1 and is_prose):
                return [name.rstrip(",") for name in names]
        elif not is_comment and len(names) == width - 1 and width > 2:
            return ["", *names]  # R leaves out the name of its row labels
    return None


def _end_of_data(grid: Grid, rows: range, width: int) -> tuple[int, list[str]]:
    """Where the rows end without any footer or a last row that is cut off, and notes on those."""
    start, stop = rows.start, rows.stop
    labels = []
    while stop - start > 1 and _is_footer(grid, stop - 1, start, width):
        stop -= 1
        labels.append(next(filter(None, grid.text(stop))).lower())
        if (
            labels.count(labels[-1]) > 1
            and grid.widths[stop] >= width
            and _is_labelled(grid, start)
        ):
            return rows.stop, []  # a summary is given once, so these are the rows' own labels
    if labels:
        return stop, [
            f"Line {grid.lines[row]} is a footer, and was left out." for row in rows[stop - start :]
        ]
    is_last = stop == len(grid)
    is_short = grid.widths[stop - 1] < width and (grid.unterminated or not is_last)
    is_broken = (
        is_last
        and grid.unterminated
        and grid.widths[stop - 1] == grid.widths[start]
        and np.isnan(grid.row(stop - 1)[-1])
        and not np.isnan(grid.row(start)[-1])
        and re.fullmatch(r"[-+.\deE]*", grid.text(stop - 1)[-1])
    )
    if stop - start > 1 and (is_short or is_broken or (is_last and grid.cut)):
        return stop - 1, [f"Line {grid.lines[stop - 1]} is cut off, and was left out."]
    return stop, []


def _is_labelled(grid: Grid, row: int) -> bool:
    return bool(np.isnan(grid.row(row)[0]) and grid.text(row)[0])


def _is_footer(grid: Grid, row: int, start: int, width: int) -> bool:
    first = next(filter(None, grid.text(row)), "")
    if not re.search(r"[^-+.,\deE\s]", first) or first.lower() in MISSING | {"inf", "-inf"}:
        return False
    if _SUMMARY.fullmatch(first):
        return True
    numbers, usual = (np.isfinite(grid.row(each)).sum() for each in (row, start))
    if np.isnan(grid.row(start)[0]):
        return not numbers
    return bool(
        grid.widths[row] < width
        or _filled_width(grid, row) > width
        or (2 * numbers < usual and width > 1)
    )


def _repeats_of_heading(grid: Grid, start: int, stop: int) -> NDArray[np.intp]:
    """The rows that repeat one above `start`, as where files were joined."""
    heading = {grid.row(row).tobytes() for row in range(start)}
    firsts = np.asarray(grid.cells).view(np.int64)[grid.starts[start:stop]]
    suspects = np.flatnonzero(np.isin(firsts, [np.frombuffer(row, np.int64)[0] for row in heading]))
    return np.array(
        [row for row in suspects[:100_000] + start if grid.row(row).tobytes() in heading], np.intp
    )


def rectangle(
    upload: Upload,
    format_name: str,
    grid: Grid,
    rows: range,
    width: int,
    names: Sequence[str] | None,
    *,
    headed: bool = False,
) -> Table:
    """Some rows as a table. If those above are its heading, their return starts a new run."""
    if not rows:
        raise upload.error("the file holds no rows of numbers.")
    start, (stop, notes) = rows.start, _end_of_data(grid, rows, width)
    kept, again = np.arange(start, stop), np.empty(0, np.intp)
    if headed:
        again = _repeats_of_heading(grid, start, stop)
    widths = np.asarray(grid.widths[start:stop])
    if not len(again) and (widths == width).all():
        values = np.asarray(grid.cells[grid.starts[start] : grid.starts[stop]]).reshape(-1, width)
        lines = np.asarray(grid.lines[start:stop])
    else:
        kept = np.delete(kept, again - start)
        _check_widths(upload, grid, kept, width)
        values, lines = (
            np.asarray(grid.cells)[grid.starts[kept, None] + np.arange(width)],
            grid.lines[kept],
        )
    breaks = sorted({int(row) - start - count for count, row in enumerate(again)})
    return Table(
        upload,
        format_name,
        values,
        list(names) if names else None,
        grid.words,
        lines,
        breaks,
        notes,
    )


def _check_widths(upload: Upload, grid: Grid, rows: NDArray[np.intp], width: int) -> None:
    """Beyond the table's width a row may have empty cells, or a remark, but no number."""
    widths = np.asarray(grid.widths)[rows]
    wrong = widths < width
    for extra in range(width, min(int(widths.max()), width + 100)):
        cells = np.asarray(grid.cells)[grid.starts[rows[widths > extra]] + extra]
        wrong[widths > extra] |= ~np.isnan(cells)
    for row in rows[wrong][:1]:
        raise upload.error(
            f"line {grid.lines[row]} has {grid.widths[row]} values, but the other rows "
            f"have {width}. Every row needs the same number of columns."
        )


def _check_restarts(upload: Upload, grid: Grid, start: int, names: list[str]) -> None:
    """A comment further down that heads the same table must name the same columns."""
    heading = {tuple(text.split()) for row, text in grid.comments if row <= start}
    for row, text in grid.comments:
        if row == len(grid) or tuple(text.split()) in heading:
            continue
        again = Dialect(grid.separator, False).split(text.lstrip("#%").strip())
        is_header = len(again) == len(names) > 1 and len(set(again) & set(names)) >= len(names) / 2
        if is_header and again != names:
            raise upload.error(
                f"its columns change at line {grid.lines[row]}. Split the file there."
            )


def find_table(upload: Upload, format_name: str, grid: Grid, heading: Heading) -> Table:
    """The table in a grid. What `heading` states is not guessed."""
    grid = grid.below(heading.skip_rows or 0)
    body, whole = _body(upload, grid)
    start = _first_data_row(grid, body, whole)
    if heading.header is not False and (stacked := two_row_header(grid, start, grid.widths[whole])):
        joined, start = stacked
        rows = range(start, len(grid))
        return rectangle(upload, format_name, grid, rows, len(joined), joined, headed=True)
    if heading.header:
        start = max(start, 1)
    elif heading.header is None and _is_numbered_header(grid, body, start):
        # Below the names "time, weight", a row "0, 1" is data.
        above = header(grid, start, body.width) or []
        if not any(is_counter(name) or weight_form(name) for name in above):
            start += 1
    width, names = body.width, None
    if heading.header is not False:
        # A last column may be empty in the rows that were looked at, and still have a name.
        if start and body.width < _filled_width(grid, start - 1) <= grid.widths[whole]:
            width = _filled_width(grid, start - 1)
        names = header(grid, start, width)
    if names and not heading.header and all(name.isdigit() or not name for name in names):
        names = None
    if heading.header is not False and start and not names and grid.separator:
        above = grid.text(start - 1)
        if len(above) > 1 and any(re.match(r"(?i)(phi|psi|chi|omega)", word) for word in above):
            raise upload.error(
                f"the header on line {grid.lines[start - 1]} has {len(above)} names, but the rows "
                f"have {width} values. If it is no header, give header=false."
            )
    _check_restarts(upload, grid, start, names or [])
    return rectangle(
        upload, format_name, grid, range(start, len(grid)), width, names, headed=start > 0
    )
