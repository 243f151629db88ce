"""`POST /v1/entropy`."""

from pydantic import Field, PositiveFloat

from core.entropy.options import Plan
from core.entropy.results import Couplings, Study, in_units
from core.readers.options import AngleOptions
from workers.kinds.kind import TOPOLOGY, Context, Exports, Kind, Result, Role
from workers.kinds.spreadsheets import to_csv
from workers.kinds.weights import WEIGHTS, Reweighting


class StudyOptions(Reweighting, Plan, AngleOptions):
    """How to read torsions, and how to estimate their entropy."""


class EntropyOptions(StudyOptions):
    """The conformational entropy of torsions, from tables of angles or from structures."""

    d_max: PositiveFloat | None = Field(None, description="Which partition of `labels` to use.")


class EntropyResult(Result, Study):
    """Entropy in units of R."""


def _run(options: EntropyOptions, context: Context) -> EntropyResult:
    from core.api import entropy, read_angles, read_labels
    from core.writers.structures import painted

    labels = context.one("labels")
    reading, estimating = context.work.split(1, 8 if labels else 4)
    weighing = options.weighing(options.weights, context.every("weights"))
    read = read_angles(*context.files(), reading, **options.those_of(AngleOptions) | weighing)
    states = None
    if labels:
        states = read_labels(labels, read.data.frames, options.d_max, reading.uncounted)
    study = entropy(read.data, states=states, work=estimating, **options.those_of(Plan))
    if read.ensemble:
        context.write("entropy.pdb", painted(read.ensemble, read.data, study))
    return context.result(EntropyResult, options, read.reading, study)


def _exports(result: EntropyResult) -> Exports:
    def residues() -> str:
        rows = []
        for share in result.residues:
            amounts = in_units(share.entropy, share.stderr, result.temperature).values()
            rows.append(
                [
                    share.name,
                    share.entropy,
                    share.stderr,
                    share.coupling,
                    *(each.value for each in list(amounts)[1:]),
                ]
            )
        header = (
            "residue entropy_R stderr_R coupling_R J_per_mol_K cal_per_mol_K "
            "minus_TS_kJ_per_mol minus_TS_kcal_per_mol"
        )
        return to_csv(header.split(), rows)

    def curves() -> str:
        rows = (
            [group.name, *dict(point).values()] for group in result.groups for point in group.curve
        )
        return to_csv(["group", "k", "mean_distance", "entropy_R"], rows)

    def information(coupling: Couplings) -> str:
        names = [group.name for group in result.groups]
        links: list[dict[int, float]] = [{} for _ in names]
        for link in coupling.pairs:
            links[link.first][link.second] = links[link.second][link.first] = (
                link.mutual_information
            )
        rows = (
            [name, *(row.get(j, 0) for j in range(len(names)))]
            for name, row in zip(names, links, strict=True)
        )
        return to_csv(["group", *names], rows)

    exports: Exports = {"residues.csv": residues, "curves.csv": curves}
    if coupling := result.coupling:
        exports["mutual_information.csv"] = lambda: information(coupling)
    return exports


def cost(options: StudyOptions, size: int) -> float:
    """Pairs multiply the work."""
    seconds = size / options.stride / (2e5 if options.coupling in ("mist", "mie") else 2e6)
    return 31 * seconds if options.algorithm == "naive" else seconds


ENTROPY = Kind(
    name="entropy",
    path="entropy",
    summary="Conformational entropy",
    options=EntropyOptions,
    result=EntropyResult,
    roles={
        "file": Role("Tables of angles, or structures. Several are columns or runs.", many=True),
        "topology": TOPOLOGY,
        "weights": WEIGHTS,
        "labels": Role(
            "A clustering job's id, or a table of each frame's state, to split the entropy by.",
            inline=True,
            by_name=True,
        ),
    },
    label="Entropy",
    primary=("begin", "end", "selection", "temperature", "groups", "coupling"),
    examples=("angles.csv", "run1.xtc run2.xtc -t md.pdb --begin 10ns -o results"),
    run=_run,
    cost=cost,
    exports=_exports,
)
