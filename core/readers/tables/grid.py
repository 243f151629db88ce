"""Delimited text as rows of cells, before anything is known about what they mean."""

import re
from collections.abc import Iterator
from functools import cached_property, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from core.readers.tables.dialect import COMMENT, NUMBER, Dialect, sniff
from core.readers.text import blocks
from core.readers.upload import Array, Parsed, Upload, mapped, remember
from core.work import Work

_NAN = 0x7FF8 << 48
_MAX_COMMENTS = 100_000
MISSING = frozenset({"", "nan", "-nan", "na", "n/a", "#n/a", "null", "none", "-", "--", "?"})


def word_codes(cells: NDArray[np.float64]) -> NDArray[np.int64]:
    """For cells that are NaN, which word each stands for."""
    return np.ascontiguousarray(cells).view(np.int64) & 0xFFFFFFFF


def spell(cell: float, words: list[str]) -> str:
    """A cell as text."""
    if cell == cell:
        return f"{cell:.15g}"
    return words[int(word_codes(np.array([cell]))[0])] if words else "nan"


class Grid(Parsed):
    """Rows of any length. Blank rows and comments are not rows."""

    cells: Array
    """All rows end to end. A cell of text is a NaN whose payload is its place in `words`."""
    widths: Array
    lines: Array
    """Each row's line in the file, counting from 1."""
    words: list[str]
    """The first is the empty cell."""
    comments: list[tuple[int, str]]
    """Each with the number of rows above it."""
    separator: str | None
    cut: bool
    """Whether the file seems to end in the middle of a number."""
    unterminated: bool

    def __len__(self) -> int:
        return len(self.widths)

    @cached_property
    def starts(self) -> NDArray[np.int64]:
        """Where each row starts in `cells`, and where the last one ends."""
        return np.concatenate([[0], np.cumsum(self.widths, dtype=np.int64)])

    def row(self, index: int) -> NDArray[np.float64]:
        """One row's cells."""
        return np.asarray(self.cells)[self.starts[index] : self.starts[index + 1]]

    def text(self, index: int) -> list[str]:
        """One row as text."""
        return [spell(cell, self.words) for cell in self.row(index)]

    def below(self, line: int) -> Grid:
        """Without the file's first so many lines."""
        if not line:
            return self
        first = int(np.searchsorted(self.lines, line, side="right"))
        comments = [(row - first, text) for row, text in self.comments if row >= first]
        return self._with(self.cells[self.starts[first] :], first, self.widths[first:], comments)

    def without_columns(self, columns: list[int], width: int) -> Grid:
        """Without some cells of each row that has a certain width."""
        rows = np.flatnonzero(np.asarray(self.widths) == width)
        cells = np.delete(self.cells, (self.starts[rows, None] + columns).ravel())
        widths = np.where(self.widths == width, width - len(columns), self.widths)
        return self._with(cells, 0, widths, self.comments)

    def _with(
        self, cells: NDArray[Any], first: int, widths: NDArray[Any], comments: list[tuple[int, str]]
    ) -> Grid:
        changes = {
            "cells": cells,
            "widths": widths,
            "lines": self.lines[first:],
            "comments": comments,
        }
        return Grid(**{name: getattr(self, name) for name in Grid.model_fields} | changes)

    def heading(self) -> list[str]:
        """The comments above the first row."""
        return [text for row, text in self.comments if row == 0]


class _Block(NamedTuple):
    cells: NDArray[np.float64]
    widths: NDArray[np.int32]
    lines: NDArray[np.intp]
    line_count: int
    words: list[str]
    comments: list[tuple[int, str]]


def read_text(upload: Upload, work: Work) -> Grid:
    """Parse a text file, once."""
    return read_blocks(upload, blocks(upload), work)


def read_blocks(
    upload: Upload, text: Iterator[str], work: Work, dialect: Dialect | None = None
) -> Grid:
    """Parse an upload, given as blocks of whole lines, once."""

    def parse(folder: Path) -> Grid:
        with upload.blamed():
            return _parse(text, dialect, folder, work.part((1 << 21) / max(upload.size, 1 << 21)))

    return remember(upload, "grid", Grid, parse)


def _parse(text: Iterator[str], dialect: Dialect | None, folder: Path, work: Work) -> Grid:
    first = next(text, "")
    dialect = dialect or sniff(first)
    text = chain([first], text)
    words, comments = {"": 0}, list[tuple[int, str]]()
    rows = cells = line = 0
    tail = ""
    paths = [folder / name for name in ("cells", "widths", "lines")]
    with (
        paths[0].open("wb") as cell_file,
        paths[1].open("wb") as width_file,
        paths[2].open("wb") as line_file,
    ):
        while batch := list(islice(text, 4 * work.threads)):
            tail = (tail + "".join(part[-(1 << 16) :] for part in batch[-2:]))[-(1 << 16) :]
            for block in work.part(len(batch)).map(partial(_parse_block, dialect), batch):
                if block.words:
                    codes = np.array([words.setdefault(word, len(words)) for word in block.words])
                    spelt = np.isnan(block.cells)
                    block.cells.view(np.int64)[spelt] = _NAN | codes[word_codes(block.cells[spelt])]
                if len(comments) < _MAX_COMMENTS:
                    comments += [(rows + row, comment) for row, comment in block.comments]
                cell_file.write(block.cells.data)
                width_file.write(block.widths.data)
                line_file.write((block.lines + line + 1).astype(np.int32).data)
                rows, cells, line = (
                    rows + len(block.widths),
                    cells + len(block.cells),
                    line + block.line_count,
                )
            work.limits.check("max_memory", 200 * len(words), "its cells of text need")
    pa.default_memory_pool().release_unused()
    unterminated = bool(tail.rpartition("\n")[2].strip())
    return Grid(
        cells=mapped(paths[0], np.float64, (cells,)),
        widths=mapped(paths[1], np.int32, (rows,)),
        lines=mapped(paths[2], np.int32, (rows,)),
        words=list(words),
        comments=comments,
        separator=dialect.separator,
        cut=unterminated and _ends_mid_number(tail),
        unterminated=unterminated,
    )


def _ends_mid_number(tail: str) -> bool:
    """Whether the last line has fewer decimals at its end than any of those above it."""
    *above, last = (
        re.search(r"(?:[.,](\d+(?:[eE][+-]?\d*)?))?\s*$", line[-60:])
        for line in tail.split("\n")[-200:]
    )
    decimals = [len(match[1]) for match in above if match and match[1]]
    if len(decimals) < 0.9 * len(above) - 20 or len(decimals) < 2:
        return False
    regular = len(set(decimals)) == 1 or len(decimals) > 150
    return regular and len((last and last[1]) or "") < min(decimals)


def _parse_block(dialect: Dialect, text: str) -> _Block:
    lines = pc.split_pattern(pa.array([text.removesuffix("\n")]), "\n").values
    line_count = len(lines)
    padding = ' \t\f\x00\x1a"' + (dialect.separator or "")
    trimmed = pc.ascii_trim(lines, padding)
    keep = pc.binary_length(trimmed).to_numpy() > 0
    comments = []
    if any(mark in text for mark in "#@%"):
        is_comment = pc.match_substring_regex(lines, COMMENT).to_numpy(zero_copy_only=False)
        keep &= ~is_comment
        above = np.cumsum(keep)[is_comment].tolist()
        comments = list(zip(above, trimmed.filter(is_comment).to_pylist(), strict=True))
        # A comment can follow a row, and a restart can write its header onto a cut-off row.
        lines = (
            pc.replace_substring_regex(lines, r"\s+#\s.*|#!.*", "")
            if keep.any() and pc.any(pc.match_substring(lines.filter(keep), "#")).as_py()
            else lines
        )
        trimmed = pc.ascii_trim(lines, padding)

    if '"' in text and pc.any(pc.match_substring(lines.filter(keep), '"')).as_py():
        split = [dialect.split(line) for line in lines.filter(keep).to_pylist()]
        rows = pa.array(split, pa.list_(pa.string()))
    elif dialect.separator is None:
        rows = pc.ascii_split_whitespace(trimmed if keep.all() else trimmed.filter(keep))
    else:
        rows = pc.split_pattern(lines if keep.all() else lines.filter(keep), dialect.separator)
    cells = rows.flatten()
    if dialect.separator and (" " in text or (dialect.separator != "\t" and "\t" in text)):
        cells = pc.ascii_trim_whitespace(cells)
    numbers, words = _convert(cells, dialect)
    widths = pc.list_value_length(rows).to_numpy()
    return _Block(numbers, widths, np.flatnonzero(keep), line_count, words, comments)


def _convert(cells: Any, dialect: Dialect) -> tuple[NDArray[np.float64], list[str]]:
    """Cells as numbers, and the words among them."""
    digits = pc.replace_substring(cells, ",", ".") if dialect.decimal_comma else cells
    try:
        # A trial on a few cells, because a failing cast is far slower than the careful way.
        pc.cast(digits[:256], pa.float64())
        numbers = pc.cast(digits, pa.float64()).to_numpy()
        if not np.isnan(numbers).any():
            return numbers, []
    except pa.ArrowInvalid:
        pass
    numbers = np.full(len(cells), np.nan)
    others = np.arange(len(cells))
    for careful in (False, True):
        if careful:
            digits = pc.utf8_trim(pc.replace_substring(digits, "−", "-"), " \u00a0°'")
            digits = pc.replace_substring_regex(digits, r"^([-+]?\d*\.\d*)[dD]([-+]\d+)$", r"\1e\2")
        numeric = pc.match_substring_regex(digits, f"^{NUMBER}$").to_numpy(zero_copy_only=False)
        numbers[others[numeric]] = pc.cast(digits.filter(numeric), pa.float64()).to_numpy()
        others, digits = others[~numeric], digits.filter(~numeric)
    spelt = pc.utf8_trim_whitespace(cells.take(others)).dictionary_encode()
    numbers.view(np.int64)[others] = _NAN | spelt.indices.to_numpy().astype(np.int64)
    return numbers, spelt.dictionary.to_pylist()
