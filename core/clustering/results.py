"""Clusters as they are reported."""

from typing import Literal

import numpy as np
from pydantic import BaseModel, Field

from core.clustering.options import Method
from core.model.frames import Frames
from core.model.report import Report

Unit = Literal["angstrom", "degrees"]


class Spread(BaseModel):
    """A quantity over a cluster's members."""

    min: float
    mean: float
    max: float


class Cluster(BaseModel):
    """Structures are numbered from 0, in the order in which they were used."""

    id: int
    size: int
    population: float
    diameter: float | None = Field(description="The largest pairwise distance; null if infinite.")
    mean_distance: float | None
    min_distance: float | None
    medoid: int
    medoid_label: str | None
    medoid_frame: int = Field(description="Its frame among all that the files hold, from 0.")
    sampled: bool = Field(description="Whether mean, minimum and medoid come from a sample.")
    members: list[int] | None = Field(description="Null in very large results; see `labels`.")
    reference: Spread | None = Field(description="The distances to the reference.")
    scores: dict[str, Spread]
    rank: int | None = Field(description="From 1, for the lowest `rank_score`.")
    rank_score: float | None


class Partition(BaseModel):
    """The clusters for one `d_max`, largest first."""

    d_max: float | None
    n_clusters: int
    labels: list[int] = Field(description="Each structure's cluster.")
    clusters: list[Cluster]
    ranking: list[int] = Field(description="The ranked clusters, best first.")


class Count(BaseModel):
    """The number of clusters at one `d_max`."""

    d_max: float | None
    n_clusters: int


class Histogram(BaseModel):
    """Of the pairwise distances among the `overview`'s structures."""

    edges: list[float]
    counts: list[int]


class Overview(BaseModel):
    """All the structures, or an even sample of many, for the figures."""

    structures: list[int]
    distances: list[float] = Field(description="Condensed, in scipy's order.")
    map: list[tuple[float, float]] = Field(description="By classical multidimensional scaling.")


class Origins(BaseModel):
    """Where the structures come from. Frames are numbered as if their files were joined."""

    run_starts: list[int] = Field(description="The frame at which each run starts.")
    files: list[str]
    file_starts: list[int] = Field(description="The frame at which each file starts.")
    times: list[float | None] | None = Field(description="Each structure's, in ps, where known.")


class Clustering(Report):
    """Lengths are in `unit`, or in the matrix's own numbers if that is null."""

    n_structures: int
    unit: Unit | None
    method: Method
    fit: bool | None = Field(None, description="For coordinates: whether pairs were superposed.")
    partitions: list[Partition]
    counts: list[Count]
    histogram: Histogram
    overview: Overview
    structure_labels: list[str] | None
    frames: list[int] | None = Field(description="Each structure's frame, if some were left out.")
    origins: Origins | None = Field(None, description="Null in results from version 0.1.")
    reference: str | None = Field(description="What the reference was.")
    reference_distances: list[float | None] | None
    scores: dict[str, list[float | None]]
    rank_by: dict[str, float]

    def file_name(self, stem: str, partition: Partition) -> str:
        """A name for something of one partition, with its `d_max` if there are several."""
        return stem if len(self.partitions) == 1 else f"{stem}_{partition.d_max:.15g}"

    def traced_frames(self) -> Frames | None:
        """The structures' places in their runs and files, if the result has them."""
        if not self.origins:
            return None
        numbers = np.array(self.frames or range(self.n_structures))
        runs, files = np.array(self.origins.run_starts), np.array(self.origins.file_starts)
        return Frames(numbers, runs, files, self.origins.files, int(numbers[-1]) + 1)
