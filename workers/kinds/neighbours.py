"""`POST /v1/neighbours`."""

from pydantic import Field

from core.model.report import Report
from core.neighbours.options import Search
from core.readers.options import AngleOptions
from workers.kinds.kind import TOPOLOGY, Context, Kind, Result, Role


class NeighboursOptions(Search, AngleOptions):
    """Each frame's k nearest other frames, as `indices.npy` and `distances.npy`, nearest first."""


class NeighboursResult(Result):
    """Distances are in the input's unit."""

    n_frames: int
    k: int
    mean_distances: list[float] = Field(description="To the first, second... neighbour.")


def _run(options: NeighboursOptions, context: Context) -> NeighboursResult:
    from core.api import neighbours, read_angles

    reading, searching = context.work.split(1, 4)
    read = read_angles(*context.files(), reading, **options.those_of(AngleOptions), weights="none")
    found = neighbours(
        read.data,
        allocate=lambda name, shape, dtype: context.array(f"{name}.npy", shape, dtype),
        work=searching,
        **options.those_of(Search),
    )
    return context.result(
        NeighboursResult,
        options,
        read.reading,
        Report(),
        n_frames=len(read.data),
        k=options.k,
        mean_distances=found.distances.mean(axis=0).tolist(),
    )


NEIGHBOURS = Kind(
    name="neighbours",
    path="neighbours",
    summary="Nearest neighbours",
    options=NeighboursOptions,
    result=NeighboursResult,
    roles={"file": Role("Tables of angles, or structures.", many=True), "topology": TOPOLOGY},
    label="Neighbours",
    primary=("k", "period"),
    examples=("angles.npy -k 10 -o results",),
    run=_run,
    cost=lambda options, size: size * options.k / (1e8 if options.algorithm != "naive" else 5e6),
)
