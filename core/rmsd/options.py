"""The choice that an RMSD offers."""

from pydantic import Field

from core.options import Options


class Superposition(Options):
    """How to compare two structures."""

    fit: bool | None = Field(
        None, description="Superpose each pair. By default structures are, and poses are not."
    )
