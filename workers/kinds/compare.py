"""`POST /v1/entropy/compare`."""

from dataclasses import replace

from pydantic import Field

from core.entropy.options import Plan
from core.entropy.results import Comparison
from core.errors import InputError
from core.options import Names
from core.readers.options import AngleOptions
from core.readers.reading import Reading
from workers.kinds.entropy import StudyOptions, cost
from workers.kinds.kind import TOPOLOGY, Context, Exports, Kind, Result, Role
from workers.kinds.spreadsheets import to_csv
from workers.kinds.weights import WEIGHTS


class CompareOptions(StudyOptions):
    """The entropy of a second state (`other`) minus that of a first, by residue."""

    other_weights: Names | None = Field(None, description="As `weights`, for the second state.")


class CompareResult(Result, Comparison):
    """Entropy in units of R."""

    other_input: Reading = Field(description="How the second state was read.")


def _run(options: CompareOptions, context: Context) -> CompareResult:
    from core.api import compare, read_angles
    from core.readers.structures.formats import needs_topology

    uploads = dict(context.uploads)
    # Columns and `none` hold for both states, but a file of weights belongs to one.
    other_names = options.other_weights
    has_own = bool(other_names or context.every("other_weights"))
    if not has_own and not context.every("weights"):
        other_names = options.weights
    if "other" not in uploads:
        if len(uploads["file"]) != 2:
            raise InputError("give the second state as `other`, or give exactly two files.")
        uploads["file"], uploads["other"] = uploads["file"][:1], uploads["file"][1:]
        if not has_own and len(both := context.every("weights")) == 2:
            uploads["weights"], uploads["other_weights"] = both[:1], both[1:]
            other_names = options.weights
    if "other_topology" not in uploads and needs_topology(uploads["other"][0], context.work):
        uploads["other_topology"] = uploads.get("topology", [])
    context = replace(context, uploads=uploads)
    reading, estimating = context.work.split(1, 4)
    first = read_angles(
        *context.files(),
        reading.part(0.5),
        **options.those_of(AngleOptions)
        | options.weighing(options.weights, context.every("weights")),
    )
    try:
        second = read_angles(
            *context.files("other", "other_topology"),
            reading.part(0.5),
            **options.those_of(AngleOptions)
            | options.weighing(other_names, context.every("other_weights")),
        )
    except InputError as error:
        if "weights=" in str(error) or "`weights`" in str(error):
            error.args = (f"{error} For the second state alone, the option is `other_weights`.",)
        raise
    comparison = compare(first.data, second.data, work=estimating, **options.those_of(Plan))
    comparison.notes = second.reading.notes + comparison.notes
    if bool(first.reading.weights) != bool(second.reading.weights):
        which = "first" if first.reading.weights else "second"
        comparison.notes.append(f"Only the {which} state has weights.")
    return context.result(
        CompareResult, options, first.reading, comparison, other_input=second.reading
    )


def _exports(result: CompareResult) -> Exports:
    rows = [
        [each.name, each.first, each.second, each.difference, each.stderr]
        for each in result.residues
    ]
    return {
        "differences.csv": lambda: to_csv(
            ["residue", "first_R", "second_R", "difference_R", "stderr_R"], rows
        )
    }


COMPARE = Kind(
    name="compare",
    path="entropy/compare",
    summary="The change in entropy between two states",
    options=CompareOptions,
    result=CompareResult,
    roles={
        "file": Role("The first state: tables of angles, or structures.", many=True),
        "topology": TOPOLOGY,
        "other": Role("The second state. Without it, two files are one state each.", many=True),
        "other_topology": Role("The second state's topology, if it differs."),
        "weights": WEIGHTS,
        "other_weights": WEIGHTS._replace(
            description="As `weights`, for the second state. Without it, a column or `none` "
            "holds for both."
        ),
    },
    label="Compare two states",
    primary=("begin", "end", "selection", "temperature", "groups", "coupling"),
    examples=("free.csv bound.csv", "wild.xtc mutant.xtc -t wild.pdb --other-topology mutant.pdb"),
    run=_run,
    cost=cost,
    exports=_exports,
)
