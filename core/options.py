"""The base of all options, and the forms in which a web form and JSON give their values.

An option is declared once, as a field beside the code that uses it. The API, its documents, the
web form, the client's keywords and the command's flags all follow from that.
"""

import json
import re
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PositiveFloat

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


class Options(BaseModel):
    """Some options. An unknown one is an error."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, str_max_length=1 << 20)

    def those_of(self, kind: type[Options]) -> dict[str, Any]:
        """The options that a base class declares, as keywords."""
        return {name: getattr(self, name) for name in kind.model_fields}
