"""Entropies with their errors, in a form that can be added up and sent between workers."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from core.entropy.noise import variance_of_sum

FRACTIONS = (1 / 8, 1 / 4, 1 / 2, 1.0)
"""The parts of the data, from its start, on which convergence is judged."""


@dataclass(frozen=True)
class Value:
    """An entropy in units of R."""

    entropy: float
    blocks: list[float]
    """What each block of time adds to its error. Values of the same frames share their blocks."""
    variance: float = 0.0
    """Of the errors that do not come from the frames."""
    history: list[float] = field(default_factory=list)
    """The value at each of `FRACTIONS`, where that is known."""

    @cached_property
    def stderr(self) -> float:
        """The standard error."""
        return float(np.sqrt(variance_of_sum(np.array(self.blocks)) + self.variance))

    def shifted(self, offset: float) -> Self:
        """The same with a constant added."""
        history = [entropy + offset for entropy in self.history]
        return replace(self, entropy=self.entropy + offset, history=history)


def combine(terms: Iterable[tuple[float, Value]]) -> Value:
    """A weighted sum of values from the same frames. One without a history counts as constant."""
    factors, values = zip(*terms, strict=True)
    weights = np.array(factors, np.float64)
    # Samples of fewer than `BLOCKS` frames have a block for each.
    blocks = np.zeros((len(values), max(len(value.blocks) for value in values)))
    for row, value in zip(blocks, values, strict=True):
        row[: len(value.blocks)] = value.blocks
    histories = [value.history or [value.entropy] * len(FRACTIONS) for value in values]
    return Value(
        float(weights @ [value.entropy for value in values]),
        (weights @ blocks).tolist(),
        float(weights**2 @ [value.variance for value in values]),
        (weights @ np.array(histories)).tolist() if any(each.history for each in values) else [],
    )


def mean_of_samples(values: list[Value]) -> Value:
    """Of samples of the same data. The estimator's own error is alike in each, and stays."""
    mean = combine((1 / len(values), value) for value in values)
    return replace(mean, variance=mean.variance * len(values))


@dataclass(frozen=True)
class Estimate:
    """What an estimator found for one group."""

    value: Value
    curve: list[float | None]
    mean_distance: list[float]
    extrapolated: float | None
    distinct: int
    """The frames that were searched."""
    copies: int = 0
    dithered: bool = False
    window: int = 0
    terms: dict[str, float] = field(default_factory=dict)
    """What the default estimator adds up."""
    independent: float = 0.0
    """The number of effectively independent frames."""

    def shifted(self, offset: float) -> Self:
        """The same with a constant added to each entropy."""
        return replace(
            self,
            value=self.value.shifted(offset),
            terms=self.terms and self.terms | {"knn": self.terms["knn"] + offset},
            curve=[None if entropy is None else entropy + offset for entropy in self.curve],
            extrapolated=None if self.extrapolated is None else self.extrapolated + offset,
        )
