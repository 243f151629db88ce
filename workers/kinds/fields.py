"""Options that several kinds share, in the forms that a web form and JSON give them."""

import json
import re
from math import inf
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PositiveFloat

from core.readers.reading import AngleUnit, Combine
from core.work import Work
from workers.kinds.kind import Context, Options

if TYPE_CHECKING:
    from core.readers.structures.ensemble import Ensemble
    from core.readers.torsions import Torsions

_SYNONYMS = {
    "deg": "degrees",
    "degree": "degrees",
    "rad": "radians",
    "radian": "radians",
    "å": "angstrom",
    "ångström": "angstrom",
    "common-neighbors": "common-neighbours",
}


def _split(value: Any) -> Any:
    """A list from one value, from "a,b", or from a JSON list in a form field."""
    if isinstance(value, str) and value.lstrip().startswith("["):
        value = json.loads(value)
    parts = []
    for each in value if isinstance(value, list) else [value]:
        if isinstance(each, bool):
            raise ValueError("true and false are not values for this")
        parts += [part.strip() for part in each.split(",")] if isinstance(each, str) else [each]
    return parts


def _names(value: Any) -> Any:
    return [str(each) if isinstance(each, int) else each for each in _split(value)]


def _periods(value: Any) -> Any:
    return ["none" if each is None else _word(each) for each in _split(value)]


def _word(value: Any) -> Any:
    return _SYNONYMS.get(word := value.strip().lower(), word) if isinstance(value, str) else value


def mapping(value: Any) -> Any:
    """A dictionary from JSON text, or from "name=a,b;other=c"."""
    if not isinstance(value, str):
        return value
    if value.lstrip().startswith("{"):
        return json.loads(value)
    pairs = [
        re.split(r"\s*=\s*" if "=" in part else r"\s*:\s*", part.strip(), maxsplit=1)
        for part in value.split(";")
        if part.strip()
    ]
    return dict(pairs) if all(len(pair) == 2 for pair in pairs) else _word(value)


Word = BeforeValidator(_word)
Several = BeforeValidator(_split)
Names = Annotated[
    list[Annotated[str, Field(min_length=1)]], BeforeValidator(_names), Field(min_length=1)
]
Periods = Annotated[
    list[PositiveFloat | Literal["none"]], BeforeValidator(_periods), Field(min_length=1)
]


class FrameOptions(Options):
    """Which atoms and frames to take."""

    selection: str | None = Field(
        None, max_length=10_000, description="Atoms, in MDAnalysis's selection language."
    )
    stride: int = Field(1, ge=1, le=10**9, description="Use every so-manyth frame.")


class TableOptions(FrameOptions):
    """How to read tables of angles."""

    columns: Names | None = Field(None, description="The columns to use: names, or indices from 0.")
    period: Periods | None = Field(
        None, description="One, or one per column, in the input's unit; `none` for Euclidean data."
    )
    combine: Annotated[Combine, Word] = Field(
        "auto", description="Whether several files are columns or runs."
    )

    def torsions(
        self,
        context: Context,
        unit: AngleUnit | None,
        work: Work,
        roles: tuple[str, str] = ("file", "topology"),
    ) -> tuple[Torsions, Ensemble | None]:
        """Read the files in a role, with the topology in another."""
        from core.readers.inputs import read_torsions

        return read_torsions(
            context.uploads[roles[0]],
            context.one(roles[1]),
            work,
            selection=self.selection,
            stride=self.stride,
            columns=self.columns,
            unit=unit,
            periods=[inf if each == "none" else each for each in self.period or ()] or None,
            combine=self.combine,
        )


class AngleOptions(TableOptions):
    """How to read torsions."""

    unit: Annotated[AngleUnit, Word] | None = Field(
        None, description="Needed only where the values leave it open."
    )
