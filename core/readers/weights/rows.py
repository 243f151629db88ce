"""Which row of a file of weights belongs to which frame. A bias is never interpolated."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from core.model.arrays import Indices
from core.readers.angles.clock import times_of
from core.readers.angles.roles import Sheet

Times = NDArray[np.float64]

_SINGLE_PRECISION = 2.5e-7
"""A trajectory's times are right to within this share."""
_PRINTED = 1e-6
"""PLUMED prints times to so many picoseconds."""
_LEAST_SHARE = 0.1
"""Files hardly meet if they share less than this of their times, or of the run's length."""


def rows_of_frames(
    sheet: Sheet, name: str, count: int, times: Times | None, used: Indices
) -> tuple[Indices, Literal["time", "order"]]:
    """The row for each of the frames that are used, or -1, and what they were joined by.

    `name` is the run or file of frames. It has `count` of them, at `times`, and `used` are places
    among those.
    """
    clock = times_of(sheet.table, sheet.roles, timed=sheet.table.format != "plumed")
    if clock is not None and times is not None and not np.isnan(times).any():
        rows = _by_time(sheet, name, clock, times)
        _check_overlap(sheet, name, clock, times, rows, used)
        return rows[used], "time"

    order = np.arange(len(sheet.table.values))
    for column in sheet.columns("index")[:1]:
        numbers = sheet.table.values[:, column]
        if len(np.unique(numbers)) == len(numbers):
            order = np.argsort(numbers)
    # pandas heads an unnamed column with 0, which only the count of rows tells from a weight.
    is_one_too_many = len(order) != count and len(order) - 1 in (count, len(used))
    if is_one_too_many and sheet.table.upload.head.startswith((b"0\n", b"0\r")):
        order = order[1:]
    if len(order) == count:
        return order[used], "order"
    if len(order) == len(used) and clock is None:
        return order, "order"
    if len(order) == count + 1 and not sheet.table.names:
        cure = "If its first row is a header, name the column `weight` there."
    elif clock is None:
        cure = "Give one weight for each frame, or a column named `time` to join on."
    else:
        cure = "Those frames have no times to join on, so give one row for each."
    of_them = f", of which {len(used):,} are used" if len(used) < count else ""
    raise sheet.table.upload.error(
        f"it has {len(order):,} weights, but {name} has {count:,} frames{of_them}. {cure}"
    )


def _stretches(times: Times) -> list[Indices]:
    """The places between one fall of the clock and the next."""
    return np.split(np.arange(len(times)), np.flatnonzero(np.diff(times) < 0) + 1)


def _by_time(sheet: Sheet, name: str, clock: Times, times: Times) -> Indices:
    """Where both clocks go back equally often, each stretch of frames has its own rows."""
    of_rows, of_frames = _stretches(clock), _stretches(times)
    if len(of_rows) == len(of_frames):
        found = [
            _nearest(clock, rows, times[frames])
            for rows, frames in zip(of_rows, of_frames, strict=True)
        ]
        return np.concatenate(found)
    if len(of_frames) > 1:
        raise sheet.table.upload.error(
            f"its times start again {len(of_rows) - 1} times, but those of {name} do so "
            f"{len(of_frames) - 1} times, so a time does not tell a frame. Give each run as a "
            "file of its own, with one file of weights for each."
        )
    for rows in of_rows[1:]:
        if clock[rows[0]] <= clock[0]:
            place = sheet.table.place(int(rows[0]), sheet.columns("time")[0])
            raise sheet.table.upload.error(
                f"its times start again from the beginning at {place}, so it holds several runs. "
                f"Keep only the rows of {name}."
            )
    # A restart from a checkpoint writes some times again. The trajectory keeps the later ones.
    earliest_after = np.append(np.minimum.accumulate(clock[::-1])[::-1][1:], np.inf)
    return _nearest(clock, np.flatnonzero(clock < earliest_after), times)


def _nearest(clock: Times, rows: Indices, times: Times) -> Indices:
    """Among rows whose times never fall, the last one at each of some times, or -1."""
    rows = rows[np.append(np.diff(clock[rows]) > 0, True)]
    ticks = clock[rows]
    after = np.minimum(np.searchsorted(ticks, times), len(ticks) - 1)
    before = np.maximum(after - 1, 0)
    nearest = np.where(times - ticks[before] < ticks[after] - times, before, after)
    tolerance = _SINGLE_PRECISION * np.abs(times) + _PRINTED
    if (steps := np.diff(np.unique(times))).size:
        # Late in a long run, the rounding must not let a frame take its neighbour's row.
        tolerance = np.minimum(tolerance, 0.45 * np.median(steps))
    return np.where(np.abs(ticks[nearest] - times) <= tolerance, rows[nearest], -1)


def _check_overlap(
    sheet: Sheet, name: str, clock: Times, times: Times, rows: Indices, used: Indices
) -> None:
    """Clocks in different units, or of different runs, still share a few times by chance."""
    met = times[used][rows[used] >= 0]
    extents = f"Its rows are {_extent(clock)}, and the frames used are {_extent(times[used])}."
    if len(clock) == len(times) and np.mean(rows < 0) > max(_LEAST_SHARE, 1 / len(times)):
        raise sheet.table.upload.error(
            f"it has as many rows as {name} has frames, but at other times. {extents} If each row "
            "is one frame, as from `plumed driver`, remove the column of times or correct it."
        )
    is_enough = len(met) >= _LEAST_SHARE * min(len(used), len(clock))
    if not is_enough or np.ptp(met) < _LEAST_SHARE * np.ptp(times[used]):
        raise sheet.table.upload.error(
            f"only {len(met):,} of the {len(used):,} frames of {name} have a row at their time. "
            f"{extents} Check that both are of the same run, and that the times are in ps or "
            "name their unit (`time_ns`); or choose frames with `begin`, `end` and `stride`."
        )


def _extent(times: Times) -> str:
    apart = f", {np.median(np.diff(times)):.6g} ps apart" if len(times) > 1 else ""
    return f"from {times.min():.10g} to {times.max():.10g} ps{apart}"
