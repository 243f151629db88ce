"""A table's rows as frames: their times, and where its runs start."""

import re

import numpy as np
from numpy.typing import NDArray

from core.model.frames import Frames
from core.readers.angles.roles import counts_frames
from core.readers.reading import Role
from core.readers.tables.table import Table
from core.readers.times import in_picoseconds, time_unit


def frames_of(table: Table, roles: list[Role], *, timed: bool) -> Frames:
    """A run starts where a header returns, or where the first column's count falls.

    `timed` says that the times will choose frames, so that a doubt about them needs a note.
    """
    restarts, clock = set(table.breaks), table.values[:, 0]
    if len(roles) > 1 and roles[0] in ("time", "index") and counts_frames(clock):
        restarts |= set((np.flatnonzero(clock[1:] < clock[:-1]) + 1).tolist())
    return Frames.of_file(
        len(clock),
        table.upload.name,
        restarts=sorted(restarts),
        times=times_of(table, roles, timed=timed),
    )


def times_of(table: Table, roles: list[Role], *, timed: bool) -> NDArray[np.float64] | None:
    """Each row's time in picoseconds, if a column gives it."""
    for j, name in enumerate(table.names or ()):
        if roles[j] == "time":
            unit = table.time_unit or time_unit(name)
            if not unit and re.search(r"[(\[]|step|frame", name.lower()):
                continue  # in some other unit
            if not unit and timed:
                table.notes.append(f"The column {name} has no unit, and was taken to be in ps.")
            return in_picoseconds(table.values[:, j], unit or "ps")
    return None
