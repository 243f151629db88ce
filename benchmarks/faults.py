"""Jobs under random `kill -9` of the real processes."""

import random
import re
import threading
import time
from contextlib import suppress
from datetime import datetime
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from benchmarks.server import Server, until

VICTIMS = ["workers small", "app", "redis-server", "workers", "everything"]


def _kill(server, victim):
    doomed = server.children(
        "" if victim == "everything" else victim if victim == "redis-server" else f"-m {victim}"
    )
    for process in [psutil.Process(server.process.pid)] * (victim == "everything") + doomed:
        with suppress(psutil.Error):
            process.kill()
    if victim == "everything":
        server.process.communicate()
        server.start(ready=False)


def survive(server, n_jobs, n_kills, seed):
    """Assert that no job is lost, stuck, wrong or ended twice. Returns each restart's delay."""
    rng, api = random.Random(seed), server.api
    datasets = [
        api.dataset(np.random.default_rng(i).normal(0, 30, (100_000, 6)))["id"] for i in range(3)
    ]
    expected = [api.result("entropy", dataset=each)["groups"] for each in datasets]
    jobs, kills = {}, []

    def submit(numbers):
        for number in numbers:
            headers = {"Idempotency-Key": f"job {number}", "Cache-Control": "no-cache"}

            def accepted(number=number, headers=headers):
                response = api.submit(
                    "entropy", dataset=datasets[number % 3], wait=None, headers=headers
                )
                return response.status_code == 202 and response.json()

            jobs[number] = until(accepted, 120)
            time.sleep(0.02)

    victims = rng.sample(VICTIMS * -(-n_kills // len(VICTIMS)), n_kills)
    for victim, numbers in zip(victims, np.array_split(range(n_jobs), n_kills), strict=True):
        submitter = threading.Thread(target=submit, args=[numbers.tolist()])
        submitter.start()
        until(lambda: "conformetry_jobs_running 0" not in api.get("/metrics").text)
        time.sleep(rng.uniform(0, 0.15))
        kills.append(time.time())
        _kill(server, victim)
        submitter.join()
        until(lambda: api.get("/healthz").is_success, 120)
        until(lambda: "conformetry_jobs_running 0" in api.get("/metrics").text, 60)

    delays = []
    for number, job in jobs.items():
        state = api.state(job, wait=120)
        assert state["status"] == "succeeded", state
        assert state["result"]["groups"] == expected[number % 3]
        started = datetime.fromisoformat(state["started_at"]).timestamp()
        delays += (
            [started - max(kill for kill in kills if kill < started)]
            if state["attempt"] > 1
            else []
        )
    ended = re.findall(
        r'conformetry_jobs_total\{kind="entropy",status="(\w+)"\} (\d+)', api.get("/metrics").text
    )
    assert len(jobs) == n_jobs
    assert ended == [("succeeded", str(n_jobs + len(datasets)))]
    return delays


def run():
    with TemporaryDirectory() as folder, Server(folder) as server:
        delays = survive(server, 200, 20, seed=random.randrange(10**6))
    return [
        {
            "Jobs": 200,
            "Kills": 20,
            "Lost, stuck or wrong": 0,
            "Interrupted": len(delays),
            "Longest restart (s)": max(delays, default=0),
        }
    ]
