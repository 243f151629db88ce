"""The translational and rotational entropy of a rigid body."""

from math import log

import numpy as np

from core.entropy.curve import Space
from core.entropy.estimate import estimate
from core.entropy.groups import check_columns
from core.entropy.options import Estimation
from core.entropy.orientations import chart
from core.entropy.results import Entropy, RigidBody
from core.entropy.reweighting import uneven
from core.entropy.study import adjustments
from core.entropy.task import Task
from core.entropy.verdict import group
from core.errors import InputError
from core.limits import require_frames
from core.model.motion import Motion
from core.neighbours.points import place
from core.work import Work

STANDARD_VOLUME = 1e27 / 6.02214076e23
"""The room that each molecule has at 1 M, in cubic ångström."""
_POSITION, _ORIENTATION = ["x", "y", "z"], ["alpha", "beta", "gamma"]


def rigid_body(motion: Motion, plan: Estimation, work: Work) -> RigidBody:
    """Each part of the motion that is given and, if both are, their joint entropy."""
    positions, quaternions, runs = motion.positions, motion.quaternions, motion.frames.run_lengths
    n, parts = sum(runs), {}
    work.limits.check("max_memory", 700 * n, "The job needs", "Try a larger `stride`.")
    if positions is not None:
        parts["translation"] = _POSITION, place(positions, np.full(3, np.inf))
        require_frames(n, plan.k)
        check_columns(parts["translation"][1], _POSITION, [0, 1, 2])
    if quaternions is not None:
        if n > plan.k and np.linalg.eigvalsh(quaternions.T @ quaternions / n)[0] < 1e-12:
            raise InputError("the body turns about fewer than three axes, so its entropy is -inf.")
        parts["rotation"] = _ORIENTATION, chart(np.empty((n, 0)), quaternions)
    if positions is not None and quaternions is not None:
        parts["joint"] = _POSITION + _ORIENTATION, chart(positions, quaternions)

    groups, estimates = {}, []
    for number, (name, (columns, points)) in enumerate(parts.items()):
        space = Space(plan.algorithm, oriented=name != "translation")
        task = Task(
            "the data", points, runs, plan.k, space, [number], weights=uneven(motion.frames.weights)
        )
        found = estimate(task, plan.estimator, work.part(1 / len(parts)))
        if name != "rotation":
            found = found.shifted(-log(STANDARD_VOLUME))
        estimates.append(found)
        groups[name] = group(
            name, columns, found, n, plan.temperature, judged=plan.estimator == "auto"
        )
    headline = list(groups.values())[-1]
    return RigidBody(
        **{name: getattr(headline, name) for name in Entropy.model_fields},
        n_frames=n,
        temperature=plan.temperature,
        **{name: groups.get(name) for name in ("translation", "rotation", "joint")},
        notes=adjustments(estimates),
    )
