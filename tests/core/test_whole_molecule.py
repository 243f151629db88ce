"""The chain rule and weights, on molecules of known entropy."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from math import e, log, tau

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from benchmarks import families, molecules
from core import api
from core.errors import InputError
from core.model.angles import Angles
from core.model.frames import Frames
from core.model.motion import Motion
from core.work import Work


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def molecule(x):
    return Angles.of(x, names=molecules.names(x.shape[1] // 3))


def normal_entropy(x):
    return np.linalg.slogdet(np.atleast_2d(np.cov(x.T)) * e / tau)[1] / 2


@pytest.mark.parametrize("family", molecules.FAMILIES, ids=lambda family: family.__name__)
def test_the_total_is_the_joint_entropy(rng, family):
    sample, truth = family(rng, 10)
    found = api.entropy(molecule(sample(10_000)))
    assert found.entropy == pytest.approx(truth, abs=min(0.35, 3 * found.stderr))
    assert found.coupling.uncoupled - truth > 1
    assert found.convergence.converged
    assert not found.upper_bound
    assert sum(share.entropy for share in found.residues) == pytest.approx(found.entropy)
    assert sum(part.entropy for _, part in found.parts) == pytest.approx(found.entropy)
    assert len(found.coupling.populations) == (4 if family is molecules.conformers else 1)


def test_far_contacts_are_found_in_a_long_chain(rng):
    sample, truth = molecules.contacts(rng, 70)
    x = sample(5000)
    found = api.entropy(molecule(x))
    assert found.entropy == pytest.approx(truth, abs=0.1 * (found.coupling.uncoupled - truth))
    with ThreadPoolExecutor(3) as pool:
        assert api.entropy(molecule(x), work=Work(pool, 3)) == found


@pytest.mark.parametrize(("dwell", "memory"), [(1, 0), (20, 20), (400, 100), (1500, 200)])
def test_independent_residues_share_nothing(rng, dwell, memory):
    x = families.rotamers(rng, 90, dwell, memory)[0](10_000)
    assert api.entropy(molecule(x)).coupling.correction > -0.15


@pytest.mark.parametrize(
    "change",
    [
        lambda x: np.r_[x[:4300], x[1000:]],
        lambda x: np.repeat(x, 3, axis=0),
        lambda x: np.radians(np.degrees(x).round()),
    ],
)
def test_how_frames_were_saved_does_not_change_the_coupling(rng, change):
    x = molecules.packing(rng, 5)[0](5000)
    before, after = (api.entropy(molecule(each)).coupling.correction for each in (x, change(x)))
    assert after == pytest.approx(before, abs=0.03)


def test_shares_hardly_depend_on_the_order(rng):
    x = molecules.contacts(rng, 8)[0](8000)
    angles = molecule(x)
    found, shuffled = api.entropy(angles), api.entropy(angles.columns(rng.permutation(24).tolist()))
    assert shuffled.entropy == pytest.approx(found.entropy, abs=1e-6)
    backwards = api.entropy(molecule(x.reshape(-1, 8, 3)[:, ::-1].reshape(-1, 24)))
    np.testing.assert_allclose(
        [share.coupling for share in backwards.residues[::-1]],
        [share.coupling for share in found.residues],
        atol=0.06,
    )


def test_parts_are_the_backbone_and_the_side_chains_given_it(rng):
    x = rng.normal(size=(10_000, 12)) @ (0.2 * np.eye(12) + rng.normal(0, 0.04, (12, 12)))
    backbone = normal_entropy(x[:, np.arange(12) % 3 < 2])
    parts = api.entropy(molecule(x)).parts
    assert parts.backbone.entropy == pytest.approx(backbone, abs=0.06)
    assert parts.sidechain.entropy == pytest.approx(normal_entropy(x) - backbone, abs=0.08)
    assert parts.other.entropy == 0


def test_a_total_that_still_falls_is_not_converged(rng):
    found = api.entropy(molecule(molecules.packing_slow(rng, 10)[0](10_000)))
    assert "still falling" in found.convergence.verdict
    assert set(found.convergence.verdict.rstrip(".").split(" in ")[-1].split(", ")) < {
        share.name for share in found.residues
    }


def test_differences_and_states_use_the_same_total(rng):
    first, second = (molecule(molecules.contacts(rng, 4)[0](3000)) for _ in range(2))
    totals = [api.entropy(each).entropy for each in (first, second)]
    assert api.compare(first, second).difference == pytest.approx(totals[1] - totals[0])
    split = api.entropy(first, states=(np.zeros(3000, int), ["all"]))
    assert split.states.total == pytest.approx(totals[0])
    assert api.entropy(first, coupling="none").entropy == pytest.approx(split.coupling.uncoupled)


@pytest.mark.parametrize("dwell", [100, 300])
def test_mist_reports_the_coupling_of_slow_torsions(rng, dwell):
    wells = np.repeat(rng.integers(2, size=12_000 // dwell), dwell)
    x = 2.0 * wells[:, None] + rng.normal(0, 0.2, (12_000, 2))
    coupling = api.entropy(x, coupling="mist").coupling
    assert coupling.pairs[0].mutual_information == pytest.approx(log(2), abs=0.1)
    assert coupling.correction == pytest.approx(-log(2), abs=0.1)


def weighted(x, weights, **options):
    return Angles.of(x, frames=Frames.of_file(len(x), weights=weights), **options)


def heated(rng, n, widths):
    """Frames from a well 1.5 times as wide, and the weights that undo that."""
    z = 1.5 * rng.normal(size=(n, len(widths)))
    return z * widths, np.exp(-(z**2).sum(axis=1) / 2 * (1 - 1 / 1.5**2))


@pytest.mark.parametrize("estimator", ["auto", "plain"])
def test_weights_undo_a_bias(rng, estimator):
    x, weights = heated(rng, 20_000, np.array([0.2, 0.3]))
    found = api.entropy(weighted(x, weights), estimator=estimator)
    assert found.entropy == pytest.approx(log(0.2 * 0.3 * e / tau), abs=0.04)
    assert found.n_effective == round(weights.sum() ** 2 / (weights @ weights))
    counts, centres = np.array(found.distributions.counts[1]), (np.arange(60) - 29.5) * tau / 60
    assert np.sqrt(np.average(centres**2, weights=counts)) == pytest.approx(0.3, abs=0.01)


def test_weights_that_no_angle_explains_change_only_the_error(rng):
    x = rng.normal(0, 0.2, (20_000, 2))
    found = api.entropy(weighted(x, np.exp(1.5 * rng.normal(size=20_000))))
    assert found.entropy == pytest.approx(log(0.04 * e / tau), abs=2.5 * found.stderr)
    assert 1.5 < found.stderr / api.entropy(x).stderr < 6


def test_equal_weights_change_nothing(rng):
    angles = molecule(molecules.packing(rng, 3)[0](2000))
    same = weighted(angles.values, np.full(2000, 0.3), names=angles.names)
    assert api.entropy(same) == api.entropy(angles)


def test_weights_reach_couplings_states_and_differences(rng):
    x = rng.normal(0, 0.3, (30_000, 2))
    weights = np.exp(-(((x[:, 0] - x[:, 1]) / 0.2) ** 2) / 2)
    covariance = np.linalg.inv(np.eye(2) / 0.09 + np.array([[1, -1], [-1, 1]]) / 0.04)
    truth = np.linalg.slogdet(covariance * e / tau)[1] / 2
    angles, labels = weighted(x, weights), (np.abs(x[:, 0] - x[:, 1]) > 0.2).astype(int)
    for coupling in "auto", "mist":
        found = api.entropy(angles, groups="each", coupling=coupling)
        assert found.entropy == pytest.approx(truth, abs=0.04)
    states = api.entropy(angles, states=(labels, ["near", "far"])).states
    assert states.states[0].population == pytest.approx(weights[labels == 0].sum() / weights.sum())
    assert states.total == pytest.approx(truth, abs=0.06)
    change = api.compare(Angles.of(x), angles).difference
    assert change == pytest.approx(truth - log(0.09 * e / tau), abs=0.04)


def test_weights_reach_rigid_bodies(rng):
    widths = np.array([0.5, 0.5, 0.5, 0.1, 0.1, 0.1])
    (x, weights), plain = heated(rng, 30_000, widths), widths * rng.normal(size=(30_000, 6))

    def entropy(x, weights):
        frames = Frames.of_file(len(x), weights=weights)
        turns = Rotation.from_rotvec(x[:, 3:]).as_quat()
        return api.rigid(replace(Motion.of(x[:, :3], turns), frames=frames)).entropy

    assert entropy(x, weights) == pytest.approx(entropy(plain, None), abs=0.1)


def test_one_frame_with_all_the_weight_is_refused(rng):
    with pytest.raises(InputError, match="effective frames"):
        api.entropy(weighted(rng.normal(size=(2000, 2)), np.exp(300 * rng.random(2000) ** 900)))


@pytest.mark.parametrize("n", [30, 70, 500])
@pytest.mark.parametrize("periods", [tau, np.inf])
def test_odd_inputs_give_a_finite_total(rng, n, periods):
    x = rng.normal(size=(n, 9)).cumsum(axis=1) * [1e-4, 1, 1, 3, 1, 1, 1, 1, 1]
    x[:, 4], x[:, 5] = x[:, 4].round(), np.where(np.arange(n) % 29, 0, x[:, 5])
    found = api.entropy(Angles.of(x, periods=periods, names=molecules.names(3)), k=3)
    assert np.isfinite([found.entropy, found.stderr]).all()
