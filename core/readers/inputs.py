"""From a job's files to what a method takes, whichever family of formats they are in."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from core.errors import InputError, listing
from core.readers.angles.names import find
from core.readers.angles.read import read_angles
from core.readers.angles.units import per_column
from core.readers.formats import POSE_FORMATS, STRUCTURE_FORMATS, identify
from core.readers.reading import AngleUnit, Combine
from core.readers.residues import is_polymer
from core.readers.structures.dihedrals import read_dihedrals
from core.readers.structures.ensemble import Ensemble
from core.readers.structures.pdb import atom_records, field, models
from core.readers.torsions import Torsions
from core.readers.upload import Upload
from core.work import Work

Family = Literal["tables", "structures", "poses"]


def family(uploads: Sequence[Upload], topology: Upload | None = None) -> Family:
    """A PDB file of a single small molecule holds poses."""
    names = set(map(identify, uploads))
    if names <= POSE_FORMATS | {"pdb"} and (
        names != {"pdb"} or (not topology and _is_ligand(uploads[0]))
    ):
        return "poses"
    if names & STRUCTURE_FORMATS:
        return "structures"
    if topology:
        raise InputError(f"`topology` goes with a trajectory, and {uploads[0].name} is not one.")
    return "tables"


def _is_ligand(upload: Upload) -> bool:
    records = atom_records(next(models(upload), ""))
    residues = set(field(records, 17, 27).tolist())
    polymer = any(map(is_polymer, set(field(records, 17, 21).tolist())))
    return len(residues) == 1 or (0 < len(records) < 300 and not polymer)


def read_torsions(
    uploads: Sequence[Upload],
    topology: Upload | None,
    work: Work,
    *,
    selection: str | None = None,
    stride: int = 1,
    columns: Sequence[str] | None = None,
    unit: AngleUnit | None = None,
    periods: Sequence[float] | None = None,
    combine: Combine = "auto",
) -> tuple[Torsions, Ensemble | None]:
    """Torsions from tables, or from structures, which are then returned too."""
    kind = family(uploads, topology)
    if kind == "poses":
        raise uploads[0].error(
            "it holds docking poses, which have no torsions here. Cluster them instead."
        )
    if kind == "tables":
        if selection:
            raise InputError("`selection` chooses atoms, and a table has none. Use `columns`.")
        table = read_angles(
            uploads, work, columns=columns, unit=unit, periods=periods, combine=combine
        )
        return table.strided(stride), None

    ensemble = Ensemble(uploads, topology, stride, work)
    torsions = read_dihedrals(ensemble, selection, work)
    if columns:
        every = torsions.names
        torsions = torsions.columns(
            [place for wanted in columns for place in _places(every, wanted)]
        )
        torsions.reading.columns = torsions.names
        torsions.reading.ignored_columns = sorted(set(every) - set(torsions.names), key=every.index)
        torsions.reading.shape = list(torsions.values.shape)
    if unit == "radians":
        torsions.values, torsions.periods = (
            np.radians(torsions.values),
            np.radians(torsions.periods),
        )
        torsions.reading.unit = unit
    if periods:
        torsions.periods = per_column(periods, torsions.names)
    return torsions, ensemble


def _places(names: list[str], wanted: str) -> list[int]:
    """A torsion by name or index, or all of one kind, such as phi."""
    if (place := find(names, wanted)) is not None:
        return [place]
    if wanted.isdecimal() and int(wanted) < len(names):
        return [int(wanted)]
    if places := [j for j, name in enumerate(names) if name.endswith(f":{wanted.lower()}")]:
        return places
    raise InputError(f"there is no torsion '{wanted}'. The torsions are {listing(names)}.")
