"""The things that can be clustered, a matrix, coordinates or torsions, behind one face."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from core.clustering.coordinates import ComputedDistances
from core.clustering.matrix import MatrixDistances
from core.clustering.pairwise import Pairwise
from core.clustering.results import Unit
from core.errors import InputError
from core.model.angles import Angles
from core.model.coordinates import Coordinates
from core.model.distances import Distances
from core.model.frames import Frames
from core.model.units import shift_decimal
from core.rmsd.conformations import Conformations
from core.rmsd.superposition import centroid
from core.work import Work

Floats = NDArray[np.float64]


@dataclass
class Subject:
    """Distances, and what is known about the structures between which they are."""

    distances: Pairwise
    frames: Frames
    unit: Unit | None
    """Of the result."""
    exponent: int = 0
    """The power of ten that takes the distances to that unit."""
    atoms: Conformations | None = None
    """If the distances are RMSDs of coordinates."""
    floor: float | None = None
    cap: float | None = None
    """Beyond these, in the result's unit, a matrix's distances were clipped."""
    scores: dict[str, Floats] = field(default_factory=dict)
    reference: Floats | None = None
    """Each structure's distance to the reference."""


def subject_of(data: Distances | Coordinates | Angles, fit: bool | None, work: Work) -> Subject:
    """A matrix stays in its own numbers, and angles are compared in degrees."""
    if isinstance(data, Coordinates):
        atoms = Conformations.of_coordinates(data, fit=fit)
        return Subject(ComputedDistances.of(atoms), data.frames, "angstrom", atoms=atoms)
    if isinstance(data, Angles):
        torsions = Conformations.of_angles(data.in_unit("degrees"))
        return Subject(ComputedDistances.of(torsions), data.frames, data.unit and "degrees")
    if fit is not None:
        raise InputError("`fit` needs structures, and a matrix has none. Leave it out.")
    exponent = 1 if data.unit == "nm" else 0
    floor, cap = (end and shift_decimal(end, exponent) for end in (data.floor, data.cap))
    unit = "angstrom" if data.unit == "nm" else data.unit
    return Subject(
        MatrixDistances.of(data, work), data.frames, unit, exponent, floor=floor, cap=cap
    )


def to_reference(
    subject: Subject, reference: Coordinates | int | str, work: Work
) -> tuple[Floats, str]:
    """Each structure's distance to other structures' mean, to "centroid" or to a member; a name."""
    atoms, labels, n = subject.atoms, subject.frames.labels or [], len(subject.frames)
    if isinstance(reference, Coordinates):
        if not atoms or reference.positions[0].size != atoms.values.shape[1]:
            raise InputError("a `reference` needs the same atoms as the structures.")
        positions, name = reference.positions, reference.frames.files[0]
        name = name if len(positions) == 1 else f"the centroid of {name}"
    elif reference == "centroid" and atoms:
        positions, name = atoms.values.reshape(n, -1, 3), "the centroid"
    else:
        if reference == "centroid":
            member = subject.distances.cohesion(work).medoid if n > 1 else 0
        elif isinstance(reference, int) and reference < n:
            member = reference
        elif labels.count(str(reference)) == 1:
            member = labels.index(str(reference))
        else:
            raise InputError(
                f"`reference` must be a file, `centroid`, an index from 0 to {n - 1}, or one "
                "structure's label."
            )
        name = f"structure {member}{', the medoid of all' if reference == 'centroid' else ''}"
        return subject.distances.row(member, work) * 10**subject.exponent, name
    target = centroid(atoms.matched(positions), fit=atoms.measure.fit)[None]
    distances = atoms.between(np.zeros(1, np.intp), np.arange(n), work, target)[0]
    return distances.astype(np.float64), name
