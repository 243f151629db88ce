"""`python -m workers LANE NAME`: the Celery worker for one lane. `conformetry-server` starts it."""

import gc
import logging
import os
import signal
import sys
import threading
from typing import Any

from celery import bootsteps
from celery.worker import state

from workers.broker import ASSIST, RUN, connect, queue_name
from workers.logs import configure
from workers.records import Lane
from workers.settings import Settings
from workers.store import Store
from workers.warmup import warm_up
from workers.worker import Worker

_SLOTS = {"small": 4, "large": 1}
_BUSY_POLL = 0.01


class _PollWhileBusy(bootsteps.StartStopStep):
    """With every slot taken Celery stops listening, and would miss a free one for seconds."""

    requires = ("celery.worker.components:Hub",)

    def register_with_event_loop(self, worker: Any, hub: Any) -> None:
        def on_tick() -> None:
            if len(state.reserved_requests) >= worker.concurrency:
                hub.call_later(_BUSY_POLL, int)

        hub.on_tick.add(on_tick)


def main(lane: Lane, name: str) -> None:
    """Run until terminated."""
    settings = Settings()
    configure(settings)
    # The consumer logs a traceback for each try at reconnecting.
    logging.getLogger("celery.worker.consumer").setLevel(logging.CRITICAL)
    celery = connect(settings)
    celery.set_default()  # the pool's threads look their tasks up there
    celery.conf.broker_transport_options = {"ack_emulation": False}
    worker = Worker(Store(settings), celery, lane, name)
    celery.task(name=RUN, shared=False)(worker.run_queued)
    celery.task(name=ASSIST, shared=False)(worker.assist)
    celery.steps["worker"].add(_PollWhileBusy)

    def leave(*_: object) -> None:
        worker.stop()
        os._exit(0)  # a kernel cannot be interrupted, and has nothing to save

    signal.signal(signal.SIGTERM, leave)
    signal.signal(signal.SIGINT, leave)
    warm_up(settings, lane)
    gc.freeze()
    if lane == "large":
        os.nice(10)  # so that small jobs get the cores the moment they want them
    heartbeat = threading.Thread(target=worker.beat, name="heartbeat", daemon=True)
    heartbeat.start()
    queues = [queue_name(lane)] + [queue_name(name)] * (lane == "large")
    celery.WorkController(
        hostname=f"{lane}@{name}",
        pool_cls="threads",
        concurrency=_SLOTS[lane],
        queues=queues,
        without_mingle=True,
        without_gossip=True,
        without_heartbeat=True,
    ).start()


if __name__ == "__main__":
    main("large" if sys.argv[1] == "large" else "small", sys.argv[2])
