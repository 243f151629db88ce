"""`begin` and `end`, against the same jobs on files that were cut by hand."""

import csv

import MDAnalysis
import numpy as np
import pytest
from MDAnalysis.lib.formats.libmdaxdr import XTCFile

pytestmark = pytest.mark.filterwarnings(
    "ignore:::MDAnalysis", "ignore::UserWarning", "ignore::DeprecationWarning"
)

NOT_NUMBERS = ("options", "inputs", "origins", "frames", "medoid_frame")


def cut(path, frames, name="cut.xtc"):
    """An XTC file's frames, byte for byte."""
    content = path.read_bytes()
    with XTCFile(str(path)) as file:
        edges = [*file.offsets, len(content)]
    return name, b"".join(content[edges[i] : edges[i + 1]] for i in range(len(edges) - 1)[frames])


def numbers(value):
    if isinstance(value, dict):
        return {name: numbers(each) for name, each in value.items() if name not in NOT_NUMBERS}
    return list(map(numbers, value)) if isinstance(value, list) else value


def labels(api, job):
    return list(csv.DictReader(api.download(job, "labels.csv").text.splitlines()))


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("entropy", {"coupling": "mist", "selection": "resid 1-3"}),
        ("entropy/rigid", {"body": "resid 5", "selection": "backbone"}),
        ("cluster", {"d_max": 2, "reference": 0}),
        ("cluster", {"metric": "torsion", "d_max": 70}),
        ("rmsd", {}),
        ("neighbours", {"selection": "resid 2"}),
    ],
)
def test_every_job_equals_that_on_runs_cut_by_hand(api, examples, kind, options):
    whole, options = (
        examples / "enkephalin.xtc",
        options | {"topology": examples / "enkephalin.pdb"},
    )
    runs = [cut(whole, slice(0, 700), "a.xtc"), cut(whole, slice(700, None), "b.xtc")]
    by_hand = [cut(whole, slice(start + 101, start + 650, 3)) for start in (0, 700)]
    assert numbers(api.result(kind, runs, begin=101, end=650, stride=3, **options)) == numbers(
        api.result(kind, by_hand, **options)
    )
    assert numbers(api.result(kind, whole, begin="0.5ns", end="1200ps", **options)) == numbers(
        api.result(kind, cut(whole, slice(250, 601)), **options)
    )


def test_glu7_without_its_equilibration(api, samples):
    whole, topology = samples / "ensembles/glu7.xtc", samples / "ensembles/glu7.pdb"
    for kind in "entropy", "cluster":
        by_hand = numbers(api.result(kind, cut(whole, slice(2000, None)), topology=topology))
        for begin in 2000, "1us":
            assert numbers(api.result(kind, whole, topology=topology, begin=begin)) == by_hand


def test_both_states_of_a_comparison_are_cut(api, examples):
    paths = [examples / "enkephalin.csv", examples / "enkephalin_G3A.csv"]
    rows = [path.read_text().splitlines(keepends=True) for path in paths]
    by_hand = [("x.csv", "".join(each[:1] + each[501:])) for each in rows]
    assert numbers(api.result("entropy/compare", paths, begin="1ns")) == numbers(
        api.result("entropy/compare", by_hand)
    )


def test_labels_trace_each_frame_to_its_run_and_time(api, examples):
    whole, topology = examples / "enkephalin.xtc", examples / "enkephalin.pdb"
    files = {"file": [cut(whole, slice(0, 103)), cut(whole, slice(500, 600))], "topology": topology}
    job = api.job("cluster", **files, d_max=3, begin=10, stride=4)
    expected = [(i, 0, i, 2 * i) for i in range(10, 103, 4)]
    expected += [(103 + i, 1, i, 1000 + 2 * i) for i in range(10, 100, 4)]
    found = [
        [row[name] for name in ("frame", "run", "frame_in_file", "time")]
        for row in labels(api, job)
    ]
    np.testing.assert_array_equal(np.array(found, float), expected)
    assert "from frame 10 at a stride of 4" in api.get(f"/v1/jobs/{job['id']}/display").text

    states = api.result("entropy", **files, labels=job["id"], begin=10, k=3)["states"]["states"]
    assert sum(each["n_frames"] for each in states) == len(expected)
    assert "`begin` and `end`" in api.refusal("entropy", **files, labels=job["id"], k=3)


def test_labels_follow_their_files_in_any_order(api, examples):
    whole, topology = examples / "enkephalin.xtc", examples / "enkephalin.pdb"
    files = [cut(whole, slice(0, 150), "a.xtc"), cut(whole, slice(900, 1000), "b.xtc")]
    job = api.job("cluster", file=files, topology=topology, d_max=3)
    options = {"topology": topology, "labels": job["id"], "k": 3, "estimator": "plain"}
    same, swapped = (api.result("entropy", file=each, **options) for each in (files, files[::-1]))
    assert swapped["states"]["within"] == pytest.approx(same["states"]["within"], abs=1e-4)


@pytest.mark.parametrize("form", ["xtc", "trr", "dcd", "ncdf", "gro", "pdb"])
def test_each_format_of_trajectory_gives_its_times(api, examples, tmp_path, form):
    universe = MDAnalysis.Universe(examples / "enkephalin.pdb")
    universe.load_new(
        np.repeat(universe.atoms.positions[None], 9, axis=0), dt=0.1, dimensions=[50] * 3 + [90] * 3
    )
    path = tmp_path / f"run.{form}"
    if form in ("gro", "pdb"):
        universe.atoms.write(path)
        body = path.read_text().split("\n", 1)[1]
        title = "TITLE     " if form == "pdb" else ""
        path.write_text("".join(f"{title}x t= {i / 10:9.5f} step= {i}\n{body}" for i in range(9)))
    else:
        with MDAnalysis.Writer(str(path), 75, **({"dt": 0.1} if form == "dcd" else {})) as writer:
            for _ in universe.trajectory:
                writer.write(universe.atoms)
    job = api.job("cluster", path, topology=examples / "enkephalin.pdb", begin="0.3ps", end="700fs")
    assert [row["time"] for row in labels(api, job)] == ["0.3", "0.4", "0.5", "0.6", "0.7"]


XVG = '@ xaxis label "Time (ns)"\n@ yaxis label "Angle (degrees)"\n'
PLUMED = "#! FIELDS time phi\n#! SET min_phi -pi\n#! SET max_phi pi\n"


@pytest.mark.parametrize(
    ("heading", "step", "turn"),
    [
        ("time_ps phi\n", 10, 360),
        ("Time(ns) phi\n", 0.01, 360),
        ("t/fs phi\n", 10_000, 360),
        ("time phi\n", 10, 360),
        (XVG, 0.01, 360),
        (PLUMED, 10, 2 * np.pi),
    ],
)
def test_each_table_gives_its_times_in_its_own_unit(api, heading, step, turn):
    angles = np.random.default_rng(0).uniform(-turn / 2, turn / 2, 50)
    text = heading + "".join(f"{i * step:.2f} {angle:.3f}\n" for i, angle in enumerate(angles))
    job = api.job("cluster", ("t", text), metric="torsion", begin="70ps", end="0.29ns")
    assert [float(row["time"]) for row in labels(api, job)] == list(range(70, 300, 10))


def test_matrices_and_poses_are_cut_too(api, examples):
    result = api.result("cluster", examples / "rmsd.xpm", begin="1ns", end=60, d_max=2)
    assert result["frames"] == list(range(50, 60))
    assert api.result("rmsd", [examples / "poses.sdf"] * 2, end=3)["input"]["runs"] == [3, 3]
    structures = [(f"{i}.pdb", (examples / "enkephalin.pdb").read_bytes()) for i in range(6)]
    assert api.result("rmsd", structures, begin=1, stride=2)["structure_labels"] == [
        "1.pdb",
        "3.pdb",
        "5.pdb",
    ]


def test_a_range_that_cannot_be_met_says_why(api, examples):
    whole, topology = examples / "enkephalin.xtc", examples / "enkephalin.pdb"
    for options, message in [
        ({"begin": "5ns"}, "leaves no frames: enkephalin.xtc has 1,500 frames from 0 to 2998 ps"),
        ({"begin": 1500}, "leaves no frames"),
        ({"begin": 9, "end": 9}, "`end` must be after `begin`"),
        ({"end": 0}, "`end` must be after `begin`"),
        ({"begin": "2ns", "end": "900ps"}, "`end` must be after `begin`"),
        ({"begin": 0.5}, "add a unit"),
    ]:
        assert message in api.refusal("entropy", whole, topology=topology, **options)
    assert "poses.sdf have none" in api.refusal("rmsd", examples / "poses.sdf", begin="1ps")
    assert "data.npy have none" in api.refusal("entropy", np.ones((50, 2)), end="1ns")
    runs = [cut(whole, slice(0, 40), "short.xtc"), whole]
    (note,) = api.result("rmsd", runs, topology=topology, begin=1400)["notes"]
    assert "run 0 (short.xtc) has 40 frames" in note
