"""What the kinds of job that reweight frames share."""

from typing import Any

from pydantic import FieldSerializationInfo, field_serializer, model_validator

from core.entropy.options import Estimation
from core.readers.options import WeightOptions
from core.readers.upload import Upload
from workers.kinds.kind import Role

WEIGHTS = Role(
    "Each frame's weight: a column's name, a file for each run (such as a COLVAR), or `none`.",
    many=True,
    inline=True,
    by_name=True,
)


class Reweighting(WeightOptions, Estimation):
    """A bias gives weights only at a temperature that the user has stated.

    The default will do for -TS, so a job stores it as null, to be told from a stated 298.15.
    """

    @property
    def stated_temperature(self) -> float | None:
        """None if it is only the default."""
        return self.temperature if "temperature" in self.model_fields_set else None

    @field_serializer("temperature")
    def _store_as_stated(self, value: float, info: FieldSerializationInfo) -> float | None:
        return self.stated_temperature if info.round_trip else value

    @model_validator(mode="before")
    @classmethod
    def _null_is_the_default(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("temperature") is None:
            return {name: value for name, value in given.items() if name != "temperature"}
        return given

    def weighing(self, names: list[str] | None, files: list[Upload]) -> dict[str, Any]:
        """The keywords with which a reader finds weights in some columns, files or both."""
        return self.those_of(WeightOptions) | {
            "weights": [*files, *(names or ())],
            "temperature": self.stated_temperature,
        }
