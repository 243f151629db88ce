"""From a job's files to what a method takes, whichever family of formats they are in."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from core.chemistry.bonds import with_all_bonds
from core.chemistry.folding import fold_tyrosines
from core.chemistry.torsions import is_capped
from core.errors import InputError, listing
from core.model.angles import Angles
from core.model.arrays import Indices
from core.model.coordinates import Coordinates
from core.model.distances import Distances
from core.model.names import find_all
from core.model.restarts import notes_on_overlaps
from core.model.window import Window
from core.readers.angles.read import read_tables_of_angles
from core.readers.angles.roles import Sheets
from core.readers.angles.units import check_periods, per_column
from core.readers.formats import POSE_FORMATS, STRUCTURE_FORMATS, could_be_mdcrd, identify
from core.readers.matrices.read import read_matrix
from core.readers.options import (
    AngleOptions,
    FrameOptions,
    SubjectOptions,
    TableOptions,
    WeightRequest,
)
from core.readers.poses.pose import MOST_ATOMS
from core.readers.reading import Reading, used_runs
from core.readers.structures.ensemble import Ensemble
from core.readers.structures.pdb import atom_records, models, to_molecule
from core.readers.structures.records import coordinates
from core.readers.structures.torsions import read_torsions
from core.readers.text import opening
from core.readers.upload import Upload
from core.readers.weights.read import weigh
from core.work import SERIAL, Work

if TYPE_CHECKING:
    from core.readers.poses.read import Poses

_SMALL = 300
"""Atoms."""

Family = Literal["tables", "structures", "poses"]


@dataclass
class Input[Data]:
    """Typed data, how it was read, and the structures that it came from, if any."""

    data: Data
    reading: Reading
    ensemble: Ensemble | None = None
    atoms: Indices | None = None
    """Which of the ensemble's atoms the data holds, if it is coordinates."""
    poses: Poses | None = None
    scores: dict[str, NDArray[np.float64]] = field(default_factory=dict)


def family(uploads: Sequence[Upload], topology: Upload | None = None) -> Family:
    """A PDB or XYZ file of a single small molecule holds poses."""
    names = set(map(identify, uploads))
    if names <= POSE_FORMATS | {"pdb", "xyz"} and (
        names & POSE_FORMATS or (not topology and _is_small_molecule(uploads[0]))
    ):
        return "poses"
    if names & STRUCTURE_FORMATS or (topology and all(map(could_be_mdcrd, uploads))):
        return "structures"
    if topology:
        raise InputError(f"`topology` goes with a trajectory, and {uploads[0].name} is not one.")
    return "tables"


def _is_small_molecule(upload: Upload) -> bool:
    """Not a peptide, even one whose caps are part of its only residue, and not made of beads."""
    if identify(upload) == "xyz":
        return int(opening(upload).split(maxsplit=1)[0]) < _SMALL
    records = atom_records(next((model.text for model in models(upload)), ""))
    if not 0 < len(records) <= MOST_ATOMS:
        return False
    molecule = to_molecule(records)
    if len(molecule.starts) == 1:
        if is_capped(molecule):
            return False
    elif len(molecule) >= _SMALL or molecule.polymer.any():
        return False
    bonds = with_all_bonds(molecule, coordinates(upload, records)).bonds
    return 2 * len(bonds) >= len(molecule) - 1


def within[Data: (Angles, Distances)](data: Data, reading: Reading, window: Window) -> Input[Data]:
    """The frames of a table or a matrix that a window takes."""
    kept, notes = window.choose(data.frames)
    notes += notes_on_overlaps(data.frames)
    data = data.take(kept)
    shape = list(data.values.shape) if isinstance(data, Angles) else [len(data)] * 2
    changes = {"shape": shape, "runs": used_runs(data.frames), "notes": reading.notes + notes}
    return Input(data, reading.model_copy(update=changes))


def weighted_ensemble(
    uploads: Sequence[Upload],
    topology: Upload | None,
    window: Window,
    request: WeightRequest,
    work: Work,
) -> Ensemble:
    """Structures with their weights. Frames that have none are left out, and never read."""
    ensemble = Ensemble(uploads, topology, window, work)
    weighed = weigh(ensemble.all_frames, ensemble.frames, Sheets([], []), request, work)
    ensemble.frames, ensemble.weighting = weighed.frames, weighed.weighting
    ensemble.notes += weighed.notes
    return ensemble


def weighted_table(
    uploads: Sequence[Upload], wanted: AngleOptions, request: WeightRequest, work: Work
) -> Input[Angles]:
    """The frames of some tables that the options take, with their weights."""
    every, reading, sheets = read_tables_of_angles(uploads, wanted, request, work)
    table = within(every, reading, wanted)
    weighed = weigh(every.frames, table.data.frames, sheets, request, work)
    angles = table.data
    if weighed.weighting:
        angles = replace(angles.take(weighed.kept), frames=weighed.frames)
    changes = {
        "shape": list(angles.values.shape),
        "runs": used_runs(angles.frames),
        "weights": weighed.weighting,
        "notes": table.reading.notes + weighed.notes,
    }
    return Input(angles, table.reading.model_copy(update=changes))


def read_angles(
    uploads: Sequence[Upload], topology: Upload | None = None, work: Work = SERIAL, **options: Any
) -> Input[Angles]:
    """Torsions from tables or from structures, with their frames' weights.

    The options are those of `AngleOptions` and `WeightOptions`, and the `temperature` at which a
    bias gives weights. `weights` takes files too.
    """
    request = WeightRequest.take_from(options)
    wanted, kind = AngleOptions(**options), family(uploads, topology)
    if kind == "poses":
        raise uploads[0].error(
            "it holds poses or conformers, which have no torsions here. Cluster them instead."
        )
    if kind == "tables":
        if wanted.selection:
            raise InputError("`selection` chooses atoms, and a table has none. Use `columns`.")
        table = weighted_table(uploads, wanted, request, work)
        return replace(table, data=fold_tyrosines(table.data))

    ensemble = weighted_ensemble(uploads, topology, wanted, request, work)
    angles = every = read_torsions(ensemble, wanted.selection, work)
    if not wanted.periods:
        angles = every = fold_tyrosines(every)
    if wanted.columns:
        angles = every.columns([j for name in wanted.columns for j in _places(every.names, name)])
    angles = angles.in_unit(wanted.unit)
    if wanted.periods:
        check_periods(wanted.periods, wanted.unit or "degrees")
        angles = fold_tyrosines(replace(angles, periods=per_column(wanted.periods, angles.names)))
    reading = ensemble.reading("torsions", angles.values.shape, wanted.selection)
    reading.unit, reading.columns = angles.unit, angles.names
    used = set(angles.names)
    reading.ignored_columns = [name for name in every.names if name not in used]
    return Input(angles, reading, ensemble)


def _places(names: list[str], wanted: str) -> list[int]:
    """A torsion by name or index, or all of one kind, such as phi."""
    if places := find_all(names, wanted):
        return places
    raise InputError(f"there is no torsion '{wanted}'. The torsions are {listing(names)}.")


def read_coordinates(
    uploads: Sequence[Upload], topology: Upload | None = None, work: Work = SERIAL, **options: Any
) -> Input[Coordinates]:
    """The atoms to compare, of structures or poses. The options are those of `FrameOptions`."""
    wanted, kind = FrameOptions(**options), family(uploads, topology)
    if kind == "tables":
        raise uploads[0].error("RMSDs need structures, a trajectory or poses.")
    if kind == "poses":
        from core.readers.poses.read import Poses  # RDKit takes much memory

        poses = Poses(uploads, wanted, work.uncounted)
        return Input(poses.coordinates, poses.reading, poses=poses, scores=poses.scores)
    ensemble = Ensemble(uploads, topology, wanted, work)
    atoms, described = ensemble.compared_atoms(wanted.selection)
    data = ensemble.coordinates(atoms, work)
    reading = ensemble.reading("structures", data.positions.shape, described)
    return Input(data, reading, ensemble, atoms)


def read_subject(
    uploads: Sequence[Upload], topology: Upload | None = None, work: Work = SERIAL, **options: Any
) -> Input[Angles] | Input[Coordinates] | Input[Distances]:
    """Whatever can be clustered. The options are those of `SubjectOptions`."""
    wanted = SubjectOptions(**options)
    if wanted.metric == "torsion":
        return read_angles(
            uploads,
            topology,
            work,
            **wanted.those_of(TableOptions),
            unit=wanted.unit,
            weights="none",
        )
    if family(uploads, topology) != "tables":
        if wanted.unit == "nm":
            raise InputError(
                "structures carry their own unit, and `d_max` is in ångström. Leave `unit` out."
            )
        return read_coordinates(uploads, topology, work, **wanted.those_of(FrameOptions))
    if len(uploads) > 1:
        raise InputError(
            f"a matrix is one file, but {len(uploads)} were given. For tables of angles, give "
            "metric=torsion."
        )
    if wanted.selection:
        raise InputError("`selection` needs structures, and a matrix has none. Leave it out.")
    unit = wanted.unit if wanted.unit == "angstrom" or wanted.unit == "nm" else None
    return within(
        *read_matrix(uploads[0], work, unit=unit, order=wanted.order, heading=wanted), wanted
    )


def read_reference(
    upload: Upload, subject: Input[Any], selection: str | None, work: Work = SERIAL
) -> Coordinates:
    """The atoms that a subject is compared on, in another file."""
    if subject.poses:
        return subject.poses.same_atoms(upload, work)
    if subject.ensemble and isinstance(subject.data, Coordinates):
        return subject.ensemble.same_atoms(upload, selection, work)
    raise InputError(
        "a `reference` file needs structures or poses. Give a member's index, or `centroid`."
    )
