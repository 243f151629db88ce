"""Poses in PDB-like records: Vina's PDBQT, AutoDock's DLG, and plain PDB."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from core.chemistry.bonds import with_all_bonds
from core.model.molecule import Molecule
from core.readers.poses.pose import Pose, ligand, numeric
from core.readers.structures.pdb import atom_records, connections, models, to_molecule
from core.readers.structures.records import Records, coordinates, field
from core.readers.text import lines
from core.readers.upload import Upload

_FLEXIBLE = re.compile(r"\nBEGIN_RES.*?\nEND_RES", re.DOTALL)
_SCORES = {
    "affinity": r"VINA RESULT: +(\S+)",
    "binding_energy": r"Free Energy of Binding *= *(\S+)",
    "intermolecular": r"(?:REMARK INTER:|Final Intermolecular Energy *=) *(\S+)",
    "intramolecular": r"(?:REMARK INTRA:|Final Total Internal Energy *=) *(\S+)",
}
_NAMED = re.compile(r"^REMARK +([A-Za-z]\w+) +(\S+) *$", re.MULTILINE)
"""As smina and gnina write."""
_TYPES = {
    "A": "C",
    "NA": "N",
    "NS": "N",
    "OA": "O",
    "OS": "O",
    "SA": "S",
    "HD": "H",
    "HS": "H",
}
_GLUED = ["CG", "G", "GA", "J", "Q"]
"""Carbons at which a macrocycle was opened. Those of one type are bonded."""


def _pose(upload: Upload, text: str, molecule: Molecule, records: Records) -> Pose:
    known = [
        (name, found[1]) for name, pattern in _SCORES.items() if (found := re.search(pattern, text))
    ]
    title = re.search(r"(?m)^(?:COMPND +|REMARK +Name = *)(.*\S)", text)
    scores = numeric(known + _NAMED.findall(text))
    return Pose(title[1] if title else "", molecule, coordinates(upload, records), scores)


def read_pdb(upload: Upload) -> Iterator[Pose]:
    """One pose to a model. CONECT records stand in each model, or once at the end."""
    every = [(model.text, atom_records(model.text)) for model in models(upload)]
    for text, records in every:
        if len(records):
            bonded = connections(text)
            if not bonded and np.array_equal(records[:, 6:27], every[-1][1][:, 6:27]):
                bonded = connections(every[-1][0])
            elif not bonded and np.array_equal(records[:, 6:27], every[0][1][:, 6:27]):
                bonded = connections(every[0][0])
            atoms = to_molecule(records, bonded)
            molecule = replace(Molecule.ligand(atoms.names, atoms.symbols), bonds=atoms.bonds)
            yield _pose(upload, text, molecule, records)


def _typed_poses(upload: Upload, texts: Iterable[str]) -> Iterator[Pose]:
    macrocycles: dict[bytes, Molecule] = {}
    for text in texts:
        records = atom_records(_FLEXIBLE.sub("", text))
        # Meeko's G0, G1... and the W of hydrated docking are no atoms.
        types = field(records, 77, 80)
        is_real = ~np.isin(types, ["W", *(f"G{number}" for number in range(10))])
        records, types = records[is_real], types[is_real]
        if not len(records):
            continue
        bare = np.strings.rstrip(types, "0123456789")
        elements = tuple(
            "C" if each in _GLUED else _TYPES.get(each, each) for each in bare.tolist()
        )
        molecule = ligand(tuple(field(records, 12, 16).tolist()), elements, ())
        if (glued := np.isin(bare, _GLUED)).any():
            # The opened bond can be of any length, so it is the types that close the ring.
            if (key := records[:, 6:16].tobytes() + types.tobytes()) not in macrocycles:
                opened = with_all_bonds(molecule, coordinates(upload, records))
                ends = [np.flatnonzero(types == each) for each in np.unique(types[glued])]
                bonds = np.vstack([opened.bonds, *(pair for pair in ends if len(pair) == 2)])
                macrocycles[key] = replace(opened, bonds=np.unique(bonds, axis=0))
            molecule = macrocycles[key]
        yield _pose(upload, text, molecule, records)


def read_pdbqt(upload: Upload) -> Iterator[Pose]:
    """Flexible receptor residues are not the ligand."""
    return _typed_poses(upload, (model.text for model in models(upload)))


def read_dlg(upload: Upload) -> Iterator[Pose]:
    """The result of each run. The log's other copies of the ligand are not poses."""
    docked = "".join("\n" + line[8:] for line in lines(upload) if line.startswith("DOCKED: "))
    return _typed_poses(upload, docked.split("\nENDMDL"))
