"""Tables with a row for each frame and residue, or with their runs mixed together."""

from dataclasses import replace

import numpy as np

from core.model.arrays import Indices
from core.model.names import is_torsion
from core.model.names import unit as unit_in_name
from core.readers.angles.roles import SAMPLE
from core.readers.reading import Role
from core.readers.tables.table import Table
from core.work import Work


def _codes(table: Table, columns: list[int]) -> tuple[Indices, Indices]:
    """Number the distinct values of some columns as they appear. Also each one's first row."""
    codes = np.zeros(len(table.values), np.intp)
    for column in columns:
        bits = np.ascontiguousarray(table.values[:, column]).view(np.int64)
        own = np.unique(bits, return_inverse=True)[1]
        codes = np.unique(codes * (own.max() + 1) + own, return_inverse=True)[1]
    firsts = np.unique(codes, return_index=True)[1]
    return np.argsort(np.argsort(firsts))[codes], np.sort(firsts)


def _occurrences(codes: Indices) -> Indices:
    """For each row, how many earlier rows have its code."""
    order, counts = np.argsort(codes, kind="stable"), np.bincount(codes)
    found = np.empty_like(codes)
    found[order] = np.arange(len(codes)) - np.repeat(np.cumsum(counts) - counts, counts)
    return found


def _names_torsions(table: Table, column: int) -> bool:
    return all(is_torsion(table.text(row, column)) for row in range(min(len(table.values), 20)))


def untangle(table: Table, roles: list[Role], work: Work) -> tuple[Table, list[Role]]:
    """The table with one row for each frame, and each run's rows together."""

    def columns(*wanted: Role) -> list[int]:
        return [column for column, role in enumerate(roles) if role in wanted]

    kinds = [column for column in columns("label") if _names_torsions(table, column)][:1]
    runs = [column for column in columns("run") if len(_codes(table, [column])[1]) > 1]
    if runs:
        codes, firsts = _codes(table, runs)
        if len(firsts) <= len(codes) // 2:
            order = np.argsort(codes, kind="stable")
            table = replace(
                table,
                values=table.values[order],
                lines=None if table.lines is None else table.lines[order],
                breaks=np.cumsum(np.bincount(codes))[:-1].tolist(),
                is_regrouped=bool((np.diff(codes) < 0).any()),
            )
    keys = columns("residue") + kinds
    # An index that counts the rows themselves says nothing about frames.
    clocks = [
        each
        for each in columns("time", "index")
        if (keys or _stalls(table, each))
        and len(np.unique(table.values[:, each])) < len(table.values)
    ]
    if keys and len(_codes(table, keys)[1]) > 1:
        return _widen(table, roles, columns("residue"), kinds, clocks, work)
    if clocks and _stalls(table, clocks[0]):
        _refuse_interleaved(table, clocks[0], columns("label"))
    return table, roles


def _stalls(table: Table, clock: int) -> bool:
    return bool(
        (np.diff(table.values[:SAMPLE, clock]) == 0).sum() > 0.4 * len(table.values[:SAMPLE])
    )


def _refuse_interleaved(table: Table, clock: int, labels: list[int]) -> None:
    """Several rows for each frame. A time may also repeat because it has too few digits."""
    values = table.values[:SAMPLE].view(np.int64)
    same_frame = values[1:, clock] == values[:-1, clock]
    several = f"each {table.name(clock)} has several rows"
    for column in labels:
        if (values[1:, column] != values[:-1, column])[same_frame].all():
            raise table.upload.error(
                f"{several}, told apart by column {table.name(column)}. Name that column "
                "`residue` or `run`, for what it holds."
            )
    if "frame" in table.name(clock).lower() and not same_frame.all():
        raise table.upload.error(
            f"{several}, and nothing says whose they are. Add a column `residue` or `run`. To pool "
            f"the rows, remove the column {table.name(clock)}."
        )


def _residue(table: Table, row: int, columns: list[int]) -> str:
    """A label such as A:GLU4, from a chain, a name and a number in any order."""
    chains = [each for each in columns if table.name(each).lower().startswith(("chain", "seg"))]
    rest = sorted(
        (table.text(row, each) for each in columns if each not in chains),
        key=lambda text: text.lstrip("-").isdigit(),
    )
    if len(rest) > 1 and rest[0].endswith(rest[-1]):
        rest.pop()
    return ":".join(filter(None, [*(table.text(row, each) for each in chains[:1]), "".join(rest)]))


def _widen(
    table: Table,
    roles: list[Role],
    residues: list[int],
    kinds: list[int],
    clocks: list[int],
    work: Work,
) -> tuple[Table, list[Role]]:
    """A column for each residue's torsion. Without a clock, the rows' order gives the frames."""
    keys, key_rows = _codes(table, residues + kinds)
    run_of_row = np.searchsorted(table.breaks, np.arange(len(keys)), side="right")
    labels = [_residue(table, row, residues) for row in key_rows.tolist()]
    numbers_cure = ""
    if residues and not any(character.isdigit() for label in labels for character in label):
        numbers_cure = " The residues have only names: add their numbers, as a column `resid`."
    if clocks:
        ticks = np.unique(table.values[:, clocks[0]], return_inverse=True)[1]
        # A clock that starts again brings each pair of frame and residue again: that is a new run.
        repeats = _occurrences(
            np.unique(
                (run_of_row * (ticks.max() + 1) + ticks) * len(key_rows) + keys, return_inverse=True
            )[1]
        )
        if repeats.any() and not table.breaks and (np.diff(repeats) < 0).any():
            row = int(np.flatnonzero(repeats)[0])
            raise table.upload.error(
                f"{table.place(row, clocks[0])} repeats both the frame and the residue of an "
                "earlier row."
                + (numbers_cure or " Add a column `chain` or `run` that tells them apart.")
            )
        run_of_row = np.unique(run_of_row * (repeats.max() + 1) + repeats, return_inverse=True)[1]
    else:
        counts = np.bincount(keys)
        if not kinds and (np.ptp(counts) > 1 or counts[0] == 1):
            table.notes.append(
                "The table names several residues but no frames, so its rows were pooled as "
                "samples of one residue."
            )
            return table, roles
        ticks = _occurrences(keys)
    _, frame_rows, frames = np.unique(
        run_of_row * (ticks.max() + 1) + ticks, return_index=True, return_inverse=True
    )
    measured = [column for column, role in enumerate(roles) if role in ("torsion", "unknown")]
    work.limits.check("max_columns", len(key_rows) * len(measured), f"{table.upload.name} has")
    present = np.bincount(keys)
    if present.min() < len(frame_rows):
        key = int(present.argmin())
        frame = int(np.setdiff1d(frames, frames[keys == key])[0])
        when = table.text(frame_rows[frame], clocks[0]) if clocks else frame
        raise table.upload.error(
            f"it has a row for each frame and residue, but frame {when} has none for "
            f"{labels[key] or table.text(key_rows[key], kinds[0])}. Each frame needs them all."
            + numbers_cure
        )
    wide = np.empty((len(frame_rows), len(key_rows), len(measured)))
    wide[frames, keys] = table.values[:, measured]
    names, new_roles = [table.name(each) for each in clocks], [roles[each] for each in clocks]
    for label, row in zip(labels, key_rows.tolist(), strict=True):
        for column in measured:
            kind = table.name(column)
            if kinds and len(measured) == 1:
                kind = table.text(row, kinds[0]) + (
                    f" ({unit})" if (unit := unit_in_name(kind)) else ""
                )
            names.append(f"{label}:{kind}" if label else kind)
            new_roles.append("torsion" if kinds else roles[column])
    values = np.hstack([table.values[frame_rows][:, clocks], wide.reshape(len(wide), -1)])
    for column in np.flatnonzero(np.isnan(values).all(axis=0)).tolist():
        new_roles[column] = "empty"
    weights = [column for column, role in enumerate(roles) if role in ("weight", "bias")]
    if weights:
        values = np.hstack([values, table.values[np.ix_(frame_rows, weights)]])
        names += [table.name(each) for each in weights]
        new_roles += [roles[each] for each in weights]
    table.notes.append(
        f"The table has a row for each frame and residue. It was read as {len(values):,} frames."
    )
    owners = [""] * len(clocks) + [label for label in labels for _ in measured]
    owners += [""] * len(weights)
    wider = replace(
        table,
        values=values,
        names=names,
        lines=None,
        breaks=(np.flatnonzero(np.diff(run_of_row[frame_rows])) + 1).tolist(),
        torsions=None,
        residues=owners if residues else None,
        long_form=(table, frames),
    )
    return wider, new_roles
