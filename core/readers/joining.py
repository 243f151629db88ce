"""Which row of a table belongs to which frame. Where there are names, they decide."""

import re

import numpy as np
from numpy.typing import NDArray

from core.errors import listing
from core.model.arrays import Indices
from core.model.frames import Frames
from core.model.names import is_counter, plain
from core.readers.angles.roles import counts_frames
from core.readers.tables.grid import MISSING
from core.readers.tables.table import Table

_NUMBERING = re.compile(
    r"(?:model|pose|structure|conformer|conf|mode)?[ _]?(?:id|no|number|)|label|name"
)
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
        and (
            is_counter(name := table.name(j))
            or _NUMBERING.fullmatch(plain(name))
            or (name == "0" and counts_frames(table.values[:, j]))
        )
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


def _texts(table: Table, column: int) -> list[str]:
    return [table.text(row, column) for row in range(len(table.values))]


def _by_label(table: Table, labels: list[str]) -> Indices | None:
    """The rows with the structures' labels, or None if the table names no structures."""
    wordy, numbering = identifying_columns(table)
    objection = None
    for j in wordy + numbering:
        texts = _texts(table, j)
        for simplify in str, _bare:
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
            objection = objection or (
                f"the names in column {table.name(j)} ({listing(texts[:3])}...) do not match the "
                f"structures' labels ({listing(labels[:3])}...). Use those labels, or remove the "
                "column to join the rows by their order."
            )
    if objection:
        raise table.upload.error(objection)
    return None


def _is_shuffled_count(numbers: NDArray[np.float64]) -> bool:
    """Whether numbers rise in equal steps once they are sorted, but not as they stand."""
    steps = np.diff(np.sort(numbers))
    is_even = len(steps) > 0 and steps[0] > 0 and np.allclose(steps, steps[0], 1e-3)
    return bool(is_even and (np.diff(numbers) < 0).any())


def _in_order(table: Table) -> tuple[Indices, str]:
    """The rows as they stand, unless a column that counts them shows that they were sorted."""
    wordy, numbering = identifying_columns(table)
    for j in numbering:
        numbers = table.values[:, j]
        if _is_shuffled_count(numbers):
            return np.argsort(numbers), f"the numbers in column {table.name(j)}"
        is_distinct = len(np.unique(numbers)) == len(numbers)
        if is_counter(table.name(j)) and is_distinct and (np.diff(numbers) < 0).any():
            raise table.upload.error(
                f"its order is in doubt: column {table.name(j)} neither rises nor counts every "
                "structure. Sort the rows, or give them the structures' labels."
            )
    for j in wordy:
        endings = [re.search(r"(\d{1,15})\D*$", _bare(text)) for text in _texts(table, j)]
        if all(endings) and _is_shuffled_count(
            np.array([each[1] for each in endings if each], float)
        ):
            raise table.upload.error(
                f"its order is in doubt: the names in column {table.name(j)} are not in the order "
                "of their numbers, and the structures have no labels to match them with. Put the "
                "rows in the structures' order and remove that column, or add a column `index`."
            )
    return np.arange(len(table.values)), "order"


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
    rows, how = _in_order(table)
    return rows if count == len(frames) else rows[frames.numbers], how
