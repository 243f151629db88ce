"""One data set of torsions from one or more tables."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from math import isinf
from typing import NamedTuple

import numpy as np

from core.errors import InputError, listing
from core.model.angles import Angles
from core.model.frames import Frames
from core.model.names import find, in_file_name, residues
from core.model.units import TURNS, AngleUnit
from core.readers.angles.clock import frames_of
from core.readers.angles.columns import check_numbers, choose, counts_frames, facts
from core.readers.angles.sources import read_tables
from core.readers.angles.units import per_column, settle_unit
from core.readers.options import AngleOptions, Combine
from core.readers.reading import Reading
from core.readers.tables.table import Table
from core.readers.upload import Upload
from core.work import Work


class _Part(NamedTuple):
    table: Table
    chosen: list[int]
    names: list[str]
    named: bool
    largest: float


def read_tables_of_angles(
    uploads: Sequence[Upload], options: AngleOptions, work: Work
) -> tuple[Angles, Reading]:
    """Read unpacked files as the columns of one data set, as several runs of it, or both."""
    columns, unit, periods = options.columns, options.unit, options.periods
    share = work.part(1 / len(uploads))
    tables = [table for upload in uploads for table in read_tables(upload, share)]
    parts = [_select(table, columns, unit, periods) for table in tables]
    parts = [part for part in parts if part.chosen]
    for wanted in columns or ():
        if not any(_find(part.table, wanted) is not None for part in parts):
            every = [table.name(j) for table in tables for j in range(table.values.shape[1])]
            raise InputError(f"there is no column '{wanted}'. The columns are {listing(every)}.")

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
    frames = Frames.join([frames_of(part.table, timed=options.is_timed) for part in stacks[0]])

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
    ignored = [
        part.table.name(j)
        for part in lead
        for j in range(part.table.values.shape[1])
        if j not in part.chosen
    ]
    reading = Reading(
        format="+".join(dict.fromkeys(part.table.format for part in parts)),
        content="table" if all(map(isinf, periods)) else "torsions",
        shape=list(values.shape),
        unit=unit,
        columns=names,
        ignored_columns=list(dict.fromkeys(ignored)),
        notes=notes,
    )
    first = lead[0]
    carried = (
        [first.table.residues[j] for j in first.chosen]
        if len(lead) == 1 and first.table.residues
        else residues(names)
    )
    places = first.chosen if len(lead) == 1 else list(range(len(names)))
    return Angles(values, frames, names, per_column(periods, names), unit, places, carried), reading


def _find(table: Table, wanted: str) -> int | None:
    place = find(table.names or [], wanted)
    if place is None and wanted.isdecimal() and int(wanted) < table.values.shape[1]:
        return int(wanted)
    return place


def _select(
    table: Table,
    columns: Sequence[str] | None,
    unit: AngleUnit | None,
    periods: Sequence[float] | None,
) -> _Part:
    corner = table.values[:20, -len(table.values) :][:, :20]
    if 0 <= table.values.shape[1] - len(table.values) <= 1 and len(corner) > 3:
        scale = 0.01 * np.abs(corner).max()
        if np.allclose(corner, corner.T, 0, scale) and np.allclose(corner.diagonal(), 0, 0, scale):
            raise table.upload.error(
                "this is a matrix of distances, not a table of frames. Cluster it instead."
            )
    known = facts(table)
    width = table.values.shape[1]
    in_name = in_file_name(table.upload.name)
    if (
        table.names is None
        and in_name
        and (width == 1 or (width == 2 and counts_frames(table.values[:, 0])))
    ):
        table.names = ["time", in_name][-width:]
    if columns:
        chosen = [place for wanted in columns if (place := _find(table, wanted)) is not None]
        for place, count in Counter(chosen).items():
            if count > 1:
                raise table.upload.error(f"column {table.name(place)} is given twice in `columns`.")
    else:
        periodic = not periods or not any(map(isinf, periods))
        chosen = choose(table, known, periodic=periodic, stated=bool(unit or periods))
    check_numbers(table, chosen, known)
    names = [table.name(j) for j in chosen]
    named = not all(name.isdigit() for name in names)
    return _Part(table, chosen, names, named, float(known.largest[chosen].max(initial=0)))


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
