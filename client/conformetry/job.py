"""Following a job, and fetching what it made."""

import io
import json
import os
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from secrets import token_hex
from typing import IO, Any, Generic, TypeVar

import httpx

from conformetry.connection import Connection
from conformetry.errors import JobCancelledError, JobError

ResultT = TypeVar("ResultT")


class Job(Generic[ResultT]):
    """A job on the server. `state` is its JSON as last seen."""

    def __init__(
        self,
        connection: Connection,
        state: dict[str, Any],
        read_result: Callable[["Job[Any]"], ResultT],
    ) -> None:
        self._connection, self.state, self._read_result = connection, state, read_result
        self.id: str = state["id"]

    def __repr__(self) -> str:
        return f"<Job {self.id}: {self.state['kind']}, {self.state['status']}>"

    @property
    def _ended(self) -> bool:
        return self.state["status"] not in ("queued", "running")

    @property
    def status(self) -> str:
        """Asked anew, until the job has ended."""
        if not self._ended:
            self.state = self._connection.request("GET", f"jobs/{self.id}").json()
        return str(self.state["status"])

    def result(self, timeout: float | None = None) -> ResultT:
        """Wait for the result. A timeout leaves the job running."""
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        while not self._ended or (
            self.state["status"] == "succeeded" and not self.state.get("result")
        ):
            wait = max(min(self._connection.poll_seconds, deadline - time.monotonic()), 0)
            self.state = self._connection.request(
                "GET", f"jobs/{self.id}", headers={"Prefer": f"wait={wait:f}"}
            ).json()
            if self._connection.progress:
                ahead = self.state["queue_position"]
                self._connection.progress(
                    self.state["status"] if ahead is None else f"queued behind {ahead}",
                    self.state["progress"],
                )
            if not self._ended and time.monotonic() >= deadline:
                raise TimeoutError(f"Job {self.id} is still {self.state['status']}.")
        if self.state["status"] == "cancelled":
            raise JobCancelledError(f"Job {self.id} was cancelled.")
        if error := self.state["error"]:
            raise JobError(error["detail"], error["status"])
        return self._read_result(self)

    def cancel(self) -> None:
        """Stop the job, unless it has ended."""
        self.state = self._connection.request("POST", f"jobs/{self.id}/cancel").json()

    def delete(self) -> None:
        """Remove the job, with its result and files."""
        self._connection.request("DELETE", f"jobs/{self.id}")

    def _fetch(self, name: str, file: IO[bytes]) -> None:
        def send() -> httpx.Response:
            file.seek(0)
            with self._connection.http.stream("GET", f"jobs/{self.id}/files/{name}") as response:
                if response.is_success:
                    file.writelines(response.iter_bytes())
                else:
                    response.read()
            return response

        self._connection.insist(send)

    def array(self, name: str) -> Any:
        """A `.npy` download as a NumPy array."""
        import numpy as np

        self._fetch(name, buffer := io.BytesIO())
        buffer.seek(0)
        return np.load(buffer)

    def download(
        self, folder: str | os.PathLike[str], names: Iterable[str] | None = None
    ) -> list[Path]:
        """Wait, then save some downloads, or all of them with `result.json`."""
        self.result()
        Path(folder).mkdir(parents=True, exist_ok=True)
        paths = [
            Path(folder, Path(name).name) for name in names or ["result.json", *self.state["files"]]
        ]
        for path in paths:
            if path.name == "result.json":
                path.write_text(json.dumps(self.state["result"]), "utf-8")
                continue
            draft = path.with_name(f".{path.name}.{token_hex(4)}")
            try:
                with draft.open("wb") as file:
                    self._fetch(path.name, file)
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)
        return paths
