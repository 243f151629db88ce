import os
import platform
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from math import tau

import numpy as np
import pytest
from scipy.spatial import cKDTree

from core.neighbours.lists import nearest
from core.neighbours.metrics import Rigid
from core.neighbours.points import Points, place
from core.neighbours.search import Exclusion, search
from core.simd import LANES
from core.work import Work


def all_distances(x, periods):
    gaps = np.abs(x[:, None] - x[None]) % periods
    distances = np.sqrt((np.minimum(gaps, periods - gaps) ** 2).sum(axis=2))
    np.fill_diagonal(distances, np.inf)
    return distances


DATA = {
    "uniform": lambda rng, shape: rng.uniform(-180, 180, shape),
    "tied": lambda rng, shape: rng.integers(-2, 3, shape) * 60.0,
    "tiny": lambda rng, shape: rng.normal(17, 1e-4, shape),
    "shifted": lambda rng, shape: rng.normal(0, 30, shape) + 360 * rng.integers(-9, 9, shape),
    "seam": lambda rng, shape: (rng.normal(180, 3, shape) + 180) % 360 - 180,
    "float32": lambda rng, shape: (1000 + rng.standard_cauchy(shape)).astype("f4").astype(float),
    "wells of all widths": lambda rng, shape: (
        rng.uniform(-180, 180, (6, shape[1]))[well := rng.integers(6, size=shape[0])]
        + rng.normal(size=shape) * 10.0 ** (well[:, None] - 4)
    ),
    "a few 16-bit steps wide": lambda rng, shape: rng.uniform(0, 40 * 360 / 2**16, shape),
    "opposite": lambda rng, shape: rng.integers(2, size=shape) * 180 + rng.normal(0, 0.01, shape),
    "identical": lambda rng, shape: np.full(shape, 5.0),
}
PERIODS = {
    "torus": lambda d: np.full(d, 360.0),
    "mixed": lambda d: np.resize([360.0, 180.0, np.inf], d),
    "euclidean": lambda d: np.full(d, np.inf),
}


def find(x, periods, k, **options):
    distances, indices = np.empty((len(x), k)), np.empty((len(x), k), np.int32)
    nearest(x, periods, distances, indices, **options)
    return distances, indices


@pytest.mark.parametrize("data", DATA)
@pytest.mark.parametrize(
    ("algorithm", "space"),
    [*((name, space) for name in ("kdtree", "naive") for space in PERIODS), ("vptree", "torus")],
)
def test_search_equals_brute_force(data, space, algorithm):
    rng = np.random.default_rng(1)
    for n, d, k in (2, 1, 1), (9, 2, 8), (65, 1, 20), (700, 3, 20), (513, 6, 200), (130, 64, 5):
        x, periods = DATA[data](rng, (n, d)), PERIODS[space](d)
        truth = all_distances(x, periods)
        distances, indices = find(x, periods, k, algorithm=algorithm)
        slack = {"rtol": 1e-6, "atol": 0 if space == "euclidean" else 1e-8 * 360}
        np.testing.assert_allclose(distances, np.sort(truth)[:, :k], **slack)
        np.testing.assert_allclose(np.take_along_axis(truth, indices, 1), distances, **slack)
        assert all(len(set(row)) == k for row in indices)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names x86 features")
def test_the_other_simd_width_gives_the_same_distances(tmp_path):
    # LLVM goes by a feature's last mention, so 16 lanes can be tried on a processor without them.
    features = "+sse4.2" + ",+avx512f,-avx512f" * (LANES == 8)
    x = np.random.default_rng(6).vonmises(0, 1, (3001, 5))
    np.save(tmp_path / "x.npy", x)
    program = f"""
import numpy as np
from core.neighbours.lists import LANES, nearest
assert LANES != {LANES}
nearest(np.load("x.npy"), np.full(5, 2 * np.pi), found := np.empty((3001, 20)))
np.save("found.npy", found)
"""
    environment = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": features}
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=environment, check=True)
    expected = cKDTree(x % tau, boxsize=tau).query(x % tau, 21)[0][:, 1:]
    np.testing.assert_allclose(np.load(tmp_path / "found.npy"), expected, rtol=1e-6)


def test_threads_do_not_change_the_answer():
    x, periods = np.random.default_rng(2).normal(0, 40, (40_000, 3)).round(), np.full(3, 360.0)
    with ThreadPoolExecutor(3) as pool:
        threaded = find(x, periods, 5, work=Work(pool, 3))
    np.testing.assert_array_equal(threaded, find(x, periods, 5))


def test_progress_adds_up_and_a_search_can_be_stopped():
    x, periods = np.random.default_rng(3).normal(size=(30_000, 2)), np.full(2, 360.0)
    shares = []
    find(x, periods, 5, work=Work(report=shares.append))
    assert sum(shares) == pytest.approx(1)

    def stop(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        find(x, periods, 5, work=Work(report=stop))


def first_distances(points, **options):
    found = np.empty(points.coordinates.shape[1] + 1)

    def consume(batch):
        found[batch.frames] = np.sqrt(batch.keys.view(np.float32)[:, 0]) * batch.step

    search(points, 1, consume, **options)
    return found[:-1]


def test_frames_close_in_time_are_not_neighbours():
    x, periods = np.random.default_rng(4).normal(size=(900, 2)).cumsum(axis=0), np.full(2, 360.0)
    times = np.arange(900, dtype=np.int32)
    truth = np.where(np.abs(times[:, None] - times) > 25, all_distances(x, periods), np.inf)
    found = first_distances(place(x, periods), exclusion=Exclusion(times, 25))
    np.testing.assert_allclose(found, truth.min(axis=1), rtol=1e-5)


def test_vp_tree_takes_another_metric():
    x = np.random.default_rng(5).normal(size=(800, 7))
    flipped = x * [1, 1, 1, -1, -1, -1, -1]
    truth = np.minimum(*(np.linalg.norm(x[:, None] - other, axis=2) for other in (x, flipped)))
    np.fill_diagonal(truth, np.inf)
    points = Points(np.ascontiguousarray(x.T), np.ones(7), np.full(7, np.inf))
    np.testing.assert_allclose(first_distances(points, metric=Rigid(3)), truth.min(1), rtol=1e-6)
