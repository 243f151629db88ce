"""The `conformetry` command."""

import json
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from inspect import Signature, signature
from pathlib import Path
from typing import Annotated, Any

import typer
from rich import box
from rich.console import Console
from rich.progress import Progress
from rich.table import Table as Grid

from conformetry.client import Client
from conformetry.connection import locate, remember
from conformetry.errors import ConformetryError, JobCancelledError, UnreachableError
from conformetry.flags import parameters
from conformetry.job import Job
from conformetry.kinds import KINDS
from conformetry.results import SHOWN, Table

command = typer.Typer(
    help="Conformational entropy and geometric clustering on a Conformetry server.\n\n"
    "The server is the one in CONFORMETRY_URL and CONFORMETRY_TOKEN, that of `conformetry login`, "
    "or the one that you run on this machine.",
    epilog="Exit codes: 0 done, 1 the input was refused or the job failed, 2 wrong usage, "
    "3 no server or not signed in, 4 the job was cancelled.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Output = Annotated[
    Path | None, typer.Option("--output", "-o", file_okay=False, help="Save all downloads here.")
]
Wait = Annotated[bool, typer.Option(help="With --no-wait, print the job's id and leave.")]


def _examples(*lines: str) -> str:
    return "\b\nExamples:\n" + "\n".join(f"  conformetry {line}" for line in lines)


def _plain(text: str) -> str:
    """A name must not be able to steer the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def _print_table(table: Table, shown: int = SHOWN) -> None:
    header, *rows = table.cells(shown)
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False)
    for name, cell in zip(header, table.rows[0].values(), strict=True):
        grid.add_column(
            _plain(name), justify="left" if isinstance(cell, str) else "right", overflow="fold"
        )
    for row in rows:
        grid.add_row(*map(_plain, row))
    console = Console(
        markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 1000
    )
    console.print("", grid)


@contextmanager
def _connected() -> Iterator[Client]:
    """A client that shows its progress on a terminal."""
    if not sys.stderr.isatty():
        yield Client()
        return
    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("connecting", total=1)
        yield Client(
            progress=lambda stage, share: bar.update(task, description=stage, completed=share)
        )


def _finish(job: Job[Any], output: Path | None) -> None:
    try:
        job.result()
    except KeyboardInterrupt:
        print(
            f"\nThe job goes on: `conformetry result {job.id}` or `conformetry cancel {job.id}`.",
            file=sys.stderr,
        )
        raise
    if output:
        job.download(output)


def _show(job: Job[Any], as_json: bool, output: Path | None) -> None:
    if as_json:
        print(json.dumps(job.state["result"]))
        return
    result = job.result()
    print(result.summary())
    if result.options.get("begin") or result.options.get("end"):
        print(f"Frames used of each run: {', '.join(map(str, result.input['runs']))}.")
    for table in result.tables():
        _print_table(table)
    print("", *(f"Note: {_plain(note)}" for note in result.notes), sep="\n")
    print(
        f"Job {job.id}. "
        + (f"Saved in {output}: " if output else "Save with -o DIR: ")
        + ", ".join(job.state["files"])
    )


def _add_command(name: str, kind: dict[str, Any]) -> None:
    """The command for a kind of job, with a flag for each of its files and options."""

    def run(
        *, as_json: AsJson = False, output: Output = None, wait: Wait = True, **given: Any
    ) -> None:
        for option, value in given.items():
            if option in kind["options"] and isinstance(value, list):
                given[option] = ",".join(value)
        with _connected() as client:
            job = client.submit(name, given.pop("files"), **given)
            if wait:
                _finish(job, output)
        if wait:
            _show(job, as_json, output)
        else:
            print(json.dumps(job.state) if as_json else job.id)

    *shared, _ = signature(run).parameters.values()
    every = parameters(kind) + shared
    run.__signature__ = Signature(every)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in every}
    examples = _examples(*(f"{name} {each}" for each in kind["examples"]))
    command.command(name, help=kind["help"], epilog=examples)(run)


for _name, _kind in KINDS.items():
    _add_command(_name, _kind)


@command.command(epilog=_examples("jobs --status running"))
def jobs(
    status: Annotated[
        str | None, typer.Option(help="queued, running, succeeded, failed or cancelled.")
    ] = None,
    limit: Annotated[int, typer.Option(min=1, help="The newest so many.")] = 20,
    as_json: AsJson = False,
) -> None:
    """List your jobs."""
    states = [job.state for job in Client().jobs(limit, **({"status": status} if status else {}))]
    rows = [
        {
            "id": each["id"],
            "kind": each["kind"],
            "status": each["status"],
            "created (UTC)": each["created_at"][:16].replace("T", " "),
            "input": each["inputs"][0]["name"],
        }
        for each in states
    ]
    if as_json or not rows:
        print(json.dumps(states) if as_json else "No jobs.")
    else:
        _print_table(Table("Jobs", rows), len(rows))


@command.command(epilog=_examples("result ID -o results"))
def result(
    job_id: Annotated[str, typer.Argument(metavar="ID")],
    as_json: AsJson = False,
    output: Output = None,
) -> None:
    """Wait for a job, and show its result."""
    with _connected() as client:
        _finish(job := client.job(job_id), output)
    _show(job, as_json, output)


@command.command(epilog=_examples("cancel ID"))
def cancel(job_id: Annotated[str, typer.Argument(metavar="ID")]) -> None:
    """Stop a job."""
    (job := Client().job(job_id)).cancel()
    print(job.status)


@command.command(epilog=_examples("login https://lab.example.org/conformetry"))
def login(
    url: Annotated[str, typer.Argument(help="The server, or the sign-in link that it printed.")],
    token: Annotated[str | None, typer.Option(help="Asked for if not given.")] = None,
) -> None:
    """Remember a server and your token for it."""
    url, token = locate(
        url, token or url.partition("#token=")[2] or typer.prompt("Token", hide_input=True)
    )
    member = Client(url, token).info()["member"]
    remember(url, token)
    print(f"Signed in to {url} as {member}.")


def main() -> None:
    """Run the command. An error is one line and an exit code."""
    try:
        command()
    except (ConformetryError, OSError) as error:
        print(f"Error: {_plain(str(error))}", file=sys.stderr)
        absent = isinstance(error, UnreachableError) or getattr(error, "status", None) == 401
        sys.exit(3 if absent else 4 if isinstance(error, JobCancelledError) else 1)
