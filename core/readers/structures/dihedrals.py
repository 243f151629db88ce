"""The torsions of proteins and nucleic acids."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from core.errors import InputError, listing
from core.jit import kernel
from core.readers.residues import AMINO_ACIDS, standard_name
from core.readers.structures.atoms import Indices
from core.readers.structures.ensemble import Ensemble
from core.readers.structures.periodic import cross, dot, lengths, separation
from core.readers.structures.source import Chunk, Floats
from core.readers.torsions import Torsions
from core.work import Work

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
_BONDED = 2.4


class Dihedral(NamedTuple):
    """One torsion of a residue."""

    residue: int
    kind: str
    atoms: list[int]
    period: float


def _definitions(name: str, present: dict[str, int]) -> dict[str, str]:
    if name in AMINO_ACIDS or {"N", "CA", "C", "O"} <= set(present):
        chain = ["N", "CA", "CB", *_SIDE_CHAINS.get(name, "").split()]
        chis = {f"chi{i + 1}": " ".join(chain[i : i + 4]) for i in range(len(chain) - 3)}
        return _PEPTIDE | chis | ({"chi3": "CE1 CZ OH HH|HOH"} if name == "TYR" else {})
    if {"C1'", "C4'", "O3'"} <= set(present):
        return _NUCLEOTIDE | {"chi": "O4' C1' N9 C4" if "N9" in present else "O4' C1' N1 C2"}
    return {}


def _neighbours(
    ensemble: Ensemble, residues: list[dict[str, int]]
) -> tuple[dict[int, int], dict[int, int]]:
    """For each residue, the one that it is bonded to before and after. Rings close."""
    after: dict[int, int] = {}
    for tail, head in ("C", "N"), ("O3'", "P"):
        tails = [r for r, atoms in enumerate(residues) if tail in atoms]
        heads = {r for r, atoms in enumerate(residues) if head in atoms}
        for closing in False, True:
            loose = heads - set(after.values())
            pairs = [
                (r, s)
                for r in tails
                if r not in after
                for s in (loose if closing else {r + 1} & loose)
                if r != s
            ]
            found = lengths(
                *ensemble.first, [(residues[r][tail], residues[s][head]) for r, s in pairs]
            )
            after |= {
                r: s
                for (r, s), length in zip(pairs, found, strict=True)
                if length < (1.6 if closing else _BONDED)
            }
    return {s: r for r, s in after.items()}, after


def _find(ensemble: Ensemble, chosen: set[int] | None) -> Iterator[Dihedral | tuple[int, str, str]]:
    """Each torsion whose axis is among the chosen atoms, or the atom that it lacks."""
    atoms = ensemble.atoms
    solute = np.flatnonzero(atoms.solute)
    numbers, places = np.unique(atoms.residues[solute], return_inverse=True)
    residues: list[dict[str, int]] = [{} for _ in numbers]
    for place, name, atom in zip(
        places.tolist(), atoms.names[solute].tolist(), solute.tolist(), strict=True
    ):
        residues[place].setdefault(name.upper().replace("*", "'"), atom)
    before, after = _neighbours(ensemble, residues)
    for r, present in enumerate(residues):
        name = standard_name(str(atoms.resnames[atoms.starts[numbers[r]]]).upper())
        if chosen is not None and chosen.isdisjoint(present.values()):
            continue
        known = dict(present)
        for sign, links in ("-", before), ("+", after):
            known |= (
                {sign + atom: i for atom, i in residues[links[r]].items()} if r in links else {}
            )
        for kind, definition in _definitions(name, present).items():
            wanted = definition.split()
            found = [
                next((known[each] for each in names.split("|") if each in known), -1)
                for names in wanted
            ]
            if chosen is not None and any(atom >= 0 and atom not in chosen for atom in found[1:3]):
                continue
            if -1 not in found:
                yield Dihedral(numbers[r], kind, found, 180 if (name, kind) in _SYMMETRIC else 360)
            elif (lacking := wanted[found.index(-1)].split("|")[0])[0] not in "+-P":
                yield numbers[r], kind, lacking


def read_dihedrals(ensemble: Ensemble, selection: str | None, work: Work) -> Torsions:
    """The torsions whose central bond is within the selection, in degrees."""
    atoms = ensemble.atoms
    everything = list(
        _find(ensemble, set(ensemble.select(selection).tolist()) if selection else None)
    )
    found = [each for each in everything if isinstance(each, Dihedral)]
    if not found:
        raise InputError(
            "there are no protein or nucleic-acid torsions in the "
            f"{'selection' if selection else 'structure'}. "
            "They need whole residues, not only C-alpha atoms."
        )
    work.limits.check("max_columns", len(found), "The structure has", "Use `selection`.")
    numbers = sorted({each[0] for each in everything})
    labels = dict(zip(numbers, atoms.labels(numbers), strict=True))
    if missing := [
        f"{labels[each[0]]} {each[1]} (no {each[2]})"
        for each in everything
        if not isinstance(each, Dihedral)
    ]:
        ensemble.notes.append(
            f"These torsions lack an atom, and were left out: {listing(missing)}."
        )
    unusual = [
        labels[each.residue]
        for each in found
        if each.kind in _PEPTIDE
        and standard_name(atoms.resnames[each.atoms[2]].upper()) not in AMINO_ACIDS
    ]
    if unusual:
        ensemble.notes.append(
            f"Only phi and psi are known for {listing(list(dict.fromkeys(unusual)))}."
        )

    corners = np.array([each.atoms for each in found])
    needed, places = np.unique(corners, return_inverse=True)
    places = places.reshape(-1, 4)

    def measure(chunk: Chunk) -> tuple[Floats, int]:
        sines, cosines = _components(
            np.ascontiguousarray(chunk.positions), np.ascontiguousarray(chunk.boxes), places
        )
        return np.arctan2(sines, cosines) * np.float32(180 / np.pi), 0

    values = ensemble.derive(("torsions", places), needed, (len(found),), measure, work)
    residues = [labels[each.residue] for each in found]
    names = [f"{residue}:{each.kind}" for residue, each in zip(residues, found, strict=True)]
    reading = ensemble.reading("torsions", values.shape, selection)
    reading.columns = names
    axes = ensemble.snapshots([0], needed)[0][places[:, 1:3]].astype(np.float64)
    periods = np.array([each.period for each in found], np.float64)
    return Torsions(
        values,
        names,
        periods,
        ensemble.runs,
        reading,
        list(range(len(names))),
        residues,
        axes,
        corners[:, 1:3],
    )


@kernel
def _components(positions: Floats, boxes: Floats, corners: Indices) -> tuple[Floats, Floats]:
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
