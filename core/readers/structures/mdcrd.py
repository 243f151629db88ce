"""Amber's text trajectories: a title, then ten numbers a line. Only a topology tells the frames."""

import re
from collections.abc import Iterator
from itertools import batched, islice

import numpy as np

from core.model.arrays import Indices, Positions
from core.model.frames import Frames
from core.readers.structures.source import CUT_OFF, Source, box_vectors, chunked, picked
from core.readers.text import lines
from core.readers.upload import Upload
from core.work import Work

_WIDTH = 8


def read(upload: Upload, work: Work) -> Source:
    """A file that waits for its topology."""
    return Source(0, given=lambda topology: _frames(upload, topology, work))


def _body(upload: Upload) -> Iterator[str]:
    """The lines of numbers. Replica exchange puts a line of its own above each frame."""
    stripped = map(str.rstrip, islice(lines(upload), 1, None))
    return (line for line in stripped if line and not re.match("H?REMD|RXSGLD", line))


def _frames(upload: Upload, topology: Source, work: Work) -> Source:
    n = topology.n_atoms
    full, rest = divmod(3 * n, 10)
    lengths = [10 * _WIDTH] * full + ([rest * _WIDTH] if rest else [])
    # A frame may end with a box: three lengths, and perhaps three angles.
    after = len(next(islice(_body(upload), len(lengths), None), ""))
    has_box = after in (3 * _WIDTH, 6 * _WIDTH) and after != lengths[0]
    lengths += [after] if has_box else []

    count, notes, frames = 0, [], batched(_body(upload), len(lengths), strict=False)
    for frame in frames:
        found = list(map(len, frame))
        if found == lengths:
            count += 1
        elif count and found[:-1] == lengths[: len(found) - 1] and not next(frames, None):
            notes.append(CUT_OFF)
        else:
            raise upload.error(
                f"frame {count} (counting from 0) does not have the topology's {n} atoms. Either "
                "the topology is another system's, or the file is damaged there."
            )
        work.advance()

    def positions(numbers: Indices, atoms: Indices) -> Iterator[tuple[Positions, Positions]]:
        for number, frame in picked(batched(_body(upload), len(lengths), strict=False), numbers):
            cells = np.frombuffer("".join(frame).encode("ascii", "replace"), f"S{_WIDTH}")
            try:
                xyz, cell = (
                    cells[: 3 * n].reshape(n, 3)[atoms].astype(np.float32),
                    cells[3 * n :].astype(float),
                )
            except ValueError as error:
                raise upload.error(
                    f"frame {number} (counting from 0) has a cell that is no number, as where a "
                    "coordinate overflows its columns. Write the trajectory as NetCDF."
                ) from error
            sides = cell[:3] if has_box else np.zeros(3)
            angles = cell[3:] if len(cell) == 6 else np.full(3, topology.box_angle)
            yield xyz, box_vectors(sides[None], np.cos(np.radians(angles))[None])[0]

    return Source(
        n_atoms=n,
        frames=Frames.of_file(count, upload.name),
        read=lambda numbers, atoms: chunked(positions(numbers, atoms), 4 * n),
        notes=notes,
    )
