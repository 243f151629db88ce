"""Which atom of one pose is which of another.

Only elements and connections count, not bond orders or charges, which docking programs assign
freely. So the oxygens of a carboxylate are equivalent.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import gemmi
import numpy as np
from rdkit import Chem

from core.chemistry.bonds import STRETCH, with_all_bonds
from core.errors import LimitError
from core.model.arrays import Indices, Positions
from core.model.molecule import Molecule

MAX_SYMMETRIES = 50_000


def _heavy_bonds(molecule: Molecule) -> Indices:
    bonds = molecule.bonds
    return np.asarray(bonds[molecule.heavy[bonds].all(axis=1) & (bonds[:, 0] != bonds[:, 1])])


def _graph(molecule: Molecule) -> Any:
    """The heavy atoms and their bonds, as RDKit takes them."""
    graph, heavy = Chem.RWMol(), np.flatnonzero(molecule.heavy)
    for symbol in molecule.symbols[heavy].tolist():
        atom = Chem.Atom(gemmi.Element(symbol).atomic_number or 118)
        atom.SetNoImplicit(True)
        graph.AddAtom(atom)
    bonds = np.sort(np.searchsorted(heavy, _heavy_bonds(molecule)))
    for first, second in set(map(tuple, bonds.tolist())):
        graph.AddBond(first, second, Chem.BondType.SINGLE)
    # Only atoms of one class can match. Without that hint, a search can take exponential time.
    graph.UpdatePropertyCache(strict=False)
    Chem.FastFindRings(graph)
    for place, rank in enumerate(Chem.CanonicalRankAtoms(graph, breakTies=False)):
        graph.GetAtomWithIdx(place).SetIsotope(rank + 1)
    return graph


class Ligand:
    """The molecule that some poses share."""

    def __init__(self, poses: Sequence[tuple[Molecule, Positions]]) -> None:
        """Bonds that the file does not state are those that most of these poses show."""
        alike = [each for each in poses if np.array_equal(each[0].symbols, poses[0][0].symbols)]
        bonded = [(with_all_bonds(*each), each[1]) for each in alike]
        counts = Counter(len(molecule.bonds) for molecule, _ in bonded)
        usual = min(counts, key=lambda size: (-counts[size], size))
        self.molecule, positions = next(each for each in bonded if len(each[0].bonds) == usual)
        self.positions = positions
        self.heavy = np.flatnonzero(self.molecule.heavy)
        self._graph, self._bonds = _graph(self.molecule), _heavy_bonds(self.molecule)
        self._lengths = self._bond_lengths(positions)
        self._orders: dict[tuple[bytes, bytes], Indices | None] = {}

    def _bond_lengths(self, positions: Positions) -> Positions:
        return np.asarray(np.linalg.norm(np.subtract(*positions[self._bonds.T]), axis=1))

    def arrange(self, molecule: Molecule, positions: Positions) -> Positions | None:
        """A pose's heavy atoms in the ligand's order, or None if it is another molecule."""
        # A clash in a pose is no bond, so it is enough that the ligand's bonds are there.
        if (
            not molecule.all_bonds
            and np.array_equal(molecule.symbols, self.molecule.symbols)
            and np.allclose(self._bond_lengths(positions), self._lengths, 0, STRETCH)
        ):
            return positions[self.heavy]
        molecule = with_all_bonds(molecule, positions)
        key = molecule.symbols.tobytes(), molecule.bonds.tobytes()
        if key not in self._orders:
            graph, match = _graph(molecule), ()
            if (graph.GetNumAtoms(), graph.GetNumBonds()) == (
                self._graph.GetNumAtoms(),
                self._graph.GetNumBonds(),
            ):
                match = graph.GetSubstructMatch(self._graph)
            self._orders[key] = np.flatnonzero(molecule.heavy)[list(match)] if match else None
        order = self._orders[key]
        return None if order is None else positions[order]

    def symmetries(self, kept: Indices) -> Indices:
        """The ways in which some heavy atoms can change places and leave the molecule the same."""
        # Atoms without bonds are beads or ions, which their place in the file tells apart.
        graph = Chem.RWMol(self._graph)
        for atom in graph.GetAtoms():
            if not atom.GetDegree():
                atom.SetIsotope(len(self.heavy) + 1 + atom.GetIdx())
        found = np.array(
            graph.GetSubstructMatches(graph, uniquify=False, maxMatches=MAX_SYMMETRIES + 1)
        )
        if len(found) > MAX_SYMMETRIES:
            raise LimitError(
                f"the ligand has more than {MAX_SYMMETRIES:,} symmetries, which is the limit. "
                "Upload a matrix of RMSDs."
            )
        found = found[:, kept]
        return np.unique(np.searchsorted(kept, found[np.isin(found, kept).all(axis=1)]), axis=0)
