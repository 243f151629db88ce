"""What times that run backwards say about a simulation's restarts."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from core.errors import listing
from core.model.frames import Frames

_SHORTEST_RUN = 5
"""Times that fall more often than once in so many frames are of picked frames, not of runs."""


def split_at_restarts(frames: Frames) -> tuple[Frames, NDArray[np.bool_], list[str]]:
    """All the frames of one file with their runs, which of them still count, and notes.

    A restart that goes back part of the way, and gets at least as far again, replaces the frames
    that it repeats. Any other fall of the time starts a new run.
    """
    times, is_current = frames.times, np.ones(len(frames), bool)
    if times is None:
        return frames, is_current, []
    falls = (np.flatnonzero(times[1:] < times[:-1]) + 1).tolist()
    if _SHORTEST_RUN * len(falls) >= len(frames):
        return frames, is_current, []
    starts, restarts = [0], []
    for fall, stop in pairwise([*falls, len(frames)]):
        if times[fall] > times[starts[-1]] and times[stop - 1] >= times[fall - 1]:
            is_current[starts[-1] : fall] &= times[starts[-1] : fall] < times[fall]
            restarts.append(fall)
        else:
            starts.append(fall)
    notes = []
    if restarts:
        notes.append(
            f"A restart goes back in time at frame {listing(list(map(str, restarts)))}. The "
            f"{np.count_nonzero(~is_current):,} earlier frames that it repeats were left out."
        )
    if len(starts) > 1:
        notes.append(
            f"The time falls at frame {listing(list(map(str, starts[1:])))}, so a new run starts "
            "there."
        )
    return replace(frames, run_starts=np.array(starts)), is_current, notes


def notes_on_overlaps(frames: Frames) -> list[str]:
    """A note if a run starts in the middle of another's times, as a restart does."""
    if frames.times is None:
        return []
    spans = []
    for run, times in enumerate(np.split(frames.times, np.cumsum(frames.run_lengths)[:-1])):
        if len(times) and times[0] < times[-1]:
            name = frames.files[frames.file_of(frames.run_starts[run : run + 1])[0]]
            spans.append((times[0], times[-1], f"run {run} ({name})"))
    overlaps = [
        f"{name} and {later} from {start:.10g} to {min(last, end):.10g} ps"
        for (first, last, name), (start, end, later) in pairwise(sorted(spans))
        if first < start < last
    ]
    if not overlaps:
        return []
    return [
        f"Times overlap: {listing(overlaps)}. If the later run is a restart of the earlier, that "
        "stretch counts twice. Join them without it first, as `gmx trjcat` does."
    ]
