"""Atoms, their residues, and the one bond graph that everything reads."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from string import ascii_uppercase
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from core.errors import InputError
from core.model.arrays import Indices, Words
from core.model.residues import SOLVENT, is_polymer, standard_name

_GUIDES = ["CA", "BB", "C4'", "C4*"]


@dataclass(frozen=True, eq=False)
class Molecule:
    """All that a topology or a pose describes, which may be several molecules and their solvent.

    Each array has an entry for each atom, and empty text where the file does not say.
    """

    names: Words
    resnames: Words
    resids: Indices
    icodes: Words
    chains: Words
    segments: Words
    elements: Words
    bonds: Indices = field(default_factory=lambda: np.empty((0, 2), np.intp))
    """Pairs of atoms."""
    all_bonds: bool = False
    """Whether `bonds` is complete. If not, `core.chemistry.bonds` finds the rest."""

    def __post_init__(self) -> None:
        if not len(self):
            raise InputError("there are no atoms.")
        for name in "resnames", "resids", "icodes", "chains", "segments", "elements":
            if len(getattr(self, name)) != len(self):
                raise InputError(f"{len(self)} atoms have {len(getattr(self, name))} {name}.")
        bonds = self.bonds
        if bonds.shape[1:] != (2,) or (
            bonds.size and not 0 <= bonds.min() <= bonds.max() < len(self)
        ):
            raise InputError(f"a bond is not between two of the {len(self)} atoms.")

    @classmethod
    def ligand(cls, names: ArrayLike, elements: ArrayLike, bonds: ArrayLike = ()) -> Self:
        """One residue. If any bonds are given, they are all that it has."""
        words, pairs = np.asarray(names, str), np.asarray(bonds, np.intp).reshape(-1, 2)
        blank = np.full(len(words), "")
        return cls(
            names=words,
            resnames=np.full(len(words), "LIG"),
            resids=np.ones(len(words), np.intp),
            icodes=blank,
            chains=blank,
            segments=blank,
            elements=np.asarray(elements, str),
            bonds=pairs,
            all_bonds=len(pairs) > 0,
        )

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def starts(self) -> Indices:
        """Each residue's first atom."""
        fields = self.resids, self.resnames, self.icodes, self.chains
        changes = np.any([each[1:] != each[:-1] for each in fields], axis=0)
        return np.flatnonzero(np.r_[True, changes])

    @cached_property
    def residues(self) -> Indices:
        """Each atom's residue, counting from 0."""
        return np.repeat(np.arange(len(self.starts)), np.diff(np.r_[self.starts, len(self)]))

    @cached_property
    def solute(self) -> NDArray[np.bool_]:
        """Which atoms are neither water nor ions."""
        return ~np.isin(np.strings.upper(self.resnames[self.starts]), list(SOLVENT))[self.residues]

    @cached_property
    def polymer(self) -> NDArray[np.bool_]:
        """Which atoms are in standard amino acids or nucleotides."""
        names, places = np.unique(self.resnames[self.starts], return_inverse=True)
        return np.array([is_polymer(name.upper()) for name in names.tolist()])[places][
            self.residues
        ]

    @cached_property
    def guides(self) -> Indices:
        """An atom that stands for each residue: one of its backbone, or else its first."""
        guides, central = self.starts.copy(), np.flatnonzero(np.isin(self.names, _GUIDES))
        guides[self.residues[central]] = central
        return guides

    @cached_property
    def symbols(self) -> Words:
        """The elements; where the file has none, the first letter of the name."""
        guessed = np.strings.lstrip(self.names, "0123456789").astype("U1")
        return np.strings.capitalize(np.where(self.elements == "", guessed, self.elements))

    @cached_property
    def heavy(self) -> NDArray[np.bool_]:
        """Which atoms are not hydrogen."""
        return np.asarray((self.symbols != "H") & (self.symbols != "D"))

    @cached_property
    def n_hydrogens(self) -> Indices:
        """How many each atom is bonded to."""
        partners = self.bonds[~self.heavy[self.bonds[:, ::-1]]]
        return np.bincount(partners, minlength=len(self))

    def labels(self, residues: list[int]) -> list[str]:
        """Names such as GLU4 for some residues, with the chain if they are in several."""
        firsts = self.starts[residues]
        plain = [f"{self.resnames[i]}{self.resids[i]}{self.icodes[i]}" for i in firsts]
        chains = self.chains[firsts].tolist()
        if max(Counter(zip(chains, plain, strict=True)).values()) > 1:
            # The file does not tell its chains apart, but their numbering starts again.
            falls = np.cumsum([0, *(b <= a for a, b in pairwise(self.resids[firsts]))])
            chains = [ascii_uppercase[n % 26] + str(n // 26 or "") for n in falls]
        if len(set(chains)) == 1:
            return plain
        return [f"{chain or '_'}:{name}" for chain, name in zip(chains, plain, strict=True)]

    def describe(self, atom: int) -> str:
        """An atom, for a message."""
        return self.describe_all(np.array([atom]))[0]

    def describe_all(self, atoms: Indices) -> list[str]:
        """Some atoms, as in "CA of GLU4"."""
        residues = self.resnames[atoms] + self.resids[atoms].astype(str) + self.icodes[atoms]
        return list((self.names[atoms] + " of " + residues).tolist())

    @cached_property
    def standard_resnames(self) -> Words:
        """For each atom, its residue's usual name, whatever the protonation."""
        names, places = np.unique(self.resnames[self.starts], return_inverse=True)
        usual = [standard_name(name.upper()) for name in names.tolist()]
        return np.array(usual)[places][self.residues]

    def places_in(self, other: Molecule) -> Indices:
        """Where each of these atoms is in another file of the same molecule, or -1.

        An atom is known by its name and its residue. Chains count if both have the same ones.
        Atoms that are still alike, as in chains without names, pair up in their order.
        """
        chained = np.array_equal(np.unique(self.chains), np.unique(other.chains))
        places: dict[tuple[object, ...], list[int]] = {}
        for atom, identity in reversed(list(enumerate(other._identities(chained)))):
            places.setdefault(identity, []).append(atom)
        return np.array([(places.get(each) or [-1]).pop() for each in self._identities(chained)])

    def _identities(self, chained: bool) -> list[tuple[object, ...]]:
        fields = [self.standard_resnames, self.resids, self.icodes, self.names]
        if chained:
            fields.append(self.chains)
        return list(zip(*(each.tolist() for each in fields), strict=True))
