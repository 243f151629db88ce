"""`POST /v1/cluster`."""

from math import sqrt

from core.clustering.options import ClusterPlan
from core.clustering.results import Clustering
from core.readers.options import SubjectOptions
from workers.kinds.cluster_tables import exports
from workers.kinds.kind import TOPOLOGY, Context, Kind, Result, Role


class ClusterOptions(ClusterPlan, SubjectOptions):
    """Clusters of structures, from a matrix of distances, from coordinates or from torsions."""


class ClusterResult(Result, Clustering):
    """One partition for each `d_max`."""


def _run(options: ClusterOptions, context: Context) -> ClusterResult:
    from core.api import cluster, read_reference, read_scores, read_subject
    from core.writers.structures import representatives

    reading, clustering = context.work.split(1, 5)
    read = read_subject(*context.files(), reading, **options.those_of(SubjectOptions))
    plan, notes = options.those_of(ClusterPlan), []
    if table := context.one("scores"):
        scores, note = read_scores(table, read.data.frames, reading.uncounted)
        read.scores |= scores
        notes.append(note)
    if reference := context.one("reference"):
        plan["reference"] = read_reference(reference, read, options.selection, reading.uncounted)
    found = cluster(read.data, scores=read.scores, work=clustering, **plan)
    found.notes = notes + found.notes
    for name, text in representatives(read, found, fit=options.fit, work=reading.uncounted).items():
        context.write(name, text)
    return context.result(ClusterResult, options, read.reading, found)


def _cost(options: ClusterOptions, size: int) -> float:
    slow = options.refine or options.method not in ("geometric", "bipartition")
    return size / (5e6 if slow else 2e7) * sqrt(len(options.d_max or range(4)))


CLUSTER: Kind[ClusterOptions, ClusterResult] = Kind(
    name="cluster",
    path="cluster",
    summary="Clustering",
    options=ClusterOptions,
    result=ClusterResult,
    roles={
        "file": Role(
            "A matrix of distances; or structures, trajectories, poses or tables of angles.",
            many=True,
        ),
        "topology": TOPOLOGY,
        "reference": Role(
            "A structure or pose to measure against; or `centroid`, or a member's index or label.",
            by_name=True,
        ),
        "scores": Role("A table with a row for each structure.", inline=True),
    },
    label="Cluster",
    primary=("d_max", "method", "refine", "rank_by", "begin", "end"),
    examples=(
        "rmsd.xpm --d-max 1.5",
        "poses.sdf --d-max 2,3,4 --reference crystal.sdf",
        "md.xtc -t md.pdb --begin 500ps",
    ),
    run=_run,
    cost=_cost,
    exports=exports,
)
