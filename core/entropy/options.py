"""The choices that an entropy calculation offers."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from core.neighbours.options import Search
from core.options import Names, Word, mapping

Estimator = Literal["auto", "plain"]
Coupling = Literal["auto", "none", "mist", "mie"]
Grouping = Literal["residue", "all", "each"] | Annotated[dict[str, Names], Field(min_length=1)]


class Estimation(Search):
    """How to estimate an entropy."""

    estimator: Annotated[Estimator, Word] = Field(
        "auto", description="`plain` is equation 5 at k, on the data as given."
    )
    temperature: float = Field(
        298.15, gt=0, le=1e6, description="In kelvin, for -TS and to reweight a bias."
    )


class Plan(Estimation):
    """How to estimate the entropy of many torsions. None leaves a choice to the data."""

    groups: Annotated[Grouping | None, BeforeValidator(mapping)] = Field(
        None,
        description="Columns to take together: `residue`, `all`, `each`, or `a=phi,psi;b=chi1`.",
    )
    coupling: Annotated[Coupling, Word] | None = Field(
        None,
        description="How groups are joined: `auto` is the chain rule, and `none` their plain sum.",
    )
    cutoff: float = Field(
        6.0,
        gt=0,
        le=1e6,
        description="For `mist` and `mie` on a structure: the reach, in ångström.",
    )
