"""Tables with a row for each structure: scores, or the labels of a clustering."""

import json
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from core.errors import listing
from core.readers.angles.columns import counts_frames
from core.readers.angles.names import is_counter, plain
from core.readers.angles.sources import read_tables
from core.readers.tables.grid import MISSING
from core.readers.tables.table import Table
from core.readers.upload import Upload
from core.work import Work

Indices = NDArray[np.intp]
_NUMBERING = ("id", "model", "pose", "structure", "conformer", "label", "name")


def _table(upload: Upload, work: Work) -> Table:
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
    upload: Upload, labels: Sequence[str] | None, frames: Indices, work: Work
) -> tuple[dict[str, NDArray[np.float64]], str]:
    """Each score for the structures, and how its rows were joined: by label, if there are any."""
    table = _table(upload, work)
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
    rows, how = _join(table, wordy, numbering, labels, frames)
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
    labels: Sequence[str] | None,
    frames: Indices,
) -> tuple[Indices, str]:
    count = len(table.values)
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
    step = int(np.diff(frames).max(initial=1))
    if count != len(frames) and not frames[-1] < count <= frames[-1] + step:
        raise table.upload.error(
            f"it has {count} rows for {len(frames)} structures. Give one row for each, in "
            "their order or with their labels."
        )
    return order if count == len(frames) else order[frames], "order"


def _bare(label: str) -> str:
    """Without letter case or a file's extension."""
    stem, _, suffix = label.casefold().rpartition(".")
    return stem if suffix in ("pdb", "cif", "sdf", "mol2", "pdbqt", "gro") else label.casefold()


def read_labels(
    upload: Upload, frames: Indices, d_max: float | None, work: Work
) -> tuple[Indices, list[str]]:
    """Each frame's state, or -1 where the clustering left it out, and the states' names."""
    table = _table(upload, work)
    names = [plain(table.name(j)) for j in range(table.values.shape[1])]
    choices = [j for j, name in enumerate(names) if name.startswith(("cluster", "state"))]
    choices = choices or [j for j, name in enumerate(names) if not is_counter(name)][-1:]
    if len(choices) > 1:
        if (wanted := f"cluster_{d_max or 0:.15g}") not in names:
            offered = listing([names[j].removeprefix("cluster_") for j in choices])
            raise upload.error(f"it holds several partitions. Choose one with `d_max`: {offered}.")
        choices = [names.index(wanted)]
    if not choices:
        raise upload.error("it has no column of labels.")
    cells = np.ascontiguousarray(table.values[:, choices[0]])
    _, firsts, labels = np.unique(cells.view(np.int64), return_index=True, return_inverse=True)
    if np.any(cells % 1 > 0):
        raise upload.error(f"the labels in column {table.name(choices[0])} are not whole numbers.")
    states = [table.text(row, choices[0]) for row in firsts.tolist()]
    ours = names[:2] == ["structure", "frame"]
    if len(labels) == len(frames) and not ours:
        return labels, states
    labelled = table.values[:, 1].astype(np.intp) if ours else np.arange(len(labels))
    step = max(np.diff(each).max(initial=1) for each in (labelled, frames))
    if abs(labelled[-1] - frames[-1]) >= step:
        raise upload.error(
            f"the labels run to frame {labelled[-1]}, but the torsions to frame {frames[-1]}. "
            "They must be of the same frames."
        )
    places = np.searchsorted(labelled, frames) % len(labelled)
    return np.where(labelled[places] == frames, labels[places], -1), states
