"""Checking that a matrix holds distances, and putting it in a form that can be clustered."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.clustering.matrix import row_spans, row_starts
from core.jit import kernel, read_only
from core.readers.matrices.layouts import not_square
from core.readers.matrices.matrix import Matrix, new_array, refuse_value, side
from core.readers.matrices.order import infer_order
from core.readers.matrices.symmetry import TILE, symmetrise
from core.readers.reading import Order
from core.readers.upload import Upload
from core.work import Work, spans


def check(upload: Upload, matrix: Matrix, order: Order | None, folder: Path, work: Work) -> Matrix:
    """Refuse what is no distance matrix. A sound float matrix stays where it is, uncopied."""
    values = matrix.values
    if values.ndim == 2 and 1 in values.shape and values.size > 1:
        values = values.reshape(-1)
    if values.ndim > 2:
        raise upload.error(f"the array has shape {values.shape}. A matrix is square or condensed.")
    if values.ndim == 2 and values.shape[0] != values.shape[1]:
        raise not_square(upload, *values.shape)
    if values.ndim == 1 and (n := side(len(values))) * (n - 1) // 2 != len(values):
        raise upload.error(
            f"{len(values)} values are neither a square nor a condensed matrix: {n} structures "
            f"have {n * (n - 1) // 2} pairs, and {n + 1} have {n * (n + 1) // 2}."
        )
    if values.dtype not in (np.float32, np.float64) or not values.flags.c_contiguous:
        narrow = values.dtype.kind == "f" and values.itemsize <= 4
        copy = new_array(upload, folder, values.shape, np.float32 if narrow else np.float64, work)
        copy[:] = values
        values = copy
    matrix.values = values
    if matrix.frames is not None and len(matrix.frames) != matrix.n:
        raise upload.error(
            f"it numbers {len(matrix.frames)} frames, but the matrix has {matrix.n}."
        )

    if values.ndim == 2:
        symmetrise(upload, matrix, folder, work.part(0.5))
    elif (matrix.order or order or _infer(upload, matrix)) == "rdkit":
        matrix.values = new_array(upload, folder, values.shape, values.dtype, work)
        arrays = read_only(values), np.asarray(matrix.values), row_starts(matrix.n)
        work.part(0.5).map(lambda span: _transpose(*arrays, *span), spans(matrix.n, 4 * TILE))
    _scan_rows(upload, matrix, work.part(0.5))
    return matrix


def _infer(upload: Upload, matrix: Matrix) -> Order:
    order, broken = infer_order(matrix.values, matrix.n)
    if order is None:
        raise upload.error(
            "these few distances fit both scipy's condensed order (d01, d02, d03...) and RDKit's "
            "(d10, d20, d21...). Give order=scipy or order=rdkit."
        )
    if order == "rdkit":
        reason = (
            f"breaks the triangle inequality {broken} times in a sample"
            if broken
            else "scrambles its rows"
        )
        matrix.notes.append(
            f"The matrix was read in RDKit's order (d10, d20, d21...); scipy's {reason}."
        )
    return order


def _scan_rows(upload: Upload, matrix: Matrix, work: Work) -> None:
    n, values = matrix.n, read_only(matrix.values.reshape(-1))
    starts = row_starts(n, square=matrix.values.ndim == 2)
    reach, partner = np.full(n, -1.0), np.full(n, -1)
    bits = values.view(f"u{values.itemsize}")
    work.map(lambda span: _row_maxima(bits, values, starts, reach, partner, *span), row_spans(n))
    for row in np.flatnonzero(~(reach[:-1] >= 0))[:1].tolist():
        cells = values[starts[row] + row + 1 : starts[row] + n]
        column = int((~(cells >= 0)).argmax())
        raise refuse_value(upload, matrix, row, row + 1 + column, cells[column])
    if np.isinf(reach).any():
        matrix.notes.append(
            "Some distances are infinite, as between different molecules. Such pairs never "
            "share a cluster."
        )
    matrix.reach, matrix.partner = reach, partner


@kernel
def _row_maxima(
    bits: NDArray[Any],
    values: NDArray[Any],
    starts: NDArray[np.intp],
    reach: NDArray[np.float64],
    partner: NDArray[np.intp],
    begin: int,
    end: int,
) -> None:
    """Read as unsigned integers, NaN and negative floats are larger than any distance."""
    n = len(starts)
    for i in range(begin, min(end, n - 1)):
        first = starts[i] + i + 1
        row = bits[first : starts[i] + n]
        top, place = row[0], 0
        for block in range(0, len(row), 256):
            cells, highest = row[block : block + 256], top
            for j in range(len(cells)):
                highest = max(highest, cells[j])
            if highest > top:
                top, place = highest, block
        while row[place] != top:
            place += 1
        if values[first + place] == 0:  # -0.0 would hide the rest of the row
            for j in range(len(row)):
                if not values[first + j] >= 0:
                    place = j
                    break
                place = j if values[first + j] > values[first + place] or (j == 0) else place
        reach[i], partner[i] = values[first + place], i + 1 + place


@kernel
def _transpose(
    lower: NDArray[Any], upper: NDArray[Any], starts: NDArray[np.intp], begin: int, end: int
) -> None:
    """Copy some rows from RDKit's order to scipy's."""
    for tile in range(begin, len(starts), TILE):
        for i in range(begin, end):
            for j in range(max(tile, i + 1), min(tile + TILE, len(starts))):
                upper[starts[i] + j] = lower[j * (j - 1) // 2 + i]
