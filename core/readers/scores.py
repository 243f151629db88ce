"""Tables with a row of scores for each structure."""

import json

import numpy as np
from numpy.typing import NDArray

from core.errors import listing
from core.model.arrays import Indices
from core.model.frames import Frames
from core.model.names import is_counter, plain
from core.readers.angles.columns import counts_frames
from core.readers.angles.sources import read_tables
from core.readers.tables.grid import MISSING
from core.readers.tables.table import Table
from core.readers.upload import Upload
from core.work import Work

_NUMBERING = ("id", "model", "pose", "structure", "conformer", "label", "name")


def read_columns(upload: Upload, work: Work) -> Table:
    """A table in any format, or JSON with a list for each name."""
    if not upload.head.lstrip().startswith(b"{"):
        return read_tables(upload, work)[0]
    work.limits.check("max_memory", 16 * upload.size, f"{upload.name} needs")
    try:
        columns = json.loads(upload.path.read_bytes())
        values = np.array(list(columns.values()), np.float64).reshape(len(columns), -1)
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise upload.error(
            'give lists of numbers of one length, as in {"energy": [1, 2]}.'
        ) from error
    return Table(upload, "json", values.T, list(columns))


def _texts(table: Table, column: int) -> list[str]:
    return [table.text(row, column) for row in range(len(table.values))]


def read_scores(
    upload: Upload, frames: Frames, work: Work
) -> tuple[dict[str, NDArray[np.float64]], str]:
    """Each score for the structures, and how its rows were joined: by label, if there are any."""
    table = read_columns(upload, work)
    count, width = table.values.shape
    wordy = [j for j in range(width) if table.words and np.isnan(table.values[:, j]).mean() > 0.5]
    numbering = [
        j
        for j in range(width)
        if j not in wordy
        and width > 1
        and (
            is_counter(name := table.name(j))
            or plain(name) in _NUMBERING
            or (name == "0" and counts_frames(table.values[:, j]))
        )
    ]
    rows, how = _join(table, wordy, numbering, frames)
    scores = {}
    for j in sorted(set(range(width)) - {*wordy, *numbering}):
        for row in np.flatnonzero(np.isnan(table.values[:, j])).tolist():
            if (text := table.text(row, j)).lower() not in MISSING:
                raise upload.error(f"{table.place(row, j)} is '{text[:40]}', not a number.")
        name = (
            table.name(j)
            if table.names
            else "score"
            if width - len(wordy + numbering) == 1
            else f"score{j}"
        )
        scores[name] = np.where(np.isfinite(table.values[rows, j]), table.values[rows, j], np.nan)
    if not scores:
        raise upload.error(
            "there are no scores among its columns "
            f"({listing(list(map(table.name, range(width))))})."
        )
    others = f" Not scores: {listing(list(map(table.name, wordy + numbering)))}." * (
        width > len(scores)
    )
    return scores, f"The {count} rows of {upload.name} were joined by {how}.{others}"


def _join(
    table: Table,
    wordy: list[int],
    numbering: list[int],
    frames: Frames,
) -> tuple[Indices, str]:
    count, labels = len(table.values), frames.labels
    if labels and len(set(labels)) == len(labels):
        for j in wordy + numbering:
            places = {_bare(text): row for row, text in enumerate(_texts(table, j))}
            lacking = [label for label in labels if _bare(label) not in places]
            if not lacking and len(places) == count and len(set(map(_bare, labels))) == len(labels):
                return np.array([places[_bare(label)] for label in labels]), "label"
            if j in wordy and len(lacking) < len(labels):
                cause = (
                    f"it has no row for {listing(lacking)}" if lacking else "a label comes twice"
                )
                raise table.upload.error(f"{cause}. Each structure needs one row.")
    order = np.arange(count)
    for j in numbering[:1]:
        if len(np.unique(table.values[:, j])) == count:
            order = np.argsort(table.values[:, j])
    if count not in (len(frames), frames.total):
        raise table.upload.error(
            f"it has {count} rows for {len(frames)} structures. Give one row for each, in "
            "their order or with their labels."
        )
    return order if count == len(frames) else order[frames.numbers], "order"


def _bare(label: str) -> str:
    """Without letter case or a file's extension."""
    stem, _, suffix = label.casefold().rpartition(".")
    return stem if suffix in ("pdb", "cif", "sdf", "mol2", "pdbqt", "gro") else label.casefold()
