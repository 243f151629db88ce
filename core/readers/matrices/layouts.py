"""The ways in which people lay a matrix out as text: square, one triangle, pairs, or PHYLIP."""

import re
from pathlib import Path

import numpy as np

from core.model.matrix import side
from core.readers.matrices.heading import find_matrix
from core.readers.matrices.labels import Rows, is_blank, labelled_rows
from core.readers.matrices.matrix import Matrix, new_array
from core.readers.matrices.pairs import from_pairs, is_pair_list
from core.readers.options import Heading
from core.readers.tables.grid import Grid, spell
from core.readers.upload import Upload
from core.work import Work


def from_grid(
    upload: Upload, format_name: str, grid: Grid, heading: Heading, folder: Path, work: Work
) -> Matrix:
    """Recognise the layout. Values that are left out come back as NaN, for the check to place."""
    grid, start = find_matrix(upload, grid, heading)
    stop = len(grid)
    while stop > start + 1 and grid.text(stop - 1)[0] in ("end", "pause"):
        stop -= 1
    if grid.cut and stop == len(grid) and grid.row(stop - 1)[-1] != 0:
        raise upload.error(f"the file is cut off in the middle of line {grid.lines[-1]}.")
    widths = np.asarray(grid.widths[start:stop])
    if _is_phylip(grid, start):
        matrix = _from_rows(upload, grid, *_phylip_rows(upload, grid, start), folder, work)
        matrix.format = "phylip"
        return matrix
    if (widths == 1).all() or (len(widths) == 1 and not start):
        values = np.asarray(grid.cells[grid.starts[start] : grid.starts[stop]])
        matrix = Matrix(
            format="", values=values if len(values) > 1 or values[0] else values.reshape(1, 1)
        )
    elif np.median(widths) == 3 and is_pair_list(grid, start, stop):
        matrix = from_pairs(upload, grid, range(start, stop), folder, work)
    elif len(widths) > 2 * widths.max() + 5:
        raise not_square(upload, len(widths), int(widths.max()))
    else:
        matrix = _from_rows(
            upload, grid, *labelled_rows(grid, start, stop, heading.header), folder, work
        )
    matrix.format = format_name
    if format_name == "cpptraj":
        matrix.unit = "angstrom"
        if matrix.labels and all(label.isdigit() and label != "0" for label in matrix.labels):
            frames = np.array(matrix.labels).astype(np.int64) - 1
            matrix.frames = frames if (frames != np.arange(len(frames))).any() else None
    elif (
        matrix.labels
        and not start
        and grid.separator == ","
        and re.match(rb"[^,\n]*, \d", upload.head)
    ):
        matrix.format, matrix.unit = "obrms", "angstrom"
    return matrix


def _is_phylip(grid: Grid, start: int) -> bool:
    count = grid.row(start)
    return (
        len(grid) > start + 1
        and len(count) == 1
        and count[0] >= 2
        and count[0] % 1 == 0
        and bool(np.isnan(grid.row(start + 1)[0]) or grid.widths[start + 1] == count[0] + 1)
    )


def _phylip_rows(upload: Upload, grid: Grid, start: int) -> tuple[Rows, list[str], list[int]]:
    """A count, then for each structure a name and its distances, which may run over lines."""
    n = int(grid.row(start)[0])
    firsts = list(range(start + 1, len(grid)))
    if len(firsts) != n:
        firsts = [row for row in firsts if np.isnan(grid.row(row)[0])]
    if len(firsts) != n:
        raise upload.error(f"the first line promises {n} structures, but {len(firsts)} follow.")
    rows, labels = [], []
    for row, following in zip(firsts, [*firsts[1:], len(grid)], strict=True):
        cells = np.asarray(grid.cells[grid.starts[row] : grid.starts[following]])
        name = max(len(cells) - n, 1)
        labels.append(" ".join(spell(cell, grid.words) for cell in cells[:name]))
        rows.append(cells[name:])
    return rows, labels, grid.lines[firsts].tolist()


def _from_rows(
    upload: Upload,
    grid: Grid,
    rows: Rows,
    labels: list[str] | None,
    lines: list[int],
    folder: Path,
    work: Work,
) -> Matrix:
    """A square, or a triangle with or without its diagonal, ragged or padded with blanks."""
    filled = []
    for row, line in zip(rows, lines, strict=True):
        blank = is_blank(row, grid)
        if (words := np.flatnonzero(np.isnan(row) & ~blank)).size:
            raise upload.error(
                f"line {line} has '{spell(row[words[0]], grid.words)[:40]}' where a distance "
                "should be."
            )
        filled.append(len(row) - int(blank.sum()))
    steps = set(np.diff(filled).tolist())
    n = len(rows)
    if steps in ({1}, {-1}) and min(filled) <= 1:
        rows = [row[~np.isnan(row)] for row in rows if not np.isnan(row).all()]
        lower = steps == {1}
        corner = [row[-1 if lower else 0] for row in rows]
        if min(filled) == 1 and max(corner) <= 1e-3 * max(row.max() for row in rows):
            rows = [row[:-1] if lower else row[1:] for row in rows]
        values = np.concatenate(rows)
        labels = labels if labels and len(labels) == side(len(values)) else None
        notes = [f"Only the {'lower' if lower else 'upper'} triangle is given."]
        return Matrix(
            format="",
            values=values,
            order="rdkit" if lower else "scipy",
            labels=labels,
            notes=notes,
        )
    usual = int(np.bincount([len(row) for row in rows]).argmax())
    for row, line in zip(rows, lines, strict=True):
        if len(row) != usual:
            raise upload.error(
                f"line {line} has {len(row)} values, but the other rows have {usual}."
            )
    if usual != n:
        raise not_square(upload, n, usual)
    values = new_array(upload, folder, (n, n), np.float64, work)
    for i, row in enumerate(rows):
        values[i] = row
    if is_blank(np.diagonal(values), grid).all():
        np.fill_diagonal(values, 0)
    return Matrix(format="", values=values, labels=labels)


def not_square(upload: Upload, rows: int, columns: int) -> Exception:
    """The error for a table that is no matrix."""
    return upload.error(
        f"the matrix is not square: it has {rows} rows and {columns} columns. It needs a row and a "
        "column for each structure. To cluster frames of torsions, give metric=torsion."
    )
