"""Lines of fixed columns, as PDB, PDBQT and GRO files have them."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from core.model.arrays import Indices, Positions, Words
from core.readers.upload import Upload

Records = NDArray[np.uint8]
"""Lines as bytes, shaped (lines, 80)."""


def as_records(lines: Sequence[str]) -> Records:
    """Pad lines to 80 columns."""
    records = np.array(lines, "U80").view(np.uint32).reshape(-1, 80)
    return np.where((records == 0) | (records > 127), 32, records).astype(np.uint8)


def field(records: Records, start: int, stop: int) -> Words:
    """Some columns of each line, without their padding."""
    raw = np.ascontiguousarray(records[:, start:stop]).view(f"S{stop - start}")[:, 0]
    return np.strings.strip(raw).astype(str)


def coordinates(upload: Upload, records: Records, start: int = 30, width: int = 8) -> Positions:
    """Three numbers from each line."""
    try:
        cells = np.ascontiguousarray(records[:, start : start + 3 * width]).view(f"S{width}")
        with np.errstate(over="ignore"):
            return cells.astype(np.float32)
    except ValueError as error:
        raise upload.error(f"an atom's coordinates are not in their columns ({error}).") from error


def residue_numbers(words: Words) -> Indices:
    """Past 9999, the standard is hybrid-36, in which A000 is 10,000.

    OpenMM counts on from there in hexadecimal. Other programs write what cannot be told from a
    decimal number, or stars; any order will do for those.
    """
    unique, places = np.unique(words, return_inverse=True)
    coded = [word for word in unique.tolist() if re.fullmatch(r"[A-Z][\dA-Z]{3}", word)]
    is_hexadecimal = {"A00F", "A010"} <= set(coded) and not re.search("[G-Z]", "".join(coded))
    base = 16 if is_hexadecimal else 36
    decoded = {word: int(word, base) - int("A000", base) + 10_000 for word in coded}
    numbers = [
        int(word) if re.fullmatch(r"-?\d{1,9}", word) else decoded.get(word, 10_000 + rank)
        for rank, word in enumerate(unique.tolist())
    ]
    return np.array(numbers, np.intp)[places]
