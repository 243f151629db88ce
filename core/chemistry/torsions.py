"""The torsions of proteins and nucleic acids."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from core.chemistry.periodic import cross, dot, separation
from core.errors import listing
from core.jit import kernel
from core.model.arrays import Indices, Positions
from core.model.molecule import Molecule
from core.model.residues import AMINO_ACIDS

# The chain of atoms after N, CA and CB, with other force fields' names after a bar.
_SIDE_CHAINS = {
    "ARG": "CG CD NE CZ",
    "ASN": "CG OD1",
    "ASP": "CG OD1",
    "CYS": "SG HG|HG1|HSG",
    "GLN": "CG CD OE1",
    "GLU": "CG CD OE1",
    "HIS": "CG ND1",
    "ILE": "CG1 CD1|CD",
    "LEU": "CG CD1",
    "LYS": "CG CD CE NZ",
    "MET": "CG SD|SE CE",
    "PHE": "CG CD1",
    "SER": "OG HG|HG1|HOG",
    "THR": "OG1 HG1|HOG|1HG",
    "TRP": "CG CD1",
    "TYR": "CG CD1",
    "VAL": "CG1",
}
_SYMMETRIC = {("ASP", "chi2"), ("GLU", "chi3"), ("PHE", "chi2"), ("TYR", "chi2")}
# A sign marks an atom of the residue before or after. CHARMM's caps are part of the residue.
_PEPTIDE = {"phi": "-C|CY N CA C", "psi": "N CA C +N|NT"}
_NUCLEOTIDE = {
    "alpha": "-O3' P O5' C5'",
    "beta": "P O5' C5' C4'",
    "gamma": "O5' C5' C4' C3'",
    "delta": "C5' C4' C3' O3'",
    "epsilon": "C4' C3' O3' +P",
    "zeta": "C3' O3' +P +O5'",
}
_LINKS = {("C", "N"), ("O3'", "P")}


class Torsion(NamedTuple):
    """One torsion of a residue."""

    residue: str
    """Its label, such as GLU4."""
    kind: str
    atoms: list[int]
    period: float
    """In degrees."""


class _Candidate(NamedTuple):
    residue: int
    kind: str
    atoms: list[int]
    lacking: str | None
    """The name of an atom that it needs, and that is not there."""


def _definitions(name: str, present: dict[str, int]) -> dict[str, str]:
    if name in AMINO_ACIDS or {"N", "CA", "C", "O"} <= set(present):
        chain = ["N", "CA", "CB", *_SIDE_CHAINS.get(name, "").split()]
        chis = {f"chi{i + 1}": " ".join(chain[i : i + 4]) for i in range(len(chain) - 3)}
        return _PEPTIDE | chis | ({"chi3": "CE1 CZ OH HH|HOH"} if name == "TYR" else {})
    if {"C1'", "C4'", "O3'"} <= set(present):
        return _NUCLEOTIDE | {"chi": "O4' C1' N9 C4" if "N9" in present else "O4' C1' N1 C2"}
    return {}


def _candidates(molecule: Molecule, chosen: set[int] | None) -> Iterator[_Candidate]:
    """Each torsion whose axis is among the chosen atoms."""
    names = np.strings.replace(np.strings.upper(molecule.names), "*", "'").tolist()
    owners = molecule.residues.tolist()
    residues: dict[int, dict[str, int]] = {}
    for atom in np.flatnonzero(molecule.solute).tolist():
        residues.setdefault(owners[atom], {}).setdefault(names[atom], atom)
    neighbours: dict[tuple[int, str], int] = {}
    bonds = molecule.bonds[np.diff(molecule.residues[molecule.bonds])[:, 0] != 0]
    for tail, head in np.vstack([bonds, bonds[:, ::-1]]).tolist():
        if (names[tail], names[head]) in _LINKS:
            neighbours[owners[tail], "+"], neighbours[owners[head], "-"] = (
                owners[head],
                owners[tail],
            )

    for residue, present in residues.items():
        if chosen is not None and chosen.isdisjoint(present.values()):
            continue
        known = dict(present)
        for sign in "+-":
            beside = residues.get(neighbours.get((residue, sign), -1), {})
            known |= {sign + name: atom for name, atom in beside.items()}
        resname = str(molecule.standard_resnames[molecule.starts[residue]])
        for kind, definition in _definitions(resname, present).items():
            wanted = [each.split("|") for each in definition.split()]
            atoms = [next((known[name] for name in each if name in known), -1) for each in wanted]
            if chosen is not None and any(atom >= 0 and atom not in chosen for atom in atoms[1:3]):
                continue
            lacking = wanted[atoms.index(-1)][0] if -1 in atoms else None
            # The end of a chain lacks a neighbour or a phosphate, and that is no fault.
            if not lacking or lacking[0] not in "+-P":
                yield _Candidate(residue, kind, atoms, lacking)


def find_torsions(molecule: Molecule, chosen: Indices | None) -> tuple[list[Torsion], list[str]]:
    """The torsions whose central bond is among some atoms, and notes on what was left out."""
    candidates = list(_candidates(molecule, None if chosen is None else set(chosen.tolist())))
    if not candidates:
        return [], []
    numbers = sorted({each.residue for each in candidates})
    labels = dict(zip(numbers, molecule.labels(numbers), strict=True))
    found, missing, unusual = [], [], []
    for residue, kind, atoms, lacking in candidates:
        resname = molecule.standard_resnames[molecule.starts[residue]]
        if lacking:
            missing.append(f"{labels[residue]} {kind} (no {lacking})")
            continue
        period = 180 if (resname, kind) in _SYMMETRIC else 360
        found.append(Torsion(labels[residue], kind, atoms, period))
        if kind in _PEPTIDE and resname not in AMINO_ACIDS:
            unusual.append(labels[residue])
    notes = []
    if missing:
        notes.append(f"These torsions lack an atom, and were left out: {listing(missing)}.")
    if unusual:
        notes.append(f"Only phi and psi are known for {listing(list(dict.fromkeys(unusual)))}.")
    return found, notes


def measure(positions: Positions, boxes: Positions, corners: Indices) -> Positions:
    """In each frame, the torsion of each row of four atoms, in degrees."""
    return np.arctan2(*_components(positions, boxes, corners)) * np.float32(180 / np.pi)


@kernel
def _components(
    positions: Positions, boxes: Positions, corners: Indices
) -> tuple[Positions, Positions]:
    """Numbers in the ratio of each torsion's sine and cosine. Bonds may cross the box."""
    sines = np.empty((len(positions), len(corners)), np.float32)
    cosines = np.empty_like(sines)
    for frame in range(len(positions)):
        for j in range(len(corners)):
            first = separation(positions, boxes, frame, corners[j, 0], corners[j, 1])
            axis = separation(positions, boxes, frame, corners[j, 1], corners[j, 2])
            last = separation(positions, boxes, frame, corners[j, 2], corners[j, 3])
            normal = cross(axis, last)
            sines[frame, j] = dot(first, normal) * np.sqrt(dot(axis, axis))
            cosines[frame, j] = dot(cross(first, axis), normal)
    return sines, cosines
