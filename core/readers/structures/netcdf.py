"""Amber's NetCDF trajectories, whose convention has lengths in ångström and times in ps."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.io import netcdf_file

from core.model.arrays import Indices
from core.model.frames import Frames
from core.readers.structures.binary import damaged, first_zeroed
from core.readers.structures.source import CUT_OFF, Chunk, Source, batches, box_vectors
from core.readers.times import in_picoseconds
from core.readers.upload import Upload
from core.work import Work

_LONGEST_HEADER = 4096


def _values(file: Any, name: str, frames: Any) -> NDArray[np.float32]:
    variable = file.variables[name]
    with np.errstate(all="ignore"):
        values = variable.data[frames].astype(np.float32)
        return np.asarray(values * np.float32(getattr(variable, "scale_factor", 1)))


def read(upload: Upload, work: Work) -> Source:
    """The header counts the frames, and the file's size must agree."""
    try:
        with netcdf_file(upload.path) as file:
            shapes = {name: each.shape for name, each in file.variables.items()}
            size = sum(each.data.nbytes for each in file.variables.values())
            count, n_atoms, axes = shapes["coordinates"]
            has_box = shapes.get("cell_lengths") == shapes.get("cell_angles") == (count, 3)
            times = _values(file, "time", ...) if shapes.get("time") == (count,) else None
            usual = _values(file, "coordinates", [0, -1]).reshape(2, -1)
    except Exception as error:  # SciPy raises whatever a damaged header leads to
        raise upload.error(
            "this is no Amber NetCDF trajectory, or it is damaged or cut off. If the run crashed, "
            "cpptraj can write out the frames that are whole."
        ) from error
    uncounted = upload.size - size - _LONGEST_HEADER
    if axes != 3 or not n_atoms or uncounted > size / count:
        raise upload.error(
            f"the trajectory is damaged: its header counts {count:,} frames of {n_atoms:,} atoms, "
            "and the file holds more. Upload an intact copy, with each restart as its own file."
        )

    def chunks(numbers: Indices, atoms: Indices) -> Iterator[Chunk]:
        for batch in batches(numbers, n_atoms):
            # Opened for each batch, so that the solvent's pages do not pile up.
            with netcdf_file(upload.path) as file:
                positions = _values(file, "coordinates", batch)
                boxes = np.zeros((len(batch), 3, 3), np.float32)
                with np.errstate(all="ignore"):
                    if has_box:
                        cosines = np.cos(np.radians(_values(file, "cell_angles", batch)))
                        boxes = box_vectors(_values(file, "cell_lengths", batch), cosines)
            if (bad := first_zeroed(positions.reshape(len(batch), -1), usual)) is not None:
                raise damaged(upload, int(batch[bad]))
            yield Chunk(positions.take(atoms, axis=1), boxes)

    frames = Frames.of_file(
        count, upload.name, times=None if times is None else in_picoseconds(times)
    )
    return Source(n_atoms, frames, chunks, notes=[CUT_OFF] if uncounted > 0 else [])
