"""A real server in a folder of its own, for the benchmarks and the tests."""

import io
import os
import re
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx
import numpy as np
import psutil

COMMAND = str(Path(sys.executable).with_name("conformetry-server"))
TOKEN = "the-owners-token"


def until(condition, seconds=30.0):
    """Poll until a condition gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while True:
        with suppress(httpx.TransportError):
            if found := condition():
                return found
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.05)


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def _part(value):
    if isinstance(value, Path):
        return value.name, value.read_bytes()
    return ("data.npy", npy(value)) if isinstance(value, np.ndarray) else value


class Api(httpx.Client):
    """Requests as one member."""

    def __init__(self, url, token):
        super().__init__(
            base_url=url, headers={"Authorization": f"Bearer {token}"}, timeout=900, trust_env=False
        )

    def submit(self, path, file=None, *, wait=600, headers=None, **fields):
        """Paths, arrays and (name, content) pairs go as files, and lists as repeated fields."""
        parts = []
        for name, value in {"file": file, **fields}.items():
            for each in value if isinstance(value, list) else [value] * (value is not None):
                is_file = isinstance(each, Path | np.ndarray | tuple)
                parts.append((name, _part(each) if is_file else (None, str(each))))
        prefer = {"Prefer": f"wait={wait}"} if wait else {}
        return self.post(f"/v1/{path}", files=parts, headers=prefer | (headers or {}))

    def job(self, path, file=None, **fields):
        response = self.submit(path, file, **fields)
        assert response.status_code in (200, 202), response.text
        return response.json()

    def result(self, path, file=None, **fields):
        job = self.job(path, file, **fields)
        assert job["status"] == "succeeded", job["error"]
        return job["result"]

    def refusal(self, path, file=None, **fields):
        """The reason for which a request or its job is refused."""
        answer = self.submit(path, file, **fields).json()
        problem = answer.get("error", answer)
        assert problem, "it succeeded"
        assert 400 <= problem["status"] < 500, problem
        return problem["detail"]

    def dataset(self, file):
        name, content = _part(file)
        response = self.post(
            "/v1/datasets",
            params={"filename": name},
            content=content,
            headers={"Prefer": "wait=600"},
        )
        assert response.status_code == 201, response.text
        return response.json()

    def state(self, job, wait=None):
        headers = {"Prefer": f"wait={wait}"} if wait else {}
        return self.get(f"/v1/jobs/{job['id']}", headers=headers).json()

    def download(self, job, name):
        return self.get(f"/v1/jobs/{job['id']}/files/{name}").raise_for_status()

    def array(self, job, name):
        return np.load(io.BytesIO(self.download(job, name).content))


class Server:
    """`conformetry-server serve`, with settings by their names."""

    def __init__(self, folder, **settings):
        self.folder, self.log, self.port = Path(folder, "data"), Path(folder, "server.log"), 0
        settings = {"token": TOKEN, "data_dir": self.folder, **settings}
        self.environment = os.environ | {
            f"CONFORMETRY_{name.upper()}": str(value) for name, value in settings.items()
        }
        # With this, as in many containers, each start would compile every module anew.
        self.environment.pop("PYTHONDONTWRITEBYTECODE", None)
        self.environment["XDG_STATE_HOME"] = str(folder)
        self.log.parent.mkdir(exist_ok=True)

    def start(self, *, ready=True, command=(COMMAND, "serve")):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                command,
                env=self.environment | {"CONFORMETRY_PORT": str(self.port)},
                cwd=self.log.parent,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        address = re.search(r"http://\S+:(\d+)", self.process.stdout.readline())
        assert address, self.log.read_text()
        self.url, self.port = address[0], int(address[1])
        if not hasattr(self, "api"):
            self.api = Api(self.url, TOKEN)
        ready = ready and self.environment.get("CONFORMETRY_WORKERS") != "0"
        until(lambda: self.api.get("/healthz" if ready else "/v1/info").is_success, 400)
        return self

    def stop(self):
        self.process.terminate()
        self.process.communicate(timeout=60)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.api.close()
        self.stop()

    def children(self, words=""):
        """Its processes whose command line holds some words."""
        found = []
        for child in psutil.Process(self.process.pid).children():
            with suppress(psutil.Error):
                found += [child] * (words in " ".join(child.cmdline()))
        return found

    def run(self, *arguments):
        """Another `conformetry-server` command on the same data."""
        return subprocess.run(
            [COMMAND, *arguments], env=self.environment, capture_output=True, text=True, timeout=60
        )

    def member(self, name):
        return Api(self.url, self.run("token", "add", name).stdout.strip())
