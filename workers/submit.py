"""Accepting a job."""

import hashlib
import json
from collections.abc import Sequence
from secrets import token_hex
from typing import Any

from celery import Celery
from pydantic import BaseModel, TypeAdapter

from core.errors import InputError
from workers.broker import announce
from workers.files import Files, Incoming
from workers.kinds.kind import Kind
from workers.logs import event
from workers.records import VERSION, Input, Record
from workers.store import Store

_SMALL_SECONDS = 2
_INPUTS = TypeAdapter(list[Input])


def submit(
    store: Store,
    files: Files,
    celery: Celery,
    *,
    owner: str,
    kind: Kind[Any, Any],
    options: BaseModel,
    sources: Sequence[Incoming | Input],
    key: str | None = None,
    reuse: bool = True,
) -> Record:
    """Record a job and queue it, or give it the result of the member's identical earlier job."""
    inputs = [source.stored() if isinstance(source, Incoming) else source for source in sources]
    seconds = kind.cost(options, sum(each.size for each in inputs))
    job = {
        "id": token_hex(12),
        "kind": kind.name,
        "shelf": kind.shelf,
        "owner": owner,
        "lane": "small" if seconds <= _SMALL_SECONDS else "large",
        "options": options.model_dump_json(round_trip=True),
        "inputs": _INPUTS.dump_json(inputs).decode(),
    }
    job["request"] = _hash(VERSION, owner, kind.name, job["options"], job["inputs"])
    if key:
        job["key"] = _hash(owner, key)

    with files.taking_in([source for source in sources if isinstance(source, Incoming)]):
        for each in inputs:
            if not files.upload(each).path.exists():
                raise InputError(f"{each.name} has been deleted. Upload it again.")
        outcome, value = store.submit(job, {each.sha256: each.size for each in inputs}, reuse=reuse)
    if outcome == "conflict":
        raise InputError("This Idempotency-Key was used for a different request. Use a new key.")
    if isinstance(value, int):
        cure = (
            "Wait for some to end."
            if outcome == "max_queued_jobs"
            else "Delete old jobs and datasets."
        )
        store.settings.check(outcome, value, "You would have", cure)
    record: Record = value
    if outcome == "accepted" and record.status == "queued":
        announce(celery, record.lane, record.id)
        event("queued", job=record.id, kind=kind.name, member=owner, lane=record.lane)
    return record


def _hash(*parts: str) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()
