"""XYZ files: for each frame a count, a comment, and each atom's element or name and position."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import gemmi
import numpy as np

from core.chemistry.periodic import NO_BOX
from core.model.arrays import Indices, Positions
from core.model.frames import Frames
from core.model.molecule import Molecule
from core.readers.structures.source import CUT_OFF, Source, chunked, picked
from core.readers.text import lines
from core.readers.upload import Upload
from core.work import Work


class Block(NamedTuple):
    """One frame."""

    comment: str
    atoms: list[str]
    """Their lines."""


def blocks(upload: Upload, notes: list[str]) -> Iterator[Block]:
    """Each whole frame. One that is cut off at the end of the file gets a note."""
    text, number = lines(upload), 0
    for line in text:
        if not line.strip():
            continue
        if not re.fullmatch(r"\d{1,9}", line.strip()) or not int(line):
            raise upload.error(
                f"frame {number} (counting from 0) does not start with a count of atoms."
            )
        comment, atoms = next(text, ""), list(islice(text, int(line)))
        if len(atoms) < int(line) or len(atoms[-1].split()) < 4:
            if any(map(str.strip, text)):
                raise upload.error(f"frame {number} (counting from 0) has too few atoms.")
            notes.append(CUT_OFF)
            return
        yield Block(comment, atoms)
        number += 1


def _element(name: str) -> str:
    """From an atomic number, a symbol, or a name as VMD writes, in which CA is a carbon."""
    if name.isdecimal():
        return gemmi.Element(min(int(name), 118)).name
    letters = re.sub(r"[^A-Za-z].*", "", name.lstrip("0123456789"))
    is_symbol = len(letters) == 2 and (letters[1].islower() or letters in ("CL", "BR", "SI"))
    return letters[:2] if is_symbol else letters[:1]


def parse(upload: Upload, number: int, block: Block) -> tuple[tuple[str, ...], Positions]:
    """A frame's names and positions."""
    cells = [line.split()[:4] for line in block.atoms]
    try:
        with np.errstate(over="ignore"):
            positions = np.array([each[1:] for each in cells], np.float32).reshape(len(cells), 3)
    except ValueError as error:
        raise upload.error(
            f"in frame {number} (counting from 0), an atom's line is not a name and x, y, z."
        ) from error
    return tuple(each[0] for each in cells), positions


def elements(names: tuple[str, ...]) -> tuple[str, ...]:
    """Each atom's element."""
    return tuple(map(_element, names))


def read(upload: Upload, work: Work) -> Source:
    """As a trajectory, whose frames all list the same atoms."""
    notes, count = list[str](), 0
    for _ in blocks(upload, notes):
        count += 1
        work.advance()
    if not count:
        raise upload.error("the file holds no complete frame.")
    names, first = parse(upload, 0, next(blocks(upload, [])))

    def frames(numbers: Indices, atoms: Indices) -> Iterator[tuple[Positions, Positions]]:
        for number, block in picked(blocks(upload, []), numbers):
            listed, positions = parse(upload, number, block)
            if listed != names:
                raise upload.error(
                    f"frame {number} (counting from 0) has other atoms than the first."
                )
            yield positions[atoms], NO_BOX

    return Source(
        n_atoms=len(names),
        frames=Frames.of_file(count, upload.name),
        read=lambda numbers, atoms: chunked(frames(numbers, atoms), 16 * len(names)),
        molecule=Molecule.ligand(names, elements(names)),
        positions=first,
        notes=notes,
        names_residues=False,
    )
