"""The papers' figures, redrawn for this implementation."""

from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from scipy.spatial.distance import pdist, squareform

from app.display.parts import PALETTE
from benchmarks.data import coil, on_torus
from benchmarks.search import ours, scipy
from benchmarks.timing import SAMPLES, WORK, race, seconds
from core.clustering.matrix import MatrixDistances
from core.clustering.methods import partition_all
from core.clustering.options import Recipe

IMAGES = Path(__file__).parent.parent / "docs" / "images"
plt.rcParams |= {
    "axes.prop_cycle": plt.cycler(color=PALETTE),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 9,
}


def search():
    """Time against n, k and d. Returns how far `auto` is from the quickest algorithm."""
    rng = np.random.default_rng(0)
    scipy(rng.random((100, 2)))  # its first call chooses its settings
    panels = [
        (
            "Frames (d=4, k=20)",
            [(n, n, 4, 20) for n in (1000, 3000, 10_000, 30_000, 100_000)],
            "log",
        ),
        (
            "Neighbours (20,000 x 4)",
            [(k, 20_000, 4, k) for k in (1, 5, 20, 50, 100, 200)],
            "linear",
        ),
        (
            "Torsions of a coil (20,000, k=20)",
            [(d, 20_000, d, 20) for d in (1, 2, 4, 6, 8, 12, 16)],
            "linear",
        ),
        (
            "Uniform torsions (20,000, k=20)",
            [(d, 20_000, -d, 20) for d in (1, 2, 4, 8, 12, 16, 32)],
            "linear",
        ),
    ]
    figure, axes = plt.subplots(1, 4, figsize=(12, 3), layout="constrained")
    rows, algorithms = [], ["auto", "kdtree", "vptree", "naive"]
    for axis, (label, cases, scale) in zip(axes, panels, strict=True):
        times, peer = [], []
        for _, n, d, k in cases:
            x = on_torus(coil(rng, n, d) if d > 0 else rng.uniform(0, 7, (n, -d)))
            times.append(race(*(partial(ours, x, k=k, algorithm=each) for each in algorithms)))
            peer.append(seconds(partial(scipy, x)) if "k=20" in label and abs(d) <= 8 else np.nan)
        places, times = [case[0] for case in cases], np.array(times)
        axis.plot(places, times[:, 1:], "o-", label=algorithms[1:], ms=3)
        axis.plot(places, peer, "s--", label="scipy", ms=3)
        axis.set(xlabel=label, ylabel="Seconds", xscale=scale, yscale="log")
        rows.append(
            {
                "Varied": label,
                "`auto` over the quickest, at worst": float(
                    (times[:, 0] / times.min(axis=1)).max()
                ),
            }
        )
    axes[0].legend(frameon=False)
    figure.savefig(IMAGES / "search.png", dpi=110)
    return rows


def _test_sets(rng, n=1000):
    """The six kinds of data in the clustering paper's Figure 4."""
    turn, part = rng.uniform(0, 2 * np.pi, n), rng.choice(4, n, p=[0.5, 0.3, 0.1, 0.1])
    ring = np.c_[np.cos(turn), np.sin(turn)]
    smiley = np.choose(
        part[:, None],
        [ring, 0.55 * np.c_[ring[:, 0], -np.abs(ring[:, 1])], [-0.35, 0.35], [0.35, 0.35]],
    )
    return {
        "Uniform, 2-D": rng.random((n, 2)),
        "Uniform, 3-D": rng.random((n, 3)),
        "Gaussians at a cube's corners": rng.integers(2, size=(n, 3)) + rng.normal(0, 0.1, (n, 3)),
        "Smiley": smiley + rng.normal(0, 0.04, (n, 2)),
        "Two Gaussians, 2-D": rng.normal(size=(n, 2)) + 3 * rng.integers(2, size=(n, 1)),
        "Two Gaussians, 3-D": rng.normal(size=(n, 3)) + 3 * rng.integers(2, size=(n, 1)),
    }


def clusters():
    """The count against `d_max`. Returns what refinement saves over complete linkage."""
    recipes = {
        "geometric": Recipe(),
        "refined": Recipe(refine=True),
        "complete": Recipe(method="complete"),
        "bipartition": Recipe(method="bipartition"),
    }
    generated = {
        name: pdist(points) for name, points in _test_sets(np.random.default_rng(1)).items()
    }
    paths = sorted(SAMPLES.glob("truth/*_A.npy")) if SAMPLES else []
    real = {
        path.stem.removesuffix("_A"): squareform(matrix, checks=False)
        for path in paths
        if len(matrix := np.load(path)) > 30
    }
    figure, axes = plt.subplots(2, 3, figsize=(11, 5.5), layout="constrained")
    rows = []
    for number, (name, values) in enumerate((generated | real).items()):
        limits = np.quantile(values, [0.02, 0.05, 0.1, 0.2, 0.3, 0.5]).tolist()
        matrix = MatrixDistances.whole(values, len(squareform(values)))
        counts = {
            label: np.array(list(map(len, partition_all(matrix, limits, recipe, WORK))))
            for label, recipe in recipes.items()
        }
        saved = 100 * (1 - counts["refined"] / counts["complete"])
        rows.append(
            {"Data": name, "Fewer on average (%)": saved.mean(), "At least (%)": saved.min()}
        )
        if name in generated:
            axes.flat[number].plot(
                limits, np.transpose(list(counts.values())), "o-", label=list(counts), ms=3
            )
            axes.flat[number].set(title=name, xlabel="d_max", ylabel="Clusters", yscale="log")
    axes[0, 0].legend(frameon=False)
    figure.savefig(IMAGES / "clusters.png", dpi=110)
    means, least = np.transpose([list(row.values())[1:] for row in rows])
    return [*rows, dict(zip(rows[0], ["All", means.mean(), least.min()], strict=True))]
