"""Frames' times, as files give them."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.model.units import PICOSECONDS

_SPELT = {
    "femto": "fs",
    "pico": "ps",
    "nano": "ns",
    "micro": "us",
    "milli": "ms",
    r"\xm\f{}s": "us",
}
_UNIT = re.compile(rf"(?<![a-z])(?:{'|'.join(PICOSECONDS)})(?![a-z])")
_IN_TITLE = re.compile(r"\bt= *(-?\d+\.?\d*(?:e[+-]?\d+)?)")


def time_unit(label: str) -> str | None:
    """The unit in a label such as "Time (ns)" or "time_ps"."""
    label = label.lower()
    if match := _UNIT.search(label):
        return match[0]
    return next((unit for word, unit in _SPELT.items() if word in label), None)


def in_picoseconds(times: NDArray[Any], unit: str = "ps") -> NDArray[np.float64] | None:
    """The times without the noise of single precision, or None if they are only placeholders."""
    exact = times.astype(np.float64) * 10.0 ** PICOSECONDS[unit]
    if not np.isfinite(exact).all() or (len(exact) > 1 and exact.min() == exact.max()):
        return None
    noise = 2.5e-7 if times.itemsize <= 4 else 1e-12
    for decimals in range(7):
        # A few times rule out most roundings, which saves passes over a long run.
        if all(np.allclose(each.round(decimals), each, noise, 0) for each in (exact[:9], exact)):
            return exact.round(decimals)
    return exact


def times_in_titles(titles: Sequence[str]) -> NDArray[np.float64] | None:
    """The times that GROMACS writes as "t= 10.0" into each frame's title."""
    found = [match[1] for title in titles if (match := _IN_TITLE.search(title))]
    return in_picoseconds(np.array(found, np.float64)) if len(found) == len(titles) else None
