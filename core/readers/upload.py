"""A user's file, and the cache of what has been parsed from it."""

import bz2
import gzip
import hashlib
import lzma
import mmap
import os
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from compression import zstd
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import prod
from pathlib import Path
from typing import IO, Annotated, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator

from core.errors import InputError
from core.fingerprint import fingerprint_of_all
from core.work import Work

_HEAD = 1 << 16
_COMPRESSIONS: dict[bytes, tuple[str, Callable[..., Any]]] = {
    rb"\x1f\x8b": ("gz", gzip.open),
    rb"BZh[1-9]1AY": ("bz2", bz2.open),
    rb"\xfd7zXZ": ("xz", lzma.open),
    rb"\(\xb5/\xfd": ("zst", zstd.open),
}
"""By their first bytes: the extension, and what opens them."""
ZIP_ERRORS = (zipfile.BadZipFile, EOFError, RuntimeError, ValueError, zlib.error)
"""What a damaged zip archive raises."""


@dataclass(frozen=True)
class Upload:
    """A file that never changes."""

    path: Path
    name: str
    """What the user calls it."""
    cache: Path
    """A folder that belongs to this content."""

    @cached_property
    def head(self) -> bytes:
        """The first bytes, which tell the format."""
        with self.path.open("rb") as file:
            return file.read(_HEAD)

    @property
    def size(self) -> int:
        """In bytes."""
        return self.path.stat().st_size

    @property
    def suffix(self) -> str:
        """The name's ending, in lower case and without the dot."""
        return self.name.rpartition(".")[2].lower()

    def error(self, message: str) -> InputError:
        """An error about this file."""
        return InputError(f"{self.name}: {message}")

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Put this file's name in front of any input error in the block."""
        try:
            yield
        except InputError as error:
            if not str(error).startswith(self.name):
                error.args = self.error(str(error)).args
            raise


def mapped(path: Path, dtype: DTypeLike, shape: tuple[int, ...], offset: int = 0) -> NDArray[Any]:
    """Map part of a file as a read-only array."""
    if not prod(shape):
        return np.empty(shape, dtype)
    return np.memmap(path, dtype, "r", offset, shape)


def claim_space(path: Path) -> None:
    """Allocate a sparse file's blocks. A full disk would kill a process that writes to its map."""
    if hasattr(os, "posix_fallocate"):
        with path.open("r+b") as file:
            os.posix_fallocate(file.fileno(), 0, path.stat().st_size)


def _save(array: NDArray[Any], info: Any) -> list[Any]:
    """Describe an array by a file: the upload or one in the entry if it is there already."""
    upload, folder = info.context
    if (
        isinstance(array, np.memmap)
        and isinstance(array.base, mmap.mmap)
        and array.flags.c_contiguous
    ):
        path = Path(str(array.filename))
        if path.parent == folder or path == upload.path.resolve():
            name = path.name if path.parent == folder else None
            return [name, array.dtype.str, array.shape, array.offset]
    path = folder / f"{len(list(folder.iterdir()))}.array"
    path.write_bytes(np.ascontiguousarray(array).data)
    return [path.name, array.dtype.str, array.shape, 0]


def _load(value: Any, info: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value
    (upload, folder), (name, dtype, shape, offset) = info.context, value
    return mapped(folder / name if name else upload.path, dtype, tuple(shape), offset)


Array = Annotated[NDArray[Any], PlainValidator(_load), PlainSerializer(_save, when_used="json")]


class Parsed(BaseModel):
    """Something that can be cached. Its `Array` fields come back memory-mapped."""

    model_config = ConfigDict(ser_json_inf_nan="constants")


def _entry(upload: Upload, key: object, fill: Callable[[Path], object]) -> Path:
    """The cache folder for a key. It appears whole or not at all, whoever else is making it.

    What other code has parsed is never used, and is removed.
    """
    home = upload.cache / fingerprint_of_all()
    folder = home / hashlib.sha256(repr(key).encode()).hexdigest()[:24]
    if not folder.exists():
        home.mkdir(parents=True, exist_ok=True)
        for outdated in set(upload.cache.iterdir()) - {home}:
            shutil.rmtree(outdated, ignore_errors=True)
        draft = Path(tempfile.mkdtemp(".partial", dir=home)).resolve()
        try:
            fill(draft)
            try:
                draft.rename(folder)
            except OSError:
                if not folder.exists():
                    raise
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    return folder


def remember[Entry: Parsed](
    upload: Upload, key: object, kind: type[Entry], parse: Callable[[Path], Entry]
) -> Entry:
    """Parse once. `parse` is given a folder in which it may write arrays and map them."""

    def fill(draft: Path) -> None:
        record = parse(draft).model_dump_json(context=(upload, draft))
        (draft / "record.json").write_text(record, "utf-8")

    folder = _entry(upload, (key, kind.__name__), fill)
    record = (folder / "record.json").read_bytes()
    return kind.model_validate_json(record, context=(upload, folder))


def extract(
    upload: Upload, name: str, source: Callable[[], IO[bytes]], work: Work, *, member: str | None
) -> Upload:
    """Write out a compressed stream, once, so that it can be mapped like any other file."""

    def fill(draft: Path) -> None:
        with source() as packed, (draft / "content").open("wb") as file:
            while block := packed.read(1 << 22):
                file.write(block)
                work.limits.check("max_decompressed_size", file.tell(), f"{upload.name} has over")
                work.advance()

    folder = _entry(upload, ("extracted", member), fill)
    return replace(upload, path=folder / "content", name=name, cache=folder)


def unpack(upload: Upload, work: Work) -> Upload:
    """The file itself, or what it holds if it is compressed."""
    for magic, (extension, opener) in _COMPRESSIONS.items():
        if re.match(magic, upload.head):
            try:
                name = re.sub(rf"(?i)\.{extension}$", "", upload.name)
                upload = extract(upload, name, partial(opener, upload.path), work, member=None)
            except (EOFError, OSError, zlib.error, lzma.LZMAError, zstd.ZstdError) as error:
                if getattr(error, "errno", None):
                    raise
                raise upload.error(
                    f"the {extension} data is damaged or cut off. Compress it again."
                ) from error
            break
    if not upload.head:
        raise upload.error("the file is empty.")
    return upload
