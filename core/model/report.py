"""What every method's result has."""

from pydantic import BaseModel, Field


class Report(BaseModel):
    """The base of the results."""

    notes: list[str] = Field([], description="What was adjusted, and what to beware of.")
