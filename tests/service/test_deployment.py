"""The compose file's services as plain processes, and the distributions as users install them."""

import os
import re
import shutil
import socket
import subprocess
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
import yaml

from app.private_redis import find_server
from benchmarks import families
from benchmarks.server import COMMAND, TOKEN, Server, until

ROOT = Path(__file__).parents[2]


def test_the_compose_services_share_out_a_job_with_the_same_numbers(tmp_path, api, examples):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    values = {"REDIS_PASSWORD": "secret", "CONFORMETRY_TOKEN": TOKEN, "LISTEN": "8000"}
    text = re.sub(
        r"\$\{(\w+).*?\}", lambda match: values[match[1]], (ROOT / "docker-compose.yml").read_text()
    )
    services = yaml.safe_load(
        text.replace("redis:6379", f"127.0.0.1:{port}").replace("0.0.0.0", "127.0.0.1")
    )["services"]
    assert "ports" not in services["redis"]
    server = Server(tmp_path, workers=0, threads=1)
    server.environment |= services["api"]["environment"]

    with ExitStack() as stack, server.log.open("a") as log:

        def start(command):
            process = stack.enter_context(
                subprocess.Popen(
                    command, cwd=tmp_path, env=server.environment, stdout=log, stderr=log
                )
            )
            stack.callback(process.terminate)

        start(
            [
                find_server(),
                *services["redis"]["command"][1:],
                "--bind",
                "127.0.0.1",
                "--port",
                port,
            ]
        )
        server.start(command=[COMMAND, *services["api"]["command"][1:]])
        stack.callback(server.__exit__)
        check = services["worker"]["healthcheck"]["test"][2:]
        assert server.run(*check).returncode == 1
        for _ in range(2):
            start([COMMAND, *services["worker"]["command"][1:]])
        until(lambda: server.api.get("/healthz").json().get("workers") == 2, 300)
        assert server.run(*check).returncode == 0

        angles = families.chain(np.random.default_rng(0), 20)[0](10_000)
        shared = server.api.job("entropy", angles, coupling="mist")
        assert shared["result"] == api.result("entropy", angles, coupling="mist")
        runs = {
            "file": [examples / "enkephalin.xtc"] * 6,
            "topology": examples / "enkephalin.pdb",
            "selection": "all",
        }
        tiled = server.api.job("rmsd", **runs)
        np.testing.assert_array_equal(
            server.api.array(tiled, "rmsd.npy"), api.array(api.job("rmsd", **runs), "rmsd.npy")
        )
        assert f'"helping", "job": "{shared["id"]}"' in server.log.read_text()


@pytest.mark.skipif(not shutil.which("uv"), reason="uv is not on PATH")
@pytest.mark.parametrize(("python", "resolution"), [("3.10", "lowest-direct"), ("3.15", "highest")])
def test_the_client_installs_alone_and_runs_both_jobs(
    tmp_path, server, examples, python, resolution
):
    def uv(*arguments):
        # pyenv hides each Python but the one that it is told to show.
        environment = os.environ | {"PYENV_VERSION": python}
        return subprocess.run(["uv", "-q", *arguments], cwd=tmp_path, env=environment, check=False)

    if uv("venv", "--python", python, "env").returncode:
        pytest.skip(f"uv finds no Python {python}")
    uv(
        "pip", "install", "--python", "env", "--resolution", resolution, ROOT / "client"
    ).check_returncode()
    assert not list(tmp_path.glob("env/lib/*/site-packages/num*"))
    for arguments, expected in (
        (["entropy", "enkephalin.csv", "--begin", "1ns"], "TYR1"),
        (["cluster", "rmsd.xpm", "--d-max", "2"], "Clusters among"),
    ):
        done = subprocess.run(
            [tmp_path / "env/bin/conformetry", *arguments],
            cwd=examples,
            env=server.environment,
            capture_output=True,
            text=True,
        )
        assert expected in done.stdout, done.stderr
