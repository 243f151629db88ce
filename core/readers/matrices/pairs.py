"""A matrix given as a list of pairs, each with its distance."""

from pathlib import Path

import numpy as np

from core.readers.matrices.labels import is_blank
from core.readers.matrices.matrix import Matrix, new_array
from core.readers.tables.grid import Grid, spell
from core.readers.tables.layout import rectangle
from core.readers.upload import Upload
from core.work import Work


def is_pair_list(grid: Grid, start: int, stop: int) -> bool:
    """Whether rows of three are `i j distance`, and not a 3 x 3 or labelled 2 x 2 matrix."""
    if (grid.widths[start : start + 4] != 3).any():
        return False
    rows = np.array([grid.row(row) for row in range(start, min(stop, start + 4))])
    if (np.isnan(rows[:, :2]) & ~is_blank(rows[:, :2].copy(), grid)).all():
        return True
    ends = np.asarray(grid.cells[grid.starts[start] : grid.starts[stop]])[: 3 * 3000 : 3]
    square = stop - start in (3, 4) and (np.abs(np.diagonal(rows[-3:])) < 0.01).all()
    return (
        stop - start > 2
        and not square
        and len(np.unique(ends)) < len(ends)
        and bool(np.isfinite(rows).all())
    )


def from_pairs(upload: Upload, grid: Grid, rows: range, folder: Path, work: Work) -> Matrix:
    """One triangle, or the whole square, as rows of two labels and a distance."""
    table = rectangle(upload, "", grid, rows, 3, ["first", "second", "distance"])
    pairs = table.values
    if any(grid.text(row)[0] == "splot" for row in range(rows.start)):
        # For gnuplot, cpptraj adds a last row and column of zeros.
        pairs = pairs[(pairs[:, :2] < pairs[:, :2].max()).all(axis=1)]
    if (bad := np.flatnonzero(np.isnan(table.values[:, 2]))).size:
        raise upload.error(
            f"{table.place(int(bad[0]), 2)} is '{table.text(int(bad[0]), 2)}', not a number."
        )
    ends = np.ascontiguousarray(pairs[:, :2]).ravel()
    keys = ends if np.isfinite(ends).all() else ends.view(np.int64)
    _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    if keys is not ends:  # names keep the order in which they first appear
        places, firsts = np.argsort(np.argsort(firsts))[places], np.sort(firsts)
    labels = [spell(cell, grid.words) for cell in ends[firsts]]
    n, (i, j) = len(labels), places.reshape(-1, 2).T
    if len(pairs) < n * (n - 1) // 4:
        raise upload.error(
            f"read as a list of pairs, it has {len(pairs)} of the {n * (n - 1) // 2} pairs among "
            f"{n} structures, and as a matrix it is not square. Every pair needs a distance."
        )
    values = new_array(upload, folder, (n, n), np.float64, work)
    values[:] = np.nan
    np.fill_diagonal(values, 0)
    values[j, i] = pairs[:, 2]
    values[i, j] = pairs[:, 2]
    if (twice := np.flatnonzero(values[i, j] != pairs[:, 2])).size:
        raise upload.error(
            f"the pair {labels[i[twice[0]]]}, {labels[j[twice[0]]]} is listed twice, with "
            "different distances."
        )
    if np.isnan(values).any():
        first, second = divmod(int(np.isnan(values).argmax()), n)
        raise upload.error(
            f"the pair {labels[first]}, {labels[second]} is missing. Every pair needs a distance."
        )
    return Matrix(format="", values=values, labels=labels)
