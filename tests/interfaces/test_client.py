"""The Python client and the command line."""

import inspect
import json
import re
import subprocess
import sys
import threading
from importlib.resources import files
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

from app.client_kinds import client_kinds
from benchmarks.server import TOKEN, Server
from conformetry import Client, ConformetryError, JobCancelledError, JobError
from tests.service.test_jobs import ANGLES, MATRIX, slow
from workers.kinds import JOB_KINDS


@pytest.fixture
def client(server):
    with Client(server.url, TOKEN) as connected:
        yield connected


def test_paths_arrays_and_frames_agree(client, tmp_path):
    frame = pd.DataFrame(ANGLES, columns=["phi", "psi", "chi1"])
    frame.to_csv(tmp_path / "angles.csv")
    inputs = (
        ANGLES,
        np.asfortranarray(ANGLES),
        ANGLES.tolist(),
        frame,
        frame.assign(label="x"),
        pd.DataFrame(ANGLES),
        tmp_path / "angles.csv",
        client.upload(frame),
    )
    results = [client.entropy(each) for each in inputs]
    assert len({each.entropy for each in results}) == 1
    assert results[3].groups[0].columns == list(frame)
    assert results[3].to_frame().entropy.tolist() == [results[0].entropy]
    assert client.entropy([ANGLES, ANGLES[:, ::-1]]).input["runs"] == [400, 400]
    named = client.entropy(frame, groups={"<b>": ["phi"]}, period=[360, 360, 180])
    assert "&lt;b&gt;" in named._repr_html_()
    assert client.compare(ANGLES, ANGLES / 2).difference == pytest.approx(-3 * np.log(2), abs=0.1)
    assert client.neighbours(ANGLES, k=2).arrays()[1].shape == (400, 2)


def test_clusters_with_labels_and_scores(client):
    names = list("abcdef")
    energy = pd.Series(range(6), names[::-1], name="energy")
    result = client.cluster(
        pd.DataFrame(MATRIX, names, names), d_max=1, scores=energy, reference="a"
    )
    assert result.labels == [0, 0, 0, 1, 1, 2]
    assert result.to_frame()["mean energy"].tolist() == [4, 1.5, 0]
    assert len(client.cluster(MATRIX, np.array([1, 6])).partitions) == 2
    states = client.entropy(
        ANGLES, labels=client.cluster(ANGLES, metric="torsion", method="kmedoids", n_clusters=2)
    ).states
    assert sum(state["n_frames"] for state in states["states"]) == 400


def test_a_data_frames_levels_are_kept(client):
    index = pd.MultiIndex.from_product(
        [[1, 2], range(100), ["GLY2", "ALA3"]], names=["replica", "frame", "residue"]
    )
    long = pd.DataFrame(ANGLES[:, :2], index, ["phi", "psi"])
    for table in long, long.unstack(), long.unstack().swaplevel(axis=1):
        reading = client.entropy(table).input
        assert sorted(reading["columns"]) == ["ALA3:phi", "ALA3:psi", "GLY2:phi", "GLY2:psi"]
        assert reading["runs"] == [100, 100]


def test_sorted_scores_keep_their_structures(client):
    energy = pd.Series([5.5, 4.5, 3.5, 2.5, 1.5, 0.5], name="energy").sort_values()
    for scores in energy, energy.rename_axis("frame"):
        result = client.cluster(MATRIX, d_max=1, scores=scores)
        assert result.to_frame()["mean energy"].tolist() == [4.5, 2, 0.5]


def test_a_large_array_is_streamed_and_leaves_no_dataset(client, api):
    before, seen = api.get("/v1/datasets").json(), []
    client.progress = lambda stage, share: seen.append((stage, share))
    assert (
        client.cluster(pdist(np.arange(2200.0)[:, None]), d_max=1100).partitions[0].n_clusters == 2
    )
    assert ("uploading", 1) in seen
    assert api.get("/v1/datasets").json() == before


def test_jobs_without_waiting(client, api, tmp_path):
    jobs = client.submit_many("entropy", [ANGLES[:100], ANGLES[:200]], k=5)
    assert [client.job(job.id).result().n_frames for job in jobs] == [100, 200]
    assert [job.id for job in client.jobs(2)] == [job.id for job in reversed(jobs)]
    assert {"result.json", "report.html", "residues.csv"} <= {
        path.name for path in jobs[0].download(tmp_path)
    }
    long = client.job(slow(api)["id"])
    with pytest.raises(TimeoutError):
        long.result(timeout=0.1)
    long.cancel()
    with pytest.raises(JobCancelledError):
        long.result()


def test_errors_are_the_servers_own(client):
    with pytest.raises(ConformetryError, match="Did you mean `stride`"):
        client.entropy(ANGLES, strid=2)
    with pytest.raises(JobError, match="not square"):
        client.cluster(ANGLES, 1)


def test_a_restart_makes_one_job_and_no_error(tmp_path):
    with Server(tmp_path, workers=0) as server, Client(server.url, TOKEN) as client:
        client.info()
        server.stop()
        del server.environment["CONFORMETRY_WORKERS"]
        (starter := threading.Timer(0.5, server.start)).start()
        assert client.entropy(ANGLES).n_frames == 400
        starter.join()
        assert len(client.jobs()) == 1


@pytest.fixture
def run(server, examples, tmp_path):
    """The command, with no configuration but the server's own note of where it is."""
    plain = {
        "XDG_STATE_HOME": server.environment["XDG_STATE_HOME"],
        "XDG_CONFIG_HOME": str(tmp_path),
    }

    def run(*arguments, **environment):
        command = [Path(sys.executable).with_name("conformetry"), *arguments]
        return subprocess.run(
            command, cwd=examples, env=plain | environment, capture_output=True, text=True
        )

    return run


def test_the_command(run, tmp_path):
    assert json.loads(run("entropy", "enkephalin.csv", "--json").stdout)["n_frames"] == 1500
    job = run("rmsd", "poses.sdf", "--no-wait").stdout.strip()
    assert "60 structures" in run("result", job, "-o", tmp_path).stdout
    assert np.load(tmp_path / "rmsd.npy").shape == (1770,)
    assert job in run("jobs").stdout
    assert "ΔS" in run("compare", "enkephalin.csv", "enkephalin_G3A.csv").stdout


def test_exit_codes_and_login(run, server, api, tmp_path):
    job, nowhere = slow(api)["id"], {"XDG_STATE_HOME": str(tmp_path)}
    assert run("cancel", job).stdout == "cancelled\n"
    failures = (
        run("entropy", "rmsd.xpm"),
        run("entropy", "absent.csv"),
        run("jobs", **nowhere),
        run("result", job),
    )
    assert [each.returncode for each in failures] == [1, 2, 3, 4]
    assert not any("Traceback" in each.stderr for each in failures)
    assert run("login", server.url, "--token", "wrong").returncode == 3
    assert "as owner" in run("login", f"{server.url}/#token={TOKEN}").stdout
    assert run("jobs", **nowhere).returncode == 0


def test_the_clients_kinds_are_those_that_the_server_declares():
    stored = files("conformetry").joinpath("kinds.json").read_text("utf-8")
    assert stored == client_kinds(), (
        "run: python -m app.client_kinds > client/conformetry/kinds.json"
    )


@pytest.mark.parametrize("kind", JOB_KINDS, ids=lambda kind: kind.name)
def test_every_option_is_a_flag_and_a_keyword(run, kind):
    names = {*kind.options.model_fields, *kind.roles} - {"file"}
    flags = set(re.findall(r"--([\w-]+)", run(kind.name, "--help").stdout))
    assert {name.replace("_", "-") for name in names} <= flags
    assert names - {"other"} <= set(inspect.signature(getattr(Client, kind.name)).parameters)


def test_flags_of_each_type_reach_the_server(run):
    arguments = "poses.sdf --d-max 2,3 --d-max 4 --fit --no-refine --end 50 --coverage 0.5 --json"
    result = json.loads(run("cluster", *arguments.split(), "--reference", "3").stdout)
    expected = {"d_max": [2, 3, 4], "fit": True, "refine": False, "end": 50, "reference": 3}
    assert (expected | {"coverage": 0.5}).items() <= result["options"].items()
    twice = run("entropy", "enkephalin.xtc", "-t", "enkephalin.pdb", "-t", "enkephalin.pdb")
    assert "`topology` takes one file" in twice.stderr
