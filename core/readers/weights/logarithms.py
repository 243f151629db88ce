"""Columns of weights, of their logarithms or of a bias, all as the logarithms of weights."""

import re

import numpy as np
from numpy.typing import NDArray

from core.model.arrays import Indices
from core.model.names import WeightForm
from core.model.units import GAS_CONSTANTS, EnergyUnit
from core.readers.options import WeightRequest
from core.readers.tables.table import Table
from core.readers.weights.columns import UNWEIGHTED, form_of


def log_weights(
    table: Table, columns: list[int], rows: Indices, request: WeightRequest
) -> NDArray[np.float64]:
    """ln w in some rows, summed over the columns. For a bias V, ln w = V / kT."""
    total = np.zeros(len(rows))
    for column in columns:
        form = form_of(table, column, request)
        if form == "bias" and request.temperature is None:
            raise table.upload.error(
                f"the run was biased ({table.name(column)}), so its frames do not count alike. "
                "Give the simulation's `temperature` to reweight them by exp(bias/kT), with "
                f"energy_unit=kcal/mol if the bias is not in kJ/mol; or {UNWEIGHTED}."
            )
        _check(table, column, rows, form)
        values = table.values[rows, column]
        with np.errstate(divide="ignore", over="ignore"):
            if form == "weight":
                total += np.log(values)
            elif form == "bias" and request.temperature:
                unit = energy_unit(table, column, request)
                total += values / (GAS_CONSTANTS[unit] * request.temperature)
            else:
                total += values
    if not (total < np.inf).all():
        raise table.upload.error("the weights' logarithms overflow. Check `temperature`.")
    return total


def energy_unit(table: Table, column: int, request: WeightRequest) -> EnergyUnit:
    """The unit in a name such as "bias (kcal/mol)", or else the option's."""
    if match := re.search(r"(?i)(?<![a-z])k(j|cal)(?![a-z])", table.name(column)):
        return "kJ/mol" if match[1].lower() == "j" else "kcal/mol"
    return request.energy_unit


def _check(table: Table, column: int, rows: Indices, form: WeightForm) -> None:
    """Refuse the first of the rows whose cell is no weight."""
    if table.long_form:
        _check_long_form(table, column, rows, form)
        return
    values = table.values[rows, column]
    for row in rows[~np.isfinite(values)][:1].tolist():
        text = table.text(row, column)[:40]
        raise table.upload.error(
            f"{table.place(row, column)} is {f"'{text}'" if text else 'empty'}, and each frame's "
            f"weight must be a finite number. Correct it, leave the frame out, or {UNWEIGHTED}."
        )
    if form == "weight":
        for row in rows[values < 0][:1].tolist():
            raise table.upload.error(
                f"{table.place(row, column)} is {table.text(row, column)}, and a weight cannot be "
                "negative. If the column holds logarithms or a bias, give weights_as=log or "
                f"weights_as=bias. If it holds no weights, {UNWEIGHTED}."
            )


def _check_long_form(table: Table, column: int, rows: Indices, form: WeightForm) -> None:
    """A frame had several rows in the file, and they must all give it the same weight."""
    assert table.long_form
    source, frame_of_row = table.long_form
    place = [source.name(j) for j in range(source.values.shape[1])].index(table.name(column))
    used = np.flatnonzero(np.isin(frame_of_row, rows))
    _check(source, place, used, form)
    differs = source.values[used, place] != table.values[frame_of_row[used], column]
    for row in used[differs][:1].tolist():
        raise table.upload.error(
            f"{source.place(row, place)} differs from the frame's first row, and a frame has one "
            f"weight. Give all its rows the same, or {UNWEIGHTED}."
        )
