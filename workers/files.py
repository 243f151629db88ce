"""The data folder: uploads by content hash, what was parsed from them, and jobs' downloads.

    files/HASH/content      an upload, with its cache beside it
    files/JOB/ATTEMPT/...   a job's downloads
    incoming/               uploads in transit, and folders on their way out

Redis counts who needs each folder. One that nobody needs is in its `trash` set until it is gone.
"""

import errno
import fcntl
import hashlib
import os
import shutil
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_hex

from core.readers.upload import Upload
from workers.records import Input
from workers.store import PREFIX, Store

_TRASH = f"{PREFIX}trash"
_ABANDONED_SECONDS = 3600
_HASHERS = ThreadPoolExecutor(thread_name_prefix="hash")


class Incoming:
    """An upload in transit, hashed as it is written."""

    def __init__(self, files: Files, role: str, name: str) -> None:
        self.role, self.name, self.size = role, name, 0
        self._files, self._hash = files, hashlib.sha256()
        self.path = files.incoming / token_hex(12)

    def write(self, block: bytes | bytearray | memoryview) -> None:
        """Append some bytes."""
        self._files.check_space(len(block))
        with self.path.open("ab") as file:
            hashing = _HASHERS.submit(self._hash.update, block)
            file.write(block)
        hashing.result()
        self.size += len(block)

    def stored(self) -> Input:
        """What a job records of it."""
        digest = self._hash.hexdigest()
        return Input(role=self.role, name=self.name, size=self.size, sha256=digest)

    def discard(self) -> None:
        """Remove it, unless it has been taken in."""
        self.path.unlink(missing_ok=True)


def sync(path: Path) -> None:
    """Make sure that a file would outlast a power cut."""
    with path.open("rb") as file:
        os.fsync(file.fileno())


class Files:
    """The files of all jobs."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.root = store.settings.data_dir / "files"
        self.incoming = store.settings.data_dir / "incoming"
        for folder in (store.settings.data_dir, self.root, self.incoming):
            folder.mkdir(0o700, parents=True, exist_ok=True)

    def upload(self, stored: Input) -> Upload:
        """An input as the readers take it."""
        folder = self.root / stored.sha256
        return Upload(folder / "content", stored.name, folder / "cache")

    def check_space(self, size: int) -> None:
        """Refuse to fill the disk, on which Redis must still be able to write."""
        if shutil.disk_usage(self.root).free - size < self._store.settings.min_free_disk:
            raise OSError(errno.ENOSPC, "No space left")

    @contextmanager
    def _lock(self, mode: int) -> Iterator[None]:
        with (self.root / ".lock").open("a+") as file:
            fcntl.flock(file, mode)
            yield

    @contextmanager
    def taking_in(self, uploads: Sequence[Incoming]) -> Iterator[None]:
        """Move uploads into place. No folder is removed while the caller records its job."""
        with self._lock(fcntl.LOCK_SH):
            folders = [self.root / upload.stored().sha256 for upload in uploads]
            if folders:
                # Should the job never be recorded, the folders are swept away.
                self._store.redis.sadd(_TRASH, *(folder.name for folder in folders))
            for upload, folder in zip(uploads, folders, strict=True):
                if not (folder / "content").exists():
                    sync(upload.path)
                    folder.mkdir(exist_ok=True)
                    upload.path.rename(folder / "content")
            yield

    def empty_trash(self) -> None:
        """Free the disk of every folder that no job needs."""
        redis = self._store.redis
        for name in map(bytes.decode, redis.smembers(_TRASH)):
            doomed = self.incoming / token_hex(12)
            with self._lock(fcntl.LOCK_EX):
                if not redis.exists(f"{PREFIX}holders:{name}"):
                    with suppress(FileNotFoundError):
                        (self.root / name).rename(doomed)
                redis.srem(_TRASH, name)
            shutil.rmtree(doomed, ignore_errors=True)

    def recheck(self, folders: Sequence[str]) -> None:
        """Have folders looked at again, since a deleted job's worker may have written to them."""
        self._store.redis.sadd(_TRASH, *folders)

    def sweep(self, age: float = _ABANDONED_SECONDS) -> None:
        """Remove what interrupted uploads and parsers have left behind."""
        limit = self._store.settings.max_run_seconds
        for paths, patience in (
            (self.incoming.iterdir(), age),
            (self.root.glob("*/cache/**/*.partial"), limit),
        ):
            for path in list(paths):
                with suppress(FileNotFoundError):
                    if time.time() - path.stat().st_mtime >= patience:
                        shutil.rmtree(path) if path.is_dir() else path.unlink()
