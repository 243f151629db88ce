"""Whole jobs over HTTP, against peers that do only the central step."""

import os
from contextlib import ExitStack
from functools import partial
from itertools import pairwise
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
from scipy.spatial.distance import pdist

from benchmarks.data import TABLE_1, coil, on_torus
from benchmarks.search import scipy, table_1
from benchmarks.server import npy
from benchmarks.timing import ANEW, race, row, seconds, served, watching


def _fresh(api, path, content, **options):
    """Each upload differs after its last number, so that nothing stored or parsed is reused."""
    response = api.submit(path, ("data.npy", content + os.urandom(8)), **options)
    assert b'"status":"succeeded"' in response.content[:200], response.text


def entropy():
    with served() as server:
        totals = np.zeros(3)
        for x in table_1(seed=3):
            job = partial(_fresh, server.api, "entropy", npy(x), groups="all")
            totals += race(partial(job, estimator="plain"), job, partial(scipy, x))

        residues, protein = _protein(99)
        both = (
            partial(_fresh, server.api, "entropy", protein, coupling=coupling)
            for coupling in ("none", "auto")
        )
        summed, coupled, peer = race(*both, lambda: [scipy(x) for x in residues])
    name = f"99 residues, {sum(x.shape[1] for x in residues)} torsions, 10,000 frames"
    return [
        row("Table 1, `estimator=plain`", totals[0], totals[2], 15),
        row("Table 1, default settings", totals[1], totals[2], 8),
        row(f"{name}, `coupling=none`", summed, peer, 5),
        row("The same with couplings and parts, the default", coupled, peer, 1),
    ]


def chain_length():
    with served() as server:
        _fresh(server.api, "entropy", _protein(60)[1])
        for count in 30, 100, 300, 1000:
            job = partial(_fresh, server.api, "entropy", _protein(count)[1])
            time = min(seconds(job) for _ in range(1 if count > 300 else 2))
            yield {"Residues": count, "Time (s)": time, "Each (ms)": 1e3 * time / count}


def _protein(count):
    """Each residue's torsions, and a file of them all. Each psi pulls on the next residue's phi."""
    rng = np.random.default_rng(4)
    residues = [coil(rng, 10_000, TABLE_1[i][1]) for i in rng.integers(20, size=count)]
    for before, after in pairwise(residues):
        after[:, 0] += 0.2 * np.sin(before[:, 1])
    residues = list(map(on_torus, residues))
    kinds = ["phi", "psi", "chi1", "chi2", "chi3", "chi4"]
    names = [
        f"{kind}:{number}" for number, x in enumerate(residues) for kind in kinds[: x.shape[1]]
    ]
    return residues, npy(np.rec.fromarrays(np.hstack(residues).T.astype(np.float32), names=names))


def clustering():
    import fastcluster

    rng, rows = np.random.default_rng(5), []
    with served() as server:
        for name, spread in ("12 states", 3), ("no states", 0):
            points = (
                rng.normal(size=(20_000, 12)) / np.sqrt(np.arange(1, 13))
                + rng.normal(0, spread / 3, (12, 12))[rng.integers(12, size=20_000)]
            )
            exact = pdist(points)
            d_max, dataset = (
                float(np.quantile(exact[::1001], 0.3)),
                server.api.dataset(exact.astype(np.float32))["id"],
            )
            job = partial(server.api.result, "cluster", dataset=dataset, d_max=d_max, headers=ANEW)
            with watching(server.children("-m workers")) as peak:
                count = job()["partitions"][0]["n_clusters"]
            times = race(job, partial(fastcluster.complete, exact), rounds=2)
            rows.append(
                row(
                    f"{name}, {count} clusters",
                    *times,
                    25,
                    **{"Peak (MB)": peak[0], "Matrix (MB)": 4e-6 * len(exact)},
                )
            )
    return rows


def latency():
    rng = np.random.default_rng(6)
    content = npy(coil(rng, 1000, 4))
    with served() as server:
        api, small = server.api, partial(_fresh, server.api, "entropy", content)
        path = "/v1/jobs/" + api.job("entropy", ("x.npy", content))["id"]
        get, warm, plain = (
            median(seconds(each) for _ in range(200))
            for each in (partial(api.get, path), small, partial(small, estimator="plain"))
        )
        server.stop()
        restart = seconds(server.start)
        first = seconds(small)
    with TemporaryDirectory() as cache, ExitStack() as stack:
        first_start = seconds(lambda: stack.enter_context(served(cache_dir=cache)))
    return [
        {"What": "`GET /v1/jobs/{id}`", "Time (ms)": 1e3 * get, "Times the GET": 1, "Target": None},
        {
            "What": "1,000 x 4 frames with `Prefer: wait`",
            "Time (ms)": 1e3 * warm,
            "Times the GET": warm / get,
            "Target": "10 times",
        },
        {
            "What": "The same with `estimator=plain`",
            "Time (ms)": 1e3 * plain,
            "Times the GET": plain / get,
            "Target": None,
        },
        {
            "What": "The first such job after a restart",
            "Time (ms)": 1e3 * first,
            "Times the GET": None,
            "Target": "1 s more",
        },
        {
            "What": "A restart, until `/healthz` is 200",
            "Time (ms)": 1e3 * restart,
            "Times the GET": None,
            "Target": None,
        },
        {
            "What": "The first start ever, which compiles",
            "Time (ms)": 1e3 * first_start,
            "Times the GET": None,
            "Target": None,
        },
    ]
