"""Submitting jobs."""

import json
import os
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from secrets import token_hex
from typing import Any, cast

from conformetry.connection import Connection, Progress, locate
from conformetry.job import Job
from conformetry.kinds import KINDS, with_keywords
from conformetry.results import (
    ClusterResult,
    CompareResult,
    EntropyResult,
    NeighboursResult,
    Result,
    RigidResult,
    RmsdResult,
    read_result,
)
from conformetry.sources import Dataset, Source, as_source

_ROLES = {name: role for kind in KINDS.values() for name, role in kind["files"].items()}
_STREAMED = 1 << 24
"""A larger file goes up on its own, as a stream."""


class Client:
    """A connection to a server.

    Data is a path, a list of paths, a NumPy array, a data frame, a list of rows or a `Dataset`.
    Options are those of the HTTP API. Without arguments, the server is the one in CONFORMETRY_URL,
    that of `conformetry login`, or the one that this user runs on this machine.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        retry_seconds: float = 300,
        progress: Progress | None = None,
        reuse: bool = True,
    ) -> None:
        self._connection = Connection(*locate(url, token), retry_seconds)
        self.url, self.progress, self._reuse = self._connection.url, progress, reuse

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.http.close()

    @property
    def progress(self) -> Progress | None:
        """A function that is told of uploads and of jobs that are waited for."""
        return self._connection.progress

    @progress.setter
    def progress(self, function: Progress | None) -> None:
        self._connection.progress = function

    @with_keywords
    def entropy(self, data: Any, **options: Any) -> EntropyResult:
        """The conformational entropy of torsions, or of a trajectory with its `topology`."""
        return cast(EntropyResult, self._run("entropy", data, options))

    @with_keywords
    def compare(self, first: Any, second: Any, **options: Any) -> CompareResult:
        """The entropy of a second state minus that of a first."""
        return cast(CompareResult, self._run("compare", first, options | {"other": second}))

    @with_keywords
    def rigid(self, data: Any, **options: Any) -> RigidResult:
        """The translational and rotational entropy of a `body`, or of positions and quaternions."""
        return cast(RigidResult, self._run("rigid", data, options))

    @with_keywords
    def cluster(
        self, data: Any, d_max: float | Iterable[float] | None = None, **options: Any
    ) -> ClusterResult:
        """Cluster a matrix of distances, structures or poses."""
        return cast(ClusterResult, self._run("cluster", data, options | {"d_max": d_max}))

    @with_keywords
    def rmsd(self, data: Any, **options: Any) -> RmsdResult:
        """All pairwise RMSDs of structures or poses."""
        return cast(RmsdResult, self._run("rmsd", data, options))

    @with_keywords
    def neighbours(self, data: Any, **options: Any) -> NeighboursResult:
        """Each frame's k nearest neighbours."""
        return cast(NeighboursResult, self._run("neighbours", data, options))

    def submit(self, kind: str, data: Any, **options: Any) -> Job[Any]:
        """Start a job of a kind, such as "entropy", without waiting for it."""
        return self._submit(kind, data, options, 0)

    def submit_many(self, kind: str, inputs: Iterable[Any], **options: Any) -> list[Job[Any]]:
        """Start one job for each input, with the same options."""
        return [self.submit(kind, data, **options) for data in inputs]

    def job(self, job_id: str) -> Job[Any]:
        """Take up a job by its id."""
        return self._job(self._connection.request("GET", f"jobs/{job_id}").json())

    def jobs(self, limit: int | None = 50, **filters: str) -> list[Job[Any]]:
        """Your jobs, newest first, by `status` or `kind` if given."""

        def pages(query: dict[str, Any]) -> Iterator[dict[str, Any]]:
            while query.get("before", True):
                page = self._connection.request("GET", "jobs", params=query).json()
                yield from page["jobs"]
                query["before"] = page["next"]

        return [
            self._job(state)
            for state in islice(pages({"limit": min(limit or 1000, 1000), **filters}), limit)
        ]

    def info(self) -> dict[str, Any]:
        """The server's version, limits and formats."""
        return dict(self._connection.request("GET", "info").json())

    def upload(self, data: Any) -> Dataset:
        """Store a file for many jobs, and learn how it is read."""
        return self._upload(as_source(data, "data", labelled=_is_square(data)), 60)

    def _job(self, state: dict[str, Any]) -> Job[Any]:
        return Job(self._connection, state, read_result)

    def _run(self, kind: str, data: Any, options: dict[str, Any]) -> Any:
        return self._submit(kind, data, options, self._connection.poll_seconds).result()

    def _upload(self, source: Source, wait: float) -> Dataset:
        def blocks() -> Iterator[bytes]:
            sent = 0
            for block in source.blocks():
                yield block
                sent += len(block)
                if self.progress:
                    self.progress("uploading", sent / source.size)

        headers = {
            "Idempotency-Key": token_hex(16),
            "Content-Length": str(source.size),
            "Prefer": f"wait={wait}",
        }
        post = self._connection.http.post
        response = self._connection.insist(
            lambda: post(
                "datasets", params={"filename": source.name}, content=blocks(), headers=headers
            )
        )
        return Dataset.model_validate_json(response.content)

    def _submit(self, kind: str, data: Any, options: dict[str, Any], wait: float) -> Job[Any]:
        if kind not in KINDS:
            raise ValueError(f"The kinds of job are {', '.join(KINDS)}.")
        parts: list[tuple[str, tuple[str | None, str | bytes]]] = []
        streamed: list[Dataset] = []
        try:
            for name, value in {"file": data, **options}.items():
                for each in _entries(name, value):
                    if isinstance(each, Source) and each.size > _STREAMED:
                        streamed.append(self._upload(each, 0))
                        each = streamed[-1].id
                    parts.append(
                        (
                            name,
                            (each.name, b"".join(each.blocks()))
                            if isinstance(each, Source)
                            else (None, each),
                        )
                    )
            # With this key, a request that is sent again finds the job that it has already made.
            headers = {"Idempotency-Key": token_hex(16), "Prefer": f"wait={wait}"}
            headers |= {} if self._reuse else {"Cache-Control": "no-cache"}
            return self._job(
                self._connection.request(
                    "POST", KINDS[kind]["path"], files=parts, headers=headers
                ).json(),
            )
        finally:
            for dataset in streamed:
                self._connection.request("DELETE", f"datasets/{dataset.id}")


def _is_square(data: Any) -> bool:
    shape: tuple[int, ...] = getattr(data, "shape", ())
    return len(shape) == 2 and len(set(shape)) == 1


def _entries(name: str, value: Any) -> list[Source | str]:
    """The form fields for one argument."""
    if value is None:
        return []
    if name not in _ROLES or isinstance(value, int):
        return [
            value
            if isinstance(value, str)
            else json.dumps(
                value, default=lambda each: each.tolist() if hasattr(each, "tolist") else list(each)
            )
        ]
    if isinstance(value, (Dataset, Job, Result)):
        return [value.job.id if isinstance(value, Result) else value.id]
    first = value[0] if isinstance(value, (list, tuple)) and value and name != "labels" else None
    # A run of angles is a table, but a run of weights is one row of numbers.
    is_run = getattr(first, "ndim", 0) > (0 if name.endswith("weights") else 1)
    if isinstance(first, (str, os.PathLike, Dataset)) or is_run:
        return [
            entry
            for number, each in enumerate(value)
            for entry in (
                [each] if _is_name(name, each) else _file(each, f"run{number}", labelled=False)
            )
        ]
    if _is_name(name, value):
        return [value]
    return _file(
        value, "data" if name == "file" else name, labelled=name == "scores" or _is_square(value)
    )


def _is_name(role: str, value: Any) -> bool:
    """Whether a value is text for the server to read, such as a column's name, and no file."""
    is_text = _ROLES[role]["by_name"] and isinstance(value, str)
    return bool(is_text and not Path(value).expanduser().is_file())


def _file(data: Any, name: str, *, labelled: bool) -> list[Source | str]:
    return [data.id if isinstance(data, Dataset) else as_source(data, name, labelled=labelled)]
