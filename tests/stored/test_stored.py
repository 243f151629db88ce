"""Data folders that releases wrote. They must open whole, in every later version."""

import hashlib
import json
import tarfile
from pathlib import Path

import pytest

from benchmarks.server import Api, Server
from conformetry import Client
from workers.store import FORMAT

HERE = Path(__file__).parent


@pytest.fixture(scope="module", params=range(1, FORMAT + 1), ids="format {}".format)
def opened(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    with tarfile.open(HERE / f"format_{request.param}.tar.xz") as archive:
        archive.extractall(folder)
    expected = json.loads((folder / "expected.json").read_text())
    with Server(folder) as server, Api(server.url, expected["token"]) as api:
        yield api, expected


def test_every_job_is_as_it_was(opened):
    api, expected = opened
    ended = [each for each in expected["jobs"] if each["job"]["status"] != "queued"]
    assert {each["job"]["status"] for each in ended} == {"succeeded", "failed", "cancelled"}
    assert len({each["job"]["kind"] for each in ended if "result" in each}) == 6
    listed = {job["id"]: job for job in api.get("/v1/jobs").json()["jobs"]}
    for each in ended:
        job = each["job"]
        assert listed[job["id"]] == job
        if "result" in each:
            assert api.get(f"/v1/jobs/{job['id']}/result").json() == each["result"]
            headline = api.get(f"/v1/jobs/{job['id']}/display").json()["headline"]
            assert headline in api.download(job, "report.html").text
            for name, digest in each["files"].items():
                assert hashlib.sha256(api.download(job, name).content).hexdigest() == digest, name


def test_the_client_reads_every_result(opened):
    api, expected = opened
    with Client(str(api.base_url), expected["token"]) as client:
        for each in filter(lambda each: "result" in each, expected["jobs"]):
            result = client.job(each["job"]["id"]).result()
            assert result.notes == each["result"]["notes"]
            assert result.summary() in repr(result)


def test_a_queued_job_runs(opened):
    api, expected = opened
    (job,) = (each["job"] for each in expected["jobs"] if each["job"]["status"] == "queued")
    assert api.state(job, wait=120)["result"]["n_frames"] == 150


def test_datasets_and_labels_serve_new_jobs(opened):
    api, expected = opened
    for dataset in expected["datasets"]:
        found = api.get(f"/v1/datasets/{dataset['id']}").json()
        if found["reading"]:  # it may have gained fields
            found["reading"] = {name: found["reading"][name] for name in dataset["reading"]}
        assert found == dataset
    angles, run, _ = (each["id"] for each in expected["datasets"])
    assert api.result("entropy", dataset=angles, begin=100)["n_frames"] == 200
    states = expected["jobs"][-1]
    topology = Path(__file__).parents[2] / "examples/enkephalin.pdb"
    split = api.result(
        "entropy", dataset=run, topology=topology, labels=states["job"]["id"], d_max=3, k=4
    )
    assert [each["n_frames"] for each in split["states"]["states"]] == [
        each["size"] for each in states["result"]["partitions"][1]["clusters"]
    ]


def test_tokens_and_usage_are_kept(opened):
    api, expected = opened
    info = api.get("/v1/info").json()
    assert info["member"] == "member"
    assert info["disk_used"] >= expected["disk_used"]
    revoked = {"Authorization": f"Bearer {expected['revoked']}"}
    assert api.get("/v1/info", headers=revoked).status_code == 401
