"""The parts of the OpenAPI document that FastAPI cannot infer."""

from typing import Any

from fastapi import FastAPI

from app.errors import MEDIA_TYPE
from workers.kinds.kind import Kind

_ID = {"type": "string", "pattern": "^[0-9a-f]{24}$"}
_FILE = {"type": "string", "format": "binary", "contentMediaType": "application/octet-stream"}
_NUMBERS = {"type": "array", "items": {"type": "number"}}


def request_body(kind: Kind[Any, Any]) -> dict[str, Any]:
    """A kind's options, with its inputs as files in a form or as ids in JSON."""
    options = kind.options.model_json_schema()
    options["x-form"] = {
        "label": kind.label,
        "summary": kind.summary,
        "roles": list(kind.roles),
        "options": kind.option_names,
        "primary": kind.primary,
    }

    def body(
        item: dict[str, str], renamed: dict[str, str], extra: dict[str, Any]
    ) -> dict[str, Any]:
        many = {"type": "array", "items": item}
        inputs: dict[str, Any] = {
            renamed.get(name, name): {"description": role.description}
            | (item if not role.many else many if item is _FILE else {"anyOf": [item, many]})
            for name, role in kind.roles.items()
        }
        for name, role in kind.roles.items():
            others = [options["properties"][name]] if name in options["properties"] else []
            if others := others + [_NUMBERS] * (role.inline and item is _ID):
                forms = [item, many] if role.many else [item]
                inputs[name] = {"description": role.description, "anyOf": [*forms, *others]}
        rest = {name: each for name, each in options["properties"].items() if name not in inputs}
        return {"schema": options | {"properties": inputs | extra | rest}}

    rows = {
        "description": "The input itself, in place of `dataset`.",
        "anyOf": [{"type": "array", "items": _NUMBERS}, _NUMBERS],
    }
    return {
        "required": True,
        "content": {
            "multipart/form-data": body(_FILE, {}, {}),
            "application/json": body(_ID, {"file": "dataset"}, {"data": rows}),
        },
    }


def complete_openapi(api: FastAPI) -> None:
    """Add what the gate and the error handlers do to every route under /v1."""
    generate = api.openapi

    def openapi() -> dict[str, Any]:
        document = generate()
        document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        for unused in "HTTPValidationError", "ValidationError":
            document["components"]["schemas"].pop(unused, None)
        content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
        for path, methods in document["paths"].items():
            for operation in methods.values():
                operation["responses"].pop("422", None)
                operation["responses"]["4XX"] = {
                    "description": "The request is at fault.",
                    "content": content,
                }
                operation["responses"]["5XX"] = {
                    "description": "The server is.",
                    "content": content,
                }
                if path.startswith("/v1"):
                    operation["security"] = [{"token": []}]
        return document

    api.openapi = openapi  # type: ignore[method-assign]
