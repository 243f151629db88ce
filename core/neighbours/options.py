"""The choices that a neighbour search offers."""

from typing import Annotated, Literal

from pydantic import Field

from core.limits import MAX_K
from core.options import Options, Word

Algorithm = Literal["auto", "kdtree", "vptree", "naive"]


class Search(Options):
    """How to find neighbours."""

    k: int = Field(
        20,
        ge=1,
        le=MAX_K,
        description="The number of neighbours. An entropy's curve runs from 1 to k.",
    )
    algorithm: Annotated[Algorithm, Word] = Field(
        "auto", description="The neighbour search. All are exact."
    )
