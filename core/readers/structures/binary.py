"""What the binary trajectories share: fetching frames' bytes, and telling damage from data."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.errors import InputError
from core.model.arrays import Indices
from core.model.frames import Frames
from core.readers.structures.source import CUT_OFF, Chunk, Source
from core.readers.times import in_picoseconds
from core.readers.upload import Array, Parsed, Upload

PADDING = 256
"""Zeros after the bytes that `fetch` gives, which a decoder may read ahead into."""
_BLOCK = 32
"""So many numbers on end that are all exactly 0 are a block that the disk lost."""


def damaged(upload: Upload, frame: int, byte: int | None = None) -> InputError:
    """The error for a trajectory that is sound up to a frame."""
    place = f"frame {frame} (counting from 0)" + (f", near byte {byte:,}" if byte else "")
    cure = "Upload"
    if frame:
        cure = (
            f"Give end={frame} to use the frames before it, though `end` cuts every run of the "
            "job there. Or upload"
        )
    return upload.error(
        f"the trajectory is damaged in {place}. A crashed run with its restart appended does "
        f"that, and so does a failing disk. {cure} an intact copy, with each restart as a file "
        "of its own."
    )


def fetch(upload: Upload, offsets: Indices, sizes: Indices | int) -> NDArray[np.uint8]:
    """Some stretches of a file, end to end, and then the padding."""
    sizes = np.broadcast_to(sizes, offsets.shape)
    places = np.r_[0, np.cumsum(sizes)]
    data = np.empty(places[-1] + PADDING, np.uint8)
    data[-PADDING:] = 0
    # Stretches that follow each other in the file are read as one.
    firsts = np.flatnonzero(np.r_[True, offsets[1:] != (offsets + sizes)[:-1]])
    parts = np.split(data[:-PADDING], places[firsts[1:]])
    with upload.path.open("rb") as file:
        for part, offset in zip(parts, offsets[firsts].tolist(), strict=True):
            file.seek(offset)
            file.readinto(part.data)
    return data


def first_zeroed(rows: NDArray[Any], usual: NDArray[Any]) -> int | None:
    """The first of some frames, each a row of numbers, in which a block has been zeroed.

    Numbers that are 0 in the `usual` rows too, as for a frozen sheet at z = 0, do not count.
    """
    length = rows.shape[-1] // _BLOCK * _BLOCK
    suspects = (rows[..., :length:_BLOCK] == 0) & (usual[..., :length:_BLOCK] != 0).any(axis=0)
    for *row, block in np.argwhere(suspects).tolist():
        numbers = rows[tuple(row)]
        # A flat molecule has a whole axis of zeros.
        is_flat = len(row) > 1 and not numbers.any()
        if not numbers[block * _BLOCK :][:_BLOCK].any() and not is_flat:
            return int(row[0])
    return None


@dataclass
class Header:
    """What a frame's header says, in a format whose frames differ in length."""

    size: int
    """Of the whole frame, in bytes."""
    time: float
    start: int | None = 0
    """Where its coordinates are, from its beginning; None if it holds none."""
    layout: list[int] = field(default_factory=list)
    """What else the format's reader needs to know of it."""


class Index(Parsed):
    """Where the frames with coordinates are."""

    rows: Array
    """For each: the offset of its coordinates, the offset of its end, and its layout."""
    times: Array
    cut_off: bool
    damaged_at: int | None
    """The byte beyond which frames no longer follow each other."""

    def source(
        self, upload: Upload, n_atoms: int, read: Callable[[Indices, Indices], Iterator[Chunk]]
    ) -> Source:
        """The file, given the function that reads its frames."""
        count = len(self.rows)
        damage = None if self.damaged_at is None else damaged(upload, count, self.damaged_at)
        if not count:
            raise damage or upload.error("the file holds no complete frame of coordinates.")
        frames = Frames.of_file(count, upload.name, times=in_picoseconds(np.asarray(self.times)))
        return Source(n_atoms, frames, read, notes=[CUT_OFF] if self.cut_off else [], damage=damage)


def index_frames(
    upload: Upload,
    signature: bytes,
    header_size: int,
    parse: Callable[[bytes], Header | None],
    advance: Callable[[], None],
) -> Index:
    """Go from header to header. Each frame must end just where the next one starts.

    Every frame starts with `signature`. `parse` gives None for what cannot be a header.
    """
    rows, times, size = [], [], upload.size
    offset = before = 0
    cut_off, damaged_at = False, None
    with upload.path.open("rb") as file:
        while offset < size:
            head = os.pread(file.fileno(), header_size, offset)
            header = parse(head.ljust(header_size, b"\0")) if head.startswith(signature) else None
            if header and offset + header.size <= size:
                if header.start is not None:
                    rows.append((offset + header.start, offset + header.size, *header.layout))
                    times.append(header.time)
                before, offset = offset, offset + header.size
                if not len(rows) % 4096:
                    advance()
                continue
            if header:
                cut_off = signature not in os.pread(file.fileno(), size - offset, offset + 1)
            else:
                cut_off = len(head) < header_size and signature.startswith(head[: len(signature)])
            if not cut_off:
                # The frame before may be the one that was cut short or overwritten.
                damaged_at = before
                if rows and rows[-1][1] == offset:
                    del rows[-1], times[-1]
            break
    exact = np.array(times)
    narrow = exact.astype(np.float32)
    return Index(
        rows=np.array(rows, np.intp),
        times=narrow if np.array_equal(narrow, exact) else exact,
        cut_off=cut_off,
        damaged_at=damaged_at,
    )
