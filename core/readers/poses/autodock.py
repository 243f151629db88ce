"""Poses in PDB-like records: Vina's PDBQT, AutoDock's DLG, and plain PDB."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from core.model.molecule import Molecule
from core.readers.poses.pose import Pose, numeric
from core.readers.structures.pdb import atom_records, models, to_molecule
from core.readers.structures.records import coordinates, field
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
    "CG": "C",
    "NA": "N",
    "NS": "N",
    "OA": "O",
    "OS": "O",
    "SA": "S",
    "HD": "H",
    "HS": "H",
}
_NOT_ATOMS = ["G", "W"]
"""The pseudo-atoms of macrocycle and hydrated docking."""


def _poses(upload: Upload, texts: Iterable[str], *, typed: bool) -> Iterator[Pose]:
    for text in texts:
        records = atom_records(_FLEXIBLE.sub("", text))
        if typed:
            types = np.strings.rstrip(field(records, 77, 80), "0123456789")
            records, types = records[real := ~np.isin(types, _NOT_ATOMS)], types[real]
        if len(records):
            atoms = to_molecule(records)
            elements = (
                [_TYPES.get(each, each).capitalize() for each in types]
                if typed
                else atoms.symbols.tolist()
            )
            known = [
                (name, found[1])
                for name, pattern in _SCORES.items()
                if (found := re.search(pattern, text))
            ]
            title = re.search(r"(?m)^(?:COMPND +|REMARK +Name = *)(.*\S)", text)
            scores = numeric(known + _NAMED.findall(text))
            molecule = Molecule.ligand(atoms.names, elements)
            yield Pose(title[1] if title else "", molecule, coordinates(upload, records), scores)


def read_pdb(upload: Upload) -> Iterator[Pose]:
    """One pose to a model."""
    return _poses(upload, (model.text for model in models(upload)), typed=False)


def read_pdbqt(upload: Upload) -> Iterator[Pose]:
    """Flexible receptor residues are not the ligand."""
    return _poses(upload, (model.text for model in models(upload)), typed=True)


def read_dlg(upload: Upload) -> Iterator[Pose]:
    """The result of each run. The log's other copies of the ligand are not poses."""
    docked = "".join("\n" + line[8:] for line in lines(upload) if line.startswith("DOCKED: "))
    return _poses(upload, docked.split("\nENDMDL"), typed=True)
