"""The choices that clustering offers."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveFloat,
    ValidationInfo,
    field_validator,
    model_validator,
)

from core.options import Options, Several, Word, mapping
from core.rmsd.options import Superposition

Method = Literal[
    "geometric", "bipartition", "complete", "average", "kmedoids", "common-neighbours", "gromos"
]
LIMITS_DIAMETER = ("geometric", "bipartition", "complete", "common-neighbours")


class Recipe(Options):
    """A method and its parameters."""

    method: Annotated[Method, Word] = Field("geometric", description="The clustering method.")
    refine: bool = Field(False, description="Merge into fewer clusters under the same limit.")
    max_seeds: int = Field(4, ge=2, le=1000, description="The most seeds in one split.")
    n_clusters: int = Field(10, ge=1, le=10_000, description="For k-medoids.")
    seed: int = Field(0, ge=0, lt=2**53, description="For k-medoids.")
    radius: PositiveFloat | None = Field(
        None, description="For common neighbours; half of `d_max` if not given."
    )
    min_shared: int = Field(
        3, ge=0, le=10**9, description="For common neighbours: how many two structures must share."
    )

    @model_validator(mode="after")
    def _can_refine(self) -> Self:
        if self.refine and self.method not in LIMITS_DIAMETER:
            raise ValueError(
                f"`refine` needs a method that limits the diameter: {', '.join(LIMITS_DIAMETER)}"
            )
        return self


def _weighted_scores(value: Any) -> Any:
    """One score by its name, with a minus sign if higher is better, or a mapping."""
    if not isinstance(value, str) or "{" in value:
        return mapping(value)
    if "=" in value:
        return mapping(value.replace(",", ";"))
    name = value.strip()
    return {name.removeprefix("-"): -1 if name.startswith("-") else 1}


class Ranking(Options):
    """How to rank clusters: by the mean of a weighted sum of scores, lowest first."""

    rank_by: Annotated[dict[str, float], BeforeValidator(_weighted_scores)] | None = Field(
        None,
        description=(
            "Rank clusters by a mean score, lowest first: `energy`, `-fitness`, or `a=1,b=0.5`."
        ),
    )
    trim: PositiveFloat | None = Field(
        None, description="Rank without scores that are so many robust deviations from the median."
    )
    coverage: float = Field(
        1.0,
        gt=0,
        le=1,
        description="Rank only the largest clusters that hold this share of the structures.",
    )


class ClusterPlan(Recipe, Ranking, Superposition):
    """All that can be chosen. Lengths are in the result's unit."""

    d_max: Annotated[list[PositiveFloat], Several, Field(min_length=1)] | None = Field(
        None,
        description=(
            "The largest diameter, in ångström: one value or several. If not given, a range "
            "is swept."
        ),
    )
    reference: Annotated[NonNegativeInt | str, Field(union_mode="left_to_right")] | None = Field(
        None, description="`centroid`, or a member's index or label."
    )

    @field_validator("d_max")
    @classmethod
    def _within_limit(cls, values: list[float] | None, info: ValidationInfo) -> list[float] | None:
        if values and info.context:
            info.context.check("max_sweep", len(values), "The sweep has")
        return values and list(dict.fromkeys(values))
