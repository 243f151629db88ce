"""What a result says about its weights."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.errors import listing
from core.model.arrays import Indices
from core.readers.angles.roles import Sheet, Sheets
from core.readers.options import WeightRequest
from core.readers.reading import Join, Weighting
from core.readers.tables.table import Table
from core.readers.weights.columns import applied_biases, distinct_biases, form_of, may_grow
from core.readers.weights.logarithms import energy_unit

NOT_REWEIGHTED = "Frames are counted as they are, not reweighted."


class Share(NamedTuple):
    """The weights that one table gives."""

    sheet: Sheet
    columns: list[int]
    places: Indices
    """The positions of their frames, among those that were to be used."""
    logs: NDArray[np.float64]
    joined_by: Join = "row"

    @property
    def table(self) -> Table:
        """The sheet's table."""
        return self.sheet.table


def _distinct(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))


def account(
    shares: list[Share], request: WeightRequest, wanted: int, *, is_even: bool
) -> tuple[Weighting, list[str]]:
    """Where the weights came from, and notes. `wanted` frames were to be used."""
    columns = [(share.table, column) for share in shares for column in share.columns]
    form = form_of(*columns[0], request)
    biases = [each for each in columns if form_of(*each, request) == "bias"]
    weighting = Weighting(
        files=[share.table.upload.name for share in shares],
        columns=_distinct(table.name(column) for table, column in columns),
        read_as=form,
        joined_by=shares[0].joined_by,
        temperature=request.temperature if biases else None,
        energy_unit=energy_unit(*biases[0], request) if biases else None,
        frames_left_out=wanted - sum(len(share.places) for share in shares),
    )
    files = listing(_distinct(weighting.files))
    notes = [
        f"The weights in {files} are all equal, so all frames count alike."
        if is_even
        else f"Frames were reweighted by {_formula(shares, weighting, request)}, from {files}"
        + ("." if weighting.joined_by == "row" else f", joined by {weighting.joined_by}.")
    ]
    if weighting.frames_left_out:
        notes.append(
            f"{weighting.frames_left_out:,} of {wanted:,} frames have no row at their time in "
            f"{files}, and were left out: weights are never interpolated."
        )
    if len(shares[0].columns) > 1 and not request.columns:
        notes.append(
            "All these biases were undone. To leave a wall on, name the rest in `weights`."
        )
    if growing := _distinct(table.name(j) for table, j in biases if may_grow(table, j)):
        notes.append(
            f"The weights are right only if {listing(growing)} did not grow during these frames, "
            "as the bias of metadynamics does."
        )
    if unused := _distinct(name for share in shares for name in _unused_biases(share)):
        notes.append(f"These biases were not used for the weights: {listing(unused)}.")
    if len(shares) > 1 and not is_even:
        notes.append(f"The weights in {files} were pooled as they are, on one scale.")
    for share in shares:
        if share.joined_by != "row":
            notes += [f"{share.table.upload.name}: {note}" for note in share.table.notes]
    return weighting, notes


def _unused_biases(share: Share) -> list[str]:
    biases = distinct_biases(share.sheet, np.arange(len(share.table.values)))
    return [share.table.name(column) for column in biases if column not in share.columns]


def _formula(shares: list[Share], weighting: Weighting, request: WeightRequest) -> str:
    """Such as "exp(opes.bias/kT) at 300 K, in kJ/mol"."""
    formulas = []
    for share in shares:
        factors = []
        for column in share.columns:
            name = share.table.name(column)
            name = f"column {name}" if name.isdigit() else name
            spellings = {"weight": name, "log": f"exp({name})", "bias": f"exp({name}/kT)"}
            factors.append(spellings[form_of(share.table, column, request)])
        formulas.append(" × ".join(factors))
    text = " or ".join(_distinct(formulas))
    if weighting.temperature:
        text += f" at {weighting.temperature:g} K, with the bias in {weighting.energy_unit}"
    return text


def notes_on_unused(sheets: Sheets) -> list[str]:
    """A note for each table whose weights or bias were not used."""
    notes = []
    for sheet in [*(sheet for beside in sheets.runs for sheet in beside), *sheets.spare]:
        every_row = np.arange(len(sheet.table.values))
        if unused := sheet.columns("weight") + applied_biases(sheet, every_row):
            notes.append(
                f"{sheet.table.upload.name} has weights or a bias "
                f"({listing([sheet.table.name(j) for j in unused])}). {NOT_REWEIGHTED}"
            )
    return notes
