"""The motion of part of a structure against the rest."""

import numpy as np

from core.errors import InputError
from core.readers.motion import Motion
from core.readers.structures.ensemble import Ensemble
from core.rmsd.superposition import matrices, orientations
from core.work import Work


def read_body(ensemble: Ensemble, body: str, selection: str | None, work: Work) -> Motion:
    """Superpose each frame on the reference atoms, then find the body's centre and orientation."""
    moving = ensemble.select(body, "body")
    fixed, described = (
        (ensemble.select(selection), selection) if selection else ensemble.usual_atoms()
    )
    fixed = np.setdiff1d(fixed, moving)
    if len(fixed) < 3:
        raise InputError(
            f"the reference ({described}) needs at least 3 atoms outside `body`. Give `selection`."
        )
    both = np.union1d(fixed, moving)
    positions = ensemble.positions(both, work)
    anchor, stored = (
        positions.take(np.searchsorted(both, each), axis=1) for each in (fixed, moving)
    )
    turns = matrices(orientations(anchor, anchor[0]))
    centre = anchor.mean(axis=1, keepdims=True, dtype=np.float64)
    part = (stored - centre) @ turns.transpose(0, 2, 1)
    # A point or a line has no full orientation.
    extent = np.linalg.svd(part[0] - part[0].mean(axis=0), compute_uv=False)
    turned = orientations(part, part[0]) if len(moving) > 2 and extent[1] > 0.1 else None
    reading = ensemble.reading("structures", positions.shape, described)
    if turned is None:
        reading.notes.append(
            "The body is a point or a line, so only its translation was estimated."
        )
    return Motion(part.mean(axis=1), turned, ensemble.runs, reading)
