from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import pdist, squareform
from scipy.spatial.transform import Rotation

from core.api import cluster
from core.clustering.coordinates import EXACT, ComputedDistances
from core.clustering.matrix import MatrixDistances, stored
from core.clustering.methods import partition_all
from core.clustering.options import LIMITS_DIAMETER, Recipe
from core.errors import LimitError
from core.limits import Limits
from core.model.angles import Angles
from core.model.coordinates import Coordinates
from core.rmsd.conformations import Conformations
from core.work import SERIAL, Work

MATRICES = {
    "plane": lambda rng, n: pdist(rng.random((n, 2))),
    "space": lambda rng, n: pdist(rng.normal(size=(n, 6))),
    "non-metric": lambda rng, n: rng.random(n * (n - 1) // 2),
    "tied": lambda rng, n: rng.integers(0, 5, n * (n - 1) // 2).astype(float),
    "lattice": lambda rng, n: pdist(rng.integers(0, 4, (n, 3))),
    "float32": lambda rng, n: pdist(rng.random((n, 4))).round(1).astype(np.float32),
}


def distances(condensed, square=False):
    matrix = squareform(condensed)
    return MatrixDistances.whole(matrix.ravel() if square else condensed, len(matrix))


def members(partition):
    return sorted(each.members.tolist() for each in partition)


def cayley_menger(matrix, corners):
    bordered = np.ones((len(corners) + 1,) * 2)
    bordered[0, 0], bordered[1:, 1:] = 0, matrix[np.ix_(corners, corners)] ** 2
    return np.linalg.det(bordered)


def by_the_rules(matrix, points, d_max, max_seeds):
    diameter = matrix[np.ix_(points, points)].max()
    if diameter <= d_max:
        return [points]
    seeds = list(next(pair for pair in combinations(points, 2) if matrix[pair] == diameter))
    while len(seeds) < max_seeds:
        base = cayley_menger(matrix, seeds)
        heights = [-cayley_menger(matrix, [*seeds, point]) / (2 * base) for point in points]
        top = max(heights)
        candidate = next(
            p for p, h in zip(points, heights, strict=True) if h >= top - 1e-9 * diameter**2
        )
        if matrix[candidate, seeds].min() < d_max or top <= 1e-5 * diameter**2:
            break
        seeds.append(candidate)
    nearest = matrix[np.ix_(points, seeds)].argmin(axis=1)
    parts = [
        [p for p, s in zip(points, nearest, strict=True) if s == seed] for seed in range(len(seeds))
    ]
    return [
        final for part in parts if part for final in by_the_rules(matrix, part, d_max, max_seeds)
    ]


@pytest.mark.parametrize("kind", MATRICES)
@pytest.mark.parametrize("max_seeds", [2, 3, 4, 7])
def test_geometric_follows_the_rules(kind, max_seeds):
    rng = np.random.default_rng(max_seeds)
    for n in 2, 3, 17, 60:
        condensed = MATRICES[kind](rng, n)
        matrix = squareform(condensed).astype(float)
        limits = [
            float(limit) + 1e-3 * (limit == 0)
            for limit in np.quantile(condensed, [0.1, 0.4, 0.8], method="lower")
        ]
        found = partition_all(
            distances(condensed, square=n == 17), limits, Recipe(max_seeds=max_seeds)
        )
        for limit, partition in zip(limits, found, strict=True):
            assert members(partition) == sorted(
                by_the_rules(matrix, list(range(n)), limit, max_seeds)
            )


@pytest.mark.parametrize("kind", MATRICES)
@pytest.mark.parametrize("method", LIMITS_DIAMETER)
@pytest.mark.parametrize("refine", [False, True])
def test_no_cluster_is_wider_than_the_limit(kind, method, refine):
    condensed = MATRICES[kind](np.random.default_rng(7), 130)
    matrix = squareform(condensed).astype(float)
    limits = [0.3, *np.quantile(condensed, [0.3, 0.7]).tolist()]
    found = partition_all(distances(condensed), limits, Recipe(method=method, refine=refine))
    for limit, partition in zip(limits, found, strict=True):
        assert sorted(np.concatenate(members(partition))) == list(range(130))
        for each in partition:
            block = matrix[np.ix_(each.members, each.members)]
            assert each.diameter == block.max() <= limit
            assert block[each.cohesion.medoid].sum() == pytest.approx(block.sum(axis=1).min())
            assert each.cohesion.mean == pytest.approx(
                block.sum() / max(block.size - len(block), 1)
            )


@pytest.mark.parametrize("kind", MATRICES)
def test_refinement_never_does_worse_than_complete_linkage(kind):
    condensed = MATRICES[kind](np.random.default_rng(8), 200)
    limits = np.quantile(condensed, [0.25, 0.5]).tolist()
    refined, plain, complete = (
        np.array(list(map(len, partition_all(distances(condensed), limits, recipe))))
        for recipe in (Recipe(refine=True), Recipe(), Recipe(method="complete"))
    )
    assert (refined <= np.minimum(plain, complete)).all()


def test_gromos_and_common_neighbours_follow_their_definitions():
    condensed = pdist(np.random.default_rng(9).normal(size=(200, 2)))
    matrix, left, expected = squareform(condensed), np.ones(200, bool), []
    while left.any():
        near = (matrix < 0.5) & left & left[:, None]
        expected.append(np.flatnonzero(near[near.sum(axis=1).argmax()]).tolist())
        left[expected[-1]] = False
    assert members(
        partition_all(distances(condensed), [0.5], Recipe(method="gromos"))[0]
    ) == sorted(expected)

    near = ((matrix <= 0.3) & (matrix > 0)).astype(int)
    count, labels = connected_components(near * (near @ near >= 3))
    (found,) = partition_all(
        distances(condensed), [99], Recipe(method="common-neighbours", radius=0.3)
    )
    assert members(found) == sorted(
        np.flatnonzero(labels == label).tolist() for label in range(count)
    )


@pytest.mark.parametrize(("method", "n"), [("kmedoids", 300), ("average", 300), ("complete", 2700)])
def test_separate_blobs_are_found(method, n):
    points = np.random.default_rng(10).normal(size=(n, 2)) + 50 * (np.arange(n) % 3)[:, None]
    (found,) = partition_all(distances(pdist(points)), [20], Recipe(method=method, n_clusters=3))
    assert members(found) == [list(range(start, n, 3)) for start in range(3)]


def test_equidistant_structures_are_singletons():
    (found,) = partition_all(distances(np.ones(1500 * 1499 // 2, np.float32)), [0.5], Recipe())
    assert len(found) == 1500


def ensemble(rng, kind, n):
    """Frames of 12 atoms, in random orientations."""
    noise = rng.normal(size=(n, 12, 3))
    states = 4 * rng.normal(size=(12, 3)) + rng.normal(size=(3, 12, 3))
    positions = {
        "states": states[rng.integers(3, size=n)] + 0.2 * noise,
        "walk": states[0] + 0.03 * noise.cumsum(axis=0),
        "structureless": noise,
        "copies": (states[0] + 0.3 * noise[:40])[rng.integers(40, size=n)],
    }[kind]
    return positions if kind == "copies" else positions @ Rotation.random(n, rng=rng).as_matrix()


@pytest.mark.parametrize(
    "kind", ["states", "walk", "structureless", "copies", "in place", "torsions"]
)
def test_coordinates_give_the_partition_of_their_matrix(kind):
    rng, n = np.random.default_rng(11), 5200
    if kind == "torsions":
        angles = Angles.of(rng.normal(170, 50, (n, 5)), unit="degrees", periods=[360] * 4 + [180])
        frames = Conformations.of_angles(angles)
    else:
        positions = ensemble(rng, "states" if kind == "in place" else kind, n)
        frames = Conformations.of_coordinates(Coordinates.of(positions), fit=kind != "in place")
    direct = ComputedDistances.of(frames)
    matrix = stored(direct, SERIAL)
    limits = np.quantile(matrix.values[::97], [0.5, 0.99]).tolist()
    with ThreadPoolExecutor(2) as pool:
        found = partition_all(direct, limits, Recipe(), Work(pool, 2))
    for ours, theirs in zip(found, partition_all(matrix, limits, Recipe()), strict=True):
        assert members(ours) == members(theirs)
        assert [each.diameter for each in ours] == [each.diameter for each in theirs]

    sampled, exact = direct.cohesion(SERIAL), matrix.cohesion(SERIAL)
    assert sampled.sampled == (n > EXACT)
    assert sampled.mean == pytest.approx(exact.mean, rel=0.03)
    assert matrix.row(sampled.medoid, SERIAL).sum() <= 1.02 * matrix.row(exact.medoid, SERIAL).sum()


def test_a_matrix_that_would_not_fit_is_refused_up_front():
    work = Work(limits=Limits(max_memory=10**9))
    with pytest.raises(LimitError, match=r"100,000 structures.*method=geometric"):
        cluster(np.zeros((100_000, 3, 3)), d_max=1, method="complete", work=work)
