"""One docked pose, as its file gives it."""

import re
from collections.abc import Iterable
from functools import lru_cache
from math import isfinite
from typing import NamedTuple

from core.model.arrays import Positions
from core.model.molecule import Molecule

MOST_ATOMS = 2000
_TAG = re.compile(r"^>.*<(.+)>.*\n(.*)(?=\n?(.*))", re.MULTILINE)


class Pose(NamedTuple):
    """Each has its own molecule, since poses may list their atoms in any order."""

    title: str
    molecule: Molecule
    positions: Positions
    scores: dict[str, float]
    record: str = ""
    """Its own text, if it is from an SDF file."""


@lru_cache(256)
def ligand(
    names: tuple[str, ...], elements: tuple[str, ...], bonds: tuple[tuple[int, int], ...]
) -> Molecule:
    """Poses that list the same atoms and bonds share one molecule."""
    return Molecule.ligand(names, elements, bonds)


def numeric(pairs: Iterable[tuple[str, str]]) -> dict[str, float]:
    """The fields that are single, finite numbers."""
    scores = {}
    for name, text in pairs:
        if re.fullmatch(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*", text) and isfinite(
            float(text)
        ):
            scores[name.strip()] = float(text)
    return scores


def tags(record: str) -> list[tuple[str, str]]:
    """The names and values of SDF-style tags. GOLD's score is the first cell of a table."""
    return [
        (
            name,
            "".join(below.split()[:1])
            if name == "Gold.Score" and re.search("[a-z]", value)
            else value,
        )
        for name, value, below in _TAG.findall(record)
    ]
