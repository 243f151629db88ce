"""GROMACS's compressed trajectories.

A frame is a header and a stream of bits. The stream holds each atom's place on a grid: in full, or
as a small step from the atom before. The usual decoder trusts the stream, and a damaged one makes
it write out of bounds. This one checks each value, and stops after the last atom that is wanted.
"""

import struct
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from core.jit import inline, kernel
from core.model.arrays import Indices, Positions
from core.readers.structures.binary import Header, Index, damaged, fetch, index_frames
from core.readers.structures.source import Chunk, Source, batches
from core.readers.upload import Upload, remember
from core.work import Work

Bytes = NDArray[np.uint8]

_WIDE_MAGIC = 2023
"""Such frames give the length of their stream in 64 bits."""
_UNCOMPRESSED = 9
"""So many atoms or fewer are stored as plain floats."""
_BOX, _BODY, _STREAM = 16, 56, 92
"""Offsets in a frame."""
_MOST_BYTES = 13
"""For one atom."""
_ZEROS = 32
"""No stream holds so many zero bytes on end, so they are a block that the disk lost."""
_FIRST_STEP = 9
_STEPS = np.floor(2 ** (np.arange(73) / 3) + 1e-6).astype(np.int64)
"""How far a step of so many bits reaches along each axis."""
_STEPS[[37, 57, 69]] = 5060, 524_287, 8_388_607  # where the format departs from its rule


def read(upload: Upload, work: Work) -> Source:
    """Frames are found by their headers, before any is decoded."""
    magic, n_atoms = struct.unpack_from(">ii", upload.head.ljust(8))
    # Even the best compression leaves a few bits for each atom.
    if not 0 < n_atoms <= 8 * upload.size:
        raise damaged(upload, 0)
    fields = struct.Struct(">12xf36xi32x" + ("q" if magic == _WIDE_MAGIC else "i"))

    def parse(head: bytes) -> Header | None:
        time, count, length = fields.unpack(head)
        if count != n_atoms:
            return None
        if n_atoms <= _UNCOMPRESSED:
            return Header(_BODY + 12 * n_atoms, time)
        if not n_atoms // 8 <= length <= _MOST_BYTES * n_atoms:
            return None
        return Header(fields.size + (length + 3) // 4 * 4, time)

    index = remember(
        upload,
        "index",
        Index,
        lambda _: index_frames(upload, upload.head[:8], fields.size, parse, work.advance),
    )

    def chunks(numbers: Indices, atoms: Indices) -> Iterator[Chunk]:
        wanted = int(atoms.max()) + 1
        for batch in batches(numbers, wanted):
            offsets, ends = np.asarray(index.rows)[batch].T
            sizes = np.minimum(ends - offsets, fields.size + _MOST_BYTES * (wanted + 12))
            data, starts = fetch(upload, offsets, sizes), np.cumsum(sizes) - sizes
            if n_atoms <= _UNCOMPRESSED:
                positions = _floats(data, starts + _BODY, 3 * n_atoms).reshape(len(batch), -1, 3)
            else:
                positions = np.empty((len(batch), wanted, 3), np.float32)
                bad = _decode_frames(data, starts, sizes, fields.size, n_atoms, positions)
                if bad >= 0:
                    raise damaged(upload, int(batch[bad]), int(offsets[bad]))
            boxes = _floats(data, starts + _BOX, 9).reshape(-1, 3, 3)
            with np.errstate(all="ignore"):
                chunk = Chunk(10 * positions.take(atoms, axis=1), 10 * boxes)
            yield chunk

    return index.source(upload, n_atoms, chunks)


def prepare() -> None:
    """Compile the decoder, or load it, by decoding no frames."""
    none = np.empty(0, np.intp)
    _decode_frames(np.empty(0, np.uint8), none, none, _STREAM, 0, np.empty((0, 0, 3), np.float32))


def _floats(data: Bytes, starts: Indices, count: int) -> Positions:
    return np.asarray(data[starts[:, None] + np.arange(4 * count)].view(">f4"), np.float32)


@inline
def _word(data: Bytes, bit: int) -> np.uint64:
    """The bits from one on, of which the top 57 are sure to be filled."""
    word = np.uint64(0)
    for byte in range(8):
        word = (word << np.uint64(8)) | np.uint64(data[np.uint64((bit >> 3) + byte)])
    return word << np.uint64(bit & 7)


@inline
def _bits(data: Bytes, bit: int, count: int) -> int:
    return int(np.int64(_word(data, bit) >> np.uint64(64 - count)))


@inline
def _int32(data: Bytes, byte: int) -> int:
    return int(np.int64(_word(data, 8 * byte)) >> 32)


@inline
def _low_byte_first(data: Bytes, bit: int, count: int) -> np.uint64:
    """A number of up to 56 bits, stored byte by byte from the lowest, and then its top bits."""
    word, value = _word(data, bit), np.uint64(0)
    for byte in range(8):
        value |= ((word >> np.uint64(56 - 8 * byte)) & np.uint64(255)) << np.uint64(8 * byte)
    whole = np.uint64(count & ~7)
    top = ((value >> whole) & np.uint64(255)) >> np.uint64(8 - (count & 7))
    return (value & ((np.uint64(1) << whole) - np.uint64(1))) | (top << whole)


@inline
def _three(data: Bytes, bit: int, count: int, second: int, third: int) -> tuple[int, int, int]:
    """The x, y, z of the number (x * second + y) * third + z, which has up to 72 bits."""
    if count <= 56:
        rest, z = divmod(_low_byte_first(data, bit, count), np.uint64(third))
    else:
        high, carry = divmod(_low_byte_first(data, bit + 32, count - 32), np.uint64(third))
        low, z = divmod((carry << np.uint64(32)) | _low_byte_first(data, bit, 32), np.uint64(third))
        rest = (min(high, np.uint64(1 << 28)) << np.uint64(32)) + low
    x, y = divmod(rest, np.uint64(second))
    return int(np.int64(x)), int(np.int64(y)), int(np.int64(z))


@inline
def _bit_length(high: int, low: int = 0) -> int:
    """Of high * 2^24 + low."""
    high, low = high + (low >> 24), low & 0xFFFFFF
    length, rest = (24, high) if high else (0, low)
    while rest:
        length, rest = length + 1, rest >> 1
    return length


@inline
def _decode(data: Bytes, start: int, size: int, stream: int, n_atoms: int, out: Positions) -> bool:
    """The first atoms of one frame, of which `size` bytes are at hand. False if it is damaged."""
    precision = np.uint32(_bits(data, 8 * (start + _BODY), 32)).view(np.float32)
    x0, y0, z0 = _int32(data, start + 60), _int32(data, start + 64), _int32(data, start + 68)
    nx = _int32(data, start + 72) - x0 + 1
    ny = _int32(data, start + 76) - y0 + 1
    nz = _int32(data, start + 80) - z0 + 1
    if not (1e-3 < precision < 1e10 and min(nx, ny, nz) > 0):
        return False
    scale = np.float32(1 / np.float64(precision))
    # A grid too wide for one number stores each axis apart.
    apart = max(nx, ny, nz) > 0xFFFFFF
    x_bits, y_bits, z_bits = _bit_length(0, nx), _bit_length(0, ny), _bit_length(0, nz)
    if apart:
        full_bits = x_bits + y_bits + z_bits
    else:
        full_bits = _bit_length((nx * ny >> 24) * nz, (nx * ny & 0xFFFFFF) * nz)
    step_bits, length = _int32(data, start + 84), _int32(data, start + stream - 4)
    bit, last_bit = 8 * (start + stream), 8 * (start + size)
    atom = steps = 0
    while atom < len(out):
        if apart:
            x, y = _bits(data, bit, x_bits), _bits(data, bit + x_bits, y_bits)
            z = _bits(data, bit + x_bits + y_bits, z_bits)
        else:
            x, y, z = _three(data, bit, full_bits, ny, nz)
        bit += full_bits + 1
        change = 0
        if _bits(data, bit - 1, 1):  # otherwise as many steps follow as the last time
            code = _bits(data, bit, 5)
            steps, change, bit = code // 3, code % 3 - 1, bit + 5
        if atom + steps >= n_atoms or (steps and not _FIRST_STEP <= step_bits < len(_STEPS)):
            return False
        for step in range(steps + 1):
            if step:
                reach = _STEPS[step_bits]
                dx, dy, dz = _three(data, bit, step_bits, reach, reach)
                x, y, z = x + dx - reach // 2, y + dy - reach // 2, z + dz - reach // 2
                bit += step_bits
            if not (0 <= x < nx and 0 <= y < ny and 0 <= z < nz):
                return False
            # The first two are stored the other way round, which suits water.
            place = atom + (1 - step if steps and step < 2 else step)
            if place < len(out):
                out[place, 0] = np.float32(x + x0) * scale
                out[place, 1] = np.float32(y + y0) * scale
                out[place, 2] = np.float32(z + z0) * scale
        atom, step_bits = atom + steps + 1, step_bits + change
        if bit > last_bit:
            return False
    zeros = 0
    for byte in range(start + stream, bit >> 3):
        zeros = 0 if data[np.uint64(byte)] else zeros + 1
        if zeros == _ZEROS:
            return False
    return atom < n_atoms or (bit + 7) // 8 - start - stream == length


@kernel
def _decode_frames(
    data: Bytes, starts: Indices, sizes: Indices, stream: int, n_atoms: int, out: Positions
) -> int:
    """Fill `out`, in nm. Returns the first frame that is damaged, or -1."""
    for frame in range(len(starts)):
        if not _decode(data, starts[frame], sizes[frame], stream, n_atoms, out[frame]):
            return frame
    return -1
