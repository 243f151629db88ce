"""The units that files come in."""

from decimal import Decimal
from math import tau
from typing import Literal

AngleUnit = Literal["degrees", "radians"]
LengthUnit = Literal["angstrom", "nm"]
EnergyUnit = Literal["kJ/mol", "kcal/mol"]

GAS_CONSTANTS: dict[EnergyUnit, float] = {
    "kJ/mol": 8.314462618e-3,
    "kcal/mol": 8.314462618e-3 / 4.184,
}
"""R, per kelvin."""
TURNS: dict[AngleUnit, float] = {"degrees": 360.0, "radians": tau}
PICOSECONDS = {"fs": -3, "ps": 0, "ns": 3, "us": 6, "µs": 6, "μs": 6, "ms": 9}
"""The power of ten that takes each unit of time to picoseconds."""


def shift_decimal(value: float, places: int) -> float:
    """Multiply by a power of ten as a person would: 0.07 nm is exactly 0.7 Å."""
    return float(Decimal(repr(float(value))).scaleb(places)) if places else float(value)
