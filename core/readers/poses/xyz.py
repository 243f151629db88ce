"""Conformers in an XYZ file, as CREST, xtb and ORCA write them."""

import re
from collections.abc import Iterator

from core.readers.poses.pose import Pose, ligand, numeric
from core.readers.structures.xyz import blocks, elements, parse
from core.readers.upload import Upload

_ENERGY = re.compile(r"(?i)(?:^\s*|\b(?:energy|e)\s*[:= ]\s*)(-?\d+\.\d+(?:e[+-]?\d+)?)(?!\S)")


def read(upload: Upload) -> Iterator[Pose]:
    """A comment that starts with a number, or names an energy, gives the score `energy`."""
    notes: list[str] = []
    for number, block in enumerate(blocks(upload, notes)):
        names, positions = parse(upload, number, block)
        scores = numeric(("energy", found) for found in _ENERGY.findall(block.comment)[:1])
        yield Pose("", ligand(names, elements(names), ()), positions, scores)
    if notes:
        raise upload.error("its last frame is cut off. Remove that frame.")
