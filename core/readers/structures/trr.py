"""GROMACS's full-precision trajectories. A frame that holds no coordinates is no frame here."""

import struct
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.model.arrays import Indices
from core.readers.structures.binary import (
    PADDING,
    Header,
    Index,
    damaged,
    fetch,
    first_zeroed,
    index_frames,
)
from core.readers.structures.source import Chunk, Source, batches
from core.readers.upload import Upload, remember
from core.work import Work

_SIZES = struct.Struct(">11i8x")
"""The bytes in each of ten blocks, and the number of atoms. The time follows."""
_LONGEST_TITLE = 256


def read(upload: Upload, work: Work) -> Source:
    """A frame is a title, the sizes of its blocks, and those: a box, coordinates, velocities..."""
    head = upload.head.ljust(2 * _LONGEST_TITLE, b"\0")
    title = int.from_bytes(head[8:12])
    if title > _LONGEST_TITLE:
        raise damaged(upload, 0)
    sizes_at = 12 + (title + 3) // 4 * 4
    time_at, n_atoms = sizes_at + _SIZES.size, _SIZES.unpack_from(head, sizes_at)[-1]
    if not 0 < 12 * n_atoms <= upload.size:
        raise damaged(upload, 0)

    def parse(head: bytes) -> Header | None:
        _, _, box, virial, pressure, _, _, x, v, f, count = _SIZES.unpack_from(head, sizes_at)
        width = box // 9 or max(x, v, f) // (3 * n_atoms)
        if (
            count != n_atoms
            or width not in (4, 8)
            or not {box, virial, pressure} <= {0, 9 * width}
            or not {x, v, f} <= {0, 3 * n_atoms * width}
        ):
            return None
        (time,) = struct.unpack_from(">f" if width == 4 else ">d", head, time_at)
        start = time_at + 2 * width + box + virial + pressure
        to_box = box + virial + pressure if box else 0
        return Header(start + x + v + f, time, start if x else None, [width, to_box])

    index = remember(
        upload,
        "index",
        Index,
        lambda _: index_frames(upload, head[:12], time_at + 8, parse, work.advance),
    )
    rows = np.asarray(index.rows)

    def reals(offsets: Indices, count: int) -> NDArray[Any]:
        width = rows[0, 2]
        return (
            fetch(upload, offsets, count * width)[:-PADDING].view(f">f{width}").reshape(-1, count)
        )

    def chunks(numbers: Indices, atoms: Indices) -> Iterator[Chunk]:
        count = 3 * (int(atoms.max()) + 1)
        usual = reals(rows[[0, -1], 0], count)
        for batch in batches(numbers, count // 3):
            offsets, _, widths, to_boxes = rows[batch].T
            if (widths != rows[0, 2]).any():
                raise upload.error("its frames are in both single and double precision.")
            values = reals(offsets, count)
            if (bad := first_zeroed(values, usual)) is not None:
                raise damaged(upload, int(batch[bad]), int(offsets[bad]))
            boxes = np.where(to_boxes[:, None] > 0, reals(offsets - to_boxes, 9), 0)
            with np.errstate(all="ignore"):
                positions = values.reshape(len(batch), -1, 3).take(atoms, axis=1).astype(np.float32)
                chunk = Chunk(10 * positions, 10 * boxes.astype(np.float32).reshape(-1, 3, 3))
            yield chunk

    return index.source(upload, n_atoms, chunks)
