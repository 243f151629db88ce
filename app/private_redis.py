"""The Redis that `serve` runs for itself when it is given no other."""

import asyncio
import fcntl
import os
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from platformdirs import user_cache_path
from redis import RedisError

from app.processes import Child
from workers.settings import Settings
from workers.store import Store, StoreError


def find_server() -> str:
    """`redis-server` or `valkey-server` from PATH, or else conda-forge's, installed once."""
    if found := shutil.which("redis-server") or shutil.which("valkey-server"):
        return found
    prefix = (
        Path(os.environ.get("CONFORMETRY_CACHE_DIR") or user_cache_path("conformetry")) / "redis"
    )
    prefix.mkdir(parents=True, exist_ok=True)
    with (prefix / "installed").open("a+") as marker:
        fcntl.flock(marker, fcntl.LOCK_EX)
        if not os.fstat(marker.fileno()).st_size:
            print(
                f"Redis is not on PATH. Installing conda-forge's redis-server into {prefix}.",
                file=sys.stderr,
            )
            try:
                asyncio.run(_install(prefix))
            except Exception as error:
                raise StoreError(
                    f"Could not install Redis ({error}). Install redis-server, or give --redis-url."
                ) from error
            marker.write("redis-server\n")
    return str(prefix / "bin" / "redis-server")


async def _install(prefix: Path) -> None:
    from rattler import VirtualPackage, install, solve  # slow to import, and needed once

    records = await solve(
        ["conda-forge"], ["redis-server>=7"], virtual_packages=VirtualPackage.detect()
    )
    await install(records, prefix, show_progress=False)


def answers(store: Store) -> bool:
    """Whether Redis is up, and has loaded its data."""
    with suppress(RedisError):
        return bool(store.redis.ping())
    return False


@contextmanager
def private_redis(settings: Settings, store: Store) -> Iterator[Child]:
    """Run Redis on a socket that only this user can reach. It syncs each write before replying."""
    folder = settings.data_dir / "redis"
    for private in folder, settings.socket.parent:
        private.mkdir(0o700, parents=True, exist_ok=True)
        if private.lstat().st_uid != os.getuid():
            raise StoreError(f"{private} belongs to another user.")
        private.chmod(0o700)
    options = {
        "port": 0,
        "unixsocket": settings.socket,
        "unixsocketperm": 600,
        "appendonly": "yes",
        "appendfsync": "always",
        # Redis and Valkey cannot load each other's newest snapshots, but both read plain commands.
        "aof-use-rdb-preamble": "no",
        "save": "",
        "logfile": "redis.log",
    }
    command = [
        find_server(),
        *(part for name, value in options.items() for part in (f"--{name}", str(value))),
    ]
    with (folder / "lock").open("w") as lock:
        # The server inherits this lock, so a leftover one cannot share its files with a new one.
        for _ in range(300):
            with suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            with suppress(RedisError):
                store.redis.shutdown()
            time.sleep(0.1)
        else:
            raise StoreError(f"Another Redis is still using {folder}.")
        with Child("Redis", command, folder, descriptors=[lock.fileno()]) as child:
            while not answers(store):
                if not child.alive:
                    raise StoreError(f"Redis did not start. See {folder / 'redis.log'}.")
                time.sleep(0.02)
            yield child
