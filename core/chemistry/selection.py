"""Choosing atoms."""

import warnings

import numpy as np

from core.errors import InputError
from core.model.arrays import Indices, Positions
from core.model.molecule import Molecule


def usual_atoms(molecule: Molecule) -> tuple[Indices, str]:
    """C-alpha and C1' atoms or backbone beads; or heavy atoms if those are too few. With a name."""
    solute = molecule.solute if molecule.solute.any() else np.ones(len(molecule), bool)
    trace = np.flatnonzero(np.isin(molecule.names, ["CA", "C1'", "C1*", "BB", "BB1"]) & solute)
    if molecule.polymer.any() and len(trace) >= 3:
        return trace, "name " + " ".join(np.unique(molecule.names[trace]))
    return np.flatnonzero(solute & molecule.heavy), "heavy atoms"


def select(
    molecule: Molecule, selection: str, positions: Positions, option: str = "selection"
) -> Indices:
    """The atoms that match, in MDAnalysis's language. Distances are those of `positions`."""
    import MDAnalysis  # slow to import

    segids, in_segment = np.unique(molecule.segments[molecule.starts], return_inverse=True)
    universe = MDAnalysis.Universe.empty(
        len(molecule),
        len(molecule.starts),
        len(segids),
        atom_resindex=molecule.residues,
        residue_segindex=in_segment,
        trajectory=True,
    )
    attributes = {
        "names": molecule.names,
        "chainIDs": molecule.chains,
        "elements": molecule.symbols,
        "types": molecule.symbols,
        "ids": np.arange(1, len(molecule) + 1),
        "resnames": molecule.resnames[molecule.starts],
        "resids": molecule.resids[molecule.starts],
        "resnums": molecule.resids[molecule.starts],
        "icodes": molecule.icodes[molecule.starts],
        "segids": segids,
    }
    for name, values in attributes.items():
        universe.add_TopologyAttr(name, values.tolist())
    universe.atoms.positions = positions
    try:
        with warnings.catch_warnings(action="ignore"):
            chosen: Indices = universe.select_atoms(selection).indices
    except Exception as error:  # its parser raises whatever goes wrong first
        raise InputError(
            f"`{option}` is not understood ({str(error)[:200]}). "
            "Write it as for MDAnalysis, such as 'name CA and resid 1-50'."
        ) from error
    if not len(chosen):
        raise InputError(f"`{option}` ({selection}) matches none of the {len(molecule)} atoms.")
    return chosen
