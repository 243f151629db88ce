"""The two triangles and the diagonal of a square matrix."""

from pathlib import Path

import numpy as np

from core.jit import read_only
from core.model.distances import describe_cell, no_distance
from core.model.matrix import TILE, compare_triangles, row_starts
from core.readers.matrices.matrix import Matrix, new_array
from core.readers.upload import Upload
from core.work import Work


@np.errstate(over="ignore", invalid="ignore")
def symmetrise(upload: Upload, matrix: Matrix, folder: Path, work: Work) -> None:
    """Forgive rounding noise and a triangle that was never filled in.

    Of two values, keep the larger.
    """
    values, n = read_only(matrix.values), matrix.n
    diagonal = np.diagonal(values)
    sample = values[:: n // 200 + 1, :: n // 200 + 1]
    sample = sample[np.isfinite(sample)].astype(np.float64)
    largest = float(sample.max(initial=0))
    step = next((10.0**-p for p in range(1, 7) if np.allclose(sample, sample.round(p), 0, 1e-7)), 0)
    noise = max(1e-3 * largest, 1.01 * step if step < 0.1 else 0)
    # An RMSD is the root of a small difference, so its noise is far larger near 0.
    near_zero = max(noise, 0.02 * largest, min(2e-3, largest / 5))

    upper_filled, lower_filled, uneven = compare_triangles(values, work)
    one_sided = n > 2 and upper_filled != lower_filled
    odd = np.flatnonzero(~(np.abs(diagonal) <= near_zero))
    if odd.size and not (one_sided and np.isnan(diagonal).all()):
        row = int(odd[0])
        if not diagonal[row] >= 0:
            raise upload.error(no_distance(row, row, diagonal[row], matrix.labels))
        raise upload.error(
            f"{describe_cell(row, row, matrix.labels)} is {diagonal[row]:g}, but the diagonal of "
            "a distance matrix is 0. Is this a matrix of similarities, or of two different sets?"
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
        wrong = ~((gaps <= noise) | (gaps * (upper + lower) <= np.square(near_zero))) | (
            np.minimum(upper, lower) < 0
        )
        if wrong.any():
            at = int(wrong.argmax())
            column = row + 1 + at
            for cell, value in ((row, column), upper[at]), ((column, row), lower[at]):
                if not value >= 0:
                    raise upload.error(no_distance(*cell, value, matrix.labels))
            raise upload.error(
                f"the matrix is not symmetric: {describe_cell(row, column, matrix.labels)} is "
                f"{upper[at]:g}, but row {column}, column {row} is {lower[at]:g}."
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
