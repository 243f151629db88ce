"""Separations of atoms in a periodic box."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from core.jit import inline, kernel
from core.model.arrays import Indices, Positions

Vector = tuple[float, float, float]

_THINNEST = 8.0
"""A box thinner than so many ångström is a placeholder."""
_CROWDED = 200
"""With so many close neighbours each, the atoms are placeholders and have no contacts."""
NO_BOX = np.zeros((3, 3), np.float32)


@inline
def cross(a: Vector, b: Vector) -> Vector:
    """The cross product."""
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inline
def dot(a: Vector, b: Vector) -> float:
    """The scalar product."""
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def _row(array: Positions, frame: int, i: int) -> Vector:
    return (
        np.float64(array[frame, i, 0]),
        np.float64(array[frame, i, 1]),
        np.float64(array[frame, i, 2]),
    )


@inline
def separation(positions: Positions, boxes: Positions, frame: int, start: int, end: int) -> Vector:
    """From one atom to the nearest image of another, if that is within half of the box."""
    p, q = _row(positions, frame, start), _row(positions, frame, end)
    v = q[0] - p[0], q[1] - p[1], q[2] - p[2]
    if dot(v, v) <= (_THINNEST / 2) ** 2:
        return v
    a, b, c = _row(boxes, frame, 0), _row(boxes, frame, 1), _row(boxes, frame, 2)
    volume = dot(a, cross(b, c))
    if not abs(volume) > _THINNEST**3:
        return v
    i = np.rint(dot(v, cross(b, c)) / volume)
    j = np.rint(dot(v, cross(c, a)) / volume)
    k = np.rint(dot(v, cross(a, b)) / volume)
    image = (
        v[0] - i * a[0] - j * b[0] - k * c[0],
        v[1] - i * a[1] - j * b[1] - k * c[1],
        v[2] - i * a[2] - j * b[2] - k * c[2],
    )
    return image if dot(image, image) < dot(v, v) else v


@kernel
def _lengths(positions: Positions, boxes: Positions, pairs: Indices) -> NDArray[np.float64]:
    out = np.empty(len(pairs))
    for pair in range(len(pairs)):
        v = separation(positions, boxes, 0, pairs[pair, 0], pairs[pair, 1])
        out[pair] = np.sqrt(dot(v, v))
    return out


def lengths(positions: Positions, box: Positions, pairs: object) -> NDArray[np.float64]:
    """The distances within pairs of atoms, in one frame shaped (atoms, 3) with its box."""
    frame, cell = (np.array(each[None], np.float32, order="C") for each in (positions, box))
    return _lengths(frame, cell, np.array(pairs, np.intp, order="C").reshape(-1, 2))


def close_pairs(positions: Positions, box: Positions, reach: float) -> Indices:
    """The pairs among positions shaped (atoms, 3) that may be within reach, across the box too."""
    points, cell = positions.astype(np.float64), box.astype(np.float64)
    heights = None
    if abs(np.linalg.det(cell)) > _THINNEST**3:
        # Measured at right angles to the box's faces, no separation is longer than it really is.
        normals = np.linalg.inv(cell)
        heights = 1 / np.linalg.norm(normals, axis=0)
        points = (points @ normals % 1 * heights) % heights
    tree = KDTree(points, boxsize=heights, balanced_tree=False)
    if len(points) > 2000 and tree.count_neighbors(tree, reach, np.inf) > _CROWDED * len(points):
        return np.empty((0, 2), np.intp)
    return np.asarray(tree.query_pairs(reach, np.inf, output_type="ndarray"), np.intp)
