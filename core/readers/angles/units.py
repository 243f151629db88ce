"""The unit and periods of a table's angles."""

from collections.abc import Sequence
from math import isclose, tau

import numpy as np
from numpy.typing import NDArray

from core.errors import InputError
from core.model.names import unit as unit_in_name
from core.model.units import TURNS, AngleUnit
from core.readers.angles.columns import RADIAN_RANGE
from core.readers.tables.table import Table


def settle_unit(
    table: Table,
    chosen: list[int],
    largest: float,
    given: AngleUnit | None,
    periods: Sequence[float] | None,
) -> AngleUnit | None:
    """The unit that the format, the names, the values and the user agree on."""
    error = table.upload.error
    written = {table.unit, *(unit_in_name(table.name(j)) for j in chosen)} - {None}
    if len(written) > 1:
        raise error("some columns are in degrees and others in radians. Convert them to one unit.")
    declared = next(iter(written), None)
    if given and declared and given != declared:
        raise error(f"unit={given} contradicts the file, which is in {declared}. Leave `unit` out.")
    seen: AngleUnit | None = (
        "radians" if largest <= RADIAN_RANGE else "degrees" if largest > 2 * tau else None
    )
    claimed = given or declared
    if periods is not None:
        # A period vouches for the values, unless it is plainly in the other unit.
        longest = max(periods)
        units = {_unit_of_period(period) for period in periods} - {None}
        if len(units) > 1:
            raise error("`period` has values in both degrees and radians. Use the file's unit.")
        implied = units.pop() if units else None
        actual = claimed or (seen if largest > 1.5 and largest < 361 else None)
        if implied and actual and implied != actual:
            raise error(
                f"a period of {longest:g} is in {implied}, but the values are in {actual}. "
                f"Give the period in {actual}, or add unit={implied} if the values are."
            )
        return (
            claimed
            or implied
            or (seen if np.isfinite(longest) and longest <= 360 and largest > longest else None)
        )
    if (
        claimed
        and seen
        and claimed != seen
        and (given or seen == "degrees")
        and not (declared == "degrees" or largest == 0)
    ):
        raise error(
            f"the values reach {largest:.4g}, so they are in {seen}, not {claimed}. "
            f"If they really are in {claimed}, say so with unit={claimed} and "
            f"period={TURNS[claimed]:.10g}."
        )
    if not (claimed or seen):
        raise error(
            f"the values reach {largest:.4g}, which could be degrees or radians. Give `unit`."
        )
    return claimed or seen


def _unit_of_period(period: float) -> AngleUnit | None:
    """The unit in which a period is a turn, or half or a third of one."""
    for unit, turn in TURNS.items():
        if any(
            isclose(period, turn / parts, rel_tol=1e-2 if unit == "radians" else 0)
            for parts in (1, 2, 3)
        ):
            return unit
    return None


def check_periods(periods: Sequence[float], unit: AngleUnit) -> None:
    """Refuse a period that no torsion can have."""
    for period in periods:
        parts = TURNS[unit] / period
        if parts and (round(parts) not in range(1, 13) or abs(parts - round(parts)) > 1e-3 * parts):
            raise InputError(
                f"`period` is {period:g}, but a structure's torsions are in {unit}, where a period "
                f"is {TURNS[unit]:.7g} or a simple part of that. Leave it out, or give `unit`."
            )


def per_column(periods: Sequence[float], names: Sequence[str]) -> NDArray[np.float64]:
    """One period for each column."""
    if len(periods) not in (1, len(names)):
        raise InputError(
            f"`period` has {len(periods)} values, but {len(names)} columns are used. "
            "Give one period, or one for each column."
        )
    return np.broadcast_to(np.array(periods, np.float64), len(names)).copy()
