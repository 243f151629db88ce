"""A worker's process for one lane: it claims jobs, keeps their leases and commits their results."""

import logging
import shutil
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any

from celery import Celery
from kombu.exceptions import OperationalError
from redis import RedisError

from core.errors import LimitError
from core.readers.upload import unpack
from core.work import Work
from workers.attempt import Attempt, OutgrownError, UnwantedError
from workers.broker import ASSIST, announce, queue_name
from workers.files import Files, sync
from workers.kinds import KINDS
from workers.kinds.kind import Context
from workers.logs import event
from workers.problems import Problem, explain
from workers.records import Lane, Record
from workers.store import Store
from workers.team import Team

_BEAT = 0.25


class Worker:
    """Runs the jobs of one lane."""

    def __init__(self, store: Store, celery: Celery, lane: Lane, name: str) -> None:
        self.store, self.celery, self.lane, self.name = store, celery, lane, name
        self.files = Files(store)
        self._threads = store.settings.worker_threads
        self._pool = ThreadPoolExecutor(self._threads, "kernel")
        self._attempts: set[Attempt] = set()
        self._stopping = False

    def run_queued(self, _announced: str = "") -> None:
        """Run jobs until the lane's queue is empty. The announced one may not be the first."""
        with suppress(RedisError):
            while not self._stopping and (job := self.store.claim(self.lane)):
                with self._watching(Attempt(job, self.store.settings)) as attempt:
                    self._run(attempt)

    def assist(self, job_id: str, number: int) -> None:
        """Help with another worker's job, for as long as no job is waiting for this one."""
        # Whatever goes wrong here also happens to the lease holder, who reports it.
        with suppress(Exception):
            job = self.store.get(job_id)
            if job and (job.status, job.attempt) == ("running", number):
                team = Team(self.store, job, None)
                with self._watching(Attempt(job, self.store.settings, helping=True)) as attempt:
                    if team.wait_until_open():
                        event("helping", job=job.id)
                        self._compute(attempt, team)
        self.run_queued()

    def stop(self) -> None:
        """Give the running jobs back, so that they start again at once and lose no attempt."""
        self._stopping = True
        with suppress(RedisError):
            for attempt in list(self._attempts):
                attempt.unwanted = True
                if not attempt.helping:
                    self.store.release(attempt.job, attempt.job.lane)

    def beat(self) -> None:
        """Be present, renew leases and hear of cancellations, for as long as the process lives."""
        renewed = 0.0
        while True:
            with suppress(RedisError, OSError), self.store.redis.pubsub() as channels:
                channels.subscribe(self.store.channel, self.store.presence(self.lane, self.name))
                while True:
                    message = channels.get_message(timeout=_BEAT)
                    due = time.monotonic() - renewed >= _BEAT
                    renewed = time.monotonic() if due else renewed
                    for attempt in list(self._attempts):
                        if (message and message["data"] == attempt.job.id.encode()) or (
                            due and not self._is_wanted(attempt)
                        ):
                            attempt.unwanted = True
            time.sleep(_BEAT)

    def _is_wanted(self, attempt: Attempt) -> bool:
        if not attempt.helping:
            return self.store.renew(attempt.job, attempt.progress)
        job = self.store.get(attempt.job.id)
        current = job is not None and (job.status, job.attempt) == ("running", attempt.job.attempt)
        return current and not self.store.queued(self.lane)

    @contextmanager
    def _watching(self, attempt: Attempt) -> Iterator[Attempt]:
        self._attempts.add(attempt)
        try:
            yield attempt
        finally:
            self._attempts.discard(attempt)

    def _run(self, attempt: Attempt) -> None:
        job, store = attempt.job, self.store
        event("started", job=job.id, kind=job.kind, attempt=job.attempt, worker=self.name)
        output = f"{job.id}/{job.attempt}"
        folder = self.files.root / output
        for earlier in range(1, job.attempt):
            shutil.rmtree(folder.with_name(str(earlier)), ignore_errors=True)
        team = Team(store, job, lambda: self._invite(job))
        try:
            result = self._compute(attempt, team)
            text = result.model_dump_json().encode()
            paths = sorted(folder.glob("*"))
            for path in paths:
                sync(path)
            names = [*KINDS[job.kind].exports(result), *(path.name for path in paths)]
            size = sum(path.stat().st_size for path in paths)
            committed = _insist(lambda: store.commit(job, text, output, names, size))
            outcome = "succeeded" if committed else "stopped"
        except UnwantedError:
            outcome = "stopped"
        except OutgrownError:
            outcome = "moved to the large lane"
            _insist(lambda: store.release(job, "large"))
            announce(self.celery, "large", job.id)
        except Exception as error:
            outcome, problem = "failed", _problem(error, job)
            _insist(lambda: store.fail(job, problem))
        team.close()
        event(outcome, job=job.id, seconds=round(attempt.seconds, 3))
        if outcome != "succeeded":
            shutil.rmtree(folder, ignore_errors=True)
            self.files.recheck([job.id, *(each.sha256 for each in job.inputs)])

    def _compute(self, attempt: Attempt, team: Team) -> Any:
        job, kind = attempt.job, KINDS[attempt.job.kind]
        work = Work(self._pool, self._threads, attempt.report, 1.0, attempt.limits, team.spread)
        uploads = defaultdict(list)
        for each in job.inputs:
            uploads[each.role].append(unpack(self.files.upload(each), work.uncounted))

        def reserve(size: int) -> None:
            self.files.check_space(size)
            usage = _insist(lambda: self.store.usage(job.owner)) + size
            self.store.settings.check("max_member_disk", usage, "With this result you would have")

        context = Context(
            uploads=uploads,
            work=work,
            folder=self.files.root / job.id / str(job.attempt),
            helping=attempt.helping,
            reserve=reserve,
            inputs=job.inputs,
        )
        try:
            return kind.run(kind.options.model_validate(job.options), context)
        except LimitError as error:
            if attempt.small and error.limit == "max_memory":
                raise OutgrownError from error
            raise

    def _invite(self, job: Record) -> bool:
        others = [name for name in self.store.workers("large") if name != self.name]
        with suppress(OperationalError):
            for name in others:
                self.celery.send_task(ASSIST, [job.id, job.attempt], queue=queue_name(name))
                self.store.redis.expire(queue_name(name), 3600)
        return bool(others)


def _insist[Result](step: Callable[[], Result]) -> Result:
    """Wait out a Redis outage, so that finished work is not lost to it."""
    while True:
        with suppress(RedisError):
            return step()
        time.sleep(_BEAT)


def _problem(error: Exception, job: Record) -> Problem:
    if problem := explain(error):
        return problem
    event("unexpected error", logging.ERROR, trace=True, job=job.id)
    return Problem.of(
        500, f"The job failed unexpectedly. The server's log has the details under job {job.id}."
    )
