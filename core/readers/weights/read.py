"""Frames with their weights, from their own tables or from files beside them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from core.errors import InputError, listing
from core.model.arrays import Indices
from core.model.frames import Frames
from core.readers.angles.roles import Sheet, Sheets, find_roles
from core.readers.options import WeightRequest
from core.readers.reading import Weighting
from core.readers.scores import read_columns
from core.readers.weights.account import Share, account, notes_on_unused
from core.readers.weights.columns import (
    UNWEIGHTED,
    columns_of_weights_file,
    no_such_column,
    weight_columns,
)
from core.readers.weights.logarithms import log_weights
from core.readers.weights.rows import rows_of_frames
from core.work import Work


class Weighed(NamedTuple):
    """The frames that have a weight."""

    frames: Frames
    kept: Indices
    """Their positions among the frames that were to be used."""
    weighting: Weighting | None
    notes: list[str]


def weigh(
    every: Frames, used: Frames, sheets: Sheets, request: WeightRequest, work: Work
) -> Weighed:
    """Give weights to the frames that are used, among all that some files hold.

    `sheets` are the tables that the frames came from; a trajectory has none.
    """
    if request.is_off:
        shares = []
    elif request.files:
        tables = [read_columns(upload, work.uncounted) for upload in request.files]
        given = [Sheet(table, find_roles(table, periodic=True)) for table in tables]
        shares = _from_files(every, used, given, sheets, request)
    else:
        shares = _from_own_tables(every, used, sheets, request)
    if not shares:
        if request.form and not request.is_off:
            raise InputError(
                f"weights_as={request.form} is given, but {listing(used.files)} has no weights. "
                f"Name a column or give a file as `weights`, or {UNWEIGHTED}."
            )
        return Weighed(used, np.arange(len(used)), None, notes_on_unused(sheets))

    kept = np.concatenate([share.places for share in shares])
    logs = np.concatenate([share.logs for share in shares])
    if logs.max() == -np.inf:
        table = shares[0].table
        raise table.upload.error(
            f"the weights in column {table.name(shares[0].columns[0])} are 0 for all the frames "
            f"that are used. If they are logarithms, give weights_as=log; or {UNWEIGHTED}."
        )
    with np.errstate(over="ignore"):
        weights = np.exp(logs - logs.max())
    is_even = bool(weights.min() == 1)
    frames = replace(used.take(kept), weights=None if is_even else weights)
    return Weighed(frames, kept, *account(shares, request, len(used), is_even=is_even))


def _spans(starts: Indices, used: Frames) -> list[tuple[int, int, Indices]]:
    """For each file or run: its first number, its end, and the positions of its used frames."""
    return [
        (start, stop, np.arange(*np.searchsorted(used.numbers, [start, stop])))
        for start, stop in pairwise([*starts.tolist(), used.total])
    ]


def _from_own_tables(
    every: Frames, used: Frames, sheets: Sheets, request: WeightRequest
) -> list[Share]:
    if not sheets.runs:
        if request.columns:
            raise InputError(
                f"weights={','.join(request.columns)} names a column, and a trajectory has none. "
                "Give a file, such as the run's COLVAR, and check its path; with curl, write "
                "-F weights=@NAME."
            )
        return []
    shares, lacking = [], []
    for beside, (start, _, places) in zip(sheets.runs, _spans(used.file_starts, used), strict=True):
        if not len(places):
            continue
        if share := _agreed(beside, places, used.numbers[places] - start, request):
            shares.append(share)
        else:
            lacking.append(beside[0].table)
    spare = [
        sheet
        for sheet in sheets.spare
        if weight_columns(sheet, np.arange(len(sheet.table.values)), request)
    ]
    if spare and not shares:
        return _from_files(every, used, spare, sheets, request)
    if lacking and request.columns:
        raise no_such_column(lacking[0], request.columns[0])
    if shares and lacking:
        raise InputError(
            f"{shares[0].table.upload.name} has weights, but {lacking[0].upload.name} has none, "
            f"so they cannot be pooled. Give weights for every run, or {UNWEIGHTED}."
        )
    return shares


def _agreed(
    beside: list[Sheet], places: Indices, rows: Indices, request: WeightRequest
) -> Share | None:
    """The weights in tables that hold different columns of the same frames."""
    shares = [
        Share(sheet, columns, places, log_weights(sheet.table, columns, rows, request))
        for sheet in beside
        if (columns := weight_columns(sheet, rows, request))
    ]
    for share in shares[1:]:
        with np.errstate(invalid="ignore"):
            ours, theirs = (np.exp(each.logs - each.logs.max()) for each in (shares[0], share))
        if not np.allclose(ours, theirs, 1e-3, 1e-6, equal_nan=True):
            raise InputError(
                f"{shares[0].table.upload.name} and {share.table.upload.name} are columns of the "
                "same frames, but give them different weights. If they are runs, give "
                "combine=runs. Otherwise give the right one as `weights`."
            )
    return next(iter(shares), None)


def _from_files(
    every: Frames, used: Frames, given: Sequence[Sheet], own: Sheets, request: WeightRequest
) -> list[Share]:
    """One file of weights for each file of frames, or for each run, or for all of them."""
    choices = every.file_starts, every.run_starts, every.file_starts[:1]
    starts = next((each for each in choices if len(each) == len(given)), None)
    if starts is None:
        raise InputError(
            f"there are {len(given)} files of weights for {len(every.run_starts)} "
            f"run{'s' * (len(every.run_starts) > 1)} in {listing(every.files)}. Give one for each, "
            "in the same order."
        )
    if len(starts) < len(every.run_starts):
        for table in (sheet.table for beside in own.runs for sheet in beside):
            if table.is_regrouped:
                raise table.upload.error(
                    "the rows of its runs are mixed, so the order of a file of weights is in "
                    "doubt. Put the weights in a column `weight`, or give a file for each run."
                )
    shares = []
    for sheet, (start, stop, places) in zip(given, _spans(starts, used), strict=True):
        if not len(places):
            continue
        first, last = every.file_of(np.array([start, stop - 1]))
        name = every.files[first] if first == last else f"the set of {last - first + 1} files"
        times = None if every.times is None else every.times[start:stop]
        rows, how = rows_of_frames(sheet, name, stop - start, times, used.numbers[places] - start)
        places, rows = places[rows >= 0], rows[rows >= 0]
        columns = columns_of_weights_file(sheet, rows, request)
        logs = log_weights(sheet.table, columns, rows, request)
        shares.append(Share(sheet, columns, places, logs, how))
    return shares
