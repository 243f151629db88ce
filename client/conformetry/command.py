"""The `conformetry` command."""

import json
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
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
from conformetry.job import Job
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

Files = Annotated[list[Path], typer.Argument(exists=True, dir_okay=False, metavar="FILE...")]
Topology = Annotated[
    Path | None,
    typer.Option(
        "--topology", "-t", exists=True, dir_okay=False, help="The atoms of a trajectory."
    ),
]
Selection = Annotated[str | None, typer.Option(help="Atoms, as MDAnalysis selects them.")]
Stride = Annotated[int | None, typer.Option(help="Use every so-manyth frame.")]
Columns = Annotated[str | None, typer.Option(help="Names or indices, such as phi,psi.")]
Period = Annotated[str | None, typer.Option(help="One, one per column, or none.")]
Combine = Annotated[str | None, typer.Option(help="Several files are columns or runs.")]
Unit = Annotated[str | None, typer.Option(help="Of a file that does not say.")]
Groups = Annotated[str | None, typer.Option(help="residue, all, each, or 'a=phi,psi;b=chi1'.")]
Coupling = Annotated[str | None, typer.Option(help="none, mist or mie.")]
Cutoff = Annotated[float | None, typer.Option(help="Couple torsions within so many ångström.")]
Estimator = Annotated[str | None, typer.Option(help="auto, or plain for equation 5.")]
Algorithm = Annotated[str | None, typer.Option(help="auto, kdtree, vptree or naive.")]
Neighbours = Annotated[int | None, typer.Option("-k", "--k", help="The number of neighbours.")]
Temperature = Annotated[float | None, typer.Option(help="In kelvin, for -TS.")]
Fit = Annotated[bool | None, typer.Option("--fit/--no-fit", help="Superpose each pair.")]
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
    for table in result.tables():
        _print_table(table)
    print("", *(f"Note: {_plain(note)}" for note in result.notes), sep="\n")
    print(
        f"Job {job.id}. "
        + (f"Saved in {output}: " if output else "Save with -o DIR: ")
        + ", ".join(job.state["files"])
    )


def _run(
    kind: str, files: list[Path], as_json: bool, output: Path | None, wait: bool, **options: Any
) -> None:
    with _connected() as client:
        job = client.submit(kind, files, **options)
        if wait:
            _finish(job, output)
    if wait:
        _show(job, as_json, output)
    else:
        print(json.dumps(job.state) if as_json else job.id)


@command.command(
    epilog=_examples("entropy angles.csv", "entropy md.xtc -t md.pdb --coupling mist -o results")
)
def entropy(
    files: Files,
    topology: Topology = None,
    selection: Selection = None,
    stride: Stride = None,
    columns: Columns = None,
    unit: Unit = None,
    period: Period = None,
    combine: Combine = None,
    groups: Groups = None,
    coupling: Coupling = None,
    cutoff: Cutoff = None,
    estimator: Estimator = None,
    algorithm: Algorithm = None,
    k: Neighbours = None,
    temperature: Temperature = None,
    labels: Annotated[
        str | None, typer.Option(help="A clustering job's id, or a file of states.")
    ] = None,
    d_max: Annotated[float | None, typer.Option(help="Which partition of --labels.")] = None,
    as_json: AsJson = False,
    output: Output = None,
    wait: Wait = True,
) -> None:
    """The conformational entropy of torsions or a trajectory."""
    _run("entropy", **locals())


@command.command(
    epilog=_examples(
        "compare free.csv bound.csv",
        "compare wild.xtc mutant.xtc -t wild.pdb --other-topology mutant.pdb",
    )
)
def compare(
    files: Files,
    other: Annotated[
        list[Path] | None,
        typer.Option(
            exists=True,
            dir_okay=False,
            help="The second state's files, if FILE... are all the first's.",
        ),
    ] = None,
    topology: Topology = None,
    other_topology: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="If it differs.")
    ] = None,
    selection: Selection = None,
    stride: Stride = None,
    columns: Columns = None,
    unit: Unit = None,
    period: Period = None,
    combine: Combine = None,
    groups: Groups = None,
    coupling: Coupling = None,
    cutoff: Cutoff = None,
    estimator: Estimator = None,
    k: Neighbours = None,
    temperature: Temperature = None,
    as_json: AsJson = False,
    output: Output = None,
    wait: Wait = True,
) -> None:
    """A second state's entropy minus a first's, by residue."""
    _run("compare", **locals())


@command.command(epilog=_examples("rigid md.xtc -t md.pdb --body 'resname LIG'"))
def rigid(
    files: Files,
    topology: Topology = None,
    body: Annotated[str | None, typer.Option(help="The atoms that move.")] = None,
    selection: Selection = None,
    stride: Stride = None,
    columns: Columns = None,
    unit: Unit = None,
    estimator: Estimator = None,
    k: Neighbours = None,
    temperature: Temperature = None,
    as_json: AsJson = False,
    output: Output = None,
    wait: Wait = True,
) -> None:
    """The translational and rotational entropy of a body."""
    _run("rigid", **locals())


@command.command(
    epilog=_examples(
        "cluster rmsd.xpm --d-max 1.5",
        "cluster poses.sdf --d-max 2,3,4 --reference crystal.sdf",
        "cluster md.xtc -t md.pdb",
    )
)
def cluster(
    files: Files,
    d_max: Annotated[
        list[str] | None,
        typer.Option(help="The largest diameter in ångström, or several. If not given, a range."),
    ] = None,
    method: Annotated[
        str | None,
        typer.Option(
            help="geometric, bipartition, complete, average, kmedoids, common-neighbours or gromos."
        ),
    ] = None,
    refine: Annotated[
        bool | None, typer.Option("--refine", help="Merge into fewer clusters.")
    ] = None,
    topology: Topology = None,
    selection: Selection = None,
    stride: Stride = None,
    fit: Fit = None,
    reference: Annotated[
        str | None, typer.Option(help="A file, centroid, or a member's index or label.")
    ] = None,
    scores: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="A row for each structure.")
    ] = None,
    rank_by: Annotated[
        str | None, typer.Option(help="A score, -score if higher is better, or a=1,b=0.5.")
    ] = None,
    trim: Annotated[
        float | None, typer.Option(help="Rank without scores so many deviations out.")
    ] = None,
    coverage: Annotated[
        float | None, typer.Option(help="Rank the largest clusters up to this share.")
    ] = None,
    unit: Unit = None,
    order: Annotated[
        str | None, typer.Option(help="scipy or rdkit, for a condensed matrix.")
    ] = None,
    metric: Annotated[str | None, typer.Option(help="rmsd or torsion.")] = None,
    columns: Columns = None,
    period: Period = None,
    combine: Combine = None,
    max_seeds: Annotated[int | None, typer.Option(help="The most seeds in one split.")] = None,
    n_clusters: Annotated[int | None, typer.Option(help="For kmedoids.")] = None,
    seed: Annotated[int | None, typer.Option(help="For kmedoids.")] = None,
    radius: Annotated[float | None, typer.Option(help="For common-neighbours.")] = None,
    min_shared: Annotated[int | None, typer.Option(help="For common-neighbours.")] = None,
    as_json: AsJson = False,
    output: Output = None,
    wait: Wait = True,
) -> None:
    """Cluster a matrix, a trajectory or docking poses."""
    d_max = d_max and ",".join(d_max).split(",")
    _run("cluster", **locals())


@command.command(epilog=_examples("rmsd md.xtc -t md.pdb --selection backbone -o results"))
def rmsd(
    files: Files,
    topology: Topology = None,
    selection: Selection = None,
    stride: Stride = None,
    fit: Fit = None,
    as_json: AsJson = False,
    output: Output = None,
    wait: Wait = True,
) -> None:
    """All pairwise RMSDs, as rmsd.npy."""
    _run("rmsd", **locals())


@command.command(epilog=_examples("neighbours angles.npy -k 10 -o results"))
def neighbours(
    files: Files,
    k: Neighbours = None,
    topology: Topology = None,
    selection: Selection = None,
    stride: Stride = None,
    columns: Columns = None,
    unit: Unit = None,
    period: Period = None,
    algorithm: Algorithm = None,
    as_json: AsJson = False,
    output: Output = None,
    wait: Wait = True,
) -> None:
    """Each frame's nearest neighbours."""
    _run("neighbours", **locals())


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
