"""Which columns are taken together, and whether they can have an entropy at all."""

import re
from collections import Counter, defaultdict
from itertools import combinations

import numpy as np

from core.entropy.options import Coupling, Plan
from core.errors import InputError, listing
from core.limits import MAX_GROUP
from core.model.angles import Angles
from core.model.names import find, torsion_kind
from core.neighbours.points import Points

_JOINT = 8
"""A table without residues is one group up to so many columns."""
_PROBES = 48
BACKBONE = frozenset({"phi", "psi", "omega", "alpha", "beta", "gamma", "delta", "epsilon", "zeta"})

Groups = dict[str, list[int]]


def by_residue(angles: Angles) -> Groups:
    """The columns of each residue."""
    groups = defaultdict(list)
    for column, residue in enumerate(angles.residues or ()):
        groups[residue].append(column)
    return dict(groups)


def arrange(angles: Angles, plan: Plan) -> tuple[Groups, Coupling]:
    """The groups and the coupling, with the defaults filled in."""
    names, grouping, coupling = angles.names, plan.groups, plan.coupling
    if grouping is None and coupling in ("mist", "mie"):
        grouping = "each"
    elif grouping is None and angles.residues:
        grouping = "residue"
    elif grouping is None:
        grouping = "all" if len(names) <= _JOINT else "each"
        if grouping == "each" and plan.estimator == "plain":
            coupling = coupling or "mist"
    coupling = coupling or ("auto" if plan.estimator == "auto" else "none")

    if isinstance(grouping, dict):
        groups = {
            name: [_column(angles, each) for each in wanted] for name, wanted in grouping.items()
        }
        for column, count in Counter(j for group in groups.values() for j in group).items():
            if count > 1:
                raise InputError(f"column {names[column]} is in `groups` twice. Use it once.")
    elif grouping == "each":
        groups = {name: [column] for column, name in enumerate(names)}
    elif grouping == "all":
        groups = {"all": list(range(len(names)))}
    elif not (groups := by_residue(angles)):
        raise InputError(
            f"groups=residue needs columns named like phi:12 or GLU4_chi1, but they are "
            f"{listing(names)}. Name the groups yourself, as in groups=a=0,1;b=2,3."
        )
    widest = max(map(len, groups.values())) * (
        2 if coupling in ("mist", "mie") and len(groups) > 1 else 1
    )
    if widest > MAX_GROUP:
        raise InputError(
            f"a search would have {widest} columns, and the limit is {MAX_GROUP}. Use groups=each."
        )
    return groups, coupling if len(groups) > 1 else "none"


def in_sequence(angles: Angles, groups: list[list[int]]) -> tuple[list[list[int]], list[int]]:
    """The groups with their backbones first, and their order along the molecule.

    Neither then depends on the order of a table's columns.
    """
    if not (residues := angles.residues) or angles.axes is not None:
        return groups, list(range(len(groups)))

    def place(column: int) -> tuple[str, int, str, bool, str]:
        chain, _, residue = residues[column].rpartition(":")
        number, kind = re.search(r"-?\d{1,9}", residue), torsion_kind(angles.names[column])
        return chain, int(number[0]) if number else 0, residue, kind not in BACKBONE, kind

    groups = [sorted(group, key=place) for group in groups]
    return groups, sorted(range(len(groups)), key=lambda number: place(groups[number][0]))


def _column(angles: Angles, wanted: str) -> int:
    place = find(angles.names, wanted)
    if place is None and wanted.isdecimal() and int(wanted) in angles.places:
        return angles.places.index(int(wanted))
    if place is None:
        raise InputError(f"`groups` names '{wanted}', but the columns are {listing(angles.names)}.")
    return place


def check_columns(points: Points, names: list[str], used: list[int]) -> None:
    """Refuse a column that never moves, or that only repeats another: the entropy is -inf."""
    n = points.coordinates.shape[1]
    # Rounding to the lattice can leave a step or two between values that are the same.
    slack = 4 if points.coordinates.dtype == np.int32 else 1e-5
    probes = points.coordinates[:, :: n // _PROBES + 1][used]
    sizes = np.abs((probes - probes[:, :1]).astype(np.float64)).sum(axis=1)

    def moves(column: int) -> np.ndarray:
        return np.asarray(points.coordinates[column] - points.coordinates[column, 0])

    for column in np.array(used)[sizes <= slack * _PROBES]:
        if np.abs(moves(column).astype(np.float64)).max() <= slack:
            raise InputError(
                f"column {names[column]} is constant, so the entropy is -inf. "
                "Leave it out with `columns`."
            )
    order = np.argsort(sizes, kind="stable")
    for alike in np.split(order, np.flatnonzero(np.diff(sizes[order]) > slack * _PROBES) + 1):
        for i, j in combinations(sorted(used[each] for each in alike[:20]), 2):
            gaps = (np.abs((moves(i) + sign * moves(j)).astype(np.float64)) for sign in (1, -1))
            if n > 3 and min(gap.max() for gap in gaps) <= slack:
                raise InputError(
                    f"column {names[j]} only repeats column {names[i]}, so their joint entropy "
                    "is -inf. Leave one out with `columns`."
                )
