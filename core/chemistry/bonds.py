"""The bonds that a file does not state, from the distances in one frame."""

from dataclasses import replace

import gemmi
import numpy as np
from numpy.typing import NDArray

from core.chemistry.periodic import NO_BOX, close_pairs, lengths
from core.model.arrays import Indices, Positions
from core.model.molecule import Molecule

STRETCH = 0.4
"""How much longer than the sum of two covalent radii a bond may be, in ångström."""
_CROSS_LINK_STRETCH = 0.2
"""Between residues a contact is far likelier than a bond, so less is allowed."""
_UNKNOWN_RADIUS = 0.8
_BACKBONE_LINKS = [(["C"], ["N"]), (["O3'", "O3*"], ["P"])]
"""The names of the atom that ends a residue, and of the one that starts the next."""
_LONGEST_LINK, _LONGEST_CLOSURE, _LONGEST_BEAD_LINK = 2.4, 1.6, 9.0


def with_all_bonds(molecule: Molecule, positions: Positions, box: Positions = NO_BOX) -> Molecule:
    """Complete the solute's bond graph, given a frame shaped (atoms, 3).

    Among atoms whose bonds the file states, as CONECT records do, the file decides.
    """
    if molecule.all_bonds:
        return molecule
    placed = np.isfinite(positions).all(axis=1)
    atoms = np.flatnonzero(placed & molecule.solute if molecule.solute.any() else placed)
    found = [_by_radii(molecule, atoms, positions, box)]
    if len(molecule.starts) > 1:
        found += [_backbone(molecule, atoms, positions, box, *each) for each in _BACKBONE_LINKS]
        found.append(_between_beads(molecule, positions, box))
    pairs = np.vstack(found)
    stated = np.zeros(len(molecule), bool)
    stated[molecule.bonds] = True
    pairs = np.sort(np.vstack([molecule.bonds, pairs[~stated[pairs].all(axis=1)]]))
    codes = np.unique(pairs[:, 0] * len(molecule) + pairs[:, 1])
    return replace(molecule, bonds=np.transpose(np.divmod(codes, len(molecule))), all_bonds=True)


def _radii(molecule: Molecule) -> NDArray[np.float64]:
    symbols, places = np.unique(molecule.symbols, return_inverse=True)
    elements = map(gemmi.Element, symbols.tolist())
    radii = [each.covalent_r if each.atomic_number else _UNKNOWN_RADIUS for each in elements]
    return np.array(radii)[places]


def _by_radii(molecule: Molecule, atoms: Indices, positions: Positions, box: Positions) -> Indices:
    """The bonds within residues, disulfides, and the links of residues that are not standard."""
    if len(atoms) < 2:
        return np.empty((0, 2), np.intp)
    radii, heavy = _radii(molecule), molecule.heavy
    pairs = atoms[close_pairs(positions[atoms], box, 2 * radii[atoms].max() + STRETCH)]
    first, second = pairs.T
    excess = lengths(positions, box, pairs) - radii[first] - radii[second]
    within = molecule.residues[first] == molecule.residues[second]
    bonded = within & (excess < STRETCH) & (heavy[first] | heavy[second])
    if not within.all():
        disulfide = (molecule.symbols[pairs] == "S").all(axis=1)
        unusual = heavy[pairs].all(axis=1) & ~molecule.polymer[pairs].all(axis=1)
        bonded |= (disulfide | unusual) & (excess < _CROSS_LINK_STRETCH)
    pairs = pairs[bonded][np.argsort(excess[bonded], kind="stable")]

    # A hydrogen has one bond, however close other atoms come.
    light = ~heavy[pairs].all(axis=1)
    hydrogens = pairs[light][~heavy[pairs[light]]]
    return np.vstack([pairs[~light], pairs[light][np.unique(hydrogens, return_index=True)[1]]])


def _backbone(
    molecule: Molecule,
    atoms: Indices,
    positions: Positions,
    box: Positions,
    tail_names: list[str],
    head_names: list[str],
) -> Indices:
    """The link from each residue to the next in the file; then those that close rings."""
    names = np.strings.upper(molecule.names[atoms])
    ranks = np.unique(molecule.residues[atoms], return_inverse=True)[1]

    def first_in_each_residue(wanted: list[str]) -> dict[int, int]:
        places = np.flatnonzero(np.isin(names, wanted))[::-1]
        return dict(zip(ranks[places].tolist(), atoms[places].tolist(), strict=True))

    tails, heads = first_in_each_residue(tail_names), first_in_each_residue(head_names)
    links = np.array([(tails[r], heads[r + 1]) for r in tails if r + 1 in heads], np.intp)
    links = links.reshape(-1, 2)[lengths(positions, box, links) < _LONGEST_LINK]
    loose = np.setdiff1d(np.array([*tails.values(), *heads.values()], np.intp), links)
    if len(loose) < 2:
        return links
    pairs = loose[close_pairs(positions[loose], box, _LONGEST_CLOSURE)]
    closing = (
        (np.isin(pairs, list(tails.values())).sum(axis=1) == 1)
        & (molecule.residues[pairs[:, 0]] != molecule.residues[pairs[:, 1]])
        & (lengths(positions, box, pairs) < _LONGEST_CLOSURE)
    )
    return np.vstack([links, pairs[closing]])


def _between_beads(molecule: Molecule, positions: Positions, box: Positions) -> Indices:
    """The chain of a C-alpha trace or a coarse-grained model, whose residues have no link atoms."""
    link_names = [name for ends in _BACKBONE_LINKS for names in ends for name in names]
    beads = molecule.polymer[molecule.starts]
    beads[molecule.residues[np.isin(molecule.names, [*set(link_names) - {"P"}])]] = False
    guides = molecule.guides
    pairs = np.transpose([guides[:-1], guides[1:]])[beads[:-1] & beads[1:]]
    same_chain = molecule.chains[pairs[:, 0]] == molecule.chains[pairs[:, 1]]
    return np.asarray(pairs[same_chain & (lengths(positions, box, pairs) < _LONGEST_BEAD_LINK)])
