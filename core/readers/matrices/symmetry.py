"""The two triangles and the diagonal of a square matrix."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.clustering.matrix import row_starts
from core.jit import kernel, read_only
from core.readers.matrices.matrix import Matrix, new_array, refuse_value
from core.readers.upload import Upload
from core.work import Work, spans

TILE = 64
"""Rows and columns that stay in the cache while they are read across."""


def symmetrise(upload: Upload, matrix: Matrix, folder: Path, work: Work) -> None:
    """Forgive rounding noise and a triangle that was never filled in.

    Of two values, keep the larger.
    """
    values, n = read_only(matrix.values), matrix.n
    tiles = spans(n, 4 * TILE)
    found = np.array(work.map(lambda span: _compare(values, *span), tiles))
    diagonal = np.diagonal(values)
    sample = values[:: n // 200 + 1, :: n // 200 + 1]
    sample = sample[np.isfinite(sample)].astype(np.float64)
    largest = float(sample.max(initial=0))
    step = next((10.0**-p for p in range(1, 7) if np.allclose(sample, sample.round(p), 0, 1e-7)), 0)
    noise = max(1e-3 * largest, 1.01 * step if step < 0.1 else 0)
    # An RMSD is the root of a small difference, so its noise is far larger near 0.
    near_zero = max(noise, 0.02 * largest, min(2e-3, largest / 5))

    upper_filled, lower_filled, uneven = map(np.any, found.T)
    one_sided = n > 2 and upper_filled != lower_filled
    odd = np.flatnonzero(~(np.abs(diagonal) <= near_zero))
    if odd.size and not (one_sided and np.isnan(diagonal).all()):
        row = int(odd[0])
        if not diagonal[row] >= 0:
            raise refuse_value(upload, matrix, row, row, diagonal[row])
        raise upload.error(
            f"{matrix.cell(row, row)} is {diagonal[row]:g}, but the diagonal of a distance "
            "matrix is 0. Is this a matrix of similarities, or of two different sets?"
        )
    if np.nan_to_num(diagonal).any():
        matrix.notes.append(
            f"Noise of up to {np.nanmax(np.abs(diagonal)):.1g} on the diagonal was taken as 0."
        )
    if not uneven:
        return

    condensed, starts = (
        new_array(upload, folder, (n * (n - 1) // 2,), values.dtype, work),
        row_starts(n),
    )
    worst = 0.0
    for row in range(n - 1):
        if row % TILE == 0:
            columns = np.ascontiguousarray(values[row:, row : row + TILE].T)
            work.advance()
        upper, lower = values[row, row + 1 :], columns[row % TILE, row % TILE + 1 :]
        if one_sided:
            upper = lower = upper if upper_filled else lower
        larger = np.maximum(upper, lower)
        gaps = np.subtract(
            larger, np.minimum(upper, lower), where=upper != lower, out=np.zeros_like(larger)
        )
        wrong = ~((gaps <= noise) | (gaps * (upper + lower) <= near_zero**2)) | (
            np.minimum(upper, lower) < 0
        )
        if wrong.any():
            at = int(wrong.argmax())
            column = row + 1 + at
            for cell, value in ((row, column), upper[at]), ((column, row), lower[at]):
                if not value >= 0:
                    raise refuse_value(upload, matrix, *cell, value)
            raise upload.error(
                f"the matrix is not symmetric: {matrix.cell(row, column)} is {upper[at]:g}, but "
                f"row {column}, column {row} is {lower[at]:g}."
            )
        worst = max(worst, float(gaps.max()))
        condensed[starts[row] + row + 1 : starts[row] + n] = larger
    matrix.values = condensed
    matrix.notes.append(
        f"Only the {'upper' if upper_filled else 'lower'} triangle is filled in."
        if one_sided
        else (
            f"The two triangles differ by up to {worst:.1g}. The larger value of each pair "
            "was used."
        )
    )


@kernel
def _compare(values: NDArray[Any], begin: int, end: int) -> tuple[bool, bool, bool]:
    """Whether the upper and the lower triangle hold anything, and whether they differ."""
    upper = lower = uneven = False
    for tile in range(begin, len(values), TILE):
        for i in range(begin, end):
            for j in range(max(tile, i + 1), min(tile + TILE, len(values))):
                above, below = values[i, np.uint64(j)], values[np.uint64(j), i]
                upper |= abs(above) > 0
                lower |= abs(below) > 0
                uneven |= above != below
    return upper, lower, uneven
