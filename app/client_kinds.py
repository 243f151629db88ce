"""`python -m app.client_kinds` prints the client's `kinds.json`, from the kinds' declarations.

The client makes its keywords and its command's flags from that file.
"""

import json
from typing import Any

from workers.kinds import JOB_KINDS
from workers.kinds.kind import Kind


def _alternatives(schema: dict[str, Any]) -> list[dict[str, Any]]:
    nested = [each for variant in schema.get("anyOf", ()) for each in _alternatives(variant)]
    return [each for each in nested or [schema] if each.get("type") != "null"]


def _option(schema: dict[str, Any]) -> dict[str, Any]:
    """An option with several forms is text to the client, and the server reads it."""
    forms, text = _alternatives(schema), schema["description"]
    if len(forms) == 1 and "enum" in forms[0]:
        text += f" One of {', '.join(forms[0]['enum'])}."
    if schema["default"] is not None and schema["default"] is not False:
        text += f" Default: {schema['default']}."
    return {"type": forms[0]["type"] if len(forms) == 1 else "string", "help": text}


def _kind(kind: Kind[Any, Any]) -> dict[str, Any]:
    schemas = kind.options.model_json_schema()["properties"]
    return {
        "path": kind.path,
        "help": kind.options.__doc__,
        "examples": kind.examples,
        "files": {
            name: {"help": role.description, "by_name": role.by_name, "many": role.many}
            for name, role in kind.roles.items()
        },
        "options": {
            name: _option(schemas[name]) for name in kind.option_names if name not in kind.roles
        },
    }


def client_kinds() -> str:
    """The text of the file."""
    kinds = {kind.name: _kind(kind) for kind in JOB_KINDS}
    return json.dumps(kinds, indent=1, ensure_ascii=False) + "\n"


if __name__ == "__main__":
    print(client_kinds(), end="")
