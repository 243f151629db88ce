"""The pairwise caches of cpptraj's `cluster`, in scipy's order."""

import re
import struct
from pathlib import Path

import numpy as np
from scipy.io import netcdf_file

from core.errors import InputError
from core.model.distances import DistanceUnit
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
    if sieve == 1 and (rows != frames or upload.size > end + frames):
        raise upload.error("its header is damaged: its count of frames does not fit its size.")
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
            metric = bytes(getattr(file, "MetricDescription", b"rms")).lower()
            total = file.dimensions.get("n_original_frames")
    except InputError:
        raise
    except Exception as error:  # SciPy raises whatever a damaged header leads to
        raise upload.error("the NetCDF file is damaged or cut off.") from error
    return Matrix(
        format="cpptraj-netcdf",
        values=values,
        unit=_unit(metric),
        order="scipy",
        frames=present,
        total=total,
    )


def _unit(metric: bytes) -> DistanceUnit | None:
    """Of what cpptraj clustered on: coordinates, or data sets of any kind."""
    if b"data set" not in metric and re.search(rb"rms|dme", metric):
        return "angstrom"
    return "degrees" if metric.startswith(b"torsion") else None
