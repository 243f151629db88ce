"""Any result on display, and the report that carries that display in one file."""

from collections.abc import Callable
from html import escape
from importlib.util import find_spec
from pathlib import Path
from string import Template
from typing import Any

from pydantic_core import to_json

from app.display.arrays import show_neighbours, show_rmsd
from app.display.clustering import show_clusters
from app.display.entropy import show_comparison, show_entropy, show_rigid
from app.display.parts import Display
from workers.kinds.kind import Result

WEB = Path(__file__).parent.parent / "web"
PLOTLY = Path(getattr(find_spec("plotly"), "origin", "")).parent / "package_data" / "plotly.min.js"
_MOST_PARTITIONS = 20

_DISPLAYS: dict[str, Callable[[Any, int | None], Display]] = {
    "entropy": show_entropy,
    "compare": show_comparison,
    "rigid": show_rigid,
    "cluster": show_clusters,
    "rmsd": show_rmsd,
    "neighbours": show_neighbours,
}


def _frames_used(options: dict[str, Any]) -> str:
    """A sentence for the methods paragraph, if not all frames were used."""
    begin, end, parts = options.get("begin"), options.get("end"), []
    if begin:
        parts.append(
            f"from frame {begin}" if isinstance(begin, int) else f"from {begin[:-2]} {begin[-2:]}"
        )
    if end:
        parts.append(
            f"up to frame {end - 1}" if isinstance(end, int) else f"up to {end[:-2]} {end[-2:]}"
        )
    if options["stride"] > 1:
        parts.append(f"at a stride of {options['stride']}")
    return f" Each run was taken {' '.join(parts)}." if parts else ""


def show(kind: str, result: Result, partition: int | None = None) -> Display:
    """A result of a kind, with its notes and how its input was read."""
    display, reading = _DISPLAYS[kind](result, partition), result.input
    display.notes = [note for note in result.notes if note != display.verdict]
    display.methods += _frames_used(result.options)
    unused = [
        name
        if reading.roles.get(name, "other") in ("other", "unknown", name)
        else f"{name} ({reading.roles[name]})"
        for name in reading.ignored_columns[:20]
        if not (reading.weights and name in reading.weights.columns)
    ]
    ignored = f" Not used: {', '.join(unused)}." if unused else ""
    shape = " × ".join(f"{size:,}" for size in reading.shape)
    display.notes.insert(
        0,
        f"Read as {reading.format}: {reading.content}, "
        f"{shape}{f', in {reading.unit}' if reading.unit else ''}.{ignored}",
    )
    return display


def report(kind: str, result: Result) -> str:
    """One HTML file that needs no server and no network."""
    first = show(kind, result)
    numbers = range(len(first.partitions)) if len(first.partitions) <= _MOST_PARTITIONS else ()
    if not numbers:
        first.partitions = []
    data = {"first": first, "partitions": [show(kind, result, number) for number in numbers]}
    return Template((WEB / "report.html").read_text("utf-8")).substitute(
        title=escape(first.title),
        inputs=escape(", ".join(each.name for each in result.inputs[:10])),
        style=(WEB / "style.css").read_text("utf-8"),
        plotly=PLOTLY.read_text("utf-8"),
        script=(WEB / "display.js").read_text("utf-8"),
        data=to_json(data).decode().replace("<", "\\u003c"),
    )
