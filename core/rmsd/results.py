"""RMSDs as they are reported."""

from typing import Literal

from core.model.report import Report


class PairwiseRmsd(Report):
    """A summary of all pairs."""

    n_structures: int
    unit: Literal["angstrom"]
    fit: bool
    min: float | None
    mean: float | None
    max: float | None
    structure_labels: list[str] | None
