"""The downloads that are made from a clustering's result."""

from collections.abc import Sequence
from functools import partial
from itertools import chain

from core.clustering.results import Clustering, Partition, Spread
from core.work import spans
from workers.kinds.kind import Exports
from workers.kinds.spreadsheets import to_csv

_FIELDS = (
    "id size population diameter mean_distance min_distance medoid medoid_frame medoid_label "
    "sampled rank rank_score"
)


def _origins(result: Clustering) -> dict[str, Sequence[object]]:
    """Columns that trace each structure to its place in the files."""
    if not (frames := result.traced_frames()):
        return {}
    return {
        "run": frames.runs.tolist(),
        "frame_in_file": frames.numbers_in_file.tolist(),
        "time": (result.origins and result.origins.times) or [None] * len(frames),
        "file": [frames.files[file] for file in frames.file_of(frames.numbers).tolist()],
    }


def _labels(result: Clustering) -> str:
    numbers = range(result.n_structures)
    columns: dict[str, Sequence[object]] = {"structure": numbers, "frame": result.frames or numbers}
    columns |= {
        result.file_name("cluster", partition): partition.labels for partition in result.partitions
    }
    if result.structure_labels:
        columns["name"] = result.structure_labels
    columns |= _origins(result)
    return to_csv(list(columns), zip(*columns.values(), strict=True))


def _clusters(result: Clustering) -> str:
    def cells(spread: Spread | None) -> list[float | None]:
        return [spread.min, spread.mean, spread.max] if spread else [None] * 3

    origins = _origins(result)
    measured = ["reference", *result.scores] if result.reference else list(result.scores)
    header = [
        "d_max",
        *_FIELDS.split(),
        *(f"{name}_{part}" for name in measured for part in Spread.model_fields),
        *(f"medoid_{name}" for name in origins),
    ]
    rows = (
        chain(
            [partition.d_max],
            (getattr(cluster, name) for name in _FIELDS.split()),
            cells(cluster.reference) if result.reference else [],
            *(cells(cluster.scores.get(name)) for name in result.scores),
            (column[cluster.medoid] for column in origins.values()),
        )
        for partition in result.partitions
        for cluster in partition.clusters
    )
    return to_csv(header, rows)


def _index(result: Clustering, partition: Partition) -> str:
    """As `gmx cluster -clndx` writes, for `gmx extract-cluster`: frames count from 1."""
    members: list[list[int]] = [[] for _ in partition.clusters]
    for frame, label in zip(
        result.frames or range(result.n_structures), partition.labels, strict=True
    ):
        members[label].append(frame + 1)
    lines = []
    for number, frames in enumerate(members, 1):
        lines.append(f"[ Cluster_{number:04d} ]")
        lines += [" ".join(map(str, frames[start:stop])) for start, stop in spans(len(frames), 15)]
    return "\n".join([*lines, ""])


def exports(result: Clustering) -> Exports:
    """Labels and the table as CSV, and an index file for each partition."""
    tables: Exports = {
        "labels.csv": partial(_labels, result),
        "clusters.csv": partial(_clusters, result),
    }
    return tables | {
        f"{result.file_name('clusters', each)}.ndx": partial(_index, result, each)
        for each in result.partitions
    }
