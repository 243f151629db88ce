"""Which row of a table belongs to which frame. Where there are names, they decide."""

import re

import numpy as np

from core.errors import listing
from core.model.arrays import Indices
from core.model.frames import Frames
from core.model.names import is_frame, is_time
from core.readers.angles.roles import counts_frames
from core.readers.ordering import are_names_shuffled, numbers_rows, true_order
from core.readers.tables.grid import MISSING
from core.readers.tables.table import Table
from core.readers.times import in_picoseconds, time_unit

_EXTENSION = re.compile(r"\.(?:pdb|ent|cif|sdf|mol2?|pdbqt|gro|xyz)(?:\.(?:gz|bz2))?$")


def identifying_columns(table: Table) -> tuple[list[int], list[int]]:
    """The columns of text, and those that number the rows."""
    width = table.values.shape[1]
    is_wordy = np.isnan(table.values).mean(axis=0) > 0.5
    wordy = [j for j in range(width) if table.words and is_wordy[j] and not _has_gaps(table, j)]
    numbering = [
        j
        for j in range(width if width > 1 else 0)
        if j not in wordy
        and (numbers_rows(table, j) or (table.name(j) == "0" and counts_frames(table.values[:, j])))
    ]
    return wordy, numbering


def _has_gaps(table: Table, column: int) -> bool:
    """Whether a column is numbers, though most of them are missing."""
    gaps = np.flatnonzero(np.isnan(table.values[:, column]))
    return len(gaps) < len(table.values) and all(
        table.text(row, column).lower() in MISSING for row in gaps.tolist()
    )


def _bare(label: str) -> str:
    """Without letter case, folders or a file's extension."""
    label = label.strip().casefold()
    stem = _EXTENSION.sub("", label)
    return re.split(r"[/\\]", stem)[-1] if stem != label or "/" in label else label


def _unpadded(label: str) -> str:
    """Bare, and without the zeros that pad its numbers."""
    return re.sub(r"(?<!\d)0+(?=\d)", "", _bare(label))


def _texts(table: Table, column: int) -> list[str]:
    return [table.text(row, column) for row in range(len(table.values))]


def _by_label(table: Table, labels: list[str]) -> Indices | None:
    """The rows with the structures' labels, or None if the table names no structures."""
    wordy, numbering = identifying_columns(table)
    objection = None
    for j in wordy + numbering:
        texts = _texts(table, j)
        for simplify in str, _bare, _unpadded:
            rows = {simplify(text): row for row, text in enumerate(texts)}
            wanted = list(map(simplify, labels))
            lacking = [label for label, key in zip(labels, wanted, strict=True) if key not in rows]
            if not lacking and len(rows) == len(texts) and len(set(wanted)) == len(wanted):
                return np.array([rows[key] for key in wanted])
        if j not in wordy:
            continue
        if len(lacking) < len(labels):
            cause = f"it has no row for {listing(lacking)}" if lacking else "a label comes twice"
            objection = f"{cause}. Each structure needs one row."
        elif len(set(texts)) == len(texts) and not all(map(str.isdigit, labels)):
            cure = "remove the column to join the rows by their order"
            if are_names_shuffled(table, j):
                cure = "replace the column by one named `index`, with each structure's place"
            objection = objection or (
                f"the names in column {table.name(j)} ({listing(texts[:3])}...) do not match the "
                f"structures' labels ({listing(labels[:3])}...). Use those labels, or {cure}."
            )
    if objection:
        raise table.upload.error(objection)
    return None


def _has_the_times(table: Table, column: int, rows: Indices, frames: Frames) -> bool:
    """Whether a column has the frames' times. Without a unit, it may be in ps or in ns."""
    if frames.times is None:
        return False
    steps = np.diff(np.unique(frames.times))
    # Printed times are rounded, but by less than would reach a frame that is not used.
    tolerance = 0.25 * steps.min() / np.diff(frames.numbers).max() if len(steps) else 1e-3
    stated = table.time_unit or time_unit(table.name(column))
    for unit in [stated] if stated else ["ps", "ns"]:
        times = in_picoseconds(table.values[rows, column], unit)
        if times is not None and np.allclose(times, frames.times, 2.5e-7, tolerance):
            return True
    return False


def _has_the_numbers(table: Table, column: int, rows: Indices, frames: Frames) -> bool:
    """Whether a column has the frames' numbers, from 0 or 1, among all or in their file or run."""
    in_run = frames.numbers - frames.run_starts[frames.runs]
    return any(
        np.array_equal(table.values[rows, column], numbers + first)
        for numbers in (frames.numbers, frames.numbers_in_file, in_run)
        for first in (0, 1)
    )


def _check_subset(table: Table, numbering: list[int], rows: Indices, frames: Frames) -> None:
    """There is a row for each frame that is used, but they may be the rows of other frames."""
    timed = [j for j in numbering if is_time(table.name(j))]
    counted = [j for j in numbering if is_frame(table.name(j))]
    used = f"frames {frames.numbers[0]} to {frames.numbers[-1]}"
    if timed and frames.times is not None and np.isfinite(frames.times).all():
        if any(_has_the_times(table, j, rows, frames) for j in timed):
            return
        column, used = timed[0], f"at {frames.times[0]:.10g} to {frames.times[-1]:.10g} ps"
    elif counted:
        if any(_has_the_numbers(table, j, rows, frames) for j in counted):
            return
        column = counted[0]
    elif timed:
        column, used = timed[0], f"{used}, and have no times"
    else:
        return
    raise table.upload.error(
        f"its column {table.name(column)} runs from {table.text(rows[0], column)} to "
        f"{table.text(rows[-1], column)}, but the {len(frames):,} structures that are used are "
        f"{used}. Give the rows of those frames, or of all {frames.total:,}. If these are the "
        "right rows, number them in a column `index`, with no column of frames or times."
    )


def join_rows(table: Table, frames: Frames) -> tuple[Indices, str]:
    """The row of each frame, and what they were joined by.

    Rows without labels are those of the frames that are used, or of all that the files hold.
    """
    labels = list(frames.labels or ())
    if (
        labels
        and len(set(labels)) == len(labels)
        and (rows := _by_label(table, labels)) is not None
    ):
        return rows, "label"
    count = len(table.values)
    if count not in (len(frames), frames.total):
        among = f", of the {frames.total:,} in the files" if frames.total != len(frames) else ""
        raise table.upload.error(
            f"it has {count:,} rows for {len(frames):,} structures{among}. Give one row for each, "
            "in their order or with their labels."
        )
    wordy, numbering = identifying_columns(table)
    rows, how = true_order(table, wordy, numbering, frames)
    if count == frames.total:
        return rows[frames.numbers], how
    _check_subset(table, numbering, rows, frames)
    return rows, how
