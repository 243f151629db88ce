"""Which of a table's columns to use. A doubt is an error, never a guess."""

from math import tau
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.errors import listing
from core.jit import kernel, read_only
from core.model.names import is_counter, torsion_kind
from core.readers.angles.roles import SAMPLE, counts_frames, looks_like_length
from core.readers.reading import Role
from core.readers.tables.grid import MISSING
from core.readers.tables.table import Table

RADIAN_RANGE = tau + 0.01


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


def choose(
    table: Table, roles: list[Role], known: Facts, *, periodic: bool, stated: bool
) -> list[int]:
    """The torsions or, in data that is not periodic, all measured columns.

    `stated` means that the user gave a unit or a period, and so vouches for the values' range.
    """
    every = [table.name(j) for j in range(len(roles))]
    chosen = [j for j, role in enumerate(roles) if role in ("torsion", "unknown")]
    if periodic and _is_histogram(table, roles):
        raise table.upload.error(
            "this is a histogram or a scan, not a time series of angles: its first column is an "
            "even grid of angles. Give each frame's angles, as `gmx angle -ov -all` writes them."
        )
    if not chosen:
        raise table.upload.error(
            f"there are no torsions among its columns ({listing(every)}). {table.hint}"
        )
    if periodic and (doubt := _doubt(table, roles, chosen, known, stated=stated)):
        kinds = dict.fromkeys(torsion_kind(every[j]) for j in chosen if roles[j] == "torsion")
        example = f", as in columns={','.join(kinds)}" if 0 < len(kinds) <= 12 else ""
        raise table.upload.error(
            f"it is unclear which columns are torsions: {doubt}. The columns are "
            f"{listing(every)}. Name the torsions with `columns`{example}."
        )
    return chosen


def _is_histogram(table: Table, roles: list[Role]) -> bool:
    """Whether the first column is a grid of angles, with how often each occurs beside it."""
    if len(roles) < 2 or len(table.values) < 8 or not counts_frames(table.values[:, 0]):
        return False
    grid, rest = table.values[:, 0], table.values[:, 1:]
    if roles[0] == "torsion":
        return bool(np.allclose(np.diff(grid), grid[1] - grid[0], 0.02))
    if is_counter(table.name(0)) or "torsion" in roles or not np.abs(grid).max() <= 360.5:
        return False
    totals = rest.sum(axis=0)
    is_normalised = np.allclose(totals * (grid[1] - grid[0]), 1, 0.03) or np.allclose(
        totals, 1, 0.03
    )
    return bool(
        (rest >= 0).all()
        and (is_normalised or grid[0] < 0 or (not (rest % 1).any() and (rest == 0).mean() > 0.1))
    )


def _doubt(
    table: Table, roles: list[Role], chosen: list[int], known: Facts, *, stated: bool
) -> str | None:
    unnamed = [j for j in chosen if roles[j] == "unknown"]
    if unnamed and len(unnamed) < len(chosen):
        return f"{listing([table.name(j) for j in unnamed])} may or may not be"
    if not unnamed:
        return None
    sample = np.nan_to_num(table.values[:SAMPLE], posinf=0, neginf=0)
    whole = (sample == np.rint(sample)).all(axis=0)
    in_degrees = known.largest[chosen].max() > 2 * tau
    for j in unnamed:
        name = f"column {table.name(j)}"
        if known.largest[j] > 360.5 and not stated:
            return f"{name} reaches {known.largest[j]:g}, which is more than a turn"
        if in_degrees and table.names and not stated and looks_like_length(table, j):
            return f"{name} is small or narrow, and never negative, as a distance is"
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
