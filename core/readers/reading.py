"""The account of how an input was read, which every result carries."""

from typing import Literal

from pydantic import BaseModel, Field

from core.model.frames import Frames
from core.model.names import WeightForm
from core.model.units import AngleUnit, EnergyUnit, LengthUnit

Role = Literal[
    "torsion",
    "value",
    "time",
    "index",
    "run",
    "residue",
    "label",
    "weight",
    "bias",
    "empty",
    "other",
    "unknown",
]
"""What a table's column is. A value is a measured coordinate that is not periodic."""
Join = Literal["row", "time", "order"]


class Weighting(BaseModel):
    """Where the frames' weights came from."""

    files: list[str]
    columns: list[str] = Field(description="Their weights were multiplied, so biases were summed.")
    read_as: WeightForm
    joined_by: Join = Field(description="`row` if the weights are in the frames' own table.")
    temperature: float | None = Field(None, description="In kelvin, for a bias.")
    energy_unit: EnergyUnit | None = Field(None, description="Of a bias.")
    frames_left_out: int = Field(0, description="Those with no weight at their time.")


class Reading(BaseModel):
    """How an input was read."""

    format: str
    content: Literal["torsions", "table", "matrix", "structures", "poses", "weights"]
    shape: list[int] = Field(
        description="Of what is used: frames x columns, n x n, or frames x atoms x 3."
    )
    unit: AngleUnit | LengthUnit | None = Field(None, description="Of the numbers in the file.")
    columns: list[str] = Field([], description="The columns that are used.")
    ignored_columns: list[str] = []
    roles: dict[str, Role] = Field({}, description="What each of a table's columns was taken for.")
    runs: list[int] = Field([], description="The frames that are used of each run.")
    weights: Weighting | None = Field(None, description="Null if no weights were read.")
    selection: str | None = None
    scores: list[str] = Field([], description="The per-structure scores in the file.")
    notes: list[str] = Field([], description="What was adjusted.")


def used_runs(frames: Frames) -> list[int]:
    """The lengths of the runs that have any frames."""
    return [length for length in frames.run_lengths if length]
