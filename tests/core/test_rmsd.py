import numpy as np
import pytest
from scipy.spatial.distance import squareform
from scipy.spatial.transform import Rotation

from core.api import cluster, rmsd
from core.model.angles import Angles
from core.model.coordinates import Coordinates
from core.rmsd.superposition import superpose


def kabsch(a, b):
    a, b = a - a.mean(axis=0), b - b.mean(axis=0)
    u, _, vt = np.linalg.svd(a.T @ b)
    u[:, -1] *= np.sign(np.linalg.det(u @ vt))
    return np.sqrt(((a @ u @ vt - b) ** 2).sum() / len(a))


SHAPES = {
    "unlike": lambda rng: rng.normal(0, 10, (20, 30, 3)),
    "alike": lambda rng: (
        rng.normal(0, 20, (1000, 3))
        + rng.normal(size=(20, 1000, 3)) * np.geomspace(1e-4, 1, 20)[:, None, None]
    ),
    "mirrored": lambda rng: rng.normal(0, 5, (9, 3)) * rng.choice([-1, 1], (20, 1, 3)),
    "planar": lambda rng: rng.normal(0, 5, (20, 8, 3)) * [1, 1, 0],
    "collinear": lambda rng: (
        (np.arange(7)[:, None] * 3.8 + rng.normal(0, 0.2, (20, 7, 1))) * [1, 0, 0]
    ),
    "one line": lambda rng: np.tile(np.arange(5)[:, None] * [3.8, 0, 0], (20, 1, 1)),
    "two atoms": lambda rng: rng.normal(size=(20, 2, 3)),
    "a point": lambda rng: np.ones((20, 4, 3)),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_fitted_rmsd_equals_kabsch(shape):
    rng = np.random.default_rng(0)
    positions = SHAPES[shape](rng) @ Rotation.random(20, rng=rng).as_matrix() + rng.normal(
        0, 100, (20, 1, 3)
    )
    positions = np.concatenate([positions, positions[:1]]).astype(np.float32)
    exact = positions.astype(float)
    expected = np.array([[kabsch(a, b) for b in exact] for a in exact])
    found = squareform(rmsd(positions))
    np.testing.assert_allclose(found, expected, atol=1e-3)
    assert found[0, -1] == 0
    laid = np.sqrt(((superpose(exact, exact[0]) - exact[0]) ** 2).sum(axis=2).mean(axis=1))
    np.testing.assert_allclose(laid, expected[0], atol=1e-4)


@pytest.mark.parametrize("fit", [False, True])
def test_the_best_mapping_counts(fit):
    positions = np.random.default_rng(1).normal(size=(19, 5, 3))
    mappings = np.array([[0, 1, 2, 3, 4], [0, 1, 2, 4, 3]])
    oracle = kabsch if fit else lambda a, b: np.sqrt(((a - b) ** 2).sum() / 5)
    expected = [
        [min(oracle(a[order], b) for order in mappings) for b in positions] for a in positions
    ]
    np.testing.assert_allclose(
        squareform(rmsd(Coordinates.of(positions, symmetries=mappings), fit=fit)),
        expected,
        atol=1e-4,
    )


def test_torsions_are_compared_across_the_seam():
    angles = Angles.of([[179, 85], [-179, -85]], unit="degrees", periods=[360, 180])
    (found,) = cluster(angles, d_max=90).partitions[0].clusters
    assert found.diameter == pytest.approx(np.sqrt((2**2 + 10**2) / 2))
