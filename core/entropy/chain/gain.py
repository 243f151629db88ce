"""How much better one model predicts frames than another, measured in two halves."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.entropy.mixture import Floats
from core.model.arrays import Indices

_BLOCKS = 16


class Halves(NamedTuple):
    """Frames dealt into two halves by alternate blocks of time."""

    order: Indices
    """The frames of the first half, and then those of the second."""
    spans: tuple[slice, slice]
    """Where each half is in `order`."""

    @classmethod
    def of(cls, frames: Indices) -> Halves:
        """Deal some frames, which are in the order of time."""
        n = len(frames)
        second = np.arange(n) * _BLOCKS // n % 2 == 1
        middle = n - int(second.sum())
        return cls(np.r_[frames[~second], frames[second]], (slice(0, middle), slice(middle, n)))


class Gain(NamedTuple):
    """In units of R."""

    information: float
    overfit: float
    """The part of it that was not seen in held-out frames, and was put back."""
    terms: NDArray[np.float32]
    """What each held-out frame adds to its error, in the halves' order."""


def measure(log_ratios: list[Floats], halves: Halves) -> Gain | None:
    """From ln(q / q') at every frame, for models fitted to each half. None if q is no better.

    The noise in a fit raises its score on its own frames, and lowers that on others by as much
    (Akaike 1974), so the mean of both is taken. Where a fit fails on other frames that symmetry is
    in doubt, so no more is put back than they showed.
    """
    (first, second), (by_first, by_second) = halves.spans, log_ratios
    terms = np.r_[by_second[first], by_first[second]]
    held_out = float(terms.mean(dtype=np.float64))
    fitted = float(np.r_[by_first[first], by_second[second]].mean(dtype=np.float64))
    if not held_out > 0:
        return None
    overfit = min(max(fitted - held_out, 0) / 2, held_out)
    return Gain(held_out + overfit, overfit, (terms - np.float32(held_out)) / len(terms))
