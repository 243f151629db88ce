"""RMSDs between two sets of frames: one frame of the second set in each SIMD lane.

A pair's value does not depend on its lane or on the tile that it is in. So clustering from
coordinates sees the very numbers that a stored matrix would hold.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.jit import aligned, bare_kernel, inline, kernel
from core.simd import (
    LANES,
    Vector,
    any_lane,
    convert,
    full,
    load,
    maximum,
    minimum,
    sqrt,
    store,
    where,
)

Floats = NDArray[np.float32]
Indices = NDArray[np.intp]
_Nine = tuple[Vector, Vector, Vector, Vector, Vector, Vector, Vector, Vector, Vector]

_RUN = 3 * 96
"""float32 sums go into float64 after so many coordinates, before their rounding builds up."""
_TOGETHER = 16
"""Frames that meet one run of a block while it is in the first-level cache."""
_DOUBTFUL = 5e-4
"""Below this times the squared radius of gyration, in Å, float32 could be off by 3e-4 Å."""


class Measure(NamedTuple):
    """How frames, each a flat row of numbers, are compared."""

    fit: bool
    size: int
    """What the sum of squares is divided by: the number of atoms, or of torsions."""
    mappings: Indices
    """Orders of a row's numbers. The best one counts."""
    periods: Floats
    """For each number, `inf` unless it is an angle, which must lie within one period."""


@inline
def _centre(measure: Measure, frames: Floats, frame: int, out: Floats) -> float:
    """Copy a frame, centred if it is to be fitted. Returns its sum of squares."""
    x = y = z = norm = 0.0
    row = frames[frame]
    if not measure.fit:
        for i in range(len(row)):
            out[i] = row[i]
        return 0.0
    for atom in range(measure.size):
        x, y, z = x + row[3 * atom], y + row[3 * atom + 1], z + row[3 * atom + 2]
    a, b, c = (
        np.float32(x / measure.size),
        np.float32(y / measure.size),
        np.float32(z / measure.size),
    )
    for atom in range(measure.size):
        p, q, r = row[3 * atom] - a, row[3 * atom + 1] - b, row[3 * atom + 2] - c
        out[3 * atom], out[3 * atom + 1], out[3 * atom + 2] = p, q, r
        norm += np.float64(p) * p + np.float64(q) * q + np.float64(r) * r
    return norm


@inline
def _sums(x: Floats, row: int, block: Floats, begin: int, end: int, like: Any) -> _Nine:
    """Part of the 3 x 3 product of a frame with a block of frames, in the type of `like`."""
    xx = xy = xz = yx = yy = yz = zx = zy = zz = convert(full(0.0), like)
    for atom in range(begin // 3, end // 3):
        at = np.uint64(3 * atom)
        u = convert(load(block, 3 * atom * LANES), like)
        v = convert(load(block, (3 * atom + 1) * LANES), like)
        w = convert(load(block, (3 * atom + 2) * LANES), like)
        a, b, c = x[row, at], x[row, at + np.uint64(1)], x[row, at + np.uint64(2)]
        xx, xy, xz = xx + a * u, xy + a * v, xz + a * w
        yx, yy, yz = yx + b * u, yy + b * v, yz + b * w
        zx, zy, zz = zx + c * u, zy + c * v, zz + c * w
    return xx, xy, xz, yx, yy, yz, zx, zy, zz


@inline
def _products(
    x: Floats, first: int, last: int, block: Floats, like: Any, out: NDArray[np.float64]
) -> None:
    for begin in range(0, len(block), _RUN):
        for row in range(first, last):
            sums = _sums(x, row, block, begin, min(begin + _RUN, len(block)), like)
            for i in range(9):
                at, wide = (9 * row + i) * LANES, convert(sums[i], np.float64)
                store(out, at, wide + load(out, at) if begin else wide)


@inline
def _residual(m: NDArray[np.float64], row: int, half_norms: Vector, tolerance: float) -> Vector:
    """The least sum of squares over all rotations, by Theobald's (2005) polynomial."""
    at = 9 * row * LANES
    a1, a2, a3 = load(m, at), load(m, at + LANES), load(m, at + 2 * LANES)
    b1, b2, b3 = load(m, at + 3 * LANES), load(m, at + 4 * LANES), load(m, at + 5 * LANES)
    c1, c2, c3 = load(m, at + 6 * LANES), load(m, at + 7 * LANES), load(m, at + 8 * LANES)
    p, q, r = a1 * a1 + a2 * a2 + a3 * a3, b1 * b1 + b2 * b2 + b3 * b3, c1 * c1 + c2 * c2 + c3 * c3
    s, t, u = a1 * b1 + a2 * b2 + a3 * b3, a1 * c1 + a2 * c2 + a3 * c3, b1 * c1 + b2 * c2 + b3 * c3
    determinant = a1 * (b2 * c3 - b3 * c2) - a2 * (b1 * c3 - b3 * c1) + a3 * (b1 * c2 - b2 * c1)
    trace = p + q + r
    second, first = -2 * trace, -8 * determinant
    constant = 2 * (p * p + q * q + r * r + 2 * (s * s + t * t + u * u)) - trace * trace
    # Newton's steps fall towards the largest root. At a double one, as for a line, the slope is 0.
    root, enough = half_norms, half_norms * tolerance
    least_slope = half_norms * trace * 1e-7
    step = root + 1
    for _ in range(100):
        square = root * root
        value = ((square + second) * root + first) * root + constant
        slope = (4 * square + 2 * second) * root + first
        step = where((enough < step) & (least_slope < slope), maximum(value / slope, 0), 0)
        root = root - step
        if not any_lane(enough < step):
            break
    return 2 * (half_norms - root)


@inline
def _in_place(x: Floats, row: int, block: Floats, periods: Floats) -> Vector:
    total = full(0.0)
    for begin in range(0, len(block), _RUN):
        part = full(np.float32(0))
        for i in range(begin, min(begin + _RUN, len(block))):
            gap = abs(load(block, i * LANES) - x[row, np.uint64(i)])
            gap = minimum(gap, periods[np.uint64(i)] - gap)
            part = part + gap * gap
        total = total + convert(part, np.float64)
    return total


@bare_kernel
def _lower(
    measure: Measure,
    x: Floats,
    norms: NDArray[np.float64],
    block: Floats,
    block_norms: NDArray[np.float64],
    scratch: NDArray[np.float64],
    best: NDArray[np.float64],
) -> None:
    """Lower `best` to the sums of squares between a few frames and a block."""
    if measure.fit:
        _products(x, 0, len(x), block, np.float32, scratch)
    for row in range(len(x)):
        if measure.fit:
            half_norms = (load(block_norms, 0) + norms[row]) * 0.5
            squares = _residual(scratch, row, half_norms, 1e-6)
            doubtful = squares < half_norms * (half_norms * (_DOUBTFUL**2 / measure.size) + 1e-5)
            if any_lane(doubtful):
                _products(x, row, row + 1, block, np.float64, scratch)
                careful = _residual(scratch, row, half_norms, 1e-9)
                careful = minimum(careful, _in_place(x, row, block, measure.periods))
                squares = where(doubtful, careful, squares)
        else:
            squares = _in_place(x, row, block, measure.periods)
        store(best, row * LANES, minimum(load(best, row * LANES), squares))


@kernel
def tile(
    measure: Measure, frames: Floats, rows: Indices, others: Floats, columns: Indices
) -> Floats:
    """The distances from some `frames` to some `others`, shaped (rows, columns)."""
    width, padded = frames.shape[1], (len(columns) + LANES - 1) // LANES * LANES
    out = aligned(len(rows) * padded, np.float32).reshape(len(rows), padded)
    centred, norms = np.empty((len(rows), width), np.float32), np.empty(len(rows))
    for i in range(len(rows)):
        norms[i] = _centre(measure, frames, rows[i], centred[i])
    block, block_norms = aligned(width * LANES, np.float32).reshape(width, LANES), np.empty(LANES)
    mapped, best = np.empty((_TOGETHER, width), np.float32), aligned(_TOGETHER * LANES, np.float64)
    scratch = aligned(9 * _TOGETHER * LANES, np.float64)
    for start in range(0, padded, LANES):
        for lane in range(LANES):
            column = columns[min(start + lane, len(columns) - 1)]
            block_norms[lane] = _centre(measure, others, column, mapped[lane])
        for at in range(width):
            for lane in range(LANES):
                block[at, lane] = mapped[lane, at]
        for first in range(0, len(rows), _TOGETHER):
            few = centred[first : first + _TOGETHER]
            for i in range(len(few)):
                store(best, i * LANES, full(np.inf))
            for mapping in range(len(measure.mappings)):
                for i in range(len(few) if mapping else 0):
                    for at in range(width):
                        mapped[i, at] = few[i, measure.mappings[mapping, at]]
                x = mapped[: len(few)] if mapping else few
                _lower(measure, x, norms[first:], block, block_norms, scratch, best)
            for i in range(len(few)):
                mean = convert(load(best, i * LANES) * (1 / measure.size), np.float32)
                store(out, (first + i) * padded + start, sqrt(mean))
    return out[:, : len(columns)]
