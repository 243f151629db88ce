"""Paths, arrays and data frames as files to upload."""

import io
import json
import os
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel

_BLOCK = 1 << 20
_TORSION = re.compile(r"(?i)phi|psi|omega|chi\d?|alpha|beta|gamma|delta|epsilon|zeta")


class Dataset(BaseModel, extra="allow"):
    """A file on the server, which any job can take in place of the file itself."""

    id: str
    filename: str
    size: int
    status: str
    reading: dict[str, Any] | None
    error: dict[str, Any] | None


class Source(NamedTuple):
    """Bytes that can be read any number of times."""

    name: str
    size: int
    blocks: Callable[[], Iterator[bytes]]


def as_source(data: Any, name: str, *, labelled: bool) -> Source:
    """With `labelled`, a data frame's index names its rows."""
    if isinstance(data, (str, os.PathLike)):
        path = Path(data).expanduser()

        def read() -> Iterator[bytes]:
            with path.open("rb") as file:
                yield from iter(partial(file.read, _BLOCK), b"")

        return Source(path.name, path.stat().st_size, read)
    if hasattr(data, "to_frame"):
        data = data.to_frame(data.name or name)
    if hasattr(data, "to_records"):
        is_matrix = labelled and name != "scores"
        if not is_matrix:
            data = _flattened(data)
        # Scores that were sorted still have their structures' numbers as their index.
        is_sorted_otherwise = not is_matrix and not data.index.is_monotonic_increasing
        indexed = labelled and (data.index.dtype.kind not in "iu" or is_sorted_otherwise)
        if indexed or any(dtype.kind not in "fiu" for dtype in data.dtypes):
            text = data.to_csv(index=indexed).encode()
            return Source(f"{name}.csv", len(text), lambda: iter([text]))
        unnamed = all(isinstance(column, int) for column in data.columns)
        data = data.to_numpy() if unnamed else data.rename(columns=str).to_records(index=False)
    if hasattr(data, "__array__"):
        return _array(data, name)
    text = json.dumps(data, default=lambda each: each.tolist()).encode()
    return Source(f"{name}.json", len(text), lambda: iter([text]))


def _flattened(frame: Any) -> Any:
    """With one name for each column, such as GLY2:phi, and its index's named levels as columns."""
    if frame.columns.nlevels > 1:
        frame = frame.set_axis([_joined(levels) for levels in frame.columns], axis=1)
    named = [level for level in frame.index.names if level is not None]
    for level in reversed(named):
        frame = frame.reset_index(level, drop=level in frame.columns)
    return frame


def _joined(levels: tuple[Any, ...]) -> str:
    """The torsion comes last, whichever level it is."""
    parts = [str(level) for level in levels if level != ""]
    return ":".join(sorted(parts, key=lambda part: bool(_TORSION.fullmatch(part))))


def _array(data: Any, name: str) -> Source:
    import numpy as np  # whoever has an array has NumPy

    array, header = np.ascontiguousarray(data), io.BytesIO()
    if array.dtype.hasobject:
        array = array.astype(float)
    np.lib.format.write_array_header_2_0(header, np.lib.format.header_data_from_array_1_0(array))

    def read() -> Iterator[bytes]:
        yield header.getvalue()
        raw = array.reshape(-1).view(np.uint8)
        for start in range(0, len(raw), _BLOCK):
            yield raw[start : start + _BLOCK].tobytes()

    return Source(f"{name}.npy", header.tell() + array.nbytes, read)
