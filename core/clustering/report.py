"""Clustering a subject, and saying what came of it."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest
from math import isfinite

import numpy as np
from numpy.typing import ArrayLike

from core.clustering.coordinates import EXACT
from core.clustering.methods import check_memory, partition_all
from core.clustering.options import ClusterPlan
from core.clustering.overview import survey, usual_sweep
from core.clustering.results import Clustering, Count, Origins, Partition
from core.clustering.subjects import Subject, to_reference
from core.clustering.tables import tabulate, weighted_score
from core.errors import InputError, listing
from core.model.coordinates import Coordinates
from core.model.frames import Frames
from core.model.names import find
from core.model.scores import default_ranking
from core.model.units import shift_decimal
from core.work import Work

_LISTED = 2_000_000
"""Above so many labels in all, clusters do not list their members as well."""
_SYMBOLS = {"angstrom": " Å", "degrees": "°", None: ""}


def _weights(subject: Subject, wanted: dict[str, float] | None) -> dict[str, float]:
    names = list(subject.scores)
    if not wanted:
        return default_ranking(names)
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
    plan: ClusterPlan,
    scores: Mapping[str, ArrayLike],
    reference: Coordinates | int | str | None,
    work: Work,
) -> Clustering:
    """Without a `d_max`, a range that suits the data is swept."""
    distances, frames, n, limits = (
        subject.distances,
        subject.frames,
        len(subject.frames),
        plan.d_max,
    )
    notes, reference_name = [], None
    for name, values in scores.items():
        subject.scores[name] = np.asarray(values, np.float64)
        if subject.scores[name].shape != (n,):
            raise InputError(f"the score {name} needs one value for each of the {n} structures.")
    if reference is not None:
        subject.reference, reference_name = to_reference(subject, reference, work.uncounted)
    plan = plan.model_copy(update={"rank_by": _weights(subject, plan.rank_by)})
    if plan.trim and not plan.rank_by:
        raise InputError("`trim` is for a ranking. Give `rank_by` too.")
    check_memory(distances, plan, work)
    overview, histogram, sample = survey(distances, 10**subject.exponent, work.uncounted)
    if plan.method == "kmedoids":
        if limits:
            notes.append("k-medoids takes `n_clusters`, so `d_max` was not used.")
        limits = []
    elif limits is None:
        low, high = subject.floor or 0, subject.cap or np.inf
        limits = [limit for limit in usual_sweep(sample[sample < high]) if low <= limit < high]
        notes.append("No `d_max` was given, so a range that suits the distances was swept.")
    _check_clipping(subject, limits)
    work.limits.check(
        "max_memory", 60 * n * len(limits), "The labels need", "Give fewer values of `d_max`."
    )

    own = [shift_decimal(limit, -subject.exponent) for limit in limits]
    radius = plan.radius and shift_decimal(plan.radius, -subject.exponent)
    found = partition_all(
        distances, own, plan.model_copy(update={"radius": radius}), work.part(0.95)
    )
    work.limits.check(
        "max_memory", 2500 * sum(map(len, found)), "So many clusters need", "Give a larger `d_max`."
    )
    partitions = []
    for clusters, limit in zip_longest(found, limits):
        partitions.append(
            tabulate(clusters, limit, subject, plan, members=n * len(found) <= _LISTED)
        )
        work.advance(0.05 / len(found))

    if trimmed := weighted_score(subject, plan)[1]:
        notes.append(f"{trimmed} structures with outlying scores do not count in the ranking.")
    if any(each.sampled for partition in partitions for each in partition.clusters):
        notes.append(
            f"In clusters of more than {EXACT:,} structures, the mean distance and medoid come "
            "from a sample. Diameters are exact."
        )
    if subject.cap is not None and plan.method in ("average", "gromos"):
        notes.append(
            f"Distances above {subject.cap:g} Å were clipped, which lowers those in wide clusters."
        )
    return Clustering(
        n_structures=n,
        unit=subject.unit,
        method=plan.method,
        fit=subject.atoms.measure.fit if subject.atoms else None,
        partitions=partitions,
        counts=[Count(d_max=each.d_max, n_clusters=each.n_clusters) for each in partitions],
        histogram=histogram,
        overview=overview,
        structure_labels=list(frames.labels) if frames.labels else None,
        frames=None if frames.numbers[-1] == n - 1 else frames.numbers.tolist(),
        origins=_origins(frames),
        reference=reference_name,
        reference_distances=None if subject.reference is None else _nullable(subject.reference),
        scores={name: _nullable(values) for name, values in subject.scores.items()},
        rank_by=plan.rank_by or {},
        notes=notes + _extremes(subject, partitions, sample, len(overview.structures) < n),
    )


def _origins(frames: Frames) -> Origins:
    return Origins.model_construct(
        run_starts=frames.run_starts.tolist(),
        files=list(frames.files),
        file_starts=frames.file_starts.tolist(),
        times=None if frames.times is None else _nullable(frames.times),
    )


def _nullable(values: np.ndarray) -> list[float | None]:
    return [value if isfinite(value) else None for value in values.tolist()]


def _extremes(
    subject: Subject, partitions: list[Partition], sample: np.ndarray, sampled: bool
) -> list[str]:
    """Say so if a partition tells nothing, which a mistaken unit is the usual cause of."""
    n, symbol, notes = len(subject.distances), _SYMBOLS[subject.unit], []
    about = "about " if sampled else ""
    for count, outcome in (
        (1, "all structures fall into one cluster"),
        (n, "every structure is a singleton"),
    ):
        limits = [
            f"{each.d_max:g}" for each in partitions if each.d_max and each.n_clusters == count
        ]
        if limits and sample.size:
            hint = " If they are in nm, give unit=nm." if count == 1 and not subject.unit else ""
            notes.append(
                f"At d_max={', '.join(limits)} {outcome}: the distances range from "
                f"{about}{sample.min():.3g} to {sample.max():.3g}{symbol}.{hint}"
            )
    return notes
