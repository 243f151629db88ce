"""Generated inputs of a given size, as the files of a job by their roles."""

from pathlib import Path

import mdtraj
import numpy as np
from scipy.spatial.distance import pdist, squareform

from benchmarks.data import coil, ensemble

EXAMPLES = Path(__file__).parent.parent / "examples"
RNG = np.random.default_rng(0)


def npy(folder, n, d=4):
    np.save(folder / "x.npy", coil(RNG, n, d))
    return {"file": folder / "x.npy"}


def csv(folder, n):
    np.savetxt(
        folder / "x.csv",
        np.degrees(coil(RNG, n, 4)),
        "%.3f",
        ",",
        header="phi,psi,chi1,chi2",
        comments="",
    )
    return {"file": folder / "x.csv"}


def xtc(folder, n):
    frames = mdtraj.load(EXAMPLES / "enkephalin.xtc", top=EXAMPLES / "enkephalin.pdb")[
        RNG.integers(1500, size=n)
    ]
    frames.xyz += RNG.normal(0, 0.005, frames.xyz.shape)
    frames.save(folder / "x.xtc")
    return {"file": folder / "x.xtc", "topology": EXAMPLES / "enkephalin.pdb"}


def dcd(folder, n):
    (file,), topology = save_dcd(ensemble(RNG, n, 100), folder)
    return {"file": file, "topology": topology}


def matrix(folder, n, text=False):
    values = pdist(RNG.normal(size=(n, 4))).astype(np.float32)
    path = folder / ("x.txt" if text else "x.npy")
    np.savetxt(path, squareform(values), "%.3f") if text else np.save(path, values)
    return {"file": path}


def sdf(folder, n):
    (folder / "x.sdf").write_text((EXAMPLES / "poses.sdf").read_text() * (n // 60))
    return {"file": folder / "x.sdf"}


def states(folder, n):
    return {"other": csv(folder, n)["file"].rename(folder / "y.csv")} | csv(folder, n)


def save_dcd(positions, folder):
    """A trajectory of C-alpha atoms, and its topology. Neither has bonds to check."""
    with mdtraj.formats.DCDTrajectoryFile(str(Path(folder, "frames.dcd")), "w") as file:
        file.write(positions)
    lines = (
        f"ATOM  {i:5d}  CA  ALA A{i:4d}    {x:8.3f}{y:8.3f}{z:8.3f}\n"
        for i, (x, y, z) in enumerate(positions[0])
    )
    Path(folder, "atoms.pdb").write_text("".join(lines))
    return [Path(folder, "frames.dcd")], Path(folder, "atoms.pdb")
