"""`POST /v1/entropy`."""

from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from pydantic import BeforeValidator, Field, PositiveFloat

from core.entropy.options import Coupling, Estimator, Plan
from core.entropy.results import Couplings, Distributions, States, Study, in_units
from core.limits import MAX_K
from core.neighbours.options import Algorithm
from workers.kinds.fields import AngleOptions, Names, Word, mapping
from workers.kinds.kind import TOPOLOGY, Context, Exports, Kind, Options, Result, Role
from workers.kinds.spreadsheets import to_csv

if TYPE_CHECKING:
    from core.readers.structures.ensemble import Ensemble
    from core.readers.torsions import Torsions

_Named = Annotated[dict[str, Names], Field(min_length=1)]


class EstimatorOptions(Options):
    """How to estimate."""

    k: int = Field(20, ge=1, le=MAX_K, description="The curve runs over 1 to k neighbours.")
    estimator: Annotated[Estimator, Word] = Field(
        "auto", description="`plain` is equation 5 at k, on the data as given."
    )
    algorithm: Annotated[Algorithm, Word] = Field(
        "auto", description="The neighbour search. All are exact."
    )
    temperature: float = Field(298.15, gt=0, le=1e6, description="In kelvin, for -TS.")

    def plan(self) -> Plan:
        """These options as the science takes them."""
        return Plan(**self.model_dump(include=set(Plan._fields)))


class StudyOptions(AngleOptions, EstimatorOptions):
    """How to estimate the entropy of many torsions."""

    groups: Annotated[
        Literal["residue", "all", "each"] | _Named | None, BeforeValidator(mapping)
    ] = Field(
        None,
        description="Columns to take together: `residue`, `all`, `each`, or `a=phi,psi;b=chi1`.",
    )
    coupling: Annotated[Coupling, Word] | None = Field(
        None, description="Allow for mutual information between groups."
    )
    cutoff: float = Field(
        6.0, gt=0, le=1e6, description="In a structure, couple torsions within so many ångström."
    )


class EntropyOptions(StudyOptions):
    """The conformational entropy of torsions, from tables of angles or from structures."""

    d_max: PositiveFloat | None = Field(None, description="Which partition of `labels` to use.")


class EntropyResult(Result, Study):
    """Entropy in units of R."""

    states: States | None
    distributions: Distributions


def _run(options: EntropyOptions, context: Context) -> EntropyResult:
    from core.entropy.distributions import distributions
    from core.entropy.study import by_state, study
    from core.readers.scores import read_labels

    labels_file = context.one("labels")
    reading, estimating, splitting = context.work.split(1, 4, 4 * bool(labels_file))
    torsions, ensemble = options.torsions(context, options.unit, reading)
    states, notes = None, list[str]()
    if labels_file:
        frames = (
            ensemble.frame_numbers()
            if ensemble
            else np.arange(len(torsions.values)) * options.stride
        )
        labels, names = read_labels(labels_file, frames, options.d_max, splitting.part(0))
    report, notes = study(torsions, options.plan(), estimating)
    if labels_file:
        states, more = by_state(torsions, labels, names, options.plan(), splitting)
        notes += more
    if ensemble:
        context.write("entropy.pdb", _painted(ensemble, torsions, report))
    provenance = context.provenance(options, torsions.reading, notes)
    return EntropyResult(
        **dict(report), **provenance, states=states, distributions=distributions(torsions)
    )


def _painted(ensemble: Ensemble, torsions: Torsions, report: Study) -> str:
    """The first frame, with each residue's entropy as the B-factor of its atoms."""
    from core.readers.structures.pdb import write

    assert torsions.atoms is not None
    atoms, shares = ensemble.atoms, {share.name: share.entropy for share in report.residues}
    owners = dict(zip(torsions.names, atoms.residues[torsions.atoms[:, 0]], strict=True))
    residues = dict(zip(torsions.names, torsions.residues or (), strict=True))
    values = np.zeros(len(atoms.starts))
    for group in report.groups:
        for column in group.columns:
            if group.name in shares and residues[column] not in shares:
                values[owners[column]] += shares[group.name] / len(group.columns)
            else:
                values[owners[column]] = shares[residues[column]]
    shown = np.flatnonzero(atoms.solute)
    frame = "B-factors are entropies in units of R", ensemble.snapshots([0], shown)[0]
    return write(atoms, shown, [frame], values[atoms.residues])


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
    return (
        size
        / options.stride
        / (2e5 if options.coupling in ("mist", "mie") else 5e6)
        * (1 + 30 * (options.algorithm == "naive"))
    )


ENTROPY = Kind(
    name="entropy",
    path="entropy",
    summary="Conformational entropy",
    options=EntropyOptions,
    result=EntropyResult,
    roles={
        "file": Role("Tables of angles, or structures. Several are columns or runs.", many=True),
        "topology": TOPOLOGY,
        "labels": Role(
            "A clustering job's id, or a table of each frame's state, to split the entropy by.",
            inline=True,
        ),
    },
    label="Entropy",
    primary=("groups", "coupling", "temperature", "selection"),
    run=_run,
    cost=cost,
    exports=_exports,
)
