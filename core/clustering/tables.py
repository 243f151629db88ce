"""The paper's tables: each cluster's distances and scores, and a ranking."""

from math import isfinite

import numpy as np
from numpy.typing import NDArray

from core.clustering.options import Ranking
from core.clustering.partition import Clusters, to_labels
from core.clustering.results import Cluster, Partition, Spread
from core.clustering.subjects import Subject
from core.model.arrays import Indices
from core.model.units import shift_decimal

Floats = NDArray[np.float64]
_DEVIATION = 1.4826
"""A normal distribution's standard deviation, in median absolute deviations."""


def weighted_score(subject: Subject, ranking: Ranking) -> tuple[Floats, int]:
    """Equations 2 and 3 for each structure, NaN where it does not count, and the number trimmed."""
    total, outliers = np.zeros(len(subject.frames)), np.zeros(len(subject.frames), bool)
    for name, weight in (ranking.rank_by or {}).items():
        total += weight * (values := subject.scores[name])
        if ranking.trim:
            gaps = np.abs(values - np.nanmedian(values))
            usual = _DEVIATION * np.nanmedian(gaps) or np.nanmean(gaps)
            outliers |= gaps > ranking.trim * usual
    return np.where(outliers, np.nan, total), int(outliers.sum())


def _spreads(values: Floats, order: Indices, starts: Indices) -> list[Spread | None]:
    values = np.where(np.isfinite(values), values, np.nan)[order]
    counts = np.add.reduceat(~np.isnan(values), starts, dtype=np.intp)
    means = np.add.reduceat(np.nan_to_num(values), starts) / np.maximum(counts, 1)
    rows = np.transpose(
        [counts, np.fmin.reduceat(values, starts), means, np.fmax.reduceat(values, starts)]
    )
    return [
        Spread(min=low, mean=mean, max=high) if count else None
        for count, low, mean, high in rows.tolist()
    ]


def tabulate(
    measured: Clusters, d_max: float | None, subject: Subject, ranking: Ranking, *, members: bool
) -> Partition:
    """Order the clusters by size, then by first member, and describe each."""
    measured = sorted(measured, key=lambda each: (-len(each.members), each.members[0]))
    sizes = np.array([len(each.members) for each in measured])
    order, starts = np.concatenate([each.members for each in measured]), np.cumsum(sizes) - sizes
    scores = {name: _spreads(values, order, starts) for name, values in subject.scores.items()}
    reference = None if subject.reference is None else _spreads(subject.reference, order, starts)
    means: dict[int, float] = {}
    if ranking.rank_by:
        covered = starts < ranking.coverage * len(order) - 1e-9
        spreads = _spreads(weighted_score(subject, ranking)[0], order, starts)
        means = {i: spread.mean for i, spread in enumerate(spreads) if spread and covered[i]}
    ranks = {i: rank for rank, i in enumerate(sorted(means, key=means.__getitem__), 1)}

    def length(value: float) -> float | None:
        return shift_decimal(value, subject.exponent) if isfinite(value) else None

    clusters = []
    for i, (indices, diameter, cohesion) in enumerate(measured):
        medoid = int(indices[cohesion.medoid])
        clusters.append(
            Cluster(
                id=i,
                size=len(indices),
                population=len(indices) / len(order),
                diameter=length(diameter),
                mean_distance=length(min(cohesion.mean, diameter)),
                min_distance=length(cohesion.smallest),
                medoid=medoid,
                medoid_label=subject.frames.labels[medoid] if subject.frames.labels else None,
                medoid_frame=int(subject.frames.numbers[medoid]),
                sampled=cohesion.sampled,
                members=indices.tolist() if members else None,
                reference=reference[i] if reference else None,
                scores={name: spread for name, spreads in scores.items() if (spread := spreads[i])},
                rank=ranks.get(i),
                rank_score=means.get(i),
            )
        )
    return Partition(
        d_max=d_max,
        n_clusters=len(measured),
        labels=to_labels(measured).tolist(),
        clusters=clusters,
        ranking=list(ranks),
    )
