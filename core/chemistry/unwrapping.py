"""Making whole what the periodic box has split, by following the bonds."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import breadth_first_order, connected_components

from core.chemistry.periodic import dot, lengths, separation
from core.jit import kernel
from core.model.arrays import Indices, Positions
from core.model.molecule import Molecule

_LONGEST_STEP = 6.0
"""Atoms this far apart along the bonds, in ångström, are surely each other's nearest image."""
_IMAGE_PENALTY = 5.0
"""A contact as the file has it counts for so many ångström more than one with a periodic image."""


class Route(NamedTuple):
    """The atoms to read, and an order in which each can be put beside one that is in place."""

    atoms: Indices
    steps: Indices
    """Rows of (atom in place, next atom), as positions in `atoms`."""


def plan_route(
    molecule: Molecule, selected: Indices, positions: Positions, box: Positions
) -> Route:
    """Reach the selected atoms along bonds, and separate molecules through their closest contact.

    Atoms on the way are read too, wherever a step would otherwise be too long to be sure of.
    `positions` is one frame, shaped (atoms, 3).
    """
    # An atom without bonds, such as a virtual site, goes with the one before it in its residue.
    pieces = _pieces(molecule.bonds, len(molecule))
    loose = np.flatnonzero((np.diff(molecule.residues) == 0) & (np.diff(pieces) != 0))
    edges = np.vstack([molecule.bonds, np.transpose([loose, loose + 1])])
    pieces = _pieces(edges, len(molecule))
    if len(np.unique(pieces[selected])) > 1:
        between = np.arange(selected[0], selected[-1] + 1)
        involved = np.union1d(pieces[selected], pieces[between[molecule.solute[between]]])
        guides = molecule.guides[np.isin(pieces[molecule.guides], involved)]
        frame, cell = (np.nan_to_num(each[None]) for each in (positions, box))
        edges = np.vstack([edges, _contacts(frame, cell, guides, pieces[guides])])

    found = breadth_first_order(_graph(edges, len(molecule)), int(selected[0]), directed=False)
    order, parents = (each.astype(np.intp) for each in found)
    needed = np.zeros(len(molecule), bool)
    needed[selected] = True
    gaps = lengths(positions, box, np.transpose([order[1:], parents[order[1:]]]))
    steps = _shorten(order[1:], parents, gaps, needed)
    atoms = np.flatnonzero(needed)
    return Route(atoms, np.searchsorted(atoms, steps))


def _graph(edges: Indices, n: int) -> coo_array:
    return coo_array((np.ones(len(edges), bool), tuple(edges.T.astype(np.int32))), shape=(n, n))


def _pieces(edges: Indices, n: int) -> Indices:
    """Which connected piece each atom is in."""
    return connected_components(_graph(edges, n), directed=False)[1].astype(np.intp)


@kernel
def _contacts(positions: Positions, boxes: Positions, guides: Indices, pieces: Indices) -> Indices:
    """The shortest contacts that join all pieces: Prim's tree, with steps within a piece free."""
    n = len(guides)
    costs, nearest = np.full(n, np.inf), np.zeros(n, np.intp)
    pairs = np.empty((n - 1, 2), np.intp)
    last = count = 0
    for _ in range(n - 1):
        costs[last], best = -1, -1
        for other in range(n):
            if costs[other] < 0:
                continue
            cost = 0.0
            if pieces[other] != pieces[last]:
                v = separation(positions, boxes, 0, guides[last], guides[other])
                cost = np.sqrt(dot(v, v)) + 1e-3
                for axis in range(3):
                    stored = positions[0, guides[other], axis] - positions[0, guides[last], axis]
                    if abs(stored - v[axis]) > 1:
                        cost += _IMAGE_PENALTY
            if cost < costs[other]:
                costs[other], nearest[other] = cost, last
            if best < 0 or costs[other] < costs[best]:
                best = other
        if pieces[best] != pieces[nearest[best]]:
            pairs[count, 0], pairs[count, 1] = guides[nearest[best]], guides[best]
            count += 1
        last = best
    return pairs[:count]


@kernel
def _shorten(
    order: Indices, parents: Indices, gaps: NDArray[np.float64], needed: NDArray[np.bool_]
) -> Indices:
    """A tree's steps between needed atoms. Atoms are added to those where a step would be long.

    `order` has each atom after its parent, and `gaps` their distances from it.
    """
    # From the leaves up: how far below each atom a needed one still waits for a foothold.
    waiting = np.full(len(parents), -1.0)
    for place in range(len(order) - 1, -1, -1):
        atom = order[place]
        if waiting[atom] >= 0 and waiting[atom] + gaps[place] > _LONGEST_STEP:
            needed[atom] = True
        if needed[atom]:
            waiting[atom] = 0
        if waiting[atom] >= 0:
            gap = gaps[place] if gaps[place] >= 0 else 0.0  # NaN if the frame lacks the atom
            waiting[parents[atom]] = max(waiting[parents[atom]], waiting[atom] + gap)
    footholds, steps, count = np.empty_like(parents), np.empty((len(order), 2), np.intp), 0
    for atom in order:
        parent = parents[atom]
        footholds[atom] = parent if needed[parent] else footholds[parent]
        if needed[atom]:
            steps[count, 0], steps[count, 1] = footholds[atom], atom
            count += 1
    return steps[:count]


@kernel
def make_whole(positions: Positions, boxes: Positions, steps: Indices) -> int:
    """Move atoms by box vectors, in place. Returns the number of frames that needed it."""
    mended = 0
    for frame in range(len(positions)):
        moved = False
        for step in range(len(steps)):
            fixed, free = steps[step, 0], steps[step, 1]
            v = separation(positions, boxes, frame, fixed, free)
            for axis in range(3):
                place = positions[frame, fixed, axis] + v[axis]
                if abs(place - positions[frame, free, axis]) > 1e-3:
                    positions[frame, free, axis], moved = place, True
        mended += moved
    return mended
