"""Whether a topology belongs to a trajectory."""

import numpy as np

from core.chemistry.bonds import with_all_bonds
from core.chemistry.periodic import NO_BOX, lengths
from core.model.arrays import Positions
from core.model.molecule import Molecule

_TOLERATED = 0.02
"""The share of bonds that may be wrong, as in a model with a few bad contacts."""
_LONGEST_RIGID = 4.2
"""Links between beads that are longer than from one C-alpha atom to the next can vary widely."""


class BondLengths:
    """The range that a topology allows each of its solute's bonds, in ångström."""

    def __init__(self, molecule: Molecule, positions: Positions | None) -> None:
        self._molecule = molecule
        if positions is not None and not molecule.all_bonds:
            bonds = with_all_bonds(molecule, positions).bonds
            usual = lengths(positions, NO_BOX, bonds)
            self._bonds, usual = bonds[usual < _LONGEST_RIGID], usual[usual < _LONGEST_RIGID]
            self._shortest, self._longest = 0.7 * usual - 0.1, 1.3 * usual + 0.1
        else:
            self._bonds = molecule.bonds[molecule.solute[molecule.bonds].all(axis=1)]
            # A model with hardly any hydrogen or oxygen is coarse-grained, and its bonds are long.
            symbols = molecule.symbols[molecule.solute]
            has_atoms = np.isin(symbols, ["H", "O"]).sum() > len(symbols) / 20
            self._shortest = np.full(len(self._bonds), 0.05)
            is_covalent = np.isin(molecule.symbols, list("HCNOSPF"))[self._bonds].all(axis=1)
            self._longest = np.where(has_atoms & is_covalent, 2.4, 15.0)

    def objection(self, positions: Positions, box: Positions) -> str | None:
        """A bond that a frame makes impossible, if there are more than a few such."""
        found = lengths(positions, box, self._bonds)
        wrong = (found < self._shortest) | (found > self._longest)
        if wrong.sum() <= _TOLERATED * len(wrong):
            return None
        worst = int(np.where(wrong, found, -1).argmax())
        first, second = map(self._molecule.describe, self._bonds[worst])
        return (
            f"{wrong.sum()} of its {len(wrong)} bonds would have impossible lengths, such as "
            f"{found[worst]:.1f} Å from {first} to {second}"
        )
