"""Side chains whose end is the same after half a turn."""

import re
from dataclasses import replace

import numpy as np

from core.model.angles import Angles
from core.model.names import torsion_kind
from core.model.residues import PROTONATED, standard_name
from core.model.units import TURNS

SYMMETRIC = {("ASP", "chi2"), ("GLU", "chi3"), ("PHE", "chi2"), ("TYR", "chi2")}


def _torsions(angles: Angles) -> dict[tuple[str, str], tuple[str, int]]:
    """For each residue and kind of torsion, the residue's name and the column."""
    found = {}
    for column, residue in enumerate(angles.residues or ()):
        if resname := re.match(r"[A-Z]+", residue.upper().rpartition(":")[2]):
            found[residue, torsion_kind(angles.names[column])] = resname[0], column
    return found


def with_symmetric_periods(angles: Angles) -> Angles:
    """Halve the period of the columns of a table whose names say that they are symmetric."""
    periods = angles.periods.copy()
    for (_, kind), (resname, column) in _torsions(angles).items():
        if (standard_name(resname), kind) in SYMMETRIC and resname not in PROTONATED:
            periods[column] /= 2
    return angles if (periods == angles.periods).all() else replace(angles, periods=periods)


def fold_tyrosines(angles: Angles) -> Angles:
    """Turn chi3 with chi2, wherever a period of half a turn takes a flipped ring for the same.

    A flip swaps CD1 with CD2, and so CE1 with CE2, from which chi3 is measured. Frames whose ring
    is the other way round from most get half a turn added to both.
    """
    half, torsions, values = TURNS[angles.unit or "degrees"] / 2, _torsions(angles), angles.values
    for (residue, kind), (resname, ring) in torsions.items():
        if (standard_name(resname), kind) != ("TYR", "chi2") or (residue, "chi3") not in torsions:
            continue
        if not np.isclose(angles.periods[ring], half):
            continue
        radians = values[:, ring] * (np.pi / half)
        centre = np.arctan2(np.sin(2 * radians).sum(), np.cos(2 * radians).sum()) / 2
        flipped = np.cos(radians - centre) < 0
        flipped = ~flipped if flipped.mean() > 0.5 else flipped
        if flipped.any():
            values = values.copy() if values is angles.values else values
            for column in ring, torsions[residue, "chi3"][1]:
                turned = values[flipped, column]
                values[flipped, column] = np.where(turned > 0, turned - half, turned + half)
    return angles if values is angles.values else replace(angles, values=values)
