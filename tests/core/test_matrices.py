"""Matrices of distances, as their tools write them."""

import io
import struct

import numpy as np
import pandas as pd
import pytest
from scipy.io import netcdf_file
from scipy.spatial.distance import pdist, squareform

from benchmarks.server import npy
from core.clustering.subjects import subject_of
from core.errors import InputError
from core.readers.matrices.read import read_matrix
from core.work import SERIAL

N = 12
CONDENSED = pdist(np.random.default_rng(0).random((N, 2)) * 3).round(1) + 0.1
SQUARE = squareform(CONDENSED)
NAMES = [f"pose {i}" for i in range(N)]
PAIRS = [(i, j) for i in range(N) for j in range(N)]


def text(rows, separator=" "):
    return "".join(
        separator.join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row)
        + "\n"
        for row in rows
    )


def xpm():
    codes = [chr(65 + level // 26) + chr(97 + level % 26) for level in range(100)]
    head = (
        '/* XPM */\n/* title:   "RMSD matrix" */\n/* legend:  "RMSD (nm)" */\n/* type:    '
        '"Continuous" */\n'
    )
    head += f'static char *gromacs_xpm[] = {{\n"{N} {N}   100 2",\n'
    head += "".join(
        f'"{code} c #FFFFFF " /* "{level / 100:g}" */,\n' for level, code in enumerate(codes)
    )
    return (
        head
        + ",\n".join(
            '"' + "".join(codes[round(cell * 10)] for cell in row) + '"' for row in SQUARE[::-1]
        )
        + "\n"
    )


def cpptraj_netcdf():
    buffer = io.BytesIO()
    with netcdf_file(buffer, "w") as file:
        file.Conventions = "CPPTRAJ_CMATRIX"
        file.createDimension("msize", len(CONDENSED))
        file.createVariable("matrix", "f", ["msize"])[:] = CONDENSED
        file.flush()
        return buffer.getvalue()


def workbook(**options):
    buffer = io.BytesIO()
    pd.DataFrame(SQUARE, NAMES, NAMES).to_excel(buffer, **options)
    return buffer.getvalue()


PADDED = np.pad(SQUARE, (0, 1))
FILES = {
    "square npy": npy(SQUARE),
    "condensed npy": npy(CONDENSED.astype(np.float32)),
    "RDKit's order": npy(SQUARE[np.tril_indices(N, -1)]),
    "noisy": npy(SQUARE + 1e-5 * np.random.default_rng(1).random((N, N))),
    "one triangle of a square": npy(np.triu(SQUARE)),
    "json": str(SQUARE.tolist()),
    "plain": text(SQUARE),
    "lower triangle": text(row[: i + 1] for i, row in enumerate(SQUARE)),
    "labelled csv": pd.DataFrame(SQUARE, NAMES, NAMES).to_csv(),
    "labelled european csv": "\ufeff"
    + pd.DataFrame(SQUARE, NAMES, NAMES).to_csv(sep=";", decimal=","),
    "labelled xlsx": workbook(),
    "labelled xlsx from cell C3": workbook(startrow=2, startcol=2),
    "labelled, with an empty column": pd.DataFrame(
        np.insert(SQUARE, 4, np.nan, axis=1), NAMES, [*NAMES[:4], "", *NAMES[4:]]
    ).to_csv(),
    "labelled edges": "a\tb\trmsd\n"
    + text(((NAMES[i], NAMES[j], SQUARE[i, j]) for i, j in PAIRS if i < j), "\t"),
    "phylip": f"{N}\n" + text([f"s{i}", *row[: i + 1]] for i, row in enumerate(SQUARE)),
    "obrms": text((["ligand", *row] for row in SQUARE), ", "),
    "xpm": xpm(),
    "gromacs -bin": (SQUARE / 10).astype(np.float32).tobytes(),
    "cpptraj square": text(
        [["#Frame", *range(1, N + 1)], *([i + 1, *row] for i, row in enumerate(SQUARE))]
    ),
    "cpptraj pairs": "#F1 F2 RMSD\n"
    + text((i + 1, j + 1, SQUARE[i, j]) for i, j in PAIRS if i < j),
    "cpptraj gnuplot": 'set pm3d map\nsplot "-" with pm3d title "x"\n'
    + text((i + 1.0, j + 1.0, cell) for (i, j), cell in np.ndenumerate(PADDED))
    + "end\npause -1\n",
    "cmatrix": b"CTM\x02" + struct.pack("<3q", N, N, 1) + CONDENSED.astype("<f4").tobytes(),
    "cpptraj netcdf": cpptraj_netcdf(),
}


@pytest.mark.parametrize("name", FILES)
def test_every_form_gives_the_same_distances(upload, name):
    subject = subject_of(read_matrix(upload(FILES[name]), SERIAL)[0], None, SERIAL)
    found = np.array([subject.distances.row(i, SERIAL) for i in range(N)]) * 10**subject.exponent
    np.testing.assert_allclose(found, SQUARE, atol=1e-4)
    if name.startswith("labelled"):
        assert subject.frames.labels == NAMES


def test_sieved_frames_keep_their_numbers(upload):
    content = (
        b"CTM\x02" + struct.pack("<3q", 2 * N, N, 2) + CONDENSED.astype("<f4").tobytes() + b"FT" * N
    )
    assert read_matrix(upload(content), SERIAL)[0].frames.numbers.tolist() == list(
        range(0, 2 * N, 2)
    )


def changed(row, column, value):
    matrix = SQUARE.copy()
    matrix[row, column] = value
    return npy(matrix)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (changed(2, 5, 9), "not symmetric: row 2, column 5"),
        (changed(5, 2, np.nan), "row 5, column 2 .* NaN"),
        (changed(2, 5, -1), "row 2, column 5 .* negative"),
        (changed(3, 3, 1), "row 3, column 3 .* diagonal"),
        (npy(SQUARE[:, :7]), "12 rows and 7 columns"),
        (npy(CONDENSED[:-1]), "neither a square nor a condensed"),
        (text([*SQUARE[:5], SQUARE[5, :-1], *SQUARE[6:]]), "line 6 has 11 values"),
        (FILES["cpptraj pairs"].replace("2 3 ", "#"), "pair 2, 3 is missing"),
        (FILES["cmatrix"][:-9], "cut off"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_bad_matrices_are_refused_with_place_and_cause(upload, content, message):
    with pytest.raises(InputError, match=message):
        read_matrix(upload(content), SERIAL)
