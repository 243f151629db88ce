"""The front door: one call for each thing that the science does.

Each takes typed data from a reader, or a bare array, and its options as keywords. Those are the
API's, and are checked in the same way. Bare angles are in radians, and bare lengths in ångström.

>>> entropy(np.random.default_rng(0).vonmises(0, 8, (1000, 2)), temperature=310).entropy
>>> cluster(read_coordinates([Upload(path, "poses.sdf", cache)]).data, d_max=2).partitions
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from core.clustering.options import ClusterPlan
from core.clustering.report import report
from core.clustering.results import Clustering
from core.clustering.subjects import subject_of
from core.entropy.compare import difference
from core.entropy.options import Estimation, Plan
from core.entropy.results import Comparison, RigidBody, Study
from core.entropy.rigid import rigid_body
from core.entropy.study import Labelling, study
from core.model.angles import Angles
from core.model.coordinates import Body, Coordinates
from core.model.distances import Distances
from core.model.motion import Motion
from core.neighbours.lists import Neighbours, neighbour_lists
from core.neighbours.options import Search
from core.readers.inputs import read_angles, read_coordinates, read_reference, read_subject
from core.readers.labels import read_labels
from core.readers.motion import read_body
from core.readers.scores import read_scores
from core.readers.upload import Upload
from core.rmsd.all_pairs import Store, all_pairs
from core.rmsd.motion import relative_motion
from core.rmsd.results import PairwiseRmsd
from core.work import SERIAL, Work

__all__ = [
    "Upload",
    "cluster",
    "compare",
    "entropy",
    "neighbours",
    "read_angles",
    "read_body",
    "read_coordinates",
    "read_labels",
    "read_reference",
    "read_scores",
    "read_subject",
    "rigid",
    "rmsd",
    "stream_rmsd",
]


def _angles(data: Angles | ArrayLike) -> Angles:
    return data if isinstance(data, Angles) else Angles.of(data)


def _coordinates(data: Coordinates | ArrayLike) -> Coordinates:
    return data if isinstance(data, Coordinates) else Coordinates.of(data)


def entropy(
    angles: Angles | ArrayLike,
    *,
    states: tuple[ArrayLike, Sequence[str]] | None = None,
    work: Work = SERIAL,
    **options: Any,
) -> Study:
    """The conformational entropy of angles shaped (frames, columns). See `Plan` for the options.

    `states` is each frame's state, or -1 for none, and the states' names.
    """
    labelling = states and Labelling(np.asarray(states[0], np.intp), states[1])
    return study(_angles(angles), Plan(**options), labelling, work)


def compare(
    first: Angles | ArrayLike, second: Angles | ArrayLike, *, work: Work = SERIAL, **options: Any
) -> Comparison:
    """The entropy of a second state minus that of a first. See `Plan` for the options."""
    return difference(_angles(first), _angles(second), Plan(**options), work)


def rigid(body: Motion | Body, *, work: Work = SERIAL, **options: Any) -> RigidBody:
    """The entropy of a body's translation and rotation. See `Estimation` for the options."""
    motion = relative_motion(body) if isinstance(body, Body) else body
    result = rigid_body(motion, Estimation(**options), work)
    if isinstance(body, Body) and not result.rotation:
        result.notes.insert(
            0, "The body is a point or a line, so only its translation was estimated."
        )
    return result


def cluster(
    data: Distances | Coordinates | Angles | ArrayLike,
    *,
    scores: Mapping[str, ArrayLike] | None = None,
    reference: Coordinates | int | str | None = None,
    work: Work = SERIAL,
    **options: Any,
) -> Clustering:
    """Cluster a square or condensed matrix, or (frames, atoms, 3). See `ClusterPlan`."""
    plan = ClusterPlan(**options)
    if not isinstance(data, Distances | Coordinates | Angles):
        data = (
            Coordinates.of(data) if np.ndim(data) == 3 else Distances.of(data, work=work.uncounted)
        )
    return report(subject_of(data, plan.fit, work.uncounted), plan, scores or {}, reference, work)


def stream_rmsd(
    data: Coordinates | ArrayLike, store: Store, *, fit: bool | None = None, work: Work = SERIAL
) -> PairwiseRmsd:
    """Hand all pairwise RMSDs to `store` in pieces, and summarise them."""
    return all_pairs(_coordinates(data), fit, store, work)


def rmsd(
    data: Coordinates | ArrayLike, *, fit: bool | None = None, work: Work = SERIAL
) -> NDArray[np.float32]:
    """All pairwise RMSDs of positions shaped (frames, atoms, 3): condensed, in scipy's order."""
    coordinates = _coordinates(data)
    values = np.empty(len(coordinates) * (len(coordinates) - 1) // 2, np.float32)

    def store(start: int, band: NDArray[np.float32]) -> None:
        values[start : start + len(band)] = band

    stream_rmsd(coordinates, store, fit=fit, work=work)
    return values


def neighbours(
    angles: Angles | ArrayLike,
    *,
    allocate: Callable[[str, tuple[int, int], DTypeLike], NDArray[Any]] | None = None,
    work: Work = SERIAL,
    **options: Any,
) -> Neighbours:
    """Each frame's k nearest others. `allocate` may supply the arrays, by name, shape and type."""
    allocate = allocate or (lambda _, shape, dtype: np.empty(shape, dtype))
    return neighbour_lists(_angles(angles), Search(**options), allocate, work)
