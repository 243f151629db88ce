"""The torsions of proteins and nucleic acids."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from core.chemistry.folding import SYMMETRIC
from core.chemistry.periodic import cross, dot, separation
from core.errors import listing
from core.jit import kernel
from core.model.arrays import Indices, Positions
from core.model.molecule import Molecule
from core.model.residues import AMINO_ACIDS, PROTONATED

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
_CARBOXYLATES = {"ASP": ("OD1", "OD2"), "GLU": ("OE1", "OE2")}
# A sign marks an atom of the residue before or after. CHARMM's caps are part of the residue.
_PEPTIDE = {"phi": "-C|CY N CA C", "psi": "N CA C +N|NT"}
_DIPEPTIDE = {"phi": "CLP NL CA CRP", "psi": "NL CA CRP NR"}
"""CHARMM's ALAD and its like, which are one residue."""
_GLYCOSIDIC = {"N9": "C4", "N1": "C2", "C5": "C4"}
"""The base's atom on the sugar, and the one that ends chi. C5 is that of pseudouridine."""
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


def is_capped(molecule: Molecule) -> bool:
    """Whether a residue holds the caps that make it a peptide, as CHARMM has them."""
    names = set(molecule.names.tolist())
    return "CA" in names and (
        {"CLP", "NL", "CRP"} <= names or ({"N", "C"} <= names and bool({"CY", "NT"} & names))
    )


def _definitions(
    name: str, present: dict[str, int], bonded: set[tuple[int, int]]
) -> dict[str, str]:
    if {"CLP", "NL", "CA", "CRP", "NR"} <= set(present):
        return _DIPEPTIDE
    if name in AMINO_ACIDS or {"N", "CA", "C", "O"} <= set(present):
        chain = ["N", "CA", "CB", *_SIDE_CHAINS.get(name, "").split()]
        chis = {f"chi{i + 1}": " ".join(chain[i : i + 4]) for i in range(len(chain) - 3)}
        return _PEPTIDE | chis | ({"chi3": "CE1 CZ OH HH|HOH"} if name == "TYR" else {})
    if {"C1'", "C4'", "O3'"} <= set(present):
        linked = [each for each in _GLYCOSIDIC if (present["C1'"], present.get(each)) in bonded]
        base = linked[0] if linked else "N9" if "N9" in present else "N1"
        return _NUCLEOTIDE | {"chi": f"O4' C1' {base} {_GLYCOSIDIC[base]}"}
    return {}


def _is_chosen(kind: str, atoms: list[int], chosen: set[int]) -> bool:
    """By its bond. A side chain's first bond starts in the backbone, so its far end will do."""
    inside = [atom < 0 or atom in chosen for atom in atoms]
    return all(inside[1:3]) or (kind.startswith("chi") and atoms[2] in chosen and inside[3])


def _is_symmetric(molecule: Molecule, residue: int, kind: str) -> bool:
    """Whether half a turn leaves the end the same, as it does not for an acid with its proton."""
    first = molecule.starts[residue]
    resname = str(molecule.standard_resnames[first])
    if (resname, kind) not in SYMMETRIC:
        return False
    if resname not in _CARBOXYLATES:
        return True
    atoms = np.arange(first, np.searchsorted(molecule.residues, residue, side="right"))
    protons = [
        molecule.n_hydrogens[atoms[molecule.names[atoms] == each]].sum()
        for each in _CARBOXYLATES[resname]
    ]
    return bool(
        protons[0] == protons[1]
        and (protons[0] or molecule.resnames[first].upper() not in PROTONATED)
    )


def _candidates(molecule: Molecule, chosen: set[int] | None) -> Iterator[_Candidate]:
    """Each torsion of the chosen atoms."""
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

    bonded = set(
        map(
            tuple,
            np.vstack([molecule.bonds, molecule.bonds[:, ::-1]])[
                np.tile(molecule.solute[molecule.bonds[:, 0]], 2)
            ].tolist(),
        )
    )
    for residue, present in residues.items():
        if chosen is not None and chosen.isdisjoint(present.values()):
            continue
        known = dict(present)
        for sign in "+-":
            beside = residues.get(neighbours.get((residue, sign), -1), {})
            known |= {sign + name: atom for name, atom in beside.items()}
        resname = str(molecule.standard_resnames[molecule.starts[residue]])
        for kind, definition in _definitions(resname, present, bonded).items():
            wanted = [each.split("|") for each in definition.split()]
            atoms = [next((known[name] for name in each if name in known), -1) for each in wanted]
            if chosen is not None and not _is_chosen(kind, atoms, chosen):
                continue
            lacking = wanted[atoms.index(-1)][0] if -1 in atoms else None
            # The end of a chain lacks a neighbour or a phosphate, and that is no fault.
            if not lacking or lacking[0] not in "+-P":
                yield _Candidate(residue, kind, atoms, lacking)


def find_torsions(molecule: Molecule, chosen: Indices | None) -> tuple[list[Torsion], list[str]]:
    """The torsions of some atoms or of all, and notes on what was left out."""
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
        period = 180 if _is_symmetric(molecule, residue, kind) else 360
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
