"""One job on several workers.

A helper runs the same job from its start. Wherever the job spreads its work, everyone takes
numbered batches from one counter in Redis and leaves the results there. So no function is ever
sent anywhere, and the numbers cannot depend on who computed them. Only the worker that holds the
lease commits, and it redoes any batch whose helper goes quiet.
"""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from itertools import count
from typing import Any

from pydantic import ConfigDict, TypeAdapter
from redis import RedisError

from core.work import Work, spans
from workers.records import Record
from workers.store import PREFIX, Store

_BATCHES = 200
_ALONE_SECONDS = 0.1
"""A job that is over this quickly is not worth an invitation."""


class Team:
    """The workers on one attempt at a job, as one of them sees it."""

    def __init__(self, store: Store, job: Record, invite: Callable[[], bool] | None) -> None:
        """`invite` calls for helpers and says whether there are any. A helper has none."""
        self._redis, self._invite = store.redis, invite
        self._key = f"{PREFIX}team:{job.id}:{job.attempt}"
        self._lifetime = int(store.settings.max_run_seconds) + 60
        self._shared = invite is None
        self._next_invitation = time.monotonic() + _ALONE_SECONDS
        self._stages = count()
        self._lock = threading.Lock()
        self._taken: dict[int, int] = {}
        self._private: dict[str, Callable[[], bytes]] = {}

    def spread[Item, Result](
        self, function: Callable[[Item, Work], Result], items: Sequence[Item], kind: Any, work: Work
    ) -> list[Result]:
        """See `Work.spread`."""
        stage = next(self._stages)
        batches = spans(len(items), -(-len(items) // _BATCHES))
        done: dict[int, list[Result]] = {}
        longest = 0.0

        def compute(batch: int) -> None:
            nonlocal longest
            (start, stop), started = batches[batch], time.monotonic()
            done[batch] = [function(item, work.part(1 / len(items))) for item in items[start:stop]]
            longest = max(longest, time.monotonic() - started)
            self._publish(f"{stage}:{batch}", lambda: _adapter(kind).dump_json(done[batch]))

        def drain(_: int) -> None:
            while (batch := self._take(stage, work)) < len(batches):
                compute(batch)

        work.uncounted.map(drain, range(min(work.threads, len(batches))))
        waiting_since = time.monotonic()
        while missing := [batch for batch in range(len(batches)) if batch not in done]:
            with suppress(RedisError):
                for batch, found in zip(
                    missing,
                    self._redis.hmget(self._key, [f"{stage}:{batch}" for batch in missing]),
                    strict=True,
                ):
                    if found:
                        done[batch] = _adapter(kind).validate_json(found)
                        work.advance(len(done[batch]) / len(items))
            if missing[0] not in done:
                if self._invite and time.monotonic() - waiting_since > 2 * longest + 2:
                    compute(missing[0])
                else:
                    time.sleep(0.005)
                    work.advance()
        return [result for batch in range(len(batches)) for result in done[batch]]

    def _take(self, stage: int, work: Work) -> int:
        with self._lock:
            if not self._shared and self._invite and time.monotonic() > self._next_invitation:
                self._next_invitation = time.monotonic() + 2
                with suppress(RedisError):
                    self._open(self._invite)
            if not self._shared:
                self._taken[stage] = self._taken.get(stage, 0) + 1
                return self._taken[stage] - 1
        while True:
            with suppress(RedisError):
                taken, _ = (
                    self._redis.pipeline()
                    .hincrby(self._key, stage)
                    .expire(self._key, self._lifetime)
                    .execute()
                )
                return int(taken) - 1
            time.sleep(0.1)
            work.advance()

    def _open(self, invite: Callable[[], bool]) -> None:
        """Hand what has been done alone to Redis, if anyone is there to help."""
        if invite():
            state: dict[Any, Any] = {field: dump() for field, dump in self._private.items()}
            self._redis.hset(self._key, mapping={**state, **self._taken, "open": 1})
            self._shared = True

    def _publish(self, field: str, dump: Callable[[], bytes]) -> None:
        with self._lock:
            if not self._shared:
                self._private[field] = dump
                return
        with suppress(RedisError):
            self._redis.pipeline().hset(self._key, field, dump()).expire(
                self._key, self._lifetime
            ).execute()

    def wait_until_open(self) -> bool:
        """For a helper: whether the lease holder has handed over its state."""
        for _ in range(200):
            if self._redis.hexists(self._key, "open"):
                return True
            time.sleep(0.005)
        return False

    def close(self) -> None:
        """Drop the shared state, once the job has ended."""
        if self._shared:
            with suppress(RedisError):
                self._redis.unlink(self._key)


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(list[kind], config=ConfigDict(ser_json_inf_nan="constants"))
