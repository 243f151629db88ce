"""What an estimator is given."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from core.entropy.curve import Space
from core.neighbours.points import Points


@dataclass(frozen=True)
class Task:
    """A group's frames, and what is wanted of them."""

    name: str
    points: Points
    runs: list[int]
    k: int
    space: Space
    seed: list[int] = field(default_factory=list)
    history: bool = True
    """Whether to estimate from the first parts of the data too."""
    weights: NDArray[np.float64] | None = None
    """How much each frame counts, unless all count alike."""
