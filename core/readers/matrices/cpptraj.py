"""The pairwise caches of cpptraj's `cluster`, in ångström and scipy's order."""

import struct
from pathlib import Path

import numpy as np
from scipy.io import netcdf_file

from core.readers.matrices.matrix import Matrix, new_array
from core.readers.upload import Upload, mapped
from core.work import Work

_HEADER = struct.Struct("<4sQQq")


def read_binary(upload: Upload, folder: Path, work: Work) -> Matrix:
    """A header, the triangle and, if frames were sieved, a byte for each: F where it is present."""
    if upload.size < _HEADER.size:
        raise upload.error("the file is cut off in its header.")
    _, frames, rows, sieve = _HEADER.unpack_from(upload.head)
    pairs = rows * (rows - 1) // 2
    end = _HEADER.size + 4 * pairs
    if upload.size < end + (frames if sieve != 1 else 0):
        raise upload.error(f"the file is cut off: it is too short for {rows} frames.")
    present = None
    if sieve != 1:
        present = np.flatnonzero(mapped(upload.path, "S1", (frames,), end) == b"F")
        if len(present) != rows:
            raise upload.error(f"its sieve marks {len(present)} frames, but the matrix has {rows}.")
    values = mapped(upload.path, "<f4", (pairs,), _HEADER.size)
    return Matrix(
        format="cpptraj-cmatrix",
        values=values,
        unit="angstrom",
        order="scipy",
        frames=present,
        total=frames,
    )


def read_netcdf(upload: Upload, folder: Path, work: Work) -> Matrix:
    """The variable `matrix` and, if frames were sieved, `actual_frames`."""
    try:
        with netcdf_file(upload.path, mmap=True) as file:
            values = new_array(upload, folder, file.variables["matrix"].shape, np.float32, work)
            values[:] = file.variables["matrix"].data
            sieved = "actual_frames" in file.variables
            present = file.variables["actual_frames"].data.astype(np.int64) if sieved else None
            total = file.dimensions.get("n_original_frames")
    except (KeyError, ValueError, TypeError, IndexError) as error:
        raise upload.error("the NetCDF file is damaged or cut off.") from error
    return Matrix(
        format="cpptraj-netcdf",
        values=values,
        unit="angstrom",
        order="scipy",
        frames=present,
        total=total,
    )
