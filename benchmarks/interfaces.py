"""Each job and format, at three sizes, through every interface."""

import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import numpy as np

from benchmarks import peers
from benchmarks.data import trajectories, upload
from benchmarks.files import csv, dcd, matrix, npy, sdf, states, xtc
from benchmarks.server import TOKEN
from benchmarks.timing import WORK, race, seconds, served, watching
from conformetry import Client
from core.clustering.matrix import MatrixDistances
from core.clustering.methods import partition_all
from core.clustering.options import Recipe
from workers.kinds import KINDS
from workers.kinds.kind import Context

LONG, SHORT = (1000, 100_000, 1_000_000), (1000, 10_000, 100_000)
CASES = [
    ("entropy", "npy", npy, LONG, {}, peers.searches),
    ("entropy", "CSV", csv, LONG, {}, peers.searches),
    ("entropy", "XTC", xtc, SHORT, {}, peers.searches),
    ("entropy", "npy, MIST of 12", partial(npy, d=12), SHORT, {}, peers.searches),
    ("compare", "CSV", states, (1000, 30_000, 300_000), {}, peers.searches),
    ("rigid", "DCD", dcd, SHORT, {"body": "resid 80-99"}, peers.rigid),
    ("neighbours", "npy", npy, LONG, {}, peers.searches),
    ("cluster", "npy matrix", matrix, (100, 3000, 9500), {"d_max": 3}, peers.linkage),
    (
        "cluster",
        "text matrix",
        partial(matrix, text=True),
        (100, 1000, 3200),
        {"d_max": 3},
        peers.linkage,
    ),
    ("cluster", "DCD", dcd, (100, 10_000, 100_000), {"d_max": 2}, peers.triangle),
    ("cluster", "SDF", sdf, (60, 600, 6000), {"d_max": 2}, peers.poses),
    ("rmsd", "DCD", dcd, (100, 3000, 9500), {}, peers.triangle),
]


def _real_cases():
    for name, (files, topology) in trajectories().items():
        given = {"file": files[0], "topology": topology}
        size = len(peers.mdtraj_torsions(files[:1], topology)[0])
        yield "entropy", name, lambda *_, given=given: given, [size], {}, peers.searches


def _core(kind, files, options, folder):
    uploads = {role: [upload(path, folder)] for role, path in files.items()}
    context = Context(uploads, [], WORK, Path(mkdtemp(dir=folder)), False, lambda _: None)
    KINDS[kind].run(KINDS[kind].options(**options), context)


def _client(client, kind, file, **named):
    client.submit(kind, file, **named).result()


def _command(environment, kind, file, **named):
    program = Path(sys.executable).with_name("conformetry")
    options = [f"--{name.replace('_', '-')}={value}" for name, value in named.items()]
    subprocess.run(
        [program, kind, file, *options], env=environment, check=True, capture_output=True
    )


def _measure(server, client, kind, files, options, peer, folder):
    ways = {
        "core": partial(_core, kind, files, options, folder),
        "HTTP": partial(server.api.result, KINDS[kind].path, **files, **options),
        "client": partial(_client, client, kind, **files, **options),
        "command": partial(_command, server.environment, kind, **files, **options),
    }
    times = dict.fromkeys([*ways, "peer"], np.inf)
    with watching(server.children("-m workers")) as peak:
        for turn in range(3):
            for name, way in ways.items():
                times[name] = min(times[name], seconds(way))
                # Deleting the job removes its upload, and all that was parsed from it.
                for job in client.jobs():
                    job.delete()
            times["peer"] = min(times["peer"], peer(**files))
            # The first run of a small job may include compiling, so it never stands alone.
            if min(times.values()) > 1 or (turn and sum(times.values()) > 5):
                break
    return {f"{name} (ms)": 1e3 * best for name, best in times.items()} | {
        "Peer / HTTP": times["peer"] / times["HTTP"],
        "Peak (MB)": peak[0],
    }


def every():
    for kind, form, make, sizes, options, peer in [*CASES, *_real_cases()]:
        # A new server each time, so that no earlier job's memory counts.
        with served() as server, Client(server.url, TOKEN) as client:
            for n in sizes:
                with TemporaryDirectory() as folder:
                    files = make(Path(folder), n)
                    found = _measure(server, client, kind, files, options, peer, folder)
                yield {"Job": kind, "Input": form, "Size": n} | found


def other():
    imports = [
        sys.executable,
        "-c",
        "import httpx, platformdirs, rich.progress, rich.table, typer; from pydantic import "
        "BaseModel",
    ]
    commands = [Path(sys.executable).with_name("conformetry"), "--help"], imports
    command, bare = race(
        *(partial(subprocess.run, each, capture_output=True) for each in commands), rounds=8
    )
    equidistant = MatrixDistances.whole(np.ones(5000 * 4999 // 2, np.float32), 5000)
    (cubic,) = race(partial(partition_all, equidistant, [0.5], Recipe(), WORK), rounds=2)
    times = {
        "`conformetry --help`": command,
        "Importing its dependencies": bare,
        "Clustering 5,000 equidistant structures": cubic,
    }
    return [{"What": name, "Time (ms)": 1e3 * value} for name, value in times.items()]
