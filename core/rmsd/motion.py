"""The motion of part of a structure against the rest."""

import numpy as np

from core.model.coordinates import Body
from core.model.motion import Motion
from core.rmsd.superposition import matrices, orientations

_THINNEST = 0.1
"""A body that is no wider than so many ångström is a line."""


def relative_motion(body: Body) -> Motion:
    """Superpose each frame on the reference atoms, then find the body's centre and orientation.

    A point or a line has no full orientation, and gets none.
    """
    anchor = body.reference.positions
    turns = matrices(orientations(anchor, anchor[0]))
    centre = anchor.mean(axis=1, keepdims=True, dtype=np.float64)
    part = (body.moving.positions - centre) @ turns.transpose(0, 2, 1)
    extents = np.linalg.svd(part[0] - part[0].mean(axis=0), compute_uv=False)
    is_solid = part.shape[1] > 2 and extents[1] > _THINNEST
    turned = orientations(part, part[0]) if is_solid else None
    return Motion(part.mean(axis=1), turned, body.moving.frames)
