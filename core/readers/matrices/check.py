"""Checking that a matrix holds distances, and putting it in a form that can be clustered."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.jit import kernel, read_only
from core.model.distances import check_distances, count_structures
from core.model.matrix import TILE, row_starts
from core.readers.matrices.layouts import not_square
from core.readers.matrices.matrix import Matrix, new_array
from core.readers.matrices.order import infer_order
from core.readers.matrices.symmetry import symmetrise
from core.readers.options import Order
from core.readers.upload import Upload
from core.work import Work, spans


def check(upload: Upload, matrix: Matrix, order: Order | None, folder: Path, work: Work) -> Matrix:
    """Refuse what is no distance matrix. A sound float matrix stays where it is, uncopied."""
    values = matrix.values
    if values.ndim == 2 and 1 in values.shape and values.size > 1:
        values = values.reshape(-1)
    if values.ndim == 2 and values.shape[0] != values.shape[1]:
        raise not_square(upload, *values.shape)
    with upload.blamed():
        count_structures(values)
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
    with upload.blamed():
        matrix.reach, matrix.partner = check_distances(matrix.values, matrix.labels, work.part(0.5))
    if np.isinf(matrix.reach).any():
        matrix.notes.append(
            "Some distances are infinite, as between different molecules. Such pairs never "
            "share a cluster."
        )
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


@kernel
def _transpose(
    lower: NDArray[Any], upper: NDArray[Any], starts: NDArray[np.intp], begin: int, end: int
) -> None:
    """Copy some rows from RDKit's order to scipy's."""
    for tile in range(begin, len(starts), TILE):
        for i in range(begin, end):
            for j in range(max(tile, i + 1), min(tile + TILE, len(starts))):
                upper[starts[i] + j] = lower[j * (j - 1) // 2 + i]
