"""The trajectories of CHARMM, NAMD and OpenMM.

They are Fortran records, each between two copies of its length, which show any damage.
"""

from bisect import bisect_left
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.model.arrays import Indices, Positions
from core.model.frames import Frames
from core.readers.structures.binary import PADDING, damaged, fetch, first_zeroed
from core.readers.structures.source import CUT_OFF, Chunk, Source, batches, box_vectors
from core.readers.times import in_picoseconds
from core.readers.upload import Upload
from core.work import Work

_AKMA = 0.04888821
"""CHARMM's unit of time, in picoseconds."""
_NO_TIME_STEP = (0.001, 0.020455, 1.0)
"""What cpptraj and VMD's plugin write for the step, with one step a frame, whatever the times."""


class _Header(NamedTuple):
    size: int
    order: str
    marker: str
    """The type of a record's length."""
    n_atoms: int
    n_frames: int
    has_cell: bool
    n_axes: int
    moving: Indices | None
    """If some atoms are fixed, the others. Only the first frame holds all."""
    first_step: int
    steps_a_frame: int
    time_step: float

    def layout(self, n_atoms: int) -> np.dtype[Any]:
        """Of a frame."""

        def record(kind: str, count: int) -> list[Any]:
            values = "values", self.order + kind, (count,)
            return [("before", self.marker), values, ("after", self.marker)]

        cell = [("cell", record("f8", 6))] if self.has_cell else []
        return np.dtype([*cell, ("axes", record("f4", n_atoms), (self.n_axes,))])

    def times(self, count: int) -> NDArray[np.float64] | None:
        """The frames' times, unless the header only holds placeholders."""
        is_placeholder = self.steps_a_frame == 1 and round(self.time_step, 6) in _NO_TIME_STEP
        if is_placeholder or self.steps_a_frame <= 0 or not 0 < self.time_step < np.inf:
            return None
        # Programs differ in the last digits of the unit, and a time step is a round number.
        step = float(f"{self.time_step * _AKMA:.5g}")
        return in_picoseconds((self.first_step + np.arange(count) * self.steps_a_frame) * step)


def _header(upload: Upload) -> _Header:
    width = 4 if upload.head[4:8] == b"CORD" else 8
    order = "<" if upload.head[0] else ">"
    marker = f"{order}i{width}"
    with upload.path.open("rb") as file:

        def record(*, is_title: bool = False) -> bytes:
            before = file.read(width).ljust(width, b"\xff")
            size = int(np.frombuffer(before, marker)[0])
            content = file.read(size) if 0 < size < upload.size else b""
            # Older MDAnalysis gave the title the length of two lines, and wrote three.
            if is_title and content and int.from_bytes(content[:4], "little") == 3 and size == 164:
                content += file.read(80)
            if not content or size % 4 or file.read(width) != before:
                raise upload.error("the trajectory is damaged or cut off in its header.")
            return content

        control, _, count = record()[4:].ljust(80), record(is_title=True), record()
        settings = np.frombuffer(control, f"{order}i4").tolist()
        n_atoms, is_charmm = int(np.frombuffer(count, f"{order}i4")[0]), bool(settings[19])
        moving = np.frombuffer(record(), f"{order}i4").astype(np.intp) - 1 if settings[8] else None
        if not 0 < 12 * n_atoms <= upload.size or (
            moving is not None and not 0 <= moving.min() <= moving.max() < n_atoms
        ):
            raise upload.error("the trajectory is damaged or cut off in its header.")
        return _Header(
            size=file.tell(),
            order=order,
            marker=marker,
            n_atoms=n_atoms,
            n_frames=settings[0],
            has_cell=is_charmm and bool(settings[10]),
            n_axes=4 if is_charmm and settings[11] == 1 else 3,
            moving=moving,
            first_step=settings[1],
            steps_a_frame=settings[2],
            time_step=np.frombuffer(control, order + ("f4" if is_charmm else "f8"), 1, 36).item(),
        )


def _sound(frames: NDArray[Any]) -> NDArray[np.bool_]:
    """Which frames have all their records' lengths in place."""
    sound = np.ones(len(frames), bool)
    for name in frames.dtype.names or ():
        records = frames[name].reshape(len(frames), -1)
        size = records["values"][0, 0].nbytes
        sound &= ((records["before"] == size) & (records["after"] == size)).all(axis=1)
    return sound


def _boxes(cells: NDArray[np.float64]) -> Positions:
    """A cell: a, gamma, b, beta, alpha, c, in degrees or cosines; or CHARMM's symmetric matrix."""
    lengths, angles = cells[:, [0, 2, 5]], cells[:, [4, 3, 1]]
    if (np.abs(angles) <= 1).all():
        return box_vectors(lengths, angles)
    if (angles >= 30).all():
        return box_vectors(lengths, np.cos(np.radians(angles)))
    return cells[:, [[0, 1, 3], [1, 2, 4], [3, 4, 5]]].astype(np.float32)


def read(upload: Upload, work: Work) -> Source:
    """All frames but the first have one size, so the file's size gives their number."""
    header = _header(upload)
    whole = header.layout(header.n_atoms)
    later = whole if header.moving is None else header.layout(len(header.moving))
    origin = header.size + whole.itemsize - later.itemsize
    count, spare = divmod(upload.size - origin, later.itemsize)
    if count < 1:
        raise upload.error("the file holds no complete frame.")

    def records(numbers: Indices) -> NDArray[Any]:
        offsets = origin + numbers * later.itemsize
        return fetch(upload, offsets, later.itemsize)[:-PADDING].view(later)

    def is_damaged(number: int) -> bool:
        return not _sound(records(np.array([number]))).all()

    first = fetch(upload, np.array([header.size]), whole.itemsize)[:-PADDING].view(whole)
    if not _sound(first).all():
        raise damaged(upload, 0)
    notes, damage = [], None
    if count > 1 and is_damaged(count - 1):
        # Bytes that were lost or added shift all later frames, and may be in the last that fits.
        count = max(bisect_left(range(count), True, 1, key=is_damaged) - 1, 1)
        damage = damaged(upload, count, origin + count * later.itemsize)
    elif spare:
        notes.append(CUT_OFF)
    if not damage and header.n_frames > count + bool(spare):
        notes.append(f"The header promises {header.n_frames:,} frames, and there are {count:,}.")
    usual = records(np.array([min(1, count - 1), count - 1]))["axes"]["values"]

    def load(batch: Indices) -> NDArray[Any]:
        """Frames with all their atoms."""
        is_first = batch[0] == 0 and header.moving is not None
        frames = first if is_first else records(batch)
        zeroed = None if is_first else first_zeroed(frames["axes"]["values"], usual)
        for bad in np.flatnonzero(~_sound(frames)).tolist() + ([] if zeroed is None else [zeroed]):
            raise damaged(upload, int(batch[bad]), int(origin + batch[bad] * later.itemsize))
        if is_first or header.moving is None:
            return frames
        filled = np.repeat(first, len(batch))
        filled["axes"]["values"][:, :, header.moving] = frames["axes"]["values"]
        if header.has_cell:
            filled["cell"] = frames["cell"]
        return filled

    def chunks(numbers: Indices, atoms: Indices) -> Iterator[Chunk]:
        for batch in [numbers[:1], *batches(numbers[1:], header.n_atoms)]:
            frames = load(batch)
            positions = frames["axes"]["values"][:, :3].transpose(0, 2, 1).take(atoms, axis=1)
            cells = frames["cell"]["values"] if header.has_cell else np.zeros((len(batch), 6))
            with np.errstate(all="ignore"):
                chunk = Chunk(positions.astype(np.float32, copy=False), _boxes(cells))
            yield chunk

    frames = Frames.of_file(count, upload.name, times=header.times(count))
    return Source(header.n_atoms, frames, chunks, notes=notes, damage=damage)
