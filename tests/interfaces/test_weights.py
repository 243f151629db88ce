"""Weights over HTTP, in the client and in the command."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from benchmarks.server import TOKEN
from conformetry import Client, JobError
from tests.core.test_weight_files import BIAS, PHI, PSI, TIME, WALL, WEIGHT, angles, colvar, csv

ANGLES = np.c_[PHI, PSI]


@pytest.fixture
def client(server):
    with Client(server.url, TOKEN) as connected:
        yield connected


@pytest.fixture
def opes(tmp_path):
    (tmp_path / "COLVAR").write_text(colvar(angles({"opes.bias": BIAS / 10, "uwall.bias": WALL})))
    return tmp_path / "COLVAR"


def test_a_stated_temperature_is_not_the_default(client, opes):
    stated = client.entropy(opes, temperature=298.15)
    assert stated.input["weights"]["temperature"] == 298.15
    assert any("reweighted by exp(opes.bias/kT)" in note for note in stated.notes)
    with pytest.raises(JobError, match=r"`temperature`.*weights=none"):
        client.entropy(opes)
    plain = client.entropy(opes, weights="none")
    assert (plain.temperature, plain.options["temperature"]) == (298.15, 298.15)
    assert plain.input["weights"] is None


def test_other_jobs_take_a_biased_file(client, opes):
    dataset = client.upload(opes)
    assert dataset.reading["roles"]["opes.bias"] == "bias"
    assert client.neighbours(dataset, k=2).input["weights"] is None
    assert client.cluster(dataset, 90, metric="torsion").input["weights"] is None


def test_the_client_takes_arrays_files_and_names(client, opes):
    for weights in WEIGHT, WEIGHT.tolist(), client.upload(WEIGHT):
        assert client.entropy(ANGLES, weights=weights).input["weights"]["joined_by"] == "order"
    logs = pd.Series(-WEIGHT, name="logw")
    assert client.entropy(ANGLES, weights=logs).input["weights"]["read_as"] == "log"
    runs = client.entropy([ANGLES, ANGLES / 2], weights=[WEIGHT, WALL])
    assert len(runs.input["weights"]["files"]) == 2
    named = client.entropy(ANGLES, weights=[opes, "uwall.bias"], temperature=300)
    assert named.input["weights"]["columns"] == ["uwall.bias"]
    assert client.rigid(np.c_[PHI, PSI, BIAS], weights=WEIGHT).input["weights"]


def test_each_state_has_its_own_weights(client, opes):
    def sources(first, second, **options):
        result = client.compare(first, second, temperature=300, **options).job.state["result"]
        return [(result[each]["weights"] or {}).get("files") for each in ("input", "other_input")]

    assert sources(opes, opes) == [["COLVAR"], ["COLVAR"]]
    assert sources(opes, opes, weights="none") == [None, None]
    assert sources(opes, opes, other_weights="none") == [["COLVAR"], None]
    assert sources(ANGLES, ANGLES, weights=WEIGHT) == [["weights.npy"], None]
    assert sources(ANGLES, ANGLES, other_weights=WEIGHT) == [None, ["other_weights.npy"]]


def test_json(api, client, opes):
    def weights(**body):
        body = {"data": ANGLES.tolist(), "k": 2, **body}
        job = api.post("/v1/entropy", json=body, headers={"Prefer": "wait=120"}).json()
        return job["result"]["input"]["weights"]

    dataset = client.upload(opes).id
    assert weights(weights=WEIGHT.tolist())["read_as"] == "weight"
    assert weights(weights={"logw": WEIGHT.tolist()})["read_as"] == "log"
    assert weights(weights=dataset, temperature=300)["columns"] == ["opes.bias", "uwall.bias"]
    chosen = weights(weights=[dataset, "opes.bias"], temperature=300, energy_unit="kcal/mol")
    assert (chosen["columns"], chosen["energy_unit"]) == (["opes.bias"], "kcal/mol")


def test_the_command(server, opes, tmp_path):
    (tmp_path / "a.csv").write_text(csv(angles({"time": 2 * TIME})) + "240,1,1\n")

    def run(arguments):
        return subprocess.run(
            [Path(sys.executable).with_name("conformetry"), *arguments.split()],
            cwd=tmp_path,
            env={"CONFORMETRY_URL": server.url, "CONFORMETRY_TOKEN": TOKEN},
            capture_output=True,
            text=True,
        )

    done = run("entropy a.csv --weights COLVAR --weights opes.bias --temperature 300 --k 2 --json")
    found = json.loads(done.stdout)["input"]["weights"]
    assert (found["columns"], found["frames_left_out"]) == (["opes.bias"], 31)
    assert "weights=none" in run("entropy COLVAR").stderr
    assert "not reweighted" in run("entropy COLVAR --weights none").stdout
    both = run(
        "compare a.csv a.csv --weights COLVAR --weights COLVAR --temperature 300 --k 2 --json"
    )
    assert json.loads(both.stdout)["other_input"]["weights"]["joined_by"] == "time"
