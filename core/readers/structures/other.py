"""Structures and trajectories in any other format that MDAnalysis reads."""

from collections.abc import Iterator
from typing import Any

from MDAnalysis.coordinates.core import get_reader_for

from core.chemistry.periodic import NO_BOX
from core.model.arrays import Indices, Positions
from core.model.frames import Frames
from core.model.molecule import Molecule
from core.readers.foreign import failures_explained, library_format, parse_topology
from core.readers.structures.source import Source, chunked
from core.readers.structures.topologies import to_molecule
from core.readers.upload import Upload
from core.work import Work


def read(upload: Upload, work: Work) -> Source:
    """A format without atoms' names waits for its topology. None has times to rely on."""
    name = library_format(upload) or ""
    work.limits.check("max_memory", min(30 * upload.size, 10**9), f"{upload.name} needs")
    if (topology := parse_topology(upload, name)) is None:
        return Source(0, given=lambda given: _frames(upload, name, given.n_atoms, None))
    with failures_explained(upload, name):
        molecule = to_molecule(topology)
    try:
        get_reader_for("", name)
    except ValueError:
        return Source(len(molecule), molecule=molecule)
    return _frames(upload, name, len(molecule), molecule)


def _frames(upload: Upload, name: str, n_atoms: int, molecule: Molecule | None) -> Source:
    def opened() -> Any:
        return get_reader_for("", name)(str(upload.path), n_atoms=n_atoms)

    with failures_explained(upload, name), opened() as reader:
        count, found, first = reader.n_frames, reader.n_atoms, reader.ts.positions.copy()

    def frames(numbers: Indices, atoms: Indices) -> Iterator[tuple[Positions, Positions]]:
        with failures_explained(upload, name), opened() as reader:
            for number in numbers.tolist():
                frame = reader[number]
                box = frame.triclinic_dimensions
                yield frame.positions[atoms], NO_BOX if box is None else box

    return Source(
        n_atoms=found,
        frames=Frames.of_file(count, upload.name),
        read=lambda numbers, atoms: chunked(frames(numbers, atoms), 16 * found),
        molecule=molecule,
        positions=first,
    )
