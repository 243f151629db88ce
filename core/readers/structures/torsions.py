"""The torsions of an ensemble's frames."""

import numpy as np

from core.chemistry.torsions import find_torsions, measure
from core.errors import InputError
from core.model.angles import Angles
from core.readers.structures.ensemble import Ensemble
from core.work import Work


def read_torsions(ensemble: Ensemble, selection: str | None, work: Work) -> Angles:
    """In degrees. What had to be left out is added to the ensemble's notes."""
    found, notes = find_torsions(
        ensemble.bonded_molecule, ensemble.select(selection) if selection else None
    )
    if not found:
        raise InputError(
            "there are no protein or nucleic-acid torsions in the "
            f"{'selection' if selection else 'structure'}. "
            "They need whole residues, not only C-alpha atoms."
        )
    work.limits.check("max_columns", len(found), "The structure has", "Use `selection`.")
    ensemble.notes += notes
    corners = np.array([each.atoms for each in found])
    needed, places = np.unique(corners, return_inverse=True)
    places = places.reshape(-1, 4)
    values = ensemble.derive(
        ("torsions", places),
        needed,
        (len(found),),
        lambda chunk: (measure(*chunk, places), 0),
        work,
    )
    return Angles(
        values=values,
        frames=ensemble.frames,
        names=[f"{each.residue}:{each.kind}" for each in found],
        periods=np.array([each.period for each in found], np.float64),
        unit="degrees",
        places=list(range(len(found))),
        residues=[each.residue for each in found],
        axes=ensemble.snapshots([0], needed)[0][places[:, 1:3]].astype(np.float64),
        atoms=corners[:, 1:3],
    )
