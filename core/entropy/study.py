"""The entropy of a data set, as it is reported."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr

from core.entropy.analysis import Analysis, analyse
from core.entropy.coupling import Edge
from core.entropy.distributions import distributions
from core.entropy.options import Plan
from core.entropy.parts import parts
from core.entropy.results import Couplings, Link, Share, State, States, Study
from core.entropy.reweighting import effective_frames, uneven
from core.entropy.value import Estimate
from core.entropy.verdict import group, total
from core.errors import InputError, listing
from core.model.angles import Angles
from core.work import Work

_LARGEST_MATRIX = 500
_MOST_STATES = 100


class Labelling(NamedTuple):
    """Each frame's state, or -1 for none, and the states' names."""

    labels: NDArray[np.intp]
    names: Sequence[str]


def study(angles: Angles, plan: Plan, labelling: Labelling | None, work: Work) -> Study:
    """The entropy of each group, residue and state, and the total."""
    n = len(angles)
    if labelling and (
        labelling.labels.shape != (n,) or not 0 <= labelling.labels.max() < len(labelling.names)
    ):
        raise InputError(f"each of the {n} frames needs a state, or -1, and each state a name.")
    estimating, parting, splitting = work.split(3, 1, 3 if labelling else 0)
    found = analyse(angles, plan, estimating)
    states, state_notes = by_state(angles, labelling, plan, splitting) if labelling else (None, [])
    judged = plan.estimator == "auto"
    groups = [
        group(name, [angles.names[j] for j in columns], each, n, plan.temperature, judged=judged)
        for (name, columns), each in zip(found.groups.items(), found.estimates, strict=True)
    ]
    value, correction = found.share(range(len(groups)))
    shares = {name: found.share(members) for name, members in found.residues().items()}
    report = Study(
        **dict(total(value, groups, found.chain, n, plan.temperature)),
        n_frames=n,
        reference="absolute" if np.isinf(angles.periods).all() else "uniform",
        upper_bound=len(groups) > 1 and found.coupling in ("none", "mist"),
        temperature=plan.temperature,
        groups=groups,
        residues=[
            Share(name=name, entropy=share.entropy, stderr=share.stderr, coupling=coupling)
            for name, (share, coupling) in shares.items()
        ],
        coupling=None if found.coupling == "none" else _couplings(found, value.entropy, correction),
        parts=parts(found, plan, parting),
        states=states,
        distributions=distributions(angles),
    )
    notes = found.notes + adjustments(found.estimates)
    if report.upper_bound:
        left_out = (
            "couplings between them" if found.coupling == "none" else "couplings outside the tree"
        )
        notes.append(
            f"The total over {len(groups)} groups is an upper bound: it leaves out {left_out}."
        )
    if report.convergence and not report.convergence.converged:
        notes.append(report.convergence.verdict)
    report.notes = notes + state_notes
    return report


def adjustments(estimates: list[Estimate]) -> list[str]:
    """What the default estimator did about copies, rounding and correlation."""
    notes = []
    if copies := max(each.copies for each in estimates):
        count = f"Up to {copies}" if len(estimates) > 1 else copies
        notes.append(f"{count} frames are copies of others, and were not counted as neighbours.")
    if any(each.dithered for each in estimates):
        notes.append(
            "Rounding has made frames equal, so values were dithered by half a step either way."
        )
    if window := max(each.window for each in estimates):
        notes.append(
            f"Frames are correlated in time: those up to {window} apart were not counted as "
            "neighbours."
        )
    return notes


def _couplings(found: Analysis, entropy: float, correction: float) -> Couplings:
    def link(edge: Edge) -> Link:
        return Link(
            first=edge.first,
            second=edge.second,
            mutual_information=edge.information.entropy,
            stderr=edge.information.stderr,
            significant=edge.significant,
        )

    matrix = None
    if (count := len(found.groups)) <= _LARGEST_MATRIX:
        matrix = [[0.0] * count for _ in range(count)]
        for first, second, shared, *_ in found.edges:
            matrix[first][second] = matrix[second][first] = shared.entropy
    return Couplings(
        method=found.coupling,
        uncoupled=entropy - correction,
        correction=correction,
        n_pairs=found.n_pairs,
        pairs=list(map(link, found.edges)),
        tree=list(map(link, found.tree)),
        matrix=matrix,
        populations=found.chain.populations if found.chain else [1.0],
    )


def by_state(
    angles: Angles, labelling: Labelling, plan: Plan, work: Work
) -> tuple[States, list[str]]:
    """Each state's entropy and population, and a note on any that are too small."""
    labels, names = labelling
    counts = np.bincount(labels[labels >= 0], minlength=len(names))
    weights = angles.frames.weights
    masses = (
        counts
        if weights is None
        else np.bincount(labels[labels >= 0], weights[labels >= 0], len(names))
    )
    if not masses.any():
        raise InputError("the frames that have a label all have the weight 0.")
    states = []
    for rank, label in enumerate(np.argsort(-masses, kind="stable")[: np.count_nonzero(masses)]):
        population, value = masses[label] / masses.sum(), None
        if rank < _MOST_STATES:
            try:
                found = analyse(
                    angles.take(np.flatnonzero(labels == label)),
                    plan,
                    work.part(population),
                    history=False,
                )
                value = found.share(range(len(found.groups)))[0]
            except InputError:
                own = None if weights is None else uneven(weights[labels == label])
                size = counts[label] if own is None else effective_frames(own)
                if size > 10 * plan.k:
                    raise
        states.append(
            State(
                label=names[label],
                n_frames=counts[label],
                population=population,
                entropy=value and value.entropy,
                stderr=value and value.stderr,
            )
        )
    known = [(state.population, state.entropy) for state in states if state.entropy is not None]
    covered = sum(population for population, _ in known)
    within = sum(population * entropy for population, entropy in known) / covered if known else None
    mixing = float(entr(masses / masses.sum()).sum())
    notes = [
        f"{len(states) - len(known)} states, with {1 - covered:.1%} of the frames, are too small "
        "for an entropy of their own. They count in the mixing term only."
    ]
    combined = None if within is None else within + mixing
    report = States(states=states, within=within, mixing=mixing, total=combined)
    notes = notes if len(known) < len(states) else []
    if weightless := [
        names[each] for each in np.flatnonzero((counts > 0) & (masses == 0)).tolist()
    ]:
        notes.append(f"These states have the weight 0, and are left out: {listing(weightless)}.")
    if counts.sum() < len(labels):
        notes.append(
            f"The states rest on the {counts.sum():,} of {len(labels):,} frames that have a label."
        )
    return report, notes
