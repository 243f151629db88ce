"""The options that say how to read files."""

from dataclasses import dataclass
from math import inf
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, model_validator

from core.errors import InputError
from core.model.names import WeightForm
from core.model.units import AngleUnit, EnergyUnit, LengthUnit
from core.model.window import Window
from core.options import Names, Options, Periods, Word
from core.readers.upload import Upload

Order = Literal["scipy", "rdkit"]
Combine = Literal["auto", "columns", "runs"]


class FrameOptions(Window):
    """Which atoms and frames to take."""

    selection: str | None = Field(
        None, max_length=10_000, description="Atoms, in MDAnalysis's selection language."
    )


def _none_is_false(value: Any) -> Any:
    return False if isinstance(value, str) and value.strip().lower() == "none" else value


class Heading(Options):
    """What stands above a table's numbers, for files that leave it open."""

    header: Annotated[bool | None, BeforeValidator(_none_is_false)] = Field(
        None, description="Whether a table's or a matrix's first row names its columns."
    )
    skip_rows: int | None = Field(
        None, ge=0, le=10**9, description="Lines to ignore at the top of a table or a matrix."
    )


class TableOptions(Heading, FrameOptions):
    """How to read tables of angles."""

    columns: Names | None = Field(
        None, description="The columns to use: names, kinds such as `phi`, or indices from 0."
    )
    period: Periods | None = Field(
        None, description="One, or one per column, in the input's unit; `none` for Euclidean data."
    )
    combine: Annotated[Combine, Word] = Field(
        "auto", description="Whether several files are columns or runs."
    )

    @property
    def periods(self) -> list[float] | None:
        """`period` in numbers, with `inf` for none."""
        return [inf if each == "none" else each for each in self.period] if self.period else None


class AngleOptions(TableOptions):
    """How to read torsions."""

    unit: Annotated[AngleUnit, Word] | None = Field(
        None, description="Needed only where the values leave it open."
    )


class BodyOptions(Heading, FrameOptions):
    """How to read the motion of a rigid body."""

    body: str | None = Field(
        None, max_length=10_000, description="The atoms that move, such as `resname LIG`."
    )
    columns: Names | None = Field(None, description="In a table: x, y, z, a quaternion, or both.")
    unit: Annotated[LengthUnit, Word] | None = Field(
        None, description="Of a table's positions; ångström if not given."
    )


def _energy_unit(value: Any) -> Any:
    """In any letter case, and with or without "/mol"."""
    units = {unit.lower().removesuffix("/mol"): unit for unit in get_args(EnergyUnit)}
    return units.get(str(value).strip().lower().removesuffix("/mol"), value)


class WeightOptions(Options):
    """How much each frame of a biased run counts."""

    weights: Names | None = Field(
        None, description="Columns that give each frame's weight, or `none`."
    )
    weights_as: Annotated[WeightForm, Word] | None = Field(
        None,
        description="What the weights' numbers are, if their name does not say. A bias needs "
        "`temperature`.",
    )
    energy_unit: Annotated[EnergyUnit, BeforeValidator(_energy_unit)] = Field(
        "kJ/mol", description="Of a bias."
    )


@dataclass(frozen=True)
class WeightRequest:
    """Where to find weights. With neither files nor columns, a table's names decide."""

    files: list[Upload]
    columns: list[str]
    """In the files if there are any, and otherwise in the frames' own tables."""
    is_off: bool
    form: WeightForm | None
    energy_unit: EnergyUnit
    temperature: float | None

    @classmethod
    def take_from(cls, options: dict[str, Any]) -> Self:
        """Remove `WeightOptions` and `temperature` from a reader's keywords.

        There, `weights` may hold files as well as names.
        """
        given = options.pop("weights", None)
        entries = list(given) if isinstance(given, list | tuple) else [given]
        files = [each for each in entries if isinstance(each, Upload)]
        names = [each for each in entries if each is not None and not isinstance(each, Upload)]
        rest = {name: options.pop(name) for name in WeightOptions.model_fields if name in options}
        wanted = WeightOptions.model_validate(rest | {"weights": names or None})
        columns = wanted.weights or []
        is_off = any(name.lower() == "none" for name in columns)
        if is_off and len(columns) + len(files) > 1:
            raise InputError("weights=none goes with no other column or file of weights.")
        temperature = options.pop("temperature", None)
        if temperature is not None and not 0 < temperature < inf:
            raise InputError("`temperature` is in kelvin, and must be more than 0.")
        columns = [] if is_off else columns
        return cls(files, columns, is_off, wanted.weights_as, wanted.energy_unit, temperature)


class SubjectOptions(TableOptions):
    """How to read what is to be clustered."""

    metric: Annotated[Literal["rmsd", "torsion"], Word] = Field(
        "rmsd", description="`torsion` compares angles, in degrees."
    )
    unit: Annotated[Literal[LengthUnit, AngleUnit], Word] | None = Field(
        None, description="Of a matrix or table that does not say."
    )
    order: Annotated[Order, Word] | None = Field(None, description="Of a condensed matrix.")

    @model_validator(mode="after")
    def _suits_the_metric(self) -> Self:
        if self.unit and (self.unit in ("degrees", "radians")) != (self.metric == "torsion"):
            raise ValueError(f"unit={self.unit} does not go with metric={self.metric}")
        if self.metric != "torsion" and (self.columns or self.period):
            raise ValueError("`columns` and `period` are for metric=torsion")
        return self
