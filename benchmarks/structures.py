"""RMSD, reading, and clustering from coordinates."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import mdtraj
import numpy as np
import psutil

from benchmarks.data import ensemble, trajectories, upload
from benchmarks.files import save_dcd
from benchmarks.peers import mdtraj_torsions, mdtraj_triangle
from benchmarks.timing import WORK, race, row, seconds, served, watching
from core.api import read_angles
from core.model.coordinates import Coordinates
from core.rmsd.conformations import Conformations


def rmsd():
    rng, rows, n = np.random.default_rng(7), [], 6000
    out = np.zeros(n * (n - 1) // 2, np.float32)
    for atoms in 30, 200, 1000:
        positions = ensemble(rng, n, atoms)
        (mine,) = race(
            partial(
                Conformations.of_coordinates(Coordinates.of(positions)).condense,
                np.arange(n),
                out,
                WORK,
            )
        )
        rows.append(row(f"{n:,} frames of {atoms} atoms", mine, mdtraj_triangle(positions), 10))
    return rows


def reading():
    rng, rows = np.random.default_rng(8), []
    with TemporaryDirectory() as folder:
        path = Path(folder, "angles.txt")
        block = "".join(
            " ".join(f"{x:9.3f}" for x in line) + "\n"
            for line in rng.uniform(-180, 180, (50_000, 10))
        )
        path.write_text(block * 100)

        def table():
            return read_angles([upload(path, folder)], None, WORK).data.values

        times = race(table, partial(np.loadtxt, path), rounds=2)
        path.write_text(block * 100)
        with watching([psutil.Process()]) as before:
            pass
        with watching([psutil.Process()]) as peak:
            size = table().nbytes / 1e6
        rows.append(
            row(
                "500 MB of text, against `numpy.loadtxt`",
                *times,
                1,
                **{"Memory / array": (peak[0] - before[0]) / size},
            )
        )

        for name, (files, topology) in trajectories().items():

            def ours(files=files, topology=topology):
                return read_angles(
                    [upload(each, folder) for each in files], upload(topology, folder), WORK
                )

            theirs = partial(mdtraj_torsions, files, topology)
            rows.append(
                row(
                    f"{name} to torsions, against mdtraj",
                    *race(ours, theirs, rounds=5),
                    1,
                    **{"Memory / array": None},
                )
            )
    return rows


def _cluster(name, files, topology, positions, target, **options):
    with served() as server:
        ids = []
        for path in files:
            with path.open("rb") as file:
                ids.append(
                    server.api.post(
                        "/v1/datasets", content=file, headers={"Prefer": "wait=60"}
                    ).json()["id"]
                )
        results = []
        with watching(server.children("-m workers")) as peak:
            mine = seconds(
                lambda: results.append(
                    server.api.result("cluster", ids, topology=topology, **options)
                )
            )
    facts = {"Clusters": results[0]["partitions"][0]["n_clusters"], "Peak (MB)": peak[0]}
    return row(
        f"{name}, d_max={options['d_max']}", mine, mdtraj_triangle(positions, 40), target, **facts
    )


def coordinates():
    rng, rows = np.random.default_rng(9), []
    cases = [
        ("100,000 x 200 atoms, 6 states", partial(ensemble, rng, 100_000, 200), 2, 30),
        ("100,000 x 200 atoms, 6 states", partial(ensemble, rng, 100_000, 200), 3.5, 30),
        ("1,000,000 x 100 atoms, 6 states", partial(ensemble, rng, 1_000_000, 100), 2, None),
        (
            "30,000 x 200 atoms, structureless",
            lambda: (
                rng.normal(0, 1, (30_000, 200, 3)).astype("f4")
                + rng.normal(0, 7, (200, 3)).astype("f4")
            ),
            2.6,
            None,
        ),
    ]
    for name, make, d_max, target in cases:
        with TemporaryDirectory() as folder:
            positions = make()
            rows.append(
                _cluster(name, *save_dcd(positions, folder), positions, target, d_max=d_max)
            )
    for name, (files, topology) in trajectories().items():
        frames = mdtraj.load(list(map(str, files)), top=topology)
        names = "N CA C O" if name == "glu7" else "N CA C O CB CH3"
        positions = frames.atom_slice(frames.top.select(f"name {names}")).xyz
        label = f"{name}, {len(positions):,} x {positions.shape[1]} atoms"
        rows.append(
            _cluster(
                label,
                files,
                topology,
                positions,
                None,
                selection=f"name {names}",
                d_max=2 if name == "glu7" else 1,
            )
        )
    return rows
