"""A kind of job's files and options, as the arguments and flags of its command."""

from inspect import Parameter
from pathlib import Path
from typing import Annotated, Any

import typer

_SHORT = {"topology": ["-t"], "k": ["-k"]}
_TYPES: dict[str, Any] = {"boolean": bool, "integer": int, "number": float, "array": list[str]}
_METAVARS: dict[Any, str | None] = {list[Path]: "FILE", int: "N", float: "X", bool: None}


def _flag(name: str, kind: Any, text: str, **more: Any) -> Parameter:
    long = "--" + name.replace("_", "-")
    spellings = [f"{long}/--no{long[1:]}" if kind is bool else long, *_SHORT.get(name, ())]
    metavar = _METAVARS.get(kind, "TEXT")
    option = typer.Option(*spellings, help=text, metavar=metavar, show_default=False, **more)
    annotation = Annotated[kind | None, option]
    return Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def parameters(kind: dict[str, Any]) -> list[Parameter]:
    """As typer reads them from a function's signature.

    Every file's flag may be repeated, so that it is the server that says how many it takes.
    """
    paths: dict[str, Any] = {"exists": True, "dir_okay": False}
    argument = typer.Argument(metavar="FILE...", help=kind["files"]["file"]["help"], **paths)
    found = [Parameter("files", Parameter.KEYWORD_ONLY, annotation=Annotated[list[Path], argument])]
    for name, role in kind["files"].items():
        if role["by_name"]:
            found.append(_flag(name, list[str] if role["many"] else str, role["help"]))
        elif name != "file":
            found.append(_flag(name, list[Path], role["help"], **paths))
    for name, option in kind["options"].items():
        found.append(_flag(name, _TYPES.get(option["type"], str), option["help"]))
    return found
