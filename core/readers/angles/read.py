"""One data set of torsions from one or more tables."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from math import isinf
from typing import NamedTuple

import numpy as np

from core.chemistry.folding import with_symmetric_periods
from core.errors import InputError, listing
from core.model.angles import Angles
from core.model.frames import Frames
from core.model.names import find_all, in_file_name, residues
from core.model.units import TURNS
from core.readers.angles.clock import frames_of, refuse_mixed_systems
from core.readers.angles.columns import check_numbers, choose, facts
from core.readers.angles.long_form import untangle
from core.readers.angles.roles import Sheet, Sheets, counts_frames, find_column, find_roles
from core.readers.angles.sources import read_tables
from core.readers.angles.units import per_column, settle_unit
from core.readers.options import AngleOptions, Combine, WeightRequest
from core.readers.reading import Reading, Role
from core.readers.tables.table import Table
from core.readers.upload import Upload
from core.work import Work


class _Part(NamedTuple):
    table: Table
    roles: list[Role]
    chosen: list[int]
    names: list[str]
    named: bool
    largest: float
    file_roles: list[Role]
    """Those of the file's own columns, which differ from `roles` in a long table."""


def read_tables_of_angles(
    uploads: Sequence[Upload], options: AngleOptions, request: WeightRequest, work: Work
) -> tuple[Angles, Reading, Sheets]:
    """Read unpacked files as the columns of one data set, as several runs of it, or both.

    Columns of weights are only set aside here.
    """
    columns, unit, periods = options.columns, options.unit, options.periods
    share = work.part(1 / len(uploads))
    tables = [table for upload in uploads for table in read_tables(upload, options, share)]
    parts = [_select(table, options, request, work, is_alone=len(tables) == 1) for table in tables]
    every = [part.table.name(j) for part in parts for j in range(len(part.roles))]
    spare = [Sheet(part.table, part.roles) for part in parts if not part.chosen]
    parts = [part for part in parts if part.chosen]
    for wanted in columns or ():
        if not any(_find(part.table, wanted) for part in parts):
            raise InputError(f"there is no column '{wanted}'. The columns are {listing(every)}.")
    if not parts:
        raise InputError(f"there are no torsions among the columns ({listing(every)}).")

    units = {}
    for part in parts:
        # A lone torsion that stays near 0 says little, so files with no header are judged together.
        largest = max(
            other.largest for other in parts if other.names != part.names or other is part
        )
        units[
            settle_unit(part.table, part.chosen, largest, unit, periods or part.table.periods)
        ] = part
    if len(units) > 1:
        told = " but ".join(
            f"{part.table.upload.name} is in {name}" for name, part in units.items()
        )
        raise InputError(f"{told}. Convert them to one unit.")
    unit = next(iter(units))

    stacks = _arrange(parts, options.combine)
    lead = [stack[0] for stack in stacks]
    names = [name for part in lead for name in part.names]
    if len(set(names)) < len(names):
        repeated = Counter(names)
        owners = [part.table.upload.name for part in lead for _ in part.names]
        names = [
            f"{owner}:{name}" if len(lead) > 1 else name
            for owner, name in zip(owners, names, strict=True)
        ]
        if len(set(names)) < len(names):
            names = [
                f"{name}#{j}" if repeated[name] > 1 or len(lead) > 1 else name
                for j, name in enumerate(names)
            ]
    blocks = [[_values(part, stack[0]) for part in stack] for stack in stacks]
    joined = [block[0] if len(block) == 1 else np.concatenate(block) for block in blocks]
    values = joined[0] if len(joined) == 1 else np.hstack(joined)
    work.limits.check("max_frames", len(values), "The files have")
    frames = Frames.join([_frames(part, timed=options.is_timed) for part in stacks[0]])

    is_default = periods is None and not any(part.table.periods for part in lead)
    if periods is None:
        turn = TURNS[unit or "degrees"]
        periods = [
            part.table.periods[j] if part.table.periods else turn
            for part in lead
            for j in part.chosen
        ]
    notes = [
        f"{part.table.upload.name}: {note}" if len(parts) > 1 else note
        for part in parts
        for note in part.table.notes
    ]
    if len(parts) > 1:
        notes.append(
            f"The {len(parts)} tables were joined into {len(names)} columns and "
            f"{len(stacks[0])} run{'s' * (len(stacks[0]) > 1)}."
        )
    used: Role = "value" if all(map(isinf, periods)) else "torsion"
    ignored = {
        part.table.name(j): role
        for part in lead
        for j, role in enumerate(part.roles)
        if j not in part.chosen
    }
    for part in lead:
        ignored |= _folded_away(part)
    if not columns:
        for role, reason in ("other", "not torsions"), ("empty", "empty"):
            if left_out := [
                name for name, each in ignored.items() if each == role and not name.isdigit()
            ]:
                notes.append(f"These columns are {reason}, and were left out: {listing(left_out)}.")
    reading = Reading(
        format="+".join(dict.fromkeys(part.table.format for part in parts)),
        content="table" if all(map(isinf, periods)) else "torsions",
        shape=list(values.shape),
        unit=unit,
        columns=names,
        ignored_columns=list(ignored),
        roles=ignored | dict.fromkeys(names, used),
        notes=notes,
    )
    first = lead[0]
    carried = (
        [first.table.residues[j] for j in first.chosen]
        if len(lead) == 1 and first.table.residues
        else residues(names)
    )
    places = first.chosen if len(lead) == 1 else list(range(len(names)))
    angles = Angles(values, frames, names, per_column(periods, names), unit, places, carried)
    runs = [[Sheet(part.table, part.roles) for part in run] for run in zip(*stacks, strict=True)]
    return with_symmetric_periods(angles) if is_default else angles, reading, Sheets(runs, spare)


def _frames(part: _Part, *, timed: bool) -> Frames:
    frames = frames_of(part.table, part.roles, timed=timed)
    labels = [j for j, role in enumerate(part.file_roles) if role == "label"]
    refuse_mixed_systems(part.table, labels, frames)
    return frames


def _folded_away(part: _Part) -> dict[str, Role]:
    """The columns of a long table that have no counterpart in its wide form."""
    if not part.table.long_form:
        return {}
    source = part.table.long_form[0]
    return {
        source.name(j): role
        for j, role in enumerate(part.file_roles)
        if role not in ("torsion", "unknown")
    }


def _find(table: Table, wanted: str) -> list[int]:
    return find_all(table.names or [""] * table.values.shape[1], wanted)


def _select(
    table: Table, options: AngleOptions, request: WeightRequest, work: Work, *, is_alone: bool
) -> _Part:
    columns, periods = options.columns, options.periods
    corner = table.values[:20, -len(table.values) :][:, :20]
    if 0 <= table.values.shape[1] - len(table.values) <= 1 and len(corner) > 3:
        scale = 0.01 * np.abs(corner).max()
        if np.allclose(corner, corner.T, 0, scale) and np.allclose(corner.diagonal(), 0, 0, scale):
            raise table.upload.error(
                "this is a matrix of distances, not a table of frames. Cluster it instead."
            )
    width = table.values.shape[1]
    in_name = in_file_name(table.upload.name)
    if (
        table.names is None
        and in_name
        and (width == 1 or (width == 2 and counts_frames(table.values[:, 0])))
    ):
        table.names = ["time", in_name][-width:]
    periodic = not periods or not any(map(isinf, periods))
    roles = find_roles(table, periodic=periodic)
    for name in [] if request.files else request.columns:
        if (place := find_column(table, name)) is not None and roles[place] != "bias":
            roles[place] = "weight"
    file_roles = roles
    table, roles = untangle(table, file_roles, work)
    known = facts(table)
    if columns:
        chosen = []
        for wanted in columns:
            # A kind of torsion takes those that there are: the first residue has no phi.
            found = _find(table, wanted)
            chosen += [j for j in found if len(found) == 1 or roles[j] != "empty"]
        for place, count in Counter(chosen).items():
            if count > 1:
                raise table.upload.error(f"column {table.name(place)} is given twice in `columns`.")
            if roles[place] == "weight" and not request.is_off:
                raise table.upload.error(
                    f"column {table.name(place)} holds weights, so leave it out of `columns`. If "
                    "it holds none, give weights=none."
                )
    elif not is_alone and _holds_only_weights(roles):
        chosen = []
    else:
        stated = bool(options.unit or periods)
        chosen = choose(table, roles, known, periodic=periodic, stated=stated)
    check_numbers(table, chosen, known)
    names = [table.name(j) for j in chosen]
    named = not all(name.isdigit() for name in names)
    largest = float(known.largest[chosen].max(initial=0))
    return _Part(table, roles, chosen, names, named, largest, file_roles)


def _holds_only_weights(roles: list[Role]) -> bool:
    return bool({"weight", "bias"} & set(roles)) and not {"torsion", "unknown"} & set(roles)


def _values(part: _Part, lead: _Part) -> np.ndarray:
    """A run's values, with its columns in the first run's order."""
    chosen = part.chosen
    if part.names != lead.names and sorted(part.names) == sorted(lead.names):
        chosen = [part.chosen[part.names.index(name)] for name in lead.names]
    if chosen == list(range(chosen[0], chosen[-1] + 1)):
        return part.table.values[:, chosen[0] : chosen[-1] + 1]
    return part.table.values[:, chosen]


def _arrange(parts: list[_Part], combine: Combine) -> list[list[_Part]]:
    """Stacks that stand side by side. Each holds the runs of the same columns."""
    files = listing([part.table.upload.name for part in parts])
    stacks: dict[object, list[_Part]] = defaultdict(list)
    if combine == "auto" and len(parts) > 1 and not all(part.named for part in parts):
        stems = {re.sub(r"\d+", "", part.table.upload.name) for part in parts}
        run_like = all(
            re.search(r"(?i)run|rep|part|traj|md|sim|seed|walker|clone", stem) for stem in stems
        )
        if len({len(part.table.values) for part in parts}) > 1 or run_like:
            combine = "runs"
        elif len({len(part.chosen) for part in parts}) > 1:
            combine = "columns"
        else:
            raise InputError(
                f"nothing in {files} says whether they are columns of one data set or runs of it. "
                "Give combine=columns or combine=runs."
            )
    for index, part in enumerate(parts):
        stacks[{"runs": None, "columns": index, "auto": frozenset(part.names)}[combine]].append(
            part
        )

    for stack in stacks.values():
        if len({len(part.chosen) for part in stack}) > 1:
            counts = listing([f"{part.table.upload.name} has {len(part.chosen)}" for part in stack])
            raise InputError(f"runs need the same columns, but {counts}.")
    names = [name for stack in stacks.values() for name in stack[0].names]
    if combine == "auto" and len(stacks) > 1 and len(set(names)) < len(names):
        raise InputError(
            f"{files} share only some of their columns ({listing(sorted(set(names)))}). "
            "Name the shared ones with `columns`, or give combine=columns."
        )
    if len({tuple(len(part.table.values) for part in stack) for stack in stacks.values()}) > 1:
        counts = listing(
            [f"{part.table.upload.name} has {len(part.table.values)}" for part in parts]
        )
        raise InputError(
            f"columns need the same number of frames, but {counts}. If they are runs, give "
            "combine=runs."
        )
    return list(stacks.values())
