"""Trajectories in HDF5: H5MD, and MDTraj's own layout, which also holds a topology.

They are read with pyfive. The HDF5 library itself can crash on a damaged file, and follows links
to other files on the server.
"""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.errors import InputError
from core.model.arrays import Indices, Positions
from core.model.frames import Frames
from core.model.molecule import Molecule
from core.readers.structures.binary import damaged, first_zeroed
from core.readers.structures.source import Chunk, Source, batches, box_vectors
from core.readers.times import in_picoseconds, time_unit
from core.readers.upload import Upload
from core.work import Work

_ANGSTROMS = {"nm": 10.0, "nanometer": 10.0, "angstrom": 1.0, "a": 1.0, "å": 1.0, "pm": 0.01}


class _Layout(NamedTuple):
    positions: Any
    """The data set, shaped (frames, atoms, 3)."""
    times: Any
    boxes: Callable[[int], Positions | None]
    """Given the number of frames, all their boxes."""
    molecule: Molecule | None = None


def _unit(dataset: Any) -> str:
    unit = dataset.attrs.get("unit", dataset.attrs.get("units", ""))
    return (unit.decode(errors="replace") if isinstance(unit, bytes) else str(unit)).lower()


def _scale(dataset: Any) -> np.float32:
    if (unit := re.sub("s$", "", _unit(dataset))) not in _ANGSTROMS:
        raise InputError(
            f"its lengths are in '{unit or 'no stated unit'}', and must be in nm or ångström. "
            "Save it with units, or as XTC or DCD."
        )
    return np.float32(_ANGSTROMS[unit])


def _h5md(file: Any) -> _Layout:
    groups = [each for each in file["particles"].values() if "position" in each]
    if len(groups) != 1:
        raise InputError(f"it has {len(groups)} groups of particles with positions, and needs one.")
    (group,), position = groups, groups[0]["position"]

    def boxes(count: int) -> Positions | None:
        if "box" not in group or "edges" not in group["box"]:
            return None
        edges = group["box"]["edges"]
        is_fixed = hasattr(edges, "shape")
        dataset = edges if is_fixed else edges["value"]
        values = np.asarray(dataset[()], np.float32) * _scale(
            dataset if _unit(dataset) else position["value"]
        )
        values = values[None] if is_fixed else values
        # A box with right angles may be given by its three sides.
        vectors = values[:, :, None] * np.eye(3, dtype=np.float32) if values.ndim == 2 else values
        return np.broadcast_to(vectors, (count, 3, 3))

    return _Layout(position["value"], position.get("time"), boxes)


def _mdtraj(file: Any) -> _Layout:
    """Amber's NetCDF-4 has the same names, and no topology."""

    def boxes(count: int) -> Positions | None:
        if "cell_lengths" not in file:
            return None
        lengths = file["cell_lengths"][()] * _scale(file["cell_lengths"])
        vectors = box_vectors(lengths, np.cos(np.radians(file["cell_angles"][()])))
        return np.broadcast_to(vectors, (count, 3, 3))

    molecule = _molecule(json.loads(file["topology"][()][0])) if "topology" in file else None
    return _Layout(file["coordinates"], file.get("time"), boxes, molecule)


def _molecule(topology: dict[str, Any]) -> Molecule:
    atoms = sorted(
        (
            atom["index"],
            atom["name"],
            residue["name"],
            residue.get("resSeq", residue["index"]),
            chain.get("chain_id") or chr(ord("A") + chain["index"] % 26),
            "" if atom.get("element") in (None, "VS") else atom["element"],
        )
        for chain in topology["chains"]
        for residue in chain["residues"]
        for atom in residue["atoms"]
    )
    _, names, resnames, resids, chains, elements = map(np.array, zip(*atoms, strict=True))
    # MDTraj knows the bonds of standard residues only, so the graph is not taken as whole.
    bonds = np.array([each[:2] for each in topology.get("bonds", ())], np.intp).reshape(-1, 2)
    blank = np.full(len(names), "")
    return Molecule(names, resnames, resids.astype(np.intp), blank, chains, chains, elements, bonds)


@contextmanager
def _opened(upload: Upload) -> Iterator[_Layout]:
    import pyfive  # slow to import

    try:
        with (
            upload.path.open("rb") as handle,
            pyfive.File(handle) as file,
            np.errstate(all="ignore"),
        ):
            yield _h5md(file) if "particles" in file else _mdtraj(file)
    except InputError:
        raise
    except Exception as error:  # it raises whatever a damaged file leads to
        raise upload.error(
            "this HDF5 file is damaged or cut off, or is no trajectory in the layout of H5MD or "
            "MDTraj."
        ) from error


def _rows(dataset: Any, numbers: Indices) -> NDArray[np.float32]:
    """Some frames. Each read of the file takes whole chunks, so close frames are read together."""
    first, last = int(numbers[0]), int(numbers[-1])
    if last - first < 4 * len(numbers):
        return np.asarray(dataset[first : last + 1], np.float32)[numbers - first]
    return np.array([dataset[number] for number in numbers.tolist()], np.float32)


def read(upload: Upload, work: Work) -> Source:
    """Lengths and times are in the units that the file states."""
    with _opened(upload) as layout:
        count, n_atoms, axes = map(int, layout.positions.shape)
        work.limits.check("max_frames", count, f"{upload.name} has")
        work.limits.check("max_memory", 100 * n_atoms, f"{upload.name} needs")
        # Nothing compresses coordinates a hundredfold, and each frame has its time.
        has_times = layout.times is not None and len(layout.times.shape) == 1
        if (
            axes != 3
            or count * n_atoms > 10 * upload.size
            or (has_times and layout.times.shape != (count,))
        ):
            raise damaged(upload, 0)
        scale, boxes, molecule, times = (
            _scale(layout.positions),
            layout.boxes(count),
            layout.molecule,
            None,
        )
        if has_times and (unit := time_unit(_unit(layout.times))):
            times = in_picoseconds(np.asarray(layout.times[()]), unit)
        usual = _rows(layout.positions, np.unique([0, count - 1]))
        if molecule and len(molecule) != n_atoms:
            raise damaged(upload, 0)

    def chunks(numbers: Indices, atoms: Indices) -> Iterator[Chunk]:
        with upload.blamed(), _opened(upload) as layout:
            for batch in batches(numbers, n_atoms):
                positions = _rows(layout.positions, batch)
                flat = positions.reshape(len(batch), -1)
                if (bad := first_zeroed(flat, usual.reshape(len(usual), -1))) is not None:
                    raise damaged(upload, int(batch[bad]))
                cells = np.zeros((len(batch), 3, 3), np.float32) if boxes is None else boxes[batch]
                yield Chunk(scale * positions.take(atoms, axis=1), cells)

    frames = Frames.of_file(count, upload.name, times=times)
    return Source(n_atoms, frames, chunks, molecule, scale * usual[0] if molecule else None)
