"""PDB files with any number of models, read one model at a time."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from core.chemistry.elements import guess_elements
from core.chemistry.periodic import NO_BOX
from core.model.arrays import Indices, Positions
from core.model.frames import Frames
from core.model.molecule import Molecule
from core.readers.structures.records import Records, as_records, coordinates, field, residue_numbers
from core.readers.structures.source import CUT_OFF, Source, box_vectors, chunked, picked
from core.readers.text import blocks
from core.readers.times import times_in_titles
from core.readers.upload import Array, Parsed, Upload, remember
from core.work import Work

_ATOM = re.compile(r"\n((?:ATOM[\s\d]|HETATM).*)")
_BREAK = re.compile(r"\n(ENDMDL|END\b|MODEL\b).*")
_CELL = re.compile(r"\nCRYST1(.{9})(.{9})(.{9})(.{7})(.{7})(.{7})(.{0,12})")
_CONECT = re.compile(r"\nCONECT.*")
_IDENTITY = slice(12, 27)
_WORTH_CACHING = 1 << 18
"""Bytes."""


class Model(NamedTuple):
    """One structure's lines. Every line starts with its newline."""

    text: str
    """With the remarks above it, and the CONECT records below it."""
    closed: bool
    """Whether a record marks its end."""

    @property
    def heading(self) -> str:
        """What stands above its atoms."""
        return self.text[: match.start()] if (match := _ATOM.search(self.text)) else self.text


def _marked_models(upload: Upload) -> Iterator[Model]:
    """The stretches between MODEL and END records that hold atoms, and then what is left."""
    pending, has_atoms = ["\n"], False
    for block in blocks(upload):
        for text in _BREAK.split("\n" + block):
            if text not in ("ENDMDL", "END", "MODEL"):
                pending.append(text)
                has_atoms = has_atoms or bool(_ATOM.search(text))
            elif has_atoms:
                yield Model("".join(pending), closed=True)
                pending, has_atoms = [], False
    yield Model("".join(pending), closed=False)


def _unmarked_starts(upload: Upload, model: Model) -> list[int]:
    """Where in a model's text its first atom comes again, if frames were joined without a mark.

    Chains without names repeat their atoms too, but unlike frames they do not overlap.
    """
    first = _ATOM.search(model.text)
    if not first or model.text.count(first[1][_IDENTITY]) < 2:
        return []
    atoms = list(_ATOM.finditer(model.text))
    records = as_records([atom[1] for atom in atoms])
    again = (records[:, _IDENTITY] == records[0, _IDENTITY]).all(axis=1)
    again &= (records[:, 72:76] == records[0, 72:76]).all(axis=1)
    renumbered = again & (records[:, 6:11] == records[0, 6:11]).all(axis=1)
    starts = np.flatnonzero(renumbered if renumbered.sum() > 1 else again)[1:]
    if not len(starts) or starts[0] < 3:
        return []
    one, other = records[: starts[0]], records[starts[0] :][: starts[0]]
    if 2 * len(other) < len(one) or not np.array_equal(one[:2, _IDENTITY], other[:2, _IDENTITY]):
        return []
    if renumbered.sum() == 1 and len(np.unique(one[:, _IDENTITY], axis=0)) < 8:
        return []
    gaps = KDTree(np.nan_to_num(coordinates(upload, one))).query(
        np.nan_to_num(coordinates(upload, other))
    )[0]
    if np.mean(gaps < 1.2) > 0.03:
        return [atoms[start].start() for start in starts]
    if renumbered.sum() > 1 and first[1][6:11].strip("*0 "):
        raise upload.error(
            f"its first atom comes again after {starts[0]} atoms, which could be a second frame or "
            "a second chain. Put MODEL and ENDMDL around each frame, or give the chains names."
        )
    return []


def models(upload: Upload) -> Iterator[Model]:
    """Each structure in a file."""
    marked = _marked_models(upload)
    model = next(marked)
    starts = _unmarked_starts(upload, model)
    for start, stop in zip([0, *starts], starts, strict=False):
        yield Model(model.text[start:stop], closed=True)
    model = model._replace(text=model.text[max(starts, default=0) :])
    for following in marked:
        # CONECT records may stand after the end of the model that they belong to.
        heading = following.heading
        yield model._replace(text=model.text + "".join(_CONECT.findall(heading)))
        model = following._replace(text=_CONECT.sub("", heading) + following.text[len(heading) :])
    if _ATOM.search(model.text):
        yield model


def atom_records(text: str) -> Records:
    """The atoms in some text. Of alternative locations, each atom keeps its first."""
    records = as_records([line for line in _ATOM.findall(text) if len(line) >= 54])
    if len(alternatives := np.flatnonzero(records[:, 16] != 32)):
        records[:, 16] = 32
        keys = field(records[alternatives], 12, 16) + "/" + field(records[alternatives], 21, 27)
        keys = keys + field(records[alternatives], 72, 76)
        records = np.delete(
            records, np.delete(alternatives, np.unique(keys, return_index=True)[1]), 0
        )
    return records


def connections(text: str) -> list[tuple[str, str]]:
    """The pairs of serial numbers that CONECT records bond."""
    pairs = []
    for line in _CONECT.findall(text) if "\nCONECT" in text else ():
        # Columns beyond the fourth partner held hydrogen bonds and salt bridges.
        atom, *partners = (line[start : start + 5].strip() for start in range(7, 32, 5))
        pairs += [(atom, partner) for partner in partners if partner]
    return pairs


def to_molecule(records: Records, bonded: list[tuple[str, str]] | None = None) -> Molecule:
    """The atoms that some records describe, with the bonds between some serial numbers."""
    names, resnames = field(records, 12, 16), field(records, 17, 21)
    chains, segments, elements = (field(records, *each) for each in ((21, 22), (72, 76), (76, 78)))
    if not (stated := np.strings.isalpha(elements)).all():
        # A name starts in column 13 if its element has two letters.
        guessed = guess_elements(names, resnames, records[:, 12] != ord(" "))
        elements = np.where(stated, elements, guessed)
    molecule = Molecule(
        names=names,
        resnames=resnames,
        resids=residue_numbers(field(records, 22, 26)),
        icodes=field(records, 26, 27),
        chains=np.where(chains == "", segments, chains),
        segments=np.where(segments == "", chains, segments),
        elements=elements,
    )
    if not bonded:
        return molecule
    # A serial number that comes twice, as past 99,999 atoms, names no atom.
    serials, firsts, counts = np.unique(
        field(records, 6, 11), return_index=True, return_counts=True
    )
    atoms = dict(zip(serials[counts == 1].tolist(), firsts[counts == 1].tolist(), strict=True))
    bonds = [(atoms[a], atoms[b]) for a, b in bonded if a != b and a in atoms and b in atoms]
    return replace(molecule, bonds=np.array(bonds, np.intp).reshape(-1, 2))


def _box(heading: str, before: Positions) -> Positions:
    """A crystal's cell is no simulation box, and neither is the 1 Å cube that stands for none."""
    if not (cell := _CELL.search(heading)):
        return before
    try:
        numbers = np.array([cell.groups()[:6]], float)
    except ValueError:
        return NO_BOX
    if cell[7].replace(" ", "") not in ("", "P1") or "X-RAY" in heading[: cell.start()]:
        return NO_BOX
    return np.asarray(box_vectors(numbers[:, :3], np.cos(np.radians(numbers[:, 3:])))[0])


class _Survey(Parsed):
    """What only a pass over the whole file shows."""

    boxes: Array
    """One for each whole model."""
    times: Array | None
    cut_off: bool
    bonded: list[tuple[str, str]]


def _survey(upload: Upload, first: Records, work: Work) -> _Survey:
    titles, boxes, bonded, last = [], [NO_BOX], list[tuple[str, str]](), Model("", closed=True)
    for last in models(upload):
        titles.append("".join(re.findall(r"\n(?:TITLE|REMARK|HEADER).* t=.*", last.heading)))
        boxes.append(_box(last.heading, boxes[-1]))
        if len(titles) == 1:
            bonded = connections(last.text)
        work.advance()
    records = atom_records(last.text) if len(titles) > 1 else first
    starts_alike = np.array_equal(records[:, _IDENTITY], first[: len(records), _IDENTITY])
    cut_off = not last.closed and len(records) < len(first) and starts_alike
    if not bonded and np.array_equal(records[:, 6:27], first[:, 6:27]):
        bonded = connections(last.text)
    count = len(titles) - cut_off
    return _Survey(
        boxes=np.array(boxes[1 : count + 1]),
        times=times_in_titles(titles[:count]),
        cut_off=cut_off,
        bonded=bonded,
    )


def read(upload: Upload, work: Work) -> Source:
    """Models may list their atoms in different orders, and may have more or fewer of them."""
    first = atom_records(next(chain(models(upload), [Model("", closed=True)])).text)
    if not len(first):
        raise upload.error("the file holds no ATOM or HETATM records.")
    if upload.size < _WORTH_CACHING:
        survey = _survey(upload, first, work)
    else:
        survey = remember(upload, "survey", _Survey, lambda _: _survey(upload, first, work))
    molecule = to_molecule(first, survey.bonded)

    def frames(numbers: Indices, atoms: Indices) -> Iterator[tuple[Positions, Positions]]:
        for number, model in picked(models(upload), numbers):
            records, rows = atom_records(model.text), atoms
            if not len(records):
                raise upload.error(f"model {number} (counting from 0) is damaged.")
            if not np.array_equal(records[:, _IDENTITY], first[:, _IDENTITY]):
                rows = molecule.places_in(to_molecule(records))[atoms]
            positions = coordinates(upload, records[rows])
            positions[rows < 0] = np.nan
            yield positions, survey.boxes[number]

    return Source(
        n_atoms=len(first),
        frames=Frames.of_file(len(survey.boxes), upload.name, times=survey.times),
        read=lambda numbers, atoms: chunked(frames(numbers, atoms), 16 * len(first)),
        molecule=molecule,
        positions=coordinates(upload, first),
        notes=[CUT_OFF] if survey.cut_off else [],
    )
