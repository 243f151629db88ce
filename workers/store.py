"""The job store. The record in Redis is the truth; `store.lua` makes every change to it."""

import json
from collections.abc import Iterator
from importlib.resources import files
from typing import Any

from redis import Redis
from redis.backoff import ConstantBackoff
from redis.retry import Retry

from core.errors import ConformetryError
from core.work import spans
from workers.problems import Problem
from workers.records import Lane, Record, Shelf
from workers.settings import Settings

PREFIX = "conformetry:"
FORMAT = 1
"""The version of what is stored, in Redis and in the data folder."""
ATTEMPTS = 3
_PIECE = 1 << 20
_CRASHED = Problem.of(
    500,
    f"The worker died in each of {ATTEMPTS} attempts at this job. Most likely it ran out of "
    "memory: try a larger `stride` or a smaller `selection`.",
)


class StoreError(ConformetryError):
    """The store cannot be used as it is."""


class Store:
    """Jobs, their queues and their results."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.redis: Any = Redis.from_url(
            settings.redis_address,
            socket_connect_timeout=2,
            socket_timeout=10,
            retry=Retry(ConstantBackoff(0.05), 2),
        )
        # Channels, unlike keys, are shared by all of a server's databases.
        self.channel = f"{PREFIX}{self.redis.get_connection_kwargs().get('db', 0)}:ended"
        self._script = self.redis.register_script(
            files("workers").joinpath("store.lua").read_text()
        )

    def _step(self, name: str, payload: bytes = b"", **arguments: object) -> Any:
        return self._script(
            args=[name, json.dumps({"channel": self.channel, **arguments}), payload]
        )

    def check_format(self) -> None:
        """Mark a new store with its version, and refuse one from a later release."""
        self.redis.setnx(f"{PREFIX}format", FORMAT)
        if (found := int(self.redis.get(f"{PREFIX}format"))) != FORMAT:
            raise StoreError(
                f"The stored data is in format {found}, and this release reads {FORMAT}. "
                "Upgrade it."
            )

    # For the API

    def submit(self, job: dict[str, str], sizes: dict[str, int], *, reuse: bool) -> tuple[str, Any]:
        """Add a job. Returns an outcome with a record, or the name of a limit with the amount."""
        limits = self.settings.model_dump(include={"max_queued_jobs", "max_member_disk"})
        as_text = {folder: str(size) for folder, size in sizes.items()}
        outcome, value = self._step("submit", job=job, sizes=as_text, reuse=reuse, **limits)
        return outcome.decode(), value if isinstance(value, int) else _record(value)

    def get(self, job_id: str) -> Record | None:
        """A job's record."""
        return _record(self._step("get", id=job_id))

    def newest(
        self, shelf: Shelf, owner: str | None = None, before: int | None = None
    ) -> Iterator[Record]:
        """A member's records or everyone's, from the newest back."""
        name = f"list:{shelf}:{owner}" if owner else f"list:{shelf}"
        while page := self._step("page", list=name, before=f"({before or '+inf'}", count=100):
            for view in page:
                record = Record.model_validate_json(view)
                before = record.number
                yield record

    def result(self, job_id: str) -> bytes | None:
        """The JSON result of a job that has succeeded."""
        key = f"{PREFIX}result:{job_id}"
        count, first = self.redis.pipeline(transaction=False).hlen(key).hget(key, 0).execute()
        pieces = [first, *(self.redis.hget(key, piece) for piece in range(1, count))]
        return b"".join(pieces) if all(pieces) else None

    def cancel(self, job_id: str) -> Record | None:
        """Cancel a job, unless it has ended."""
        return _record(self._step("cancel", id=job_id))

    def delete(self, job_id: str) -> None:
        """Forget a job. Folders that nothing else needs go to the trash."""
        self._step("delete", id=job_id)

    def usage(self, owner: str) -> int:
        """The bytes that a member has stored."""
        return int(self.redis.hget(f"{PREFIX}usage", owner) or 0)

    def queued(self, lane: Lane) -> int:
        """How many jobs are waiting in a lane."""
        return int(self.redis.zcard(f"{PREFIX}queue:{lane}"))

    def running(self) -> int:
        """How many jobs hold a lease."""
        return int(self.redis.zcard(f"{PREFIX}leases"))

    def totals(self) -> dict[tuple[str, ...], int]:
        """How many jobs of each kind have ended in each status."""
        counts = self.redis.hgetall(f"{PREFIX}counts")
        return {
            tuple(key.decode().split()): int(count) for key, count in counts.items() if b" " in key
        }

    def reap(self) -> list[str]:
        """Requeue, or at last fail, the jobs whose lease has run out."""
        expired = self._step("reap", attempts=ATTEMPTS, problem=_CRASHED.model_dump_json())
        return [job_id.decode() for job_id in expired]

    # For workers

    def presence(self, lane: Lane, worker: str) -> str:
        """The channel that a worker listens on for as long as it lives."""
        return f"{self.channel}:{lane}:{worker}"

    def workers(self, lane: Lane) -> list[str]:
        """The workers that can run a job in a lane."""
        channels = self.redis.pubsub_channels(self.presence(lane, "*"))
        return [channel.decode().rpartition(":")[2] for channel in channels]

    def claim(self, lane: Lane) -> Record | None:
        """Start the job whose turn it is, raise its attempt number and take a lease."""
        return _record(self._step("claim", lane=lane, lease=self.settings.lease_seconds))

    def renew(self, job: Record, progress: float) -> bool:
        """Extend a lease. False means that this attempt is no longer wanted."""
        lease = self.settings.lease_seconds
        return bool(
            self._step("renew", id=job.id, attempt=job.attempt, lease=lease, progress=progress)
        )

    def commit(self, job: Record, result: bytes, output: str, names: list[str], size: int) -> bool:
        """Make a job succeed with its result, unless this attempt has been overtaken."""
        attempt = {"id": job.id, "attempt": job.attempt}
        *early, last = (result[start:stop] for start, stop in spans(len(result), _PIECE))
        for number, piece in enumerate(early):
            self._step("stage", piece, piece=number, **attempt)
        facts = {"output": output, "files": json.dumps(names), "size": size + len(result)}
        return bool(self._step("commit", last, piece=len(early), **attempt, **facts))

    def fail(self, job: Record, problem: Problem) -> None:
        """Make a job fail, unless this attempt has been overtaken."""
        self._step("fail", id=job.id, attempt=job.attempt, problem=problem.model_dump_json())

    def release(self, job: Record, lane: Lane) -> None:
        """Put a job back in a queue, through no fault of its own."""
        self._step("release", id=job.id, attempt=job.attempt, lane=lane)


def _record(view: bytes | None) -> Record | None:
    return Record.model_validate_json(view) if view else None
