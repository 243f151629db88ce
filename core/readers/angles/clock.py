"""A table's rows as frames: their times, and where its runs start."""

import re

import numpy as np
from numpy.typing import NDArray

from core.errors import listing
from core.model.frames import Frames
from core.model.names import is_frame
from core.readers.angles.roles import counts_frames
from core.readers.reading import Role
from core.readers.tables.table import Table
from core.readers.times import in_picoseconds, time_unit

_NAMES_A_RUN = re.compile(r"(?i)(?:run|rep|replica|part|traj|md|sim|seed|walker|clone|r)[-_ ]?\d+")


def frames_of(table: Table, roles: list[Role], *, timed: bool) -> Frames:
    """A run starts where a header returns, or where a count of frames or a time falls.

    `timed` says that the times will choose frames, so that a doubt about them needs a note.
    """
    restarts = set(table.breaks)
    for j, role in enumerate(roles if len(roles) > 1 else ()):
        is_clock = role == "time" or (role == "index" and (j == 0 or is_frame(table.name(j))))
        if is_clock and counts_frames(clock := table.values[:, j]):
            restarts |= set((np.flatnonzero(clock[1:] < clock[:-1]) + 1).tolist())
    return Frames.of_file(
        len(table.values),
        table.upload.name,
        restarts=sorted(restarts),
        times=times_of(table, roles, timed=timed),
    )


def refuse_mixed_systems(table: Table, labels: list[int], frames: Frames) -> None:
    """A text that changes just where runs start may name different molecules, as WT and G3A do.

    `labels` are the columns of text in the file's own rows.
    """
    if not labels or len(frames.run_starts) == 1:
        return
    source, runs = table, frames.runs
    if table.long_form:
        source, runs = table.long_form[0], runs[table.long_form[1]]
    firsts = np.unique(runs, return_index=True)[1]
    for column in labels:
        cells = np.ascontiguousarray(source.values[:, column]).view(np.int64)
        texts = list(dict.fromkeys(source.text(row, column) for row in firsts.tolist()))
        are_runs = all(_NAMES_A_RUN.fullmatch(text.partition(".")[0]) for text in texts)
        if len(texts) > 1 and not are_runs and (cells == cells[firsts][runs]).all():
            raise table.upload.error(
                f"column {source.name(column)} changes where the frames start again "
                f"({listing(texts)}), so these may be different systems. Give each as a file of "
                "its own, to analyse or compare. If they are runs of one system, name the column "
                "`run`."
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
