"""Clustering a subject, and saying what came of it."""

import re
from collections.abc import Sequence
from itertools import zip_longest
from math import isfinite

import numpy as np

from core.clustering.methods import check_memory, cluster
from core.clustering.options import Ranking, Recipe
from core.clustering.overview import survey, usual_sweep
from core.clustering.results import Clustering, Count, Partition
from core.clustering.subjects import Subject
from core.clustering.tables import tabulate, weighted_score
from core.errors import InputError, listing
from core.readers.angles.names import find
from core.readers.matrices.matrix import shift_decimal
from core.work import SERIAL, Work

_LISTED = 2_000_000
"""Above so many labels in all, clusters do not list their members as well."""
_LOWER_IS_BETTER = re.compile(r"(?i)^(minimized)?affinity$|binding_energy|docking_score|grid_score")
_SYMBOLS = {"angstrom": " Å", "degrees": "°", None: ""}


def _weights(subject: Subject, wanted: dict[str, float]) -> dict[str, float]:
    names = list(subject.facts.scores)
    if not wanted:
        return dict.fromkeys([name for name in names if _LOWER_IS_BETTER.search(name)][:1], 1.0)
    weights = {}
    for name, weight in wanted.items():
        if (place := find(names, name)) is None:
            known = f"The scores are {listing(names)}." if names else "Give a `scores` table."
            raise InputError(f"`rank_by` names '{name}', and there is no such score. {known}")
        weights[names[place]] = weight
    return weights


def _check_clipping(subject: Subject, limits: Sequence[float]) -> None:
    cure = "Write it again without -min and -max, or with -bin."
    if subject.cap is not None and max(limits, default=np.inf) >= subject.cap:
        raise InputError(
            f"the matrix is clipped at {subject.cap:g} Å, so `d_max` must be below that. {cure}"
        )
    if subject.floor is not None and min(limits, default=0) < subject.floor:
        raise InputError(
            f"the matrix is clipped below {subject.floor:g} Å, so `d_max` must be at least "
            f"that. {cure}"
        )


def report(
    subject: Subject,
    limits: Sequence[float] | None,
    recipe: Recipe,
    ranking: Ranking,
    reference: str | None = None,
    work: Work = SERIAL,
) -> tuple[Clustering, list[str]]:
    """Limits and `recipe.radius` are in the result's unit.

    None sweeps a range that suits the data.
    """
    distances, facts, n, notes = subject.distances, subject.facts, len(subject.distances), []
    ranking = ranking._replace(weights=_weights(subject, ranking.weights))
    if ranking.trim and not ranking.weights:
        raise InputError("`trim` is for a ranking. Give `rank_by` too.")
    check_memory(distances, recipe, work)
    overview, histogram, sample = survey(distances, 10**facts.places, work.part(0))
    if recipe.method == "kmedoids":
        limits = []
    elif limits is None:
        low, high = subject.floor or 0, subject.cap or np.inf
        limits = [limit for limit in usual_sweep(sample[sample < high]) if low <= limit < high]
        notes.append("No `d_max` was given, so a range that suits the distances was swept.")
    _check_clipping(subject, limits)
    work.limits.check(
        "max_memory", 60 * n * len(limits), "The labels need", "Give fewer values of `d_max`."
    )

    own = [shift_decimal(limit, -facts.places) for limit in limits]
    recipe = recipe._replace(radius=recipe.radius and shift_decimal(recipe.radius, -facts.places))
    found = cluster(distances, own, recipe, work.part(0.95))
    work.limits.check(
        "max_memory", 2500 * sum(map(len, found)), "So many clusters need", "Give a larger `d_max`."
    )
    partitions = []
    for groups, limit in zip_longest(found, limits):
        partitions.append(
            tabulate(groups, limit, facts, ranking, members=n * len(found) <= _LISTED)
        )
        work.advance(0.05 / len(found))

    if trimmed := weighted_score(facts, ranking)[1]:
        notes.append(f"{trimmed} structures with outlying scores do not count in the ranking.")
    if any(each.sampled for partition in partitions for each in partition.clusters):
        notes.append(
            "In clusters marked `sampled`, the mean distance and medoid come from a sample. "
            "Diameters are exact."
        )
    if subject.cap is not None and recipe.method in ("average", "gromos"):
        notes.append(
            f"Distances above {subject.cap:g} Å were clipped, which lowers those in wide clusters."
        )
    result = Clustering(
        n_structures=n,
        unit=subject.unit,
        method=recipe.method,
        partitions=partitions,
        counts=[Count(d_max=each.d_max, n_clusters=each.n_clusters) for each in partitions],
        histogram=histogram,
        overview=overview,
        structure_labels=facts.labels,
        frames=None if facts.frames[-1] == n - 1 else facts.frames.tolist(),
        reference=reference,
        reference_distances=None if facts.reference is None else _nullable(facts.reference),
        scores={name: _nullable(values) for name, values in facts.scores.items()},
        rank_by=ranking.weights,
    )
    return result, notes + _extremes(subject, partitions, sample, len(overview.structures) < n)


def _nullable(values: np.ndarray) -> list[float | None]:
    return [value if isfinite(value) else None for value in values.tolist()]


def _extremes(
    subject: Subject, partitions: list[Partition], sample: np.ndarray, sampled: bool
) -> list[str]:
    """Say so if a partition tells nothing, which a mistaken unit is the usual cause of."""
    n, symbol, notes = len(subject.distances), _SYMBOLS[subject.unit], []
    for count, outcome in (
        (1, "all structures fall into one cluster"),
        (n, "every structure is a singleton"),
    ):
        limits = [
            f"{each.d_max:g}" for each in partitions if each.d_max and each.n_clusters == count
        ]
        if limits and sample.size:
            hint = " If they are in nm, give unit=nm." * (count == 1 and subject.unit is None)
            notes.append(
                f"At d_max={', '.join(limits)} {outcome}: the distances range from "
                f"{'about ' * sampled}{sample.min():.3g} to {sample.max():.3g}{symbol}.{hint}"
            )
    return notes
