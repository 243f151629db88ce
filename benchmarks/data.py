"""Generated data, and the real trajectories if they are at hand."""

from math import tau
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks.families import ROTAMERS, correlated_normals, wrap
from benchmarks.timing import SAMPLES, WORK
from core.api import Upload, read_angles

TABLE_1 = [
    *[(87_225, 2), (60_855, 6), (78_167, 4), (104_071, 4), (11_596, 4), (45_820, 5), (82_224, 5)],
    *[(165_129, 2), (35_293, 4), (50_498, 4), (87_053, 4), (74_522, 6), (17_022, 5), (45_531, 4)],
    *[(136_006, 2), (97_054, 4), (78_923, 4), (15_222, 4), (39_659, 5), (64_047, 3)],
]
"""Frames and torsions of each amino acid in the entropy paper's first table."""
_BASINS = np.radians([[-63, -42], [-70, 145], [-120, 135], [-90, 0], [58, 42]])


def coil(rng, n, d):
    """Like a residue in a coil: Ramachandran basins, then rotamers that depend on them."""
    basin = rng.choice(5, n, p=[0.25, 0.33, 0.25, 0.12, 0.05])
    columns = list(
        (_BASINS[basin] + rng.normal(size=(n, 2)) * rng.uniform(0.15, 0.35, (5, 2))[basin]).T
    )
    for _ in range(d - 2):
        bounds = rng.dirichlet([6, 2, 4], 5).cumsum(axis=1)[basin]
        basin = (rng.random((n, 1)) > bounds[:, :2]).sum(axis=1)
        columns.append(rng.vonmises(ROTAMERS[basin], rng.uniform(12, 40)))
    return wrap(np.transpose(columns[:d]).copy())


def on_torus(radians):
    """As scipy's `boxsize` wants them."""
    return np.ascontiguousarray(radians, np.float64) % tau % tau


def ensemble(rng, n, atoms, states=6):
    """Like a trajectory: states that last, slow collective modes, thermal noise, and tumbling."""
    fold = rng.normal(size=(atoms, 3)) * 1.3 * atoms ** (1 / 3)
    centres = fold + rng.normal(0, 1.6, (states, atoms, 3))
    modes = rng.normal(size=(20, atoms * 3)) * 0.3 / np.arange(1, 21)[:, None]
    visits = rng.integers(states, size=n // 500 + 1).repeat(500)[:n]
    amplitudes = correlated_normals(rng, n, 20, 20)
    out = np.empty((n, atoms, 3), np.float32)
    for start in range(0, n, 10_000):
        part = slice(start, start + 10_000)
        frames = centres[visits[part]] + (amplitudes[part] @ modes).reshape(-1, atoms, 3)
        frames += 0.25 * rng.standard_normal(frames.shape, np.float32)
        out[part] = frames @ Rotation.random(len(frames), rng=rng).as_matrix()
    return out


def upload(path, cache):
    """A file with nothing cached for it."""
    return Upload(Path(path), Path(path).name, Path(mkdtemp(dir=cache)))


def trajectories():
    """Names, with files and a topology."""
    if not SAMPLES:
        return {}
    folder = SAMPLES / "ensembles"
    return {
        "ala2": (sorted(folder.glob("ala2_run*.dcd")), folder / "ala2.pdb"),
        "glu7": ([folder / "glu7.xtc"], folder / "glu7.pdb"),
    }


def real_torsions(files, topology, cache):
    """Each residue's torsions, in radians."""
    torsions = read_angles(
        [upload(path, cache) for path in files], upload(topology, cache), WORK
    ).data
    owners = np.array(torsions.residues)
    return [
        np.radians(torsions.values[:, owners == name], dtype=np.float64)
        for name in dict.fromkeys(owners)
    ]
