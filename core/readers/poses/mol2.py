"""Tripos MOL2 files. DOCK puts scores in comments above a pose, and GOLD in tags below it."""

import re
from collections.abc import Iterator

import numpy as np

from core.model.molecule import Molecule
from core.readers.poses.pose import Pose, numeric
from core.readers.poses.sdf import TAG
from core.readers.text import blocks
from core.readers.upload import Upload

_COMMENT = re.compile(r"^#+ *([^:\n]+): *(\S+) *$", re.MULTILINE)
_NOT_ATOMS = {"Lp", "Du"}


def _rows(record: str, name: str) -> list[list[str]]:
    section = record.partition(f"@<TRIPOS>{name}")[2].partition("@<TRIPOS>")[0]
    return [line.split() for line in section.split("\n") if line.strip() and line.strip()[0] != "#"]


def read(upload: Upload) -> Iterator[Pose]:
    """Lone pairs and dummy atoms are left out."""
    parts = "".join(blocks(upload)).split("@<TRIPOS>MOLECULE")
    for number, record in enumerate(parts[1:]):
        try:
            title, counts = record.split("\n")[1:3]
            rows = _rows(record, "ATOM")
            if not rows or len(rows) != int(counts.split()[0]):
                raise ValueError
            rows = [row for row in rows if row[5].capitalize().partition(".")[0] not in _NOT_ATOMS]
            places = {row[0]: place for place, row in enumerate(rows)}
            bonds = [
                (places[a], places[b])
                for _, a, b, *_ in _rows(record, "BOND")
                if a in places and b in places
            ]
            positions = np.array([row[2:5] for row in rows], np.float32)
        except (ValueError, IndexError) as error:
            raise upload.error(f"pose {number} (counting from 0) is damaged or cut off.") from error
        yield Pose(
            title=title.strip(),
            molecule=Molecule.ligand(
                [row[1] for row in rows], [row[5].partition(".")[0] for row in rows], bonds
            ),
            positions=positions,
            scores=numeric(_COMMENT.findall(parts[number]) + TAG.findall(record)),
        )
