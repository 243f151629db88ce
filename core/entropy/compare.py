"""The difference in entropy between two states of a molecule."""

import re
from dataclasses import replace
from math import hypot

import numpy as np

from core.entropy.analysis import analyse
from core.entropy.groups import arrange
from core.entropy.options import Plan
from core.entropy.results import Amount, Change, Comparison, in_units
from core.entropy.study import adjustments
from core.entropy.value import Value, mean_of_samples
from core.entropy.verdict import group, total
from core.errors import InputError, listing
from core.model.angles import Angles
from core.model.names import torsion_kind
from core.model.residues import standard_name
from core.work import Work

_MOST_SUBSAMPLES = 8
_TOTAL = ""


def _keys(angles: Angles, *, by_residue: bool, chains: bool) -> list[tuple[str, str]]:
    """What identifies each column in both states: its residue, if any, and its torsion."""
    if not (by_residue and angles.residues):
        return [("", name.lower()) for name in angles.names]
    keys = []
    for residue, name in zip(angles.residues, angles.names, strict=True):
        chain, _, rest = residue.rpartition(":")
        plain = re.sub(r"^[A-Z]+(?=-?\d)", lambda match: standard_name(match[0]), rest)
        keys.append((f"{chain}:{plain}" if chains else plain, torsion_kind(name)))
    return keys


def _match(states: list[Angles]) -> tuple[list[Angles], list[list[str]]]:
    """Both states in the columns that they share, and what each has alone."""
    by_residue = all(state.residues for state in states)
    chains = all(":" in residue for state in states for residue in state.residues or ())
    keys = [_keys(state, by_residue=by_residue, chains=chains) for state in states]
    places = [{key: place for place, key in enumerate(each)} for each in keys]
    if all(name.isdigit() for name in states[0].names) or all(
        name.isdigit() for name in states[1].names
    ):
        if len(keys[0]) != len(keys[1]):
            raise InputError(
                f"the states have {len(keys[0])} and {len(keys[1])} columns, and no names to "
                "match them by. Give both files a header."
            )
        return states, [[], []]
    shared = [key for key in keys[0] if key in places[1]]
    if any(
        keys[0].count(key) + keys[1].count(key) > 2
        for key in shared
        if len(places[0]) + len(places[1]) < len(keys[0]) + len(keys[1])
    ):
        raise InputError(
            "one state has several chains with the same residues. Choose one with `selection`."
        )
    if not shared:
        raise InputError(
            f"the states have no column in common: the first has {listing(states[0].names)}, "
            f"and the second {listing(states[1].names)}."
        )
    matched, kept = set(shared), {residue for residue, _ in shared}
    alone = [
        [
            state.residues[j]
            if by_residue and state.residues and key[0] not in kept
            else state.names[j]
            for j, key in enumerate(each)
            if key not in matched
        ]
        for state, each in zip(states, keys, strict=True)
    ]
    both = [
        state.columns([where[key] for key in shared])
        for state, where in zip(states, places, strict=True)
    ]
    return both, [list(dict.fromkeys(each)) for each in alone]


def _estimate(
    state: Angles, size: int, plan: Plan, work: Work
) -> tuple[dict[str, Value], dict[str, list[str]], bool | None, list[str]]:
    """The mean over interleaved subsamples of a size, each of which spans the whole state."""
    n = len(state.values)
    count = min(n // size, _MOST_SUBSAMPLES)
    values = []
    for offset in reversed(range(count)):
        kept = (np.arange(size) * count + offset) * n // (size * count)
        found = analyse(state.take(kept), plan, work.part(1 / count), history=not offset)
        members = {_TOTAL: list(range(len(found.groups)))} | found.residues()
        values.append({name: found.share(each)[0] for name, each in members.items()})
    columns = [[state.names[j] for j in each] for each in found.groups.values()]
    groups = [
        group("", names, each, size, plan.temperature, judged=plan.estimator == "auto")
        for names, each in zip(columns, found.estimates, strict=True)
    ]
    verdict = total(values[-1][_TOTAL], groups, found.chain, size, plan.temperature).convergence
    means = {name: mean_of_samples([each[name] for each in values]) for name in members}
    named = {
        name: [column for number in each for column in columns[number]]
        for name, each in members.items()
    }
    return (
        means,
        named,
        verdict.converged if verdict else None,
        found.notes + adjustments(found.estimates),
    )


def difference(first: Angles, second: Angles, plan: Plan, work: Work) -> Comparison:
    """Second minus first, from samples of one size, so that what bias remains is alike in both."""
    (first, second), alone = _match([first, second])
    if not np.array_equal(np.isinf(first.periods), np.isinf(second.periods)):
        raise InputError("one state is periodic and the other is not. Give `period`.")
    # A table's symmetric torsion has a full turn, where a structure's has half of one.
    second = second.in_unit(first.unit)
    first = replace(first, periods=np.minimum(first.periods, second.periods))
    second = replace(first, values=second.values, frames=second.frames)

    sizes = len(first.values), len(second.values)
    halves = zip((first, second), work.split(1, 1), strict=True)
    (before, columns, settled, notes), (after, _, also_settled, more_notes) = (
        _estimate(state, min(sizes), plan, part) for state, part in halves
    )
    changes = {
        name: Change(
            name=name,
            columns=columns[name],
            first=before[name].entropy,
            second=after[name].entropy,
            difference=after[name].entropy - before[name].entropy,
            stderr=hypot(before[name].stderr, after[name].stderr),
        )
        for name in before
    }
    whole = changes.pop(_TOTAL)
    notes = [f"First state: {note}" for note in notes] + [
        f"Second state: {note}" for note in more_notes
    ]
    if sizes[0] != sizes[1]:
        notes.append(
            f"The states have {sizes[0]} and {sizes[1]} frames, so the larger was taken in "
            f"samples of {min(sizes)}."
        )
    if any(alone):
        notes.append(
            f"Without a partner, and left out of the total: {listing(alone[0] + alone[1])}."
        )
    if False in (settled, also_settled):
        notes.append("Not converged: at least one state needs more frames.")
    return Comparison(
        difference=whole.difference,
        stderr=whole.stderr,
        units=in_units(whole.difference, whole.stderr, plan.temperature),
        temperature=plan.temperature,
        first=Amount(value=whole.first, stderr=before[_TOTAL].stderr),
        second=Amount(value=whole.second, stderr=after[_TOTAL].stderr),
        converged=settled and also_settled,
        n_frames=sizes,
        n_compared=min(sizes),
        residues=list(changes.values()),
        coupling=arrange(first, plan)[1],
        only_in_first=alone[0],
        only_in_second=alone[1],
        notes=notes,
    )
