"""The default estimator on distributions of known entropy, with fresh seeds each time."""

import secrets
import sys
from collections import defaultdict
from functools import partial
from importlib import import_module
from math import e, log, pi

import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks import families, molecules
from benchmarks.timing import SAMPLES, WORK
from core import api
from core.entropy.rigid import STANDARD_VOLUME
from core.model.angles import Angles
from core.model.frames import Frames
from core.model.motion import Motion

SEED = secrets.randbelow(10**6)


def entropy(x, **plan):
    return api.entropy(x, work=WORK, **plan)


def _reference(module, seeds):
    """The cases of a reference set beside the samples, if it is there."""
    if SAMPLES and (SAMPLES.parent / f"{module}.py").exists():
        sys.path.append(str(SAMPLES.parent))
        for seed in range(SEED, SEED + seeds):
            yield from import_module(module).cases(seed)


def _cases(rng):
    for name, x, truth in _reference("known_entropy", 4):
        yield f"reference: {name.split()[0]}", x, truth
    for family in families.FAMILIES:
        for d in [2, 4, 6, 8] * 4:
            sample, truth = family(rng, d)
            yield from (
                (family.__name__.replace("_", " "), sample(n), truth) for n in (2000, 20_000)
            )


def known():
    errors = defaultdict(list)
    for name, x, truth in _cases(np.random.default_rng(SEED)):
        (found,) = entropy(x).groups
        (plain,) = entropy(x, estimator="plain").groups
        line = np.array([found.entropy, plain.curve[0].entropy, plain.extrapolated]) - truth
        covered = abs(line[0]) < 2 * found.stderr
        for key in ["reference: all"] * name.startswith("reference") + [name]:
            errors[key].append([*np.abs(line), 100 * covered])
    columns = "Default (R)", "k=1 (R)", "Extrapolation (R)", "Within 2 errors (%)"
    return [
        {"Family": name} | dict(zip(columns, np.mean(rows, axis=0), strict=True))
        for name, rows in errors.items()
    ]


def _molecules(rng):
    for name, columns, x, truth in _reference("known_molecules", 3):
        yield f"reference: {name.split()[0]}", columns, x, truth
    for family in molecules.FAMILIES + molecules.SLOW:
        for residues in [10, 30] * 3:
            (sample, truth), order = family(rng, residues), rng.permutation(3 * residues)
            columns = np.array(molecules.names(residues))[order].tolist()
            yield family.__name__.replace("_", ", "), columns, sample(10_000)[:, order], truth


def whole():
    runs = defaultdict(list)
    for name, columns, x, truth in _molecules(np.random.default_rng(SEED)):
        found = entropy(Angles.of(x, names=columns))
        error, converged = found.entropy - truth, found.convergence.converged
        is_honest = abs(error) < 2 * found.stderr or not converged
        line = [abs(found.coupling.uncoupled - truth), abs(error), found.stderr]
        for key in ["reference: all"] * name.startswith("reference") + [name]:
            runs[key].append([*line, -found.coupling.correction, 100 * converged, 100 * is_honest])
    columns = "Sum (R)", "Default (R)", "Stated error (R)", "Coupling found (R)"
    columns += "Converged (%)", "Within 2 errors or not converged (%)"
    return [
        {"Family": name} | dict(zip(columns, np.mean(rows, axis=0), strict=True))
        for name, rows in runs.items()
    ]


def weights():
    rows = []
    for _, x, log_weights, truth in _reference("known_weights", 4):
        frames = Frames.of_file(len(x), weights=np.exp(log_weights - log_weights.max()))
        both = entropy(Angles.of(x, frames=frames)), entropy(x)
        rows.append([(abs(found.entropy - truth), found.stderr) for found in both])
    return [
        {
            "Weights": name,
            "Mean error (R)": errors.mean(),
            "Largest (R)": errors.max(),
            "Within 2 errors (%)": 100 * np.mean(errors < 2 * stderrs),
        }
        for name, (errors, stderrs) in zip(
            ["Used", "Ignored"], np.transpose(rows, (1, 2, 0)), strict=True
        )
    ]


def saving():
    changes = {
        "Rounded to 1°": lambda x: np.radians(np.degrees(x).round()),
        "Rounded to 0.1°": lambda x: np.radians(np.degrees(x).round(1)),
        "Rounded to 0.001 rad": lambda x: x.round(3),
        "Every frame twice": lambda x: np.repeat(x, 2, axis=0),
    }
    rng = np.random.default_rng(SEED)
    data = [
        family(rng, d)[0](10_000)
        for family in (families.well, families.rotamers, families.chain)
        for d in range(1, 5)
    ]
    before = np.array([entropy(x).entropy for x in data])
    shifts = {
        name: np.abs([entropy(change(x)).entropy for x in data] - before)
        for name, change in changes.items()
    }
    return [
        {"Change": name, "Mean shift (R)": each.mean(), "Largest (R)": each.max()}
        for name, each in shifts.items()
    ]


def correlation():
    rng, rows = np.random.default_rng(SEED), []
    cases = {
        f"One well, correlation time {memory}": partial(families.well, memory=memory)
        for memory in (0, 10, 50)
    }
    for name, family in (cases | {"Rotamers that last 40 frames": families.jumps}).items():
        for d in 1, 4:
            runs = [
                (entropy(sample(10_000)), truth)
                for sample, truth in (family(rng, d) for _ in range(100))
            ]
            errors, stderrs = np.transpose(
                [(found.entropy - truth, found.stderr) for found, truth in runs]
            )
            rows.append(
                {
                    "Data": name,
                    "d": d,
                    "Mean error (R)": errors.mean(),
                    "RMS error (R)": np.sqrt(np.mean(errors**2)),
                    "Stated error (R)": stderrs.mean(),
                    "Within 2 errors (%)": 100 * np.mean(np.abs(errors) < 2 * stderrs),
                }
            )
    return rows


def couplings():
    rng, n = np.random.default_rng(SEED), 10_000
    sample, truth = families.chain(rng, 30)
    errors = {"MIST on a chain of 30 torsions": entropy(sample(n), coupling="mist").entropy - truth}
    for name, family in ("independent", families.rotamers), ("independent, slow", families.jumps):
        errors[f"MIST's correction on 30 {name} torsions"] = entropy(
            family(rng, 30)[0](n), coupling="mist"
        ).coupling.correction
    motion = Motion.of(rng.normal(0, 0.5, (n, 3)), Rotation.random(n, rng=rng).as_quat())
    body = api.rigid(motion, work=WORK)
    translation = 1.5 * log(2 * pi * e * 0.25) - log(STANDARD_VOLUME)
    errors |= {
        "Uniform rotations": body.rotation.entropy,
        "Gaussian translations": body.translation.entropy - translation,
        "Both at once": body.entropy - translation,
    }
    return [{"Case": name, "Error (R)": error} for name, error in errors.items()]
