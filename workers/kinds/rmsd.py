"""`POST /v1/rmsd`."""

import os

import numpy as np
from numpy.typing import NDArray

from core.readers.options import FrameOptions
from core.rmsd.options import Superposition
from core.rmsd.results import PairwiseRmsd
from workers.kinds.kind import TOPOLOGY, Context, Kind, Result, Role


class RmsdOptions(Superposition, FrameOptions):
    """All RMSDs of structures or poses in ångström, as `rmsd.npy`: condensed, in scipy's order."""


class RmsdResult(Result, PairwiseRmsd):
    """The matrix itself is the download `rmsd.npy`."""


def _run(options: RmsdOptions, context: Context) -> RmsdResult:
    from core.api import read_coordinates, stream_rmsd

    reading, computing = context.work.split(1, 9)
    read = read_coordinates(*context.files(), reading, **options.those_of(FrameOptions))
    n = len(read.data)
    offset = context.array("rmsd.npy", (n * (n - 1) // 2,), np.float32).offset

    def store(start: int, values: NDArray[np.float32]) -> None:
        # Written, not mapped: workers on other machines may share a page of the file.
        with context.path("rmsd.npy").open("r+b") as file:
            file.seek(offset + values.itemsize * start)
            file.write(values.data)
            if context.helping:
                file.flush()
                os.fsync(file.fileno())

    summary = stream_rmsd(read.data, store, fit=options.fit, work=computing)
    return context.result(RmsdResult, options, read.reading, summary)


RMSD = Kind(
    name="rmsd",
    path="rmsd",
    summary="Pairwise RMSD",
    options=RmsdOptions,
    result=RmsdResult,
    roles={"file": Role("Structures, trajectories or poses.", many=True), "topology": TOPOLOGY},
    label="RMSD",
    primary=("selection", "fit", "begin", "end"),
    examples=("md.xtc -t md.pdb --selection backbone -o results",),
    run=_run,
    cost=lambda options, size: size / options.stride / 2e6,
)
