"""The client for a Conformetry server.

>>> from conformetry import Client
>>> Client().entropy("angles.csv").entropy
"""

from conformetry.client import Client
from conformetry.errors import ConformetryError, JobCancelledError, JobError, UnreachableError
from conformetry.job import Job
from conformetry.results import (
    ClusterResult,
    CompareResult,
    EntropyResult,
    NeighboursResult,
    Result,
    RigidResult,
    RmsdResult,
)
from conformetry.sources import Dataset

__all__ = [
    "Client",
    "ClusterResult",
    "CompareResult",
    "ConformetryError",
    "Dataset",
    "EntropyResult",
    "Job",
    "JobCancelledError",
    "JobError",
    "NeighboursResult",
    "Result",
    "RigidResult",
    "RmsdResult",
    "UnreachableError",
]
