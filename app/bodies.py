"""Reading a submission: options and files from a form, or options and data from JSON."""

import re
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from fastapi import HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, ValidationError
from pydantic_core import from_json, to_json
from python_multipart.exceptions import FormParserError
from starlette.datastructures import FormData, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from app.downloads import download
from app.errors import describe
from app.service import Service
from core.errors import InputError
from workers.files import Incoming
from workers.kinds.kind import Kind
from workers.records import Input

BLOCK = 1 << 22
_MAX_FILES = 5000
_IN_MEMORY = 1 << 24


def clean_name(name: str | None) -> str:
    """A file's name without its folders or control characters. It is only ever shown."""
    return (
        re.sub(r"[\x00-\x1f\x7f\ud800-\udfff]", "", re.split(r"[/\\]", name or "")[-1])[-200:]
        or "upload"
    )


@asynccontextmanager
async def _form(request: Request, media_type: str) -> AsyncIterator[FormData]:
    if media_type == "multipart/form-data":
        parser = MultiPartParser(
            request.headers, request.stream(), max_files=_MAX_FILES, max_fields=_MAX_FILES
        )
        # A small request stays in memory. A large one must not, even if it is many small files.
        small = int(request.headers.get("content-length") or _IN_MEMORY) < _IN_MEMORY
        parser.spool_max_size = _IN_MEMORY if small else 4 * _IN_MEMORY // _MAX_FILES
        try:
            form = await parser.parse()
        except (MultiPartException, FormParserError) as error:
            raise HTTPException(400, f"The form cannot be read: {error}") from None
    else:
        form = await request.form()
    try:
        yield form
    finally:
        await form.close()


@asynccontextmanager
async def read_fields(request: Request) -> AsyncIterator[dict[str, Any]]:
    """The fields of a request, wherever they were given.

    Uploaded files last as long as the block.
    """
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if media_type.endswith("json"):
        yield _merge(request.query_params.multi_items()) | await run_in_threadpool(
            _json_fields, await request.body()
        )
    elif media_type in ("multipart/form-data", "application/x-www-form-urlencoded", ""):
        async with _form(request, media_type) as form:
            if any(name.startswith("{") for name in form):
                raise HTTPException(
                    415, "This looks like JSON. Send it with `Content-Type: application/json`."
                )
            yield _merge([*request.query_params.multi_items(), *form.multi_items()])
    else:
        raise HTTPException(
            415, "Send a multipart form or JSON. A raw file goes to POST /v1/datasets."
        )


def _merge(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A repeated field becomes a list, and an empty one counts as left out."""
    fields = defaultdict(list)
    for name, value in pairs:
        if value != "" and not (
            isinstance(value, UploadFile) and not value.filename and not value.size
        ):
            fields[name].append(value)
    return {name: values if len(values) > 1 else values[0] for name, values in fields.items()}


def _json_fields(body: bytes) -> dict[str, Any]:
    try:
        fields = from_json(body)
    except ValueError as error:
        raise HTTPException(400, f"The body is not valid JSON: {error}.") from None
    if not isinstance(fields, dict):
        raise InputError('The JSON body must be an object, such as {"data": [[...], ...]}.')
    return {name: value for name, value in fields.items() if value is not None}


def _is_id(value: Any) -> bool:
    return isinstance(value, str) and bool(re.fullmatch("[0-9a-f]{24}", value))


def _is_option(kind: Kind[Any, Any], name: str, value: Any) -> bool:
    """A field such as `reference` takes either a file or a plain value."""
    return name in kind.options.model_fields and isinstance(value, str | int) and not _is_id(value)


def _part(kind: Kind[Any, Any], name: str, value: Any) -> tuple[Any, Any]:
    """A role's field as a plain value and as files, either of which may be None.

    A role of many files may have both: `weights` can be a file, and the name of a column in it.
    """
    if _is_option(kind, name, value):
        return value, None
    if isinstance(value, list) and name in kind.roles and kind.roles[name].many:
        words = [each for each in value if isinstance(each, str) and _is_option(kind, name, each)]
        if words:
            files = [each for each in value if each not in words]
            return words if len(words) > 1 else words[0], files or None
    return None, value


def validate(kind: Kind[Any, Any], fields: dict[str, Any], service: Service) -> BaseModel:
    """The options among the fields."""
    inputs = ["dataset", "data", *kind.roles]
    options = {
        name: option
        for name, value in fields.items()
        if (option := _part(kind, name, value)[0] if name in inputs else value) is not None
    }
    try:
        validated: BaseModel = kind.options.model_validate(options, context=service.settings)
    except ValidationError as error:
        raise InputError(describe(error.errors(), [*kind.options.model_fields, *inputs])) from None
    return validated


def gather(
    kind: Kind[Any, Any],
    fields: dict[str, Any],
    service: Service,
    member: str,
    sources: list[Incoming | Input],
) -> None:
    """Append a request's inputs to `sources`: files, inline rows, and what ids stand for."""
    given = [name for name in ("file", "dataset", "data") if name in fields]
    if len(given) != 1:
        raise InputError(
            "Give the input in one way: `file` (with curl, -F file=@NAME), `dataset` (an id) "
            "or `data` (rows)."
        )
    for role, needs in kind.roles.items():
        name = given[0] if role == "file" else role
        if name not in fields or (value := _part(kind, name, fields[name])[1]) is None:
            continue
        values = value if isinstance(value, list) else [value]
        if name == "data" or (
            needs.inline and values and not isinstance(values[0], str | UploadFile)
        ):
            if not isinstance(value, list | dict) or not value:
                raise InputError(f"`{name}` must be a JSON list of rows, and not an empty one.")
            sources.append(incoming := Incoming(service.files, role, name))
            incoming.write(to_json(value, inf_nan_mode="constants"))
            continue
        if not values or len(values) > (_MAX_FILES if needs.many else 1):
            raise InputError(
                f"`{name}` takes {f'1 to {_MAX_FILES} files' if needs.many else 'one file'}."
            )
        for each in values:
            if isinstance(each, UploadFile):
                sources.append(incoming := Incoming(service.files, role, clean_name(each.filename)))
                while block := each.file.read(BLOCK):
                    incoming.write(block)
                if not incoming.size:
                    raise InputError(f"{incoming.name}: the file is empty.")
            elif _is_id(each) or (name == "dataset" and isinstance(each, str)):
                sources.append(_stored(service, member, role, each))
            else:
                raise InputError(
                    f"`{name}` must be a file or a dataset's id. With curl, write -F {role}=@NAME."
                )


def _stored(service: Service, member: str, role: str, record_id: str) -> Incoming | Input:
    """A dataset's file or, for `labels`, those of a clustering job."""
    record = service.find(member, None if role == "labels" else "datasets", record_id)
    if record.shelf == "datasets":
        return record.inputs[0].model_copy(update={"role": role})
    if record.kind != "cluster":
        raise InputError(
            f"`labels` takes a clustering job, but {record.id} is of the kind {record.kind}."
        )
    incoming = Incoming(service.files, role, "labels.csv")
    incoming.write(download(service, record, "labels.csv").body)
    return incoming
