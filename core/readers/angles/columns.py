"""Which of a table's columns to use. A doubt is an error, never a guess."""

from math import tau
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.errors import listing
from core.jit import kernel, read_only
from core.model.names import is_counter, is_other, is_torsion
from core.readers.tables.grid import MISSING
from core.readers.tables.table import Table

RADIAN_RANGE = tau + 0.01
_SAMPLE = 1000


class Facts(NamedTuple):
    """For each column, the largest size of its values, and its first row that is no number."""

    largest: NDArray[np.float64]
    first_bad: NDArray[np.int64]


def facts(table: Table) -> Facts:
    """Look at every value once."""
    return Facts(*_facts(read_only(table.values)))


@kernel
def _facts(values: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    n, d = values.shape
    largest, first_bad = np.zeros(d), np.full(d, -1)
    for i in range(n):
        for j in range(d):
            size = abs(values[i, j])
            if not size <= largest[j]:
                if size < np.inf:
                    largest[j] = size
                elif first_bad[j] < 0:
                    first_bad[j] = i
    return largest, first_bad


def counts_frames(column: NDArray[np.float64]) -> bool:
    """Whether a column rises in equal steps, as a time or an index does."""
    steps = np.diff(column[:_SAMPLE])
    if len(steps) < 2 or not 2 * np.count_nonzero(steps > 0) > len(steps) * 1.6:
        return False
    usual = np.median(steps)
    return bool(np.mean(np.abs(steps - usual) <= 0.02 * usual) > 0.8)


def choose(table: Table, known: Facts, *, periodic: bool, stated: bool) -> list[int]:
    """The torsions or, in data that is not periodic, all measured columns.

    `stated` means that the user gave a unit or a period, and so vouches for the values' range.
    """
    width = table.values.shape[1]
    every = [table.name(j) for j in range(width)]
    if table.torsions is not None and (periodic or all(table.torsions)):
        chosen = [j for j in range(width) if table.torsions[j]]
    else:
        chosen = [j for j in range(width) if _is_measured(table, j, periodic=periodic)]
        if doubt := periodic and _doubt(table, chosen, known, stated=stated):
            raise table.upload.error(
                f"it is unclear which columns are torsions: {doubt}. The columns are "
                f"{listing(every)}. Name the torsions with `columns`."
            )
    if not chosen:
        raise table.upload.error(
            f"there are no torsions among its columns ({listing(every)}). {table.hint}"
        )
    return chosen


def _is_measured(table: Table, j: int, *, periodic: bool) -> bool:
    name, sample = table.names[j] if table.names else "", table.values[:_SAMPLE, j]
    if is_torsion(name):
        return True
    if name and (is_counter(name) or (is_other(name) and (periodic or not (sample % 1).any()))):
        return False
    if table.words and np.isnan(sample).mean() > 0.5:
        return table.text(0, j).lower() in ("nan", "-nan")
    return table.values.shape[1] == 1 or not counts_frames(sample)


def _doubt(table: Table, chosen: list[int], known: Facts, *, stated: bool) -> str | None:
    unnamed = [j for j in chosen if not is_torsion(table.name(j))]
    if unnamed and len(unnamed) < len(chosen):
        return f"{listing([table.name(j) for j in unnamed])} may or may not be"
    if not unnamed:
        return None
    sample = np.nan_to_num(table.values[:_SAMPLE], posinf=0, neginf=0)
    whole = (sample == np.rint(sample)).all(axis=0)
    in_degrees = known.largest[chosen].max() > 2 * tau
    for j in unnamed:
        name = f"column {table.name(j)}"
        if known.largest[j] > 360.5 and not stated:
            return f"{name} reaches {known.largest[j]:g}, which is more than a turn"
        if np.ptp(sample[:, j]) == 0 or len(chosen) == 1:
            continue
        if in_degrees and known.largest[j] <= RADIAN_RANGE and not stated:
            return f"{name} stays within {known.largest[j]:.3g} while others are in degrees"
        if whole[j] and not whole[chosen].all() and len(sample) > 9:
            return f"{name} holds only whole numbers"
        if j == 0 and table.words and len(sample) > 9 and (np.diff(table.values[:, j]) >= 0).all():
            return f"{name} never falls, like a time"
    if (
        table.names is None
        and len(chosen) > 2
        and _averages(sample[:, chosen[0]], sample[:, chosen[1:]], 360 if in_degrees else tau)
    ):
        return (
            f"column {chosen[0]} is the average of those after it, as `gmx angle -ov -all` writes"
        )
    return None


def _averages(first: NDArray[np.float64], rest: NDArray[np.float64], turn: float) -> bool:
    """Whether a column is the others' mean, with any of them shifted by whole turns."""
    turns = (first * rest.shape[1] - rest.sum(axis=1)) / turn
    return bool(
        len(first) > 4
        and np.ptp(first) > 0.01 * turn
        and np.abs(turns - np.rint(turns)).max() < 1e-5 * rest.shape[1]
    )


def check_numbers(table: Table, chosen: list[int], known: Facts) -> None:
    """Refuse the first cell in the chosen columns that is not a finite number."""
    if bad := [(int(known.first_bad[j]), j) for j in chosen if known.first_bad[j] >= 0]:
        row, column = min(bad)
        text = table.text(row, column)
        what = (
            "is empty" if not text else "is NaN" if "nan" in text.lower() else f"is '{text[:40]}'"
        )
        cure = (
            "Remove the frame, or leave the column out with `columns`."
            if text.lower() in MISSING
            else "Every value must be a finite number."
        )
        raise table.upload.error(f"{table.place(row, column)} {what}. {cure}")
