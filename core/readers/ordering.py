"""The true order of a table's rows, from the columns that count them."""

import re

import numpy as np
from numpy.typing import NDArray

from core.model.arrays import Indices
from core.model.frames import Frames
from core.model.names import is_counter, is_frame, is_run, is_time, plain
from core.model.scores import is_score
from core.readers.tables.table import Table

_SUFFIX = r"[ _.]?(?:id|idx|index|no\.?|nr|num|number|#)?"
_STRUCTURE = re.compile(
    rf"(?:model|pose|structure|conformer|conformation|conf|mode|solution|snapshot){_SUFFIX}"
)
_ANY_NUMBER = re.compile(rf"{_SUFFIX}|label|name")


def _counts_structures(name: str) -> bool:
    return bool(_STRUCTURE.fullmatch(plain(name))) or is_frame(name) or is_run(name)


def _is_pandas_index(table: Table, column: int) -> bool:
    is_unnamed = column == 0 and table.names is not None and not table.names[0]
    return is_unnamed and _are_whole(table.values[:, 0])


def numbers_rows(table: Table, column: int) -> bool:
    """Whether a column's name says that it numbers the rows, and so is no score."""
    name = table.name(column)
    return (
        is_counter(name)
        or _counts_structures(name)
        or bool(_ANY_NUMBER.fullmatch(plain(name)))
        or _is_pandas_index(table, column)
    )


def _are_whole(numbers: NDArray[np.float64]) -> bool:
    return bool(np.isfinite(numbers).all() and not (numbers % 1).any())


def _falls(numbers: NDArray[np.float64]) -> bool:
    return bool((np.diff(numbers) < 0).any())


def _is_count(numbers: NDArray[np.float64]) -> bool:
    """Whether numbers rise in equal steps once they are sorted."""
    steps = np.diff(np.sort(numbers))
    return bool(len(steps) > 0 and steps[0] > 0 and np.allclose(steps, steps[0], 1e-3))


def _is_shuffled_count(numbers: NDArray[np.float64]) -> bool:
    return _falls(numbers) and _is_count(numbers)


def _numbers_in_names(table: Table, column: int) -> NDArray[np.float64]:
    """The last number in each name before any extension, or none if a name lacks one."""
    numbers = []
    for row in range(len(table.values)):
        name = re.sub(r"(?i)(?:\.mol2)?(?:\.bz2)?$", "", table.text(row, column))
        if not (ending := re.search(r"(\d{1,15})\D*$", name)):
            return np.empty(0)
        numbers.append(float(ending[1]))
    return np.array(numbers)


def are_names_shuffled(table: Table, column: int) -> bool:
    """Whether the numbers in a column of names show that its rows were sorted otherwise."""
    return _falls(_numbers_in_names(table, column))


def _by_count(table: Table, numbering: list[int]) -> tuple[Indices, str] | None:
    """A column such as `pose` comes before an index, which may count the rows of any table."""
    counts = [j for j in numbering if _is_count(table.values[:, j])]
    deciding = [j for j in counts if _counts_structures(table.name(j))]
    deciding = deciding or [j for j in counts if _falls(table.values[:, j])]
    if not deciding:
        return None
    first = deciding[0]
    rows = np.argsort(table.values[:, first])
    for j in deciding[1:]:
        if _falls(table.values[rows, j]):
            raise table.upload.error(
                f"its order is in doubt: columns {table.name(first)} and {table.name(j)} both "
                "count the rows, in different orders. Keep the one that counts the structures."
            )
    if not _falls(table.values[:, first]):
        return rows, "order"
    if _is_pandas_index(table, first):
        return rows, "the numbers in its first column"
    return rows, f"the numbers in column {table.name(first)}"


def _by_run(table: Table, run: int, clock: int, frames: Frames) -> tuple[Indices, str] | None:
    """Rows by their run and then their frame, if those two tell them apart."""
    cells, ticks = np.ascontiguousarray(table.values[:, run]), table.values[:, clock]
    _, firsts, runs = np.unique(cells.view(np.int64), return_index=True, return_inverse=True)
    if len(firsts) == 1 or len(np.unique(np.c_[runs, ticks], axis=0)) < len(ticks):
        return None
    names = [table.text(row, run) for row in firsts.tolist()]
    changes = np.diff(runs) != 0
    is_tidy = changes.sum() == len(names) - 1 and (np.diff(ticks)[~changes] > 0).all()
    stems = [file.rpartition(".")[0] for file in frames.files]
    files = next((each for each in (frames.files, stems) if sorted(each) == sorted(names)), None)
    if files:
        places = np.array([files.index(name) for name in names], np.float64)[runs]
    else:
        places = _numbers_in_names(table, run) if np.isnan(cells).any() else cells
        is_numbered = len(np.unique(places)) == len(names)
        if is_tidy and not is_numbered:
            return np.arange(len(ticks)), "order"
        # Whole runs out of order may be in the order of the files, or may not.
        if not is_numbered or (is_tidy and _falls(places)):
            raise table.upload.error(
                f"its order is in doubt: column {table.name(run)} does not say which run is "
                "which. Number the runs in the order of the files, or give the files' names there."
            )
    rows = np.lexsort((ticks, places))
    return rows, f"columns {table.name(run)} and {table.name(clock)}"


def _refuse_disorder(table: Table, wordy: list[int], numbering: list[int]) -> None:
    """No column gives the order, so none may show that the rows are out of it."""
    for j in numbering:
        name, numbers = table.name(j), table.values[:, j]
        if len(np.unique(numbers)) == len(numbers):
            is_suspect = (is_counter(name) or _is_pandas_index(table, j)) and _falls(numbers)
        else:
            # The frames of several runs fall only to start again.
            landings = numbers[1:][np.diff(numbers) < 0]
            is_suspect = is_frame(name) and bool((landings > numbers[0]).any())
        if is_suspect:
            raise table.upload.error(
                f"its order is in doubt: column {name} neither rises nor counts every "
                "structure. Sort the rows, or give them the structures' labels."
            )
    for j in wordy:
        if _is_shuffled_count(_numbers_in_names(table, j)):
            raise table.upload.error(
                f"its order is in doubt: the names in column {table.name(j)} are not in the order "
                "of their numbers, and the structures have no labels to match them with. Add a "
                "column `index` with the place of each row's structure."
            )
    width = table.values.shape[1]
    for j in sorted(set(range(width if width > 1 else 0)) - {*wordy, *numbering}):
        numbers = table.values[:, j]
        if len(numbers) < 3 or is_score(table.name(j)) or not _are_whole(numbers):
            continue
        if _is_shuffled_count(numbers):
            raise table.upload.error(
                f"its order is in doubt: column {table.name(j)} counts the rows in another order. "
                "If it numbers the structures, name it `structure`. If it is a score, put `score` "
                "or `rank` in its name."
            )


def true_order(
    table: Table, wordy: list[int], numbering: list[int], frames: Frames
) -> tuple[Indices, str]:
    """The rows in the structures' order, and what gave it.

    `wordy` are the columns of text, and `numbering` those that number the rows.
    """
    runs = [j for j in numbering + wordy if is_run(table.name(j))]
    clocks = [j for j in numbering if is_frame(table.name(j)) or is_time(table.name(j))]
    clocks = clocks or [j for j in numbering if _STRUCTURE.fullmatch(plain(table.name(j)))]
    found = None
    if runs and clocks and not _is_count(table.values[:, clocks[0]]):
        found = _by_run(table, runs[0], clocks[0], frames)
    if found := found or _by_count(table, numbering):
        return found
    _refuse_disorder(table, wordy, numbering)
    return np.arange(len(table.values)), "order"
