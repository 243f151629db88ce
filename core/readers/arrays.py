"""NumPy's files and inline JSON."""

import json
import zipfile
from functools import partial
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured
from numpy.typing import NDArray

from core.readers.text import blocks
from core.readers.upload import ZIP_ERRORS, Upload, extract
from core.work import Work

_LONGEST_HEADER = 1 << 20
"""Bytes. A record array names all its columns there."""


def read_npy(upload: Upload) -> NDArray[Any]:
    """Map a `.npy` file.

    Nothing is allocated, whatever its header claims, and nothing unpickled.
    """
    try:
        array: NDArray[Any] = np.load(
            upload.path, mmap_mode="r", allow_pickle=False, max_header_size=_LONGEST_HEADER
        )
    except (ValueError, EOFError, OverflowError, SyntaxError, TokenError) as error:
        if "object" in str(error):
            raise upload.error("it holds Python objects. Save an array of numbers.") from error
        raise upload.error("the .npy file is cut off, or its header is damaged.") from error
    if not array.size or not array.ndim:
        raise upload.error(f"the array is empty: its shape is {array.shape}.")
    return array


def numbers(upload: Upload, array: NDArray[Any]) -> NDArray[Any]:
    """An array of real numbers; a record's fields become columns."""
    kinds = [array.dtype[name].kind for name in array.dtype.names or ()] or [array.dtype.kind]
    if not set(kinds) <= set("fiu"):
        raise upload.error(f"the array holds {array.dtype.name} values, not real numbers.")
    return structured_to_unstructured(array, np.float64) if array.dtype.names else array


def npz_members(upload: Upload, work: Work) -> list[Upload]:
    """The arrays in a `.npz` file, each as a file of its own."""
    try:
        with zipfile.ZipFile(upload.path) as archive:
            members = archive.infolist()
            work.limits.check("max_columns", len(members), f"{upload.name} has")
            size = sum(member.file_size for member in members)
            work.limits.check("max_decompressed_size", size, f"{upload.name} has")
            return [
                extract(
                    upload,
                    f"{upload.name}/{member.filename}",
                    partial(archive.open, member),
                    work,
                    member=member.filename,
                )
                for member in members
            ]
    except ZIP_ERRORS as error:
        raise upload.error("the .npz file is damaged or cut off.") from error


def read_json(upload: Upload, work: Work) -> NDArray[np.float64]:
    """Rows of numbers, or one list of them."""
    work.limits.check("max_memory", 16 * upload.size, f"{upload.name} needs", "Use .npy.")
    try:
        rows = json.loads("".join(blocks(upload)))
    except (ValueError, RecursionError) as error:
        raise upload.error(f"this is not valid JSON: {error}.") from error
    lengths = [len(row) if isinstance(row, list) else 1 for row in rows]
    if not any(lengths):
        raise upload.error("the data is empty.")
    for index, length in enumerate(lengths):
        if length != lengths[0]:
            raise upload.error(
                f"row {index} (counting from 0) has {length} values, but row 0 has {lengths[0]}. "
                "Every row needs the same number of columns."
            )
    try:
        return np.array(rows, np.float64)
    except (ValueError, TypeError, OverflowError) as error:
        raise upload.error(f"the rows must hold numbers only: {error}.") from error
