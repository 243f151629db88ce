from concurrent.futures import ThreadPoolExecutor
from math import e, log, pi, tau

import numpy as np
import pytest
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation
from scipy.special import digamma, gammaln

from benchmarks import families
from core import api
from core.entropy.rigid import STANDARD_VOLUME
from core.errors import InputError
from core.model.angles import Angles
from core.model.motion import Motion
from core.work import Work


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def entropy(values, periods=tau, **plan):
    return api.entropy(Angles.of(values, periods=periods), **plan)


@pytest.mark.parametrize("algorithm", ["kdtree", "vptree", "naive"])
@pytest.mark.parametrize("d", [1, 3])
def test_plain_is_equation_5(rng, d, algorithm):
    x = rng.vonmises(3, 5, (1500, d)) % tau
    r = cKDTree(x, boxsize=tau).query(x, 21)[0][:, 1:]
    volumes = d * np.log(r / tau) + d / 2 * log(pi) - gammaln(d / 2 + 1)
    curve = volumes.mean(axis=0) + log(1500) - digamma(np.arange(1, 21))
    (group,) = entropy(x, estimator="plain", algorithm=algorithm).groups
    np.testing.assert_allclose([point.entropy for point in group.curve], curve, atol=1e-5)
    np.testing.assert_allclose(
        [point.mean_distance for point in group.curve], r.mean(axis=0), rtol=1e-5
    )
    assert group.entropy == group.curve[-1].entropy
    assert group.extrapolated == pytest.approx(
        np.polyfit(r.mean(axis=0), curve, 1, w=1 / volumes.std(axis=0))[1], abs=1e-4
    )


@pytest.mark.parametrize("family", families.FAMILIES, ids=lambda family: family.__name__)
def test_known_entropies(rng, family):
    for d in 1, 2, 4:
        sample, truth = family(rng, d)
        found = entropy(sample(10_000))
        assert found.entropy == pytest.approx(truth, abs=max(0.08, 3 * found.stderr))
        assert found.stderr < 0.15


CHANGES = {
    "whole degrees": lambda x, _: np.radians(np.degrees(x).round()),
    "tenths": lambda x, _: np.radians(np.degrees(x).round(1)),
    "milliradians": lambda x, _: x.round(3),
    "each frame twice": lambda x, _: np.repeat(x, 2, axis=0),
    "joined twice": lambda x, _: np.tile(x, (2, 1)),
    "rounded and joined twice": lambda x, _: np.tile(x.round(2), (2, 1)),
    "shuffled copies": lambda x, rng: rng.permutation(np.tile(x, (2, 1))),
    "a restart": lambda x, _: np.r_[x[:6000], x[4000:]],
    "sorted": lambda x, _: x[x[:, 0].argsort()],
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("d", [1, 2, 4])
def test_how_frames_were_saved_does_not_matter(rng, d, change):
    x = families.rotamers(rng, d)[0](10_000)
    assert entropy(CHANGES[change](x, rng)).entropy == pytest.approx(entropy(x).entropy, abs=0.03)


def test_the_order_of_columns_does_not_matter(rng):
    x = families.chain(rng, 4)[0](300)
    assert entropy(x[:, ::-1]).entropy == entropy(x).entropy


def test_repeats_carry_weight(rng):
    wells = rng.random(8000) < 0.5
    x = np.where(wells, 1.5, -1.5)[:, None] + rng.normal(0, 0.2, (8000, 2))
    truth = 2 * log(0.2 * np.sqrt(tau * e) / tau) - 0.2 * log(0.2) - 0.8 * log(0.8)
    assert entropy(np.repeat(x, 1 + 3 * wells, axis=0)).entropy == pytest.approx(truth, abs=0.05)


def test_correlated_frames_give_no_bias_and_honest_errors(rng):
    runs = [
        (entropy(sample(10_000)), truth)
        for sample, truth in (families.well(rng, 4, 50) for _ in range(20))
    ]
    errors, stderrs = np.transpose([(found.entropy - truth, found.stderr) for found, truth in runs])
    assert abs(errors.mean()) < 0.07
    assert np.mean(np.abs(errors) < 2 * stderrs) >= 0.85
    assert stderrs.mean() < 2 * np.sqrt(np.mean(errors**2))
    assert 50 < np.median([found.n_effective for found, _ in runs]) < 200


def test_wide_balls_are_cut_by_the_cell(rng):
    (mean,) = np.mean(
        [[entropy(rng.uniform(-pi, pi, (24, 6))).groups[0].curve[-1].entropy] for _ in range(20)],
        axis=0,
    )
    assert mean == pytest.approx(log(24) - digamma(24), abs=0.03)


def test_convergence_is_judged(rng):
    x = rng.normal(0, 0.2, (8000, 2))
    assert entropy(x).convergence.converged
    assert not entropy(x + np.repeat([0, 2], [5000, 3000])[:, None]).convergence.converged
    assert "too few" in entropy(rng.normal(0, 0.2, (100, 8))).convergence.verdict


def test_units(rng):
    found = entropy(rng.normal(0, 0.2, (500, 1)), temperature=310)
    assert found.units["cal/(mol K)"].value == pytest.approx(1.987204 * found.entropy)
    assert found.units["-TS kJ/mol"].value == pytest.approx(-2.577483 * found.entropy)


@pytest.mark.parametrize("widths", [[1, 1, 1], [1e-4, 1, 1e5]])
def test_euclidean_entropy_is_absolute(rng, widths):
    found = entropy(1e6 + rng.normal(size=(10_000, 3)) * widths, np.inf)
    assert found.entropy == pytest.approx(
        np.log(np.sqrt(tau * e) * np.array(widths)).sum(), abs=0.05
    )
    assert found.reference == "absolute"


@pytest.mark.parametrize("estimator", ["auto", "plain"])
def test_degenerate_columns_are_named(rng, estimator):
    x = rng.normal(size=(300, 3))
    for column, cause in (
        (1.0, "column 2 is constant"),
        (x[:, 0], "2 only repeats column 0"),
        (2 - x[:, 1], "repeats column 1"),
    ):
        x[:, 2] = column
        with pytest.raises(InputError, match=cause):
            entropy(x, estimator=estimator)


def test_plain_gives_no_number_where_it_is_infinite(rng):
    x = np.repeat(rng.normal(size=(100, 2)), 3, axis=0)
    assert [
        point.entropy is None for point in entropy(x, estimator="plain", k=3).groups[0].curve
    ] == [True, True, False]
    with pytest.raises(InputError, match="-inf"):
        entropy(x, estimator="plain", k=2)


@pytest.mark.parametrize("n", [2, 3, 5, 9, 13, 21, 50])
def test_few_frames_give_a_finite_number(rng, n):
    for d in 1, 3, 10:
        for periods in tau, np.inf:
            found = entropy(rng.normal(size=(n, d)), periods, k=1)
            assert np.isfinite([found.entropy, found.stderr]).all()
            assert not found.convergence.converged


def test_mist_finds_a_chain(rng):
    sample, truth = families.chain(rng, 12)
    x = sample(10_000)
    found = entropy(x)
    assert found.entropy == pytest.approx(truth, abs=0.15)
    assert sum(link.second == link.first + 1 for link in found.coupling.tree) >= 10
    assert sum(share.entropy for share in found.residues) == pytest.approx(found.entropy)
    with ThreadPoolExecutor(3) as pool:
        assert api.entropy(x, work=Work(pool, 3)) == found
    pair = entropy(x[:, :2], coupling="mie")
    assert pair.entropy == pytest.approx(entropy(x[:, :2]).entropy, abs=0.03)


@pytest.mark.parametrize("family", [families.rotamers, families.jumps])
@pytest.mark.parametrize("coupling", ["mist", "mie"])
def test_noise_does_not_pile_up(rng, family, coupling):
    assert entropy(family(rng, 16)[0](4000), coupling=coupling).coupling.correction > -0.1


def test_states_add_up(rng):
    labels = (rng.random(9000) < 0.3).astype(int)
    x = 2 * labels[:, None] + rng.normal(size=(9000, 2)) * (0.1 + 0.1 * labels[:, None])
    states = entropy(x, states=(labels, ["a", "b"])).states
    assert states.states[1].entropy - states.states[0].entropy == pytest.approx(
        2 * log(2), abs=0.08
    )
    assert states.total == pytest.approx(entropy(x).entropy, abs=0.04)


def test_differences_are_matched_by_residue_and_not_by_sample_size(rng):
    def state(n, residues, widths):
        names = [f"{residue}:{kind}" for residue in residues for kind in ("phi", "psi")]
        return Angles.of(rng.normal(size=(n, len(names))) * np.repeat(widths, 2), names=names)

    wild, mutant = (
        state(30_000, ["HID1", "ALA2", "GLY3"], [0.2, 0.2, 0.3]),
        state(1500, ["ALA3", "ALA2", "HIE1"], [0.1, 0.4, 0.2]),
    )
    for estimator in "auto", "plain":
        found = api.compare(wild, mutant, estimator=estimator)
        assert [each.name for each in found.residues] == ["HID1", "ALA2"]
        for change, truth in zip(found.residues, [0, 2 * log(2)], strict=True):
            assert change.difference == pytest.approx(truth, abs=3 * change.stderr)
            assert change.stderr < 0.06
        assert (found.only_in_first, found.only_in_second) == (["GLY3"], ["ALA3"])
        assert found.difference == pytest.approx(sum(each.difference for each in found.residues))


@pytest.mark.parametrize("width", [None, 0.1])
def test_rigid_bodies_give_their_analytic_values(rng, width):
    n, spreads = 8000, np.array([0.3, 0.5, 1.2])
    turns, rotation = Rotation.random(n, rng=rng), 0.0
    if width:
        turns = Rotation.random(rng=rng) * Rotation.from_rotvec(rng.normal(0, width, (n, 3)))
        rotation = 3 * log(width * np.sqrt(tau * e)) - log(8 * pi**2) - width**2 / 4
    quaternions = turns.as_quat() * rng.choice([-1, 1], (n, 1))
    found = api.rigid(Motion.of(40 + spreads * rng.normal(size=(n, 3)), quaternions))
    translation = np.log(spreads * np.sqrt(tau * e)).sum() - log(STANDARD_VOLUME)
    assert found.translation.entropy == pytest.approx(translation, abs=0.05)
    assert found.rotation.entropy == pytest.approx(rotation, abs=0.05)
    assert found.entropy == pytest.approx(translation + rotation, abs=0.08)
    if not width:
        np.testing.assert_allclose([point.entropy for point in found.rotation.curve], 0, atol=0.03)


@pytest.mark.parametrize("width", [0.05, 0.3, 0.45, 1.5])
def test_orientations_find_their_neighbours_however_widely_they_spread(rng, width):
    turns = Rotation.random(rng=rng) * Rotation.from_rotvec(rng.normal(0, width, (600, 3)))
    q = turns.as_quat() * rng.choice([-1, 1], (600, 1))
    found = api.rigid(Motion.of(None, q), estimator="plain")
    chords = np.sort(np.minimum(cdist(q, q), cdist(q, -q)))[:, 1:21]
    distances = [point.mean_distance for point in found.rotation.curve]
    np.testing.assert_allclose(distances, 2 * chords.mean(axis=0), rtol=1e-5)


def without(term, runs):
    """The mean error of some runs, with a term and without it."""
    found = [(entropy(x).groups[0], truth) for x, truth in runs]
    for group, _ in found:
        assert sum(group.terms.values()) == pytest.approx(group.entropy)
    errors = np.array([group.entropy - truth for group, truth in found])
    return abs(errors.mean()), abs(np.mean(errors - [group.terms[term] for group, _ in found]))


def draws(rng, family, d, n, count, change=lambda x: x):
    return [(change(sample(n)), truth) for sample, truth in (family(rng, d) for _ in range(count))]


@pytest.mark.parametrize(
    ("term", "family", "d", "n", "count", "change"),
    [
        ("simulated_bias", families.rotamers, 6, 3000, 4, np.asarray),
        ("extrapolation", families.valley, 8, 20_000, 4, np.asarray),
        ("miller_madow", lambda rng, d: families.rotamers(rng, d, 80), 3, 3000, 60, np.asarray),
        (
            "sheppard",
            families.well,
            2,
            20_000,
            10,
            lambda x: np.radians((np.degrees(x) / 6).round() * 6),
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_term_earns_its_place(rng, term, family, d, n, count, change):
    with_it, without_it = without(term, draws(rng, family, d, n, count, change))
    assert with_it < without_it - 0.005


def test_the_weighting_term_earns_its_place(rng):
    wells = rng.random(8000) < 0.5
    x = np.where(wells, 1.5, -1.5)[:, None] + rng.normal(0, 0.2, (8000, 2))
    (group,) = entropy(np.repeat(x, 1 + 3 * wells, axis=0)).groups
    assert group.terms["weighting"] == pytest.approx(-0.2 * log(0.4) - 0.8 * log(1.6), abs=0.02)


@pytest.mark.parametrize("family", [families.box, families.flat])
def test_errors_cover_walls_and_flat_torsions(rng, family):
    runs = [each for d in (1, 2, 3, 4) for each in draws(rng, family, d, 5000, 8)]
    errors = [abs((found := entropy(x)).entropy - truth) / found.stderr for x, truth in runs]
    assert np.mean(np.array(errors) < 2) >= 0.85
