"""The kinds of job, with their files and options, as the server declares them.

`kinds.json` is generated from the server's declarations.
"""

import inspect
import json
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

Method = TypeVar("Method", bound=Callable[..., Any])

KINDS: dict[str, dict[str, Any]] = json.loads(Path(__file__).with_name("kinds.json").read_bytes())


def with_keywords(method: Method) -> Method:
    """Give a method the files and options of the kind that it is named after, as keywords."""
    kind, signature = KINDS[method.__name__], inspect.signature(method)
    *positional, _ = signature.parameters.values()
    declared = kind["files"] | kind["options"]
    # The method takes its main inputs by position.
    names = [name for name in declared if name not in ("file", "other", *signature.parameters)]
    keywords = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None) for name in names
    ]
    method.__signature__ = signature.replace(parameters=positional + keywords)  # type: ignore[attr-defined]
    described = (
        textwrap.fill(f"{name}: {declared[name]['help']}", 88, subsequent_indent="    ")
        for name in names
    )
    method.__doc__ = "\n".join([method.__doc__ or "", "", *described])
    return method
