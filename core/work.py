"""How a long computation uses threads, reports progress and lets itself be stopped."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any, Self

from core.limits import Limits


@dataclass(frozen=True)
class Work:
    """A share of a job. The default runs on the calling thread and reports to nobody.

    A kernel cannot be interrupted, so computations are cut into chunks of at most about 100 ms.
    The cuts depend on the input alone, which keeps results the same for any number of threads.
    """

    pool: Executor | None = None
    threads: int = 1
    report: Callable[[float], None] = field(default=lambda _: None)
    """Told each share of the job that gets done. It raises to stop the computation."""
    share: float = 1.0
    limits: Limits = field(default_factory=Limits)
    team: Callable[..., list[Any]] | None = None
    """Stands in for `spread` where other workers can help."""

    def advance(self, fraction: float = 0.0) -> None:
        """Report that a further fraction of this share is done, and stop here if asked to."""
        self.report(fraction * self.share)

    def part(self, fraction: float) -> Self:
        """A fraction of this share."""
        return type(self)(
            self.pool, self.threads, self.report, self.share * fraction, self.limits, self.team
        )

    @property
    def uncounted(self) -> Self:
        """For a step that uses the threads and can be stopped, but does not count as progress."""
        return self.part(0)

    def split(self, *weights: float) -> list[Self]:
        """This share in consecutive parts."""
        return [self.part(weight / sum(weights)) for weight in weights]

    def map[Item, Result](
        self, function: Callable[[Item], Result], items: Sequence[Item]
    ) -> list[Result]:
        """Apply a function to each item, on all threads. Calls may nest."""
        results: dict[int, Result] = {}
        tickets = count()
        failures: dict[int, BaseException] = {}

        def drain() -> None:
            while not failures and (index := next(tickets)) < len(items):
                try:
                    results[index] = function(items[index])
                    self.advance(1 / len(items))
                except BaseException as error:
                    failures[index] = error

        # The caller works too, so it never waits for a thread that is busy with another job.
        wanted = min(self.threads, len(items)) - 1
        helpers = [self.pool.submit(drain) for _ in range(wanted)] if self.pool else []
        drain()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
        if failures:
            raise failures[min(failures)]
        return [results[index] for index in range(len(items))]

    def each[Item, Result](
        self, function: Callable[[Item, Self], Result], items: Sequence[Item]
    ) -> list[Result]:
        """Like `map`, for a function that reports its own progress through its share."""
        part = self.part(1 / max(len(items), 1))
        return self.uncounted.map(lambda item: function(item, part), items)

    def spread[Item, Result](
        self, function: Callable[[Item, Work], Result], items: Sequence[Item], kind: Any
    ) -> list[Result]:
        """Like `each`, and other workers may take some items. Results of type `kind` go as JSON."""
        alone = replace(self, team=None)
        if self.team and len(items) > 1:
            return self.team(function, items, kind, alone)
        return alone.each(function, items)


SERIAL = Work()


def spans(total: int, size: int) -> list[tuple[int, int]]:
    """Cut `range(total)` into consecutive (start, stop) pairs of at most `size`."""
    size = max(size, 1)
    return [(start, min(start + size, total)) for start in range(0, total, size)]
