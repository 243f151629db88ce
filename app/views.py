"""Jobs and datasets as the API shows them."""

from datetime import datetime
from typing import Any, Literal, Self

from fastapi import Request, Response
from pydantic import BaseModel, Field

from app.downloads import download_names
from core.readers.reading import Reading
from workers.kinds.kind import Result as DatasetResult
from workers.problems import Problem
from workers.records import Input, Record, Status
from workers.store import Store


class Job[Result](BaseModel):
    """A piece of work."""

    id: str
    kind: str
    owner: str
    status: Status
    progress: float = Field(ge=0, le=1)
    queue_position: int | None = Field(
        description="While it is queued: how many jobs are ahead of it."
    )
    attempt: int = Field(description="How many times it has been started.")
    options: dict[str, Any]
    inputs: list[Input]
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    reused_from: str | None = Field(description="The identical job whose result it took over.")
    files: list[str] = Field(description="Its downloads, under `/v1/jobs/{id}/files/`.")
    error: Problem | None
    result: Result | None = Field(
        None,
        exclude_if=lambda value: value is None,
        description="Only in answer to `Prefer: wait`.",
    )

    @classmethod
    def of(cls, record: Record) -> Self:
        """The view of a record."""
        return cls.model_validate(
            vars(record) | {"queue_position": record.position, "files": download_names(record)}
        )


class Dataset(BaseModel):
    """An upload that any number of jobs can use."""

    id: str
    owner: str
    filename: str
    size: int
    sha256: str
    created_at: datetime
    status: Literal["reading", "ready", "unreadable"]
    reading: Reading | None = Field(description="How a job with no options would read it.")
    error: Problem | None = Field(
        description="Why it would not. Options such as `columns` may cure that."
    )

    @classmethod
    def of(cls, record: Record, store: Store) -> Self:
        """The view of a record."""
        result = store.result(record.id) if record.status == "succeeded" else None
        file = record.inputs[0]
        return cls(
            id=record.id,
            owner=record.owner,
            filename=file.name,
            size=file.size,
            sha256=file.sha256,
            created_at=record.created_at,
            status="ready" if result else "unreadable" if record.ended else "reading",
            reading=DatasetResult.model_validate_json(result).input if result else None,
            error=record.error,
        )


def job_response(
    record: Record,
    result: bytes | None = None,
    status: int = 200,
    headers: dict[str, str] | None = None,
) -> Response:
    """A job, with its stored result spliced in unparsed."""
    body = Job[Any].of(record).model_dump_json().encode()
    if result:
        body = b"".join([body[:-1], b',"result":', result, b"}"])
    return Response(body, status, headers, "application/json")


def location(request: Request, record: Record) -> dict[str, str]:
    """The header that says where a new record is."""
    return {"Location": f"{request.scope['root_path']}/v1/{record.shelf}/{record.id}"}
