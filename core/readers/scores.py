"""Tables with a row of scores for each structure."""

import json

import numpy as np
from numpy.typing import NDArray

from core.errors import listing
from core.model.frames import Frames
from core.readers.angles.sources import read_tables
from core.readers.joining import identifying_columns, join_rows
from core.readers.options import Heading
from core.readers.tables.grid import MISSING
from core.readers.tables.table import Table
from core.readers.upload import Upload
from core.work import Work


def read_columns(upload: Upload, work: Work) -> Table:
    """A table in any format, or JSON with a list for each name."""
    if not upload.head.lstrip().startswith(b"{"):
        return read_tables(upload, Heading(), work)[0]
    work.limits.check("max_memory", 16 * upload.size, f"{upload.name} needs")
    try:
        columns = json.loads(upload.path.read_bytes())
        values = np.array(list(columns.values()), np.float64).reshape(len(columns), -1)
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise upload.error(
            'give lists of numbers of one length, as in {"energy": [1, 2]}.'
        ) from error
    return Table(upload, "json", values.T, list(columns))


def read_scores(
    upload: Upload, frames: Frames, work: Work
) -> tuple[dict[str, NDArray[np.float64]], str]:
    """Each score for the structures, and a note on how the rows were joined to them."""
    table = read_columns(upload, work)
    count, width = table.values.shape
    wordy, numbering = identifying_columns(table)
    rows, how = join_rows(table, frames)
    columns = sorted(set(range(width)) - {*wordy, *numbering})
    if not columns:
        names = listing(list(map(table.name, range(width))))
        raise upload.error(f"there are no scores among its columns ({names}).")
    scores = {}
    for j in columns:
        for row in np.flatnonzero(np.isnan(table.values[:, j])).tolist():
            if (text := table.text(row, j)).lower() not in MISSING:
                raise upload.error(f"{table.place(row, j)} is '{text[:40]}', not a number.")
        name = table.name(j) if table.names else "score" if len(columns) == 1 else f"score{j}"
        scores[name] = np.where(np.isfinite(table.values[rows, j]), table.values[rows, j], np.nan)
    note = f"The {count} rows of {upload.name} were joined by {how}."
    if len(columns) < width:
        note += f" Not scores: {listing(list(map(table.name, wordy + numbering)))}."
    return scores, note
