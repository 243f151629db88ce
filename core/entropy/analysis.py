"""The entropies of a data set's groups and pairs, and how they add up."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import comb
from zlib import crc32

import numpy as np

from core.entropy.chain.rule import Chain, chain_rule
from core.entropy.coupling import Edge, candidates, measure_pair, spanning_tree
from core.entropy.curve import Space
from core.entropy.estimate import estimate
from core.entropy.groups import Groups, arrange, check_columns, in_sequence
from core.entropy.options import Coupling, Plan
from core.entropy.reweighting import Weights, uneven
from core.entropy.task import Task
from core.entropy.value import Estimate, Value, combine
from core.limits import require_frames
from core.model.angles import Angles
from core.neighbours.points import Points, place
from core.work import Work

_WORTH_THREADS = 10_000
"""Values. With fewer, threads mostly wait for the interpreter."""
_BYTES_PER_VALUE = 80
"""For each value of a group that is being searched."""
_BYTES_HELD, _BYTES_WITH_CHAIN = 8, 20
"""For each value of all groups. The chain rule keeps copies of its own."""


@dataclass
class Analysis:
    """Groups are numbered in the order of `groups`."""

    angles: Angles
    groups: Groups
    coupling: Coupling
    estimates: list[Estimate]
    notes: list[str]
    n_pairs: int = 0
    edges: Sequence[Edge] = ()
    tree: Sequence[Edge] = ()
    chain: Chain | None = None

    @property
    def counted(self) -> Sequence[Edge]:
        """The couplings that lower the total."""
        if self.coupling == "mist":
            return self.tree
        return [edge for edge in self.edges if edge.significant]

    def share(self, members: Sequence[int]) -> tuple[Value, float]:
        """The entropy of some groups less half of each of their couplings, and that part alone."""
        inside = set(members)
        alone = combine((1, self.estimates[member].value) for member in members)
        if self.chain:
            information = self.chain.information(list(members))
            # Subtracting from 0 gives 0.0 where negating would print as -0.0.
            return combine([(1, alone), (-1, information)]), 0 - information.entropy
        factors: dict[int, float] = Counter(members)  # type: ignore[assignment]
        joints, shared = [], 0.0
        for edge in self.counted:
            if edge.joint and (weight := ((edge.first in inside) + (edge.second in inside)) / 2):
                factors[edge.first] -= weight
                factors[edge.second] -= weight
                joints.append((weight, edge.joint))
                shared -= weight * edge.information.entropy
        # A group's error counts only as often as it is left after the couplings are taken off.
        parts = [(factor, self.estimates[member].value) for member, factor in factors.items()]
        errors, value = combine(parts + joints), alone.shifted(shared)
        # A link that may be noise is left out, but may as well be real.
        unsure = max(
            (
                edge.information.entropy
                for edge in self.edges
                if not edge.significant and {edge.first, edge.second} & inside
            ),
            default=0,
        )
        variance = errors.variance + (unsure / 2) ** 2
        return replace(value, blocks=errors.blocks, variance=variance), shared

    def residues(self) -> dict[str, list[int]]:
        """The groups of each residue, unless a group spans several."""
        known, found = self.angles.residues, dict[str, list[int]]()
        for number, columns in enumerate(self.groups.values()):
            if not known or len({known[column] for column in columns}) > 1:
                return {name: [number] for number, name in enumerate(self.groups)}
            found.setdefault(known[columns[0]], []).append(number)
        return found


def _prepare(
    angles: Angles, plan: Plan, work: Work
) -> tuple[Points, Weights | None, np.ndarray, list[str]]:
    """The frames as points, their weights, and ln of the scale that each column was divided by."""
    values, weights, notes = angles.values, uneven(angles.frames.weights), []
    scales = np.ones(values.shape[1])
    if plan.estimator == "auto":
        probes = values[:: len(values) // 64 + 1]
        steps = np.diff(probes, axis=0)
        monotone = ((steps >= 0).all(axis=0) | (steps <= 0).all(axis=0)) & (len(probes) > 20)
        for column in np.flatnonzero(monotone & (np.count_nonzero(steps, axis=0) > 10))[:1]:
            if len(set(np.sign(np.diff(values[:, column]))) - {0}) == 1:
                notes.append(
                    f"The frames are sorted by column {angles.names[column]}, so their order "
                    "says nothing about time. They were taken as independent."
                )
                order = np.random.default_rng(0).permutation(len(values))
                values, weights = values[order], None if weights is None else weights[order]
        if np.isinf(angles.periods).all():
            widths = np.diff(
                np.quantile(values[:: len(values) // 4096 + 1], [0.1, 0.9], axis=0), axis=0
            )[0]
            if widths.min() > 0 and widths.max() > 4 * widths.min():
                notes.append(
                    "The columns were brought to one scale, in which `mean_distance` is given."
                )
                values, scales = values / widths, widths
    return place(values, angles.periods, work), weights, np.log(scales), notes


def analyse(angles: Angles, plan: Plan, work: Work, *, history: bool = True) -> Analysis:
    """Estimate each group's entropy, and the information in each pair that is coupled."""
    groups, coupling = arrange(angles, plan)
    names, members, n = list(groups), list(groups.values()), len(angles.values)
    in_pairs = coupling in ("mist", "mie")
    if angles.values.size < _WORTH_THREADS and not in_pairs:
        work = replace(work, threads=1)
    widest = max(map(len, members)) * (2 if in_pairs else 1)
    searched = min(work.threads, len(groups)) * widest
    held = _BYTES_WITH_CHAIN if coupling == "auto" else _BYTES_HELD
    memory = held * angles.values.size + _BYTES_PER_VALUE * n * (searched + 1)
    work.limits.check("max_memory", memory, "The job needs", "Try a larger `stride`.")
    points, weights, log_scales, notes = _prepare(angles, plan, work.uncounted)
    space = Space(plan.algorithm, cut=plan.estimator == "auto")

    def task(numbers: tuple[int, ...]) -> Task:
        columns = [column for number in numbers for column in members[number]]
        name = " + ".join(names[number] for number in numbers) if len(groups) > 1 else "the data"
        seed = sorted(crc32(names[number].encode()) for number in numbers)
        single = history and len(numbers) == 1
        runs = angles.frames.run_lengths
        return Task(name, points.take(columns), runs, plan.k, space, seed, single, weights)

    require_frames(n, plan.k)
    check_columns(points, angles.names, [column for group in members for column in group])
    pairs = candidates(members, angles.axes, plan.cutoff) if in_pairs else []
    singly, joining = work.split(
        2 * len(groups), 2 * len(groups) if coupling == "auto" else len(pairs)
    )

    def one(number: int, part: Work) -> Estimate:
        return estimate(task((number,)), plan.estimator, part)

    estimates = singly.spread(one, range(len(groups)), Estimate)

    def two(pair: tuple[int, int], part: Work) -> Edge | None:
        parts, split = (estimates[pair[0]], estimates[pair[1]]), len(members[pair[0]])
        return measure_pair(task(pair), pair, split, parts, len(pairs), plan.estimator, part)

    chain = None
    if coupling == "auto":
        chain = chain_rule(points, *in_sequence(angles, members), weights, joining)
        edges = [Edge(*pair, shared, None) for pair, shared in chain.pairs.items()]
        n_pairs = comb(len(groups), 2)
    else:
        edges, n_pairs = list(filter(None, joining.spread(two, pairs, Edge | None))), len(pairs)

    for number, columns in enumerate(members):
        found = estimates[number].shifted(float(log_scales[columns].sum()))
        # No distribution of torsions has more entropy than the uniform one.
        if plan.estimator == "auto" and np.isfinite(angles.periods[columns]).all():
            ceiling = -max(found.value.entropy, 0)
            terms = found.terms | {"ceiling": ceiling}
            found = replace(found, value=found.value.shifted(ceiling), terms=terms)
        estimates[number] = found
    tree = spanning_tree([edge for edge in edges if edge.significant], len(groups))
    return Analysis(angles, groups, coupling, estimates, notes, n_pairs, edges, tree, chain)
