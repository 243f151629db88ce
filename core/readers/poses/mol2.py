"""Tripos MOL2 files. DOCK puts scores in comments above a pose, and GOLD in tags below it."""

import re
from collections.abc import Iterator

import gemmi
import numpy as np

from core.readers.poses.pose import Pose, ligand, numeric, tags
from core.readers.text import blocks
from core.readers.upload import Upload

_COMMENT = re.compile(r"^#+ *([^:\n]+): *(\S+) *$", re.MULTILINE)
_VAGUE_TYPES = {"Du", "Any", "Hal", "Het", "Hev"}
_NO_BOND = {"du", "nc"}
_TWO_LETTERS = re.compile(r"(?i)cl|br|si|se|zn|mg|fe")


def _rows(record: str, name: str) -> list[list[str]]:
    section = record.partition(f"@<TRIPOS>{name}")[2].partition("@<TRIPOS>")[0]
    return [line.split() for line in section.split("\n") if line.strip() and line.strip()[0] != "#"]


def _by_letters(text: str) -> str:
    """The element of a force field's type or of an atom's name, in which ca is a carbon."""
    match = _TWO_LETTERS.match(text) or re.search("[A-Za-z]", text)
    return match[0].capitalize() if match else "X"


def _elements(rows: list[list[str]]) -> tuple[str, ...]:
    """SYBYL's types start with the element. GAFF's, Amber's and CHARMM's have no point in them."""
    is_sybyl = any("." in row[5] for row in rows)
    found = []
    for _, name, _, _, _, kind, *_ in rows:
        element, _, detail = kind.capitalize().partition(".")
        if element in _VAGUE_TYPES:
            element = (
                "X" if name.upper().startswith("DU") and not detail else _by_letters(detail or name)
            )
        elif not (is_sybyl and gemmi.Element(element).atomic_number and len(element) <= 2):
            element = _by_letters(kind)
        found.append(element)
    return tuple(found)


def read(upload: Upload) -> Iterator[Pose]:
    """Lone pairs are left out, and so are dummy atoms unless they are bonded."""
    parts = "".join(blocks(upload)).split("@<TRIPOS>MOLECULE")
    for number, record in enumerate(parts[1:]):
        try:
            title, counts = record.split("\n")[1:3]
            rows, links = _rows(record, "ATOM"), _rows(record, "BOND")
            promised = list(map(int, counts.split()[:2]))
            if not rows or len(rows) != promised[0] or len(links) < sum(promised[1:]):
                raise ValueError
            pairs = [(a, b) for _, a, b, kind, *_ in links if kind.lower() not in _NO_BOND]
            bonded = {atom for pair in pairs for atom in pair}
            rows = [
                row
                for row in rows
                if row[5].upper() != "LP" and (row[5][:2].upper() != "DU" or row[0] in bonded)
            ]
            places = {row[0]: place for place, row in enumerate(rows)}
            bonds = tuple((places[a], places[b]) for a, b in pairs if a in places and b in places)
            positions = np.array([row[2:5] for row in rows], np.float32)
            molecule = ligand(tuple(row[1] for row in rows), _elements(rows), bonds)
        except (ValueError, IndexError) as error:
            raise upload.error(f"pose {number} (counting from 0) is damaged or cut off.") from error
        scores = numeric(_COMMENT.findall(parts[number]) + tags(record))
        yield Pose(title.strip(), molecule, positions, scores)
