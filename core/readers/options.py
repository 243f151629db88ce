"""The options that say how to read files."""

from math import inf
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from core.model.units import AngleUnit, LengthUnit
from core.model.window import Window
from core.options import Names, Options, Periods, Word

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
