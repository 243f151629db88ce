"""`POST /v1/rmsd`."""

import os
from typing import Literal

import numpy as np
from pydantic import Field

from core.work import Work
from workers.kinds.fields import FrameOptions
from workers.kinds.kind import TOPOLOGY, Context, Kind, Result, Role


class RmsdOptions(FrameOptions):
    """All RMSDs of structures or poses in ångström, as `rmsd.npy`: condensed, in scipy's order."""

    fit: bool | None = Field(
        None, description="Superpose each pair. By default structures are, and poses are not."
    )


class RmsdResult(Result):
    """The matrix itself is the download `rmsd.npy`."""

    n_structures: int
    unit: Literal["angstrom"]
    fit: bool
    min: float | None
    mean: float | None
    max: float | None
    structure_labels: list[str] | None


def _run(options: RmsdOptions, context: Context) -> RmsdResult:
    from core.clustering.subjects import of_coordinates
    from core.rmsd.frames import band_start

    reading, computing = context.work.split(1, 9)
    uploads, topology = context.uploads["file"], context.one("topology")
    subject = of_coordinates(
        uploads,
        topology,
        reading,
        selection=options.selection,
        fit=options.fit,
        stride=options.stride,
    )
    frames = subject.frames
    assert frames
    n, members = len(frames), np.arange(len(frames))
    matrix = context.array("rmsd.npy", (n * (n - 1) // 2,), np.float32)

    def band(rows: tuple[int, int], work: Work) -> tuple[float, float, float]:
        start, stop = (band_start(n, row) for row in rows)
        values = np.empty(stop - start, np.float32)
        frames.fill(members, rows, values, work)
        # Written, not mapped: workers on other machines may share a page of the file.
        with context.path("rmsd.npy").open("r+b") as file:
            file.seek(matrix.offset + 4 * start)
            file.write(values.data)
            if context.helping:
                file.flush()
                os.fsync(file.fileno())
        return float(values.min()), float(values.sum()), float(values.max())

    bands = computing.spread(band, frames.bands(n), tuple[float, float, float])
    return RmsdResult(
        n_structures=n,
        unit="angstrom",
        fit=frames.measure.fit,
        min=min((each[0] for each in bands), default=None),
        mean=sum(each[1] for each in bands) / len(matrix) if bands else None,
        max=max((each[2] for each in bands), default=None),
        structure_labels=subject.facts.labels,
        **context.provenance(options, subject.reading, []),
    )


RMSD = Kind(
    name="rmsd",
    path="rmsd",
    summary="Pairwise RMSD",
    options=RmsdOptions,
    result=RmsdResult,
    roles={"file": Role("Structures, trajectories or poses.", many=True), "topology": TOPOLOGY},
    label="RMSD",
    primary=("selection", "fit"),
    run=_run,
    cost=lambda options, size: size / options.stride / 2e6,
)
