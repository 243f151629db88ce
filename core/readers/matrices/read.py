"""Each format that can hold a matrix, and the way from a file to a checked one."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from core.model.distances import Distances, RowMaxima
from core.model.frames import Frames
from core.model.units import LengthUnit
from core.readers.arrays import npz_members, numbers, read_json, read_npy
from core.readers.formats import identify
from core.readers.matrices.check import check
from core.readers.matrices.cpptraj import read_binary as read_cmatrix
from core.readers.matrices.cpptraj import read_netcdf
from core.readers.matrices.gromacs import read_binary, read_xpm
from core.readers.matrices.layouts import from_grid
from core.readers.matrices.matrix import Matrix, new_array
from core.readers.options import Heading, Order
from core.readers.reading import Reading
from core.readers.tables.grid import read_text
from core.readers.tables.workbook import read_workbook
from core.readers.upload import Upload, remember
from core.work import Work

_Reader = Callable[[Upload, Path, Work], Matrix]


def _npy(upload: Upload, folder: Path, work: Work) -> Matrix:
    return Matrix(format="npy", values=numbers(upload, read_npy(upload)))


def _npz(upload: Upload, folder: Path, work: Work) -> Matrix:
    members = npz_members(upload, work)
    if len(members) != 1:
        raise upload.error(f"it holds {len(members)} arrays. Save the matrix alone.")
    array = numbers(upload, read_npy(members[0]))
    values = new_array(upload, folder, array.shape, array.dtype, work)
    values[:] = array
    return Matrix(format="npz", values=values)


def _json(upload: Upload, folder: Path, work: Work) -> Matrix:
    return Matrix(format="json", values=read_json(upload, work))


_READERS: dict[str, _Reader] = {
    "npy": _npy,
    "npz": _npz,
    "json": _json,
    "gromacs-xpm": read_xpm,
    "gromacs-bin": read_binary,
    "cpptraj-cmatrix": read_cmatrix,
    "cpptraj-netcdf": read_netcdf,
}
_GRIDS = {"cpptraj": read_text, "xlsx": read_workbook, "text": read_text}
_LARGEST_RMSD = 60
"""cpptraj writes differences of torsions as it writes RMSDs, which stay below so many ångström."""


def read_matrix(
    upload: Upload,
    work: Work,
    *,
    unit: LengthUnit | None = None,
    order: Order | None = None,
    heading: Heading | None = None,
) -> tuple[Distances, Reading]:
    """Read and check an unpacked file, once. `unit` and `order` say what the file does not."""
    name = identify(upload)
    if name not in _READERS | _GRIDS:
        raise upload.error(
            f"this {name} file is a time series, not a matrix of pairwise distances. Write a "
            "matrix "
            "with `gmx rms -m`, upload the trajectory, or cluster torsions with metric=torsion."
        )
    parsing, checking = work.split(1, 1)
    stated = Heading(**heading.those_of(Heading)) if heading else Heading()

    def parse(folder: Path) -> Matrix:
        if name in _GRIDS:
            matrix = from_grid(
                upload, name, _GRIDS[name](upload, parsing), stated, folder, work.uncounted
            )
        else:
            matrix = _READERS[name](upload, folder, parsing)
        matrix = check(upload, matrix, order, folder, checking)
        if (
            name in ("cpptraj", "cpptraj-cmatrix")
            and np.max(np.asarray(matrix.reach)) > _LARGEST_RMSD
        ):
            matrix.unit = None
        return matrix

    matrix = remember(upload, (order, stated), Matrix, parse)
    if unit and matrix.unit and unit != matrix.unit:
        raise upload.error(
            f"unit={unit} contradicts the file, which is in {matrix.unit}. Leave `unit` out; "
            "d_max is in ångström either way."
        )
    with upload.blamed():
        distances = Distances(
            values=matrix.values,
            maxima=RowMaxima(np.array(matrix.reach), np.array(matrix.partner)),
            rows=np.arange(matrix.n),
            frames=_frames(upload, matrix),
            unit=matrix.unit or unit,
            floor=matrix.floor,
            cap=matrix.cap,
        )
    reading = Reading(
        format=matrix.format,
        content="matrix",
        shape=[matrix.n] * 2,
        unit=distances.unit,
        notes=matrix.notes,
    )
    return distances, reading


def _frames(upload: Upload, matrix: Matrix) -> Frames:
    """The rows of a sieved matrix keep the numbers that they have in their trajectory."""
    frames = Frames.of_file(matrix.n, upload.name, times=matrix.times, labels=matrix.labels)
    if matrix.frames is None:
        return frames
    numbers = np.array(matrix.frames, np.intp)
    return replace(frames, numbers=numbers, total=matrix.total or int(numbers.max()) + 1)
