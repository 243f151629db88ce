"""What a script would do for each job with the quickest other libraries, from the file on.

Each does only the job's central steps: no error bars, corrections, checks or report.
"""

from collections import defaultdict
from itertools import combinations

import fastcluster
import mdtraj
import numpy as np
import pandas as pd
from rdkit import Chem, rdBase
from rdkit.Chem.rdMolAlign import CalcRMS
from scipy.cluster.hierarchy import fcluster
from scipy.spatial import cKDTree
from scipy.spatial.distance import squareform
from scipy.spatial.transform import Rotation

from benchmarks.data import on_torus
from benchmarks.search import K, scipy
from benchmarks.timing import THREADS, race, seconds


def mdtraj_triangle(positions, rows=200):
    """Seconds for one triangle, from a sample of its rows, on the quicker of one or all threads."""
    frames = mdtraj.Trajectory(positions[:100_000].copy(), None).center_coordinates()

    def sample(parallel):
        for i in range(rows):
            mdtraj.rmsd(frames, frames, i, precentered=True, parallel=parallel)

    best = min(race(lambda: sample(True), lambda: sample(False), rounds=2))
    return best / (rows * len(frames)) * len(positions) ** 2 / 2


def mdtraj_torsions(files, topology):
    """Each residue's torsions. The molecules are whole, and looking at the box is very slow."""
    frames, columns = mdtraj.load(list(map(str, files)), top=topology), defaultdict(list)
    for kind in "phi", "psi", "chi1", "chi2", "chi3":
        quartets, angles = getattr(mdtraj, f"compute_{kind}")(frames, periodic=False)
        for atoms, values in zip(quartets, angles.T, strict=True):
            columns[frames.top.atom(atoms[1]).residue.index].append(values)
    return [np.transpose(each) for each in columns.values()]


def _table(path):
    if path.suffix == ".npy":
        return np.load(path)
    return np.radians(pd.read_csv(path, engine="pyarrow").to_numpy())


def _searches(file, topology=None, other=None):
    if topology:
        groups = mdtraj_torsions([file], topology)
    elif (x := _table(file)).shape[1] > 8:
        columns = range(x.shape[1])
        groups = [x[:, each] for size in (1, 2) for each in combinations(columns, size)]
    else:
        groups = [x, _table(other)] if other else [x]
    for group in groups:
        scipy(on_torus(group))


def searches(**files):
    """scipy's periodic search for each group, and in MIST for each pair."""
    return seconds(lambda: _searches(**files))


def rigid(file, topology):
    """mdtraj's superposition, and scipy's three searches with both signs of each quaternion."""

    def run():
        frames = mdtraj.load(file, top=topology)
        body = frames.superpose(frames, atom_indices=np.arange(80)).xyz[:, 80:]
        centres = body.mean(axis=1)
        u, _, v = np.linalg.svd(
            (body - centres[:, None]).transpose(0, 2, 1) @ (body[0] - centres[0])
        )
        u[:, :, 2] *= np.linalg.det(u @ v)[:, None]
        turns = Rotation.from_matrix(u @ v).as_quat(canonical=True)
        turns *= centres.std(axis=0).mean() / turns[:, :3].std(axis=0).mean()
        joint = np.hstack([centres, turns])
        for x in centres, np.r_[turns, -turns], np.r_[joint, np.hstack([centres, -turns])]:
            cKDTree(x).query(x[: len(frames)], K + 1, workers=THREADS)

    return seconds(run)


def linkage(file):
    """fastcluster's complete linkage."""

    def run():
        values = np.load(file) if file.suffix == ".npy" else squareform(np.loadtxt(file))
        fcluster(fastcluster.complete(values), 3, "distance")

    return seconds(run)


def triangle(file, topology):
    """mdtraj's reading, and its RMSDs scaled from 40 rows."""
    loaded = []
    reading = seconds(lambda: loaded.append(mdtraj.load(file, top=topology)))
    return reading + mdtraj_triangle(loaded[0].xyz, 40)


def poses(file):
    """RDKit's reading, and its symmetry-corrected RMSDs scaled from 1,000 pairs."""
    found = []
    with rdBase.BlockLogs():
        reading = seconds(lambda: found.extend(Chem.SDMolSupplier(str(file))))
    sample = seconds(lambda: [CalcRMS(a, b) for a in found[:20] for b in found[:50]])
    return reading + sample / 1000 * len(found) ** 2 / 2
