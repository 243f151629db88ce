"""GROMACS's GRO files, with one frame or many."""

import re
from collections.abc import Iterator
from itertools import batched, islice

import numpy as np

from core.chemistry.elements import guess_elements
from core.model.arrays import Indices, Positions
from core.model.frames import Frames
from core.model.molecule import Molecule
from core.readers.structures.records import as_records, coordinates, field, residue_numbers
from core.readers.structures.source import CUT_OFF, Source, chunked, picked
from core.readers.text import lines
from core.readers.times import times_in_titles
from core.readers.upload import Array, Parsed, Upload, remember
from core.work import Work

_BOX_ORDER = [0, 3, 4, 5, 1, 6, 7, 8, 2]
"""Where each component of the three vectors stands in the box's line."""


class _Survey(Parsed):
    boxes: Array
    """One for each whole frame."""
    times: Array | None
    cut_off: bool


def _survey(upload: Upload, n: int, work: Work) -> _Survey:
    titles, boxes, cut_off = list[str](), [], False
    for frame in batched(lines(upload), n + 3, strict=False):
        if len(frame) < n + 3 or not any(map(str.strip, frame)):
            cut_off = any(map(str.strip, frame))
            break
        try:
            # Sides of a micrometre fill their columns, and run together.
            box = np.array(re.sub(r"(\.\d{5})(?=\d+\.|-)", r"\1 ", frame[-1]).split(), np.float32)
            if frame[1].strip() != str(n) or not 0 < len(box) <= 9:
                raise ValueError
        except ValueError as error:
            raise upload.error(
                f"frame {len(titles)} (counting from 0) is not a title, a count, {n} atoms and a "
                "box, as the first is."
            ) from error
        boxes.append(10 * np.r_[box, np.zeros(9, np.float32)][_BOX_ORDER].reshape(3, 3))
        titles.append(frame[0])
        work.advance()
    if not titles:
        raise upload.error(f"the file is cut off: it promises {n} atoms, and then a box.")
    return _Survey(boxes=np.array(boxes), times=times_in_titles(titles), cut_off=cut_off)


def read(upload: Upload, work: Work) -> Source:
    """A frame is a title, a count, the atoms and the box. Columns widen with the decimals."""
    _, count, line = islice(lines(upload), 3)
    n, point = int(count), line.index(".", 20)
    width = line.index(".", point + 1) - point
    survey = remember(upload, "survey", _Survey, lambda _: _survey(upload, n, work))

    def frames(numbers: Indices, atoms: Indices) -> Iterator[tuple[Positions, Positions]]:
        for number, frame in picked(batched(lines(upload), n + 3, strict=False), numbers):
            records = as_records([frame[2 + i] for i in atoms.tolist()])
            yield 10 * coordinates(upload, records, 20, width), survey.boxes[number]

    records, blank = as_records(list(islice(lines(upload), 2, n + 2))), np.full(n, "")
    names, resnames = field(records, 10, 15), field(records, 5, 10)
    is_numbered = np.strings.isdigit(np.strings.slice(names, 2, None))
    molecule = Molecule(
        names=names,
        resnames=resnames,
        resids=residue_numbers(field(records, 0, 5)),
        icodes=blank,
        chains=blank,
        segments=blank,
        elements=guess_elements(names, resnames, is_numbered | (names == "BR")),
    )
    return Source(
        n_atoms=n,
        frames=Frames.of_file(len(survey.boxes), upload.name, times=survey.times),
        read=lambda numbers, atoms: chunked(frames(numbers, atoms), 16 * n),
        molecule=molecule,
        positions=10 * coordinates(upload, records, 20, width),
        notes=[CUT_OFF] if survey.cut_off else [],
    )
