"""`python -m tests.stored.record ARCHIVE` keeps a data folder as the installed release writes it.

Each stored format gets one archive, made with the first release that writes it and never again.
"""

import hashlib
import json
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from redis import Redis

from benchmarks.server import Server, until

EXAMPLES = Path(__file__).parents[2] / "examples"
LEFT_OUT = ("redis.log", "redis.sock")


def _submit(api):
    rng = np.random.default_rng(0)
    angles = rng.normal(60, 20, (300, 3)).round(1)
    frames = (EXAMPLES / "enkephalin.xtc").read_bytes()[:20_000]
    run = {"file": ("run.xtc", frames), "topology": EXAMPLES / "enkephalin.pdb"}
    poses = "$$$$\n".join((EXAMPLES / "poses.sdf").read_text().split("$$$$\n")[:8])
    matrix = np.abs(np.subtract.outer(*[[0, 0.1, 0.3, 5, 5.2, 9]] * 2))
    datasets = [api.dataset(each) for each in (angles, run["file"], ("notes.txt", b"no numbers"))]
    states = api.job("cluster", **run, d_max="2,3", stride=2, reference=0)
    api.job("entropy", **run, labels=states["id"], d_max=3, k=4)
    api.job("entropy", dataset=datasets[0]["id"], coupling="mist")
    api.job("entropy", dataset=datasets[0]["id"], coupling="mist")  # takes over that result
    api.job("entropy/compare", angles, other=angles / 2)
    api.job("entropy/rigid", **run, body="resid 5", selection="backbone", k=4)
    api.job("cluster", ("poses.sdf", poses), d_max=4)
    api.job("cluster", matrix, method="kmedoids", n_clusters=2, scores=np.arange(6.0))
    api.job("rmsd", **run, stride=3)
    api.job("neighbours", angles, k=3)
    api.job("entropy", angles[:5])  # fails
    return datasets


def _describe(api, job):
    if job["status"] != "succeeded":
        return {"job": job}
    files = [name for name in job["files"] if name != "report.html"]
    return {
        "job": job,
        "result": api.get(f"/v1/jobs/{job['id']}/result").json(),
        "files": {
            name: hashlib.sha256(api.download(job, name).content).hexdigest() for name in files
        },
    }


def record(archive):
    with TemporaryDirectory() as folder:
        with Server(folder) as server:
            token = server.run("token", "add", "member").stdout.strip()
            revoked = server.run("token", "add", "former").stdout.strip()
            server.run("token", "revoke", "former")
            server.api.headers["Authorization"] = f"Bearer {token}"
            datasets = _submit(server.api)
        with Server(folder, workers=0) as server:
            api = server.api
            api.headers["Authorization"] = f"Bearer {token}"
            cancelled = api.job("neighbours", dataset=datasets[0]["id"], wait=None)
            api.post(f"/v1/jobs/{cancelled['id']}/cancel")
            api.job("entropy", dataset=datasets[0]["id"], k=7, stride=2, wait=None)  # stays queued
            expected = {
                "token": token,
                "revoked": revoked,
                "datasets": datasets,
                "disk_used": api.get("/v1/info").json()["disk_used"],
                "jobs": [_describe(api, job) for job in api.get("/v1/jobs").json()["jobs"]],
            }
            # Celery's messages name this machine, and a server sends lost ones again.
            server.children("-m app")[0].suspend()
            with Redis(unix_socket_path=str(server.folder / "redis/redis.sock")) as redis:
                redis.delete(*redis.keys("conformetry:messages:*"), *redis.keys("_kombu*"))
                redis.bgrewriteaof()
                until(lambda: not redis.info("persistence")["aof_rewrite_in_progress"])
        Path(folder, "expected.json").write_text(json.dumps(expected))
        with tarfile.open(archive, "w:xz") as tar:
            for name in "data", "expected.json":
                tar.add(
                    Path(folder, name),
                    name,
                    filter=lambda each: None if each.name.endswith(LEFT_OUT) else each,
                )


if __name__ == "__main__":
    record(sys.argv[1])
