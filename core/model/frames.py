"""Where each frame comes from. Joins, ranges, strides and downloads all go through this."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from core.errors import InputError
from core.model.arrays import Indices


@dataclass(frozen=True, eq=False)
class Frames:
    """Some frames of some files. A pose, or a model of an NMR ensemble, is a frame too.

    Frames are numbered from 0 as if their files were joined, and keep that number whichever
    others are left out.
    """

    numbers: Indices
    """In ascending order."""
    run_starts: Indices
    """The number at which each run starts. A run is continuous in time."""
    file_starts: Indices
    files: Sequence[str]
    """Their names."""
    total: int
    """How many frames the files hold, used or not."""
    times: NDArray[np.float64] | None = None
    """In picoseconds; NaN for the frames of a file that has none."""
    labels: Sequence[str] | None = None
    weights: NDArray[np.float64] | None = None
    """How much each frame counts, on any scale. None means that all count alike."""

    def __post_init__(self) -> None:
        numbers = self.numbers
        if not len(numbers):
            raise InputError("there are no frames.")
        if numbers[0] < 0 or numbers[-1] >= self.total or (numbers[1:] <= numbers[:-1]).any():
            raise InputError(f"frames must be numbered upwards, from 0 to {self.total - 1}.")
        for name in "times", "labels", "weights":
            if (each := getattr(self, name)) is not None and len(each) != len(numbers):
                raise InputError(f"there are {len(each)} {name} for {len(numbers)} frames.")
        if self.times is not None and np.isinf(self.times).any():
            raise InputError("a frame's time is infinite.")
        if (weights := self.weights) is not None:
            if (bad := np.flatnonzero(~((weights >= 0) & (weights < np.inf)))).size:
                raise InputError(
                    f"the weight of frame {numbers[bad[0]]} is {weights[bad[0]]:g}. "
                    "Weights must be finite, and 0 or more."
                )
            if not weights.any():
                raise InputError("the weights of all frames are 0.")

    @classmethod
    def of_file(
        cls,
        count: int,
        name: str = "the data",
        *,
        restarts: Sequence[int] = (),
        times: NDArray[np.float64] | None = None,
        labels: Sequence[str] | None = None,
        weights: NDArray[np.float64] | None = None,
    ) -> Self:
        """All the frames of one file. A new run starts at each of `restarts`."""
        run_starts = np.unique([0, *(start for start in restarts if start < count)])
        file_starts = np.zeros(1, np.intp)
        return cls(np.arange(count), run_starts, file_starts, [name], count, times, labels, weights)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """The frames of several files, as separate runs; or as one, if each file has one frame."""
        if len(parts) == 1:
            return parts[0]
        starts = np.cumsum([0, *(part.total for part in parts)])

        def renumbered(name: str) -> Indices:
            shifted = zip(parts, starts, strict=False)
            return np.concatenate([getattr(part, name) + start for part, start in shifted])

        def joined(name: str, unknown: float) -> NDArray[np.float64] | None:
            given = [getattr(part, name) for part in parts]
            if all(each is None for each in given):
                return None
            return np.concatenate(
                [
                    np.full(len(part), unknown) if each is None else each
                    for part, each in zip(parts, given, strict=True)
                ]
            )

        labels = None
        if any(part.labels for part in parts):
            labels = [label for part in parts for label in part.labels or [""] * len(part)]
        return cls(
            numbers=renumbered("numbers"),
            run_starts=starts[:1] if starts[-1] == len(parts) else renumbered("run_starts"),
            file_starts=renumbered("file_starts"),
            files=[name for part in parts for name in part.files],
            total=int(starts[-1]),
            times=joined("times", np.nan),
            labels=labels,
            weights=joined("weights", 1.0),
        )

    def __len__(self) -> int:
        return len(self.numbers)

    def take(self, kept: Indices) -> Self:
        """Some of these frames, by their ascending positions."""
        if len(kept) == len(self):
            return self
        return replace(
            self,
            numbers=self.numbers[kept],
            times=None if self.times is None else self.times[kept],
            labels=self.labels and [self.labels[each] for each in kept.tolist()],
            weights=None if self.weights is None else self.weights[kept],
        )

    @cached_property
    def run_lengths(self) -> list[int]:
        """How many of these frames each run has. That is 0 for a run that was left out."""
        firsts = np.searchsorted(self.numbers, self.run_starts)
        return list(np.diff(firsts, append=len(self)).tolist())

    @property
    def runs(self) -> Indices:
        """Each frame's run."""
        return np.repeat(np.arange(len(self.run_starts)), self.run_lengths)

    def file_of(self, numbers: Indices) -> Indices:
        """Which file each of some numbers is in."""
        return np.searchsorted(self.file_starts, numbers, side="right") - 1

    @property
    def numbers_in_file(self) -> Indices:
        """Each frame's number in its own file."""
        return self.numbers - self.file_starts[self.file_of(self.numbers)]

    def by_file(self) -> list[Indices]:
        """For each file, the numbers that these frames have in it."""
        return np.split(self.numbers_in_file, np.searchsorted(self.numbers, self.file_starts[1:]))
