"""Which frames of each run to use: a range, then a stride."""

import re
from math import isfinite
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field, model_validator

from core.errors import InputError, listing
from core.model.arrays import Indices
from core.model.frames import Frames
from core.model.units import PICOSECONDS, shift_decimal
from core.options import Options

_MOMENT = re.compile(rf"\+?((?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?) *({'|'.join(PICOSECONDS)})?")
_ROUNDING = 1e-7
"""Trajectories keep their times in single precision, so times are equal within this share."""


def _moment(value: Any) -> int | str:
    """A frame as a number, or a time as text such as "10ns"."""
    match = _MOMENT.fullmatch(str(value).strip().lower())
    if not match or not isfinite(amount := float(match[1])) or amount > 1e15:
        raise ValueError("give a frame, counting from 0, or a time such as 500ps or 10ns")
    if match[2]:
        return f"{amount:.15g}{match[2]}"
    if not amount.is_integer():
        raise ValueError(f"a bare number is a frame. For a time, add a unit, as in {amount:g}ns")
    return int(amount)


def _picoseconds(time: str) -> float:
    return shift_decimal(float(time[:-2]), PICOSECONDS[time[-2:]])


Moment = Annotated[int | str, BeforeValidator(_moment)]


class Window(Options):
    """Which frames to take."""

    begin: Moment | None = Field(
        None,
        description="Where each run starts: a frame, from 0, or a time such as `500ps` or `10ns`.",
    )
    end: Moment | None = Field(
        None,
        description="Where each run stops: before this frame, or at and including this time.",
    )
    stride: int = Field(1, ge=1, le=10**9, description="Use every so-manyth frame of each run.")

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        match self.begin or 0, self.end:
            case int(begin), int(end) if begin >= end:
                raise ValueError(f"{self._range} leaves no frames: `end` must be after `begin`")
            case str(begin), str(end) if _picoseconds(begin) > _picoseconds(end):
                raise ValueError(f"{self._range} leaves no frames: `end` must be after `begin`")
        return self

    @property
    def _range(self) -> str:
        given = {"begin": self.begin, "end": self.end}
        return " with ".join(f"{name}={each}" for name, each in given.items() if each is not None)

    @property
    def is_timed(self) -> bool:
        """Whether the range needs the frames' times."""
        return isinstance(self.begin, str) or isinstance(self.end, str)

    def ends_within(self, frames: Frames) -> bool:
        """Whether no frame after these, which are one run, could be wanted."""
        if isinstance(self.end, str):
            return frames.times is not None and _picoseconds(self.end) <= frames.times[-1]
        return self.end is not None and self.end <= frames.total

    def choose(self, frames: Frames) -> tuple[Indices, list[str]]:
        """The positions of the frames to use, and a note on any run that has none."""
        if self.is_timed:
            self._require_times(frames)
        lengths = frames.run_lengths
        chosen, first = [], 0
        for start, length in zip(frames.run_starts, lengths, strict=True):
            inside = np.arange(first, first + length)
            if self.begin is not None or self.end is not None:
                times = None if frames.times is None else frames.times[inside]
                inside = inside[self._covers(frames.numbers[inside] - start, times)]
            chosen.append(inside[:: self.stride])
            first += length
        empty = [run for run, each in enumerate(chosen) if not len(each)]
        if len(empty) == len(chosen):
            raise InputError(f"{self._range} leaves no frames: {_extents(frames, empty)}.")
        notes = []
        if empty:
            notes.append(f"Left out, since {self._range} leaves them no frames: ")
            notes[0] += f"{_extents(frames, empty)}."
        return np.concatenate(chosen), notes

    def _covers(self, places: Indices, times: NDArray[np.float64] | None) -> NDArray[np.bool_]:
        """Which frames of a run are in the range, given their places in the run."""
        inside = np.ones(len(places), bool)
        if isinstance(self.begin, int):
            inside &= places >= self.begin
        elif self.begin and times is not None:
            inside &= times >= _picoseconds(self.begin) * (1 - _ROUNDING)
        if isinstance(self.end, int):
            inside &= places < self.end
        elif self.end and times is not None:
            inside &= times <= _picoseconds(self.end) * (1 + _ROUNDING)
        return inside

    def _require_times(self, frames: Frames) -> None:
        timeless = (
            frames.numbers if frames.times is None else frames.numbers[np.isnan(frames.times)]
        )
        if len(timeless):
            names = [frames.files[file] for file in np.unique(frames.file_of(timeless))]
            raise InputError(
                f"{self._range} needs times, and the frames of {listing(names)} have none. "
                "Give a frame instead: a number without a unit."
            )


def _extents(frames: Frames, runs: list[int]) -> str:
    """How long some runs are, for a message."""
    stops = np.cumsum(frames.run_lengths)
    described = []
    for run in runs:
        length, name = frames.run_lengths[run], frames.files[frames.file_of(frames.run_starts)[run]]
        if len(frames.run_starts) > 1:
            name = f"run {run} ({name})"
        elif len(frames.files) > 1:
            name = "the set of files"
        text = f"{name} has {length:,} frame{'' if length == 1 else 's'}"
        if frames.times is not None and length:
            times = frames.times[stops[run] - length : stops[run]]
            if not np.isnan(times).any():
                text += f" from {times.min():.10g} to {times.max():.10g} ps"
                if length > 1:
                    text += f", {np.median(np.diff(times)):.6g} ps apart"
        described.append(text)
    return listing(described)
