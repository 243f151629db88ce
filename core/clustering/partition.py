"""A cluster as every method returns it."""

from typing import NamedTuple

import numpy as np

from core.clustering.pairwise import Cohesion, Pairwise
from core.model.arrays import Indices
from core.work import Work


class MeasuredCluster(NamedTuple):
    """Some structures, in ascending order, and the distances among them."""

    members: Indices
    diameter: float
    cohesion: Cohesion
    """Its medoid is a position in `members`."""


Clusters = list[MeasuredCluster]

_ALONE = Cohesion(0.0, 0.0, 0)


def single(members: Indices) -> MeasuredCluster:
    """The cluster of one structure."""
    return MeasuredCluster(members, 0.0, _ALONE)


def from_labels(distances: Pairwise, labels: Indices, work: Work) -> Clusters:
    """Measure the clusters that a method has labelled."""

    def measure(members: Indices) -> MeasuredCluster:
        if len(members) == 1:
            return single(members)
        part = work.uncounted
        subset = distances.subset(members, part)
        diameter = subset.farthest_pair(part).distance
        work.advance(len(members) / len(labels))
        return MeasuredCluster(members, diameter, subset.cohesion(part))

    order = np.argsort(labels, kind="stable")
    return [measure(part) for part in np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)]


def to_labels(partition: Clusters) -> Indices:
    """Each structure's place in the list of clusters."""
    members = np.concatenate([cluster.members for cluster in partition])
    labels = np.empty(len(members), np.intp)
    labels[members] = np.repeat(
        np.arange(len(partition)), [len(cluster.members) for cluster in partition]
    )
    return labels
