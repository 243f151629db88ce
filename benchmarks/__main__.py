"""`python -m benchmarks [--write] [NAME...]` runs benchmarks, and puts their tables in the docs."""

import argparse
import os
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

DOCS = Path(__file__).parent.parent / "docs" / "benchmarks.md"
NAMES = re.findall(r"<!-- ([\w.]+) -->", DOCS.read_text())


def _cell(value):
    if isinstance(value, float):
        return (
            f"{value:,.0f}"
            if abs(value) >= 100
            else f"{value:.3g}"
            if abs(value) >= 0.1
            else f"{value:.3f}"
        )
    return "" if value is None else f"{value:,}" if isinstance(value, int) else str(value)


def _run(name, write):
    module, function = name.split(".")
    print(name)
    table = ""
    for row in getattr(import_module(f"benchmarks.{module}"), function)():
        header = [] if table else [row, ["---"] * len(row)]
        text = "".join(f"| {' | '.join(line)} |\n" for line in [*header, map(_cell, row.values())])
        print(text, end="", flush=True)
        table += text
    if write:
        DOCS.write_text(
            re.sub(
                rf"(<!-- {name} -->\n)(\|.*\n)*", lambda match: match[1] + table, DOCS.read_text()
            )
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES))
    parser.add_argument("--write", action="store_true", help=f"update {DOCS.name}")
    arguments = parser.parse_args()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # as in a worker; the peers' threads are OpenMP's
    if len(arguments.names) == 1:
        _run(arguments.names[0], arguments.write)
    else:
        # A process for each, so that no library's idle threads or memory weigh on the next.
        for name in arguments.names or NAMES:
            subprocess.run(
                [sys.executable, "-m", "benchmarks", name, *["--write"] * arguments.write],
                check=True,
            )
