"""Which of a table's columns give the weights. A doubt is an error, never a guess."""

import re

import numpy as np

from core.errors import InputError, listing
from core.model.arrays import Indices
from core.model.names import WeightForm, weight_form
from core.readers.angles.roles import Sheet, find_column
from core.readers.options import WeightRequest
from core.readers.tables.table import Table

UNWEIGHTED = "give weights=none to count all frames alike"
_OPES_COMPONENTS = "zed", "neff", "nker"
"""PLUMED prints these for OPES alone, whatever its label."""
_RESTRAINT = re.compile(r".*(?:wall|restr).*|[ul]w\d*")
_MOVING = re.compile(r".*(?:mov|steer|pull|smd).*")


def weight_columns(sheet: Sheet, rows: Indices, request: WeightRequest) -> list[int]:
    """The columns whose weights are multiplied. Empty, if the table says nothing of weights."""
    if request.columns:
        return _named(sheet.table, request.columns)
    if found := sheet.columns("weight"):
        if len(found) > 1:
            raise sheet.table.upload.error(
                f"several of its columns hold weights ({_names(sheet.table, found)}). Choose one, "
                f"as in weights={sheet.table.name(found[0])}, or {UNWEIGHTED}."
            )
        if not request.form:
            _refuse_disguised_logarithms(sheet, found[0], rows)
        return found
    return _biases(sheet, rows)


def columns_of_weights_file(sheet: Sheet, rows: Indices, request: WeightRequest) -> list[int]:
    """A file that was given for its weights may also be bare numbers, or have a bias of 0."""
    table = sheet.table
    if found := weight_columns(sheet, rows, request):
        return found
    if request.columns:
        raise no_such_column(table, request.columns[0])
    measured = sheet.columns("bias") or sheet.columns("unknown", "other")
    if len(measured) == 1 and (table.format != "plumed" or request.form or sheet.columns("bias")):
        return measured
    if sheet.columns("bias") and not applied_biases(sheet, rows):
        return measured
    raise table.upload.error(
        f"it is unclear which of its columns ({_names(table, range(len(sheet.roles)))}) holds "
        "the weights. Give `weights` a second time, with that column's name or index."
    )


def no_such_column(table: Table, name: str) -> InputError:
    """The error for a name in `weights` that a table lacks."""
    return table.upload.error(
        f"there is no column '{name}' to take weights from. The columns are "
        f"{_names(table, range(table.values.shape[1]))}. If it is a file, check its path; with "
        "curl, write -F weights=@NAME."
    )


def applied_biases(sheet: Sheet, rows: Indices) -> list[int]:
    """The columns of bias that are not 0 in all of some rows."""
    return [j for j in sheet.columns("bias") if np.any(sheet.table.values[rows, j] != 0)]


def distinct_biases(sheet: Sheet, rows: Indices) -> list[int]:
    """The applied biases, each once.

    `metad.rbias` is `metad.bias` made steady, and `x.d_bias` is one term of `x.bias`.
    """
    every = {each.lower() for each in sheet.table.names or ()}

    def is_repeated(name: str) -> bool:
        is_term = name.endswith("_bias") and name.rpartition(".")[0] + ".bias" in every
        return is_term or name.removesuffix("bias") + "rbias" in every

    return [j for j in applied_biases(sheet, rows) if not is_repeated(sheet.table.name(j).lower())]


def may_grow(table: Table, column: int) -> bool:
    """Whether a column is a PLUMED bias of which nothing shows that it gives weights."""
    name = table.name(column).lower()
    return name.endswith(".bias") and not (_is_steady(table, name) or _is_restraint(table, name))


def _names(table: Table, columns: list[int] | range) -> str:
    return listing([table.name(j) for j in columns])


def _named(table: Table, names: list[str]) -> list[int]:
    places = [find_column(table, name) for name in names]
    found = [place for place in places if place is not None]
    if found and len(found) < len(names):
        raise no_such_column(table, names[places.index(None)])
    if len(set(found)) < len(found):
        raise table.upload.error("a column is given twice in `weights`.")
    return found


def _refuse_disguised_logarithms(sheet: Sheet, column: int, rows: Indices) -> None:
    """PLUMED's REWEIGHT_BIAS prints bias/kT, under a label that is often `w` or `weight`."""
    table = sheet.table
    if weight_form(table.name(column)) != "weight" or not (biases := applied_biases(sheet, rows)):
        return
    values, energies = table.values[rows, column], table.values[np.ix_(rows, biases)]
    for energy in [*energies.T, energies.sum(axis=1)]:
        with np.errstate(all="ignore"):
            factor = (values @ energy) / (energy @ energy)
            is_proportional = np.allclose(values, factor * energy, 1e-3, 1e-5)
        if is_proportional and factor > 0 and np.ptp(energy) > 0:
            raise table.upload.error(
                f"column {table.name(column)} is proportional to the bias, so it holds the "
                f"logarithms of weights. Give weights_as=log, or {UNWEIGHTED}."
            )


def _components(table: Table, name: str) -> set[str]:
    """What else the action that wrote a column has written: `rct` and `zed` for `opes.bias`."""
    label = name.rpartition(".")[0] + "."
    others = (each.lower() for each in table.names or ())
    return {each.removeprefix(label) for each in others if each.startswith(label)}


def _is_steady(table: Table, name: str) -> bool:
    """Whether exp(bias/kT) is a frame's weight: OPES's bias, or metadynamics's less its c(t)."""
    if name.endswith("rbias") or "opes" in name:
        return True
    return not _components(table, name).isdisjoint(_OPES_COMPONENTS)


def _is_restraint(table: Table, name: str) -> bool:
    """Whether it is a wall or a restraint that stays where it is."""
    label, components = name.rpartition(".")[0], _components(table, name)
    if _MOVING.fullmatch(label) or any(each.endswith(("work", "_cntr")) for each in components):
        return False
    return bool(_RESTRAINT.fullmatch(label)) or "force2" in components


def _biases(sheet: Sheet, rows: Indices) -> list[int]:
    """The bias that gives weights, with the walls and restraints that acted beside it."""
    table = sheet.table
    names = {j: table.name(j).lower() for j in distinct_biases(sheet, rows)}
    if not names:
        return []

    steady = [j for j, name in names.items() if _is_steady(table, name)]
    unknown = [j for j, name in names.items() if j not in steady and not _is_restraint(table, name)]
    if steady and not unknown:
        return list(names)
    summed = ",".join(table.name(j) for j in names)
    if unknown:
        cure = (
            f"Nothing shows that {_names(table, unknown)} gives weights: the bias of metadynamics "
            "grows with time, and does not. Print its `rbias` (CALC_RCT) and give `temperature`; "
            f"or, if the bias is static or from OPES, give weights={summed} and `temperature`"
        )
    else:
        cure = f"To undo the restraints, give weights={summed} and `temperature`"
    raise table.upload.error(
        f"the run was biased ({_names(table, list(names))}), so its frames do not count alike. "
        f"{cure}; or give a file of `weights`; or {UNWEIGHTED}."
    )


def form_of(table: Table, column: int, request: WeightRequest) -> WeightForm:
    """What a column's numbers are: as stated, or as its name says, or else plain weights."""
    return request.form or weight_form(table.name(column)) or "weight"
