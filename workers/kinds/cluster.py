"""`POST /v1/cluster`."""

from math import sqrt
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveFloat,
    ValidationInfo,
    field_validator,
    model_validator,
)

from core.clustering.options import LIMITS_DIAMETER, Method, Ranking, Recipe
from core.clustering.results import Clustering
from core.errors import InputError
from core.readers.reading import AngleUnit, LengthUnit, Order
from core.work import Work
from workers.kinds.cluster_tables import exports
from workers.kinds.fields import Several, TableOptions, Word, mapping
from workers.kinds.kind import TOPOLOGY, Context, Kind, Result, Role

if TYPE_CHECKING:
    from core.clustering.subjects import Subject

_REPRESENTATIVES = 50


def _weights(value: Any) -> Any:
    """One score by its name, with a minus sign if higher is better, or a mapping."""
    if isinstance(value, str) and not value.lstrip().startswith("{") and "=" not in value:
        return {value.strip().removeprefix("-"): -1 if value.strip().startswith("-") else 1}
    return mapping(
        value.replace(",", ";") if isinstance(value, str) and "{" not in value else value
    )


class ClusterOptions(TableOptions):
    """Clusters of structures, from a matrix of distances, from coordinates or from torsions."""

    d_max: Annotated[list[PositiveFloat], Several, Field(min_length=1)] | None = Field(
        None,
        description=(
            "The largest diameter, in ångström: one value or several. If not given, a range "
            "is swept."
        ),
    )
    method: Annotated[Method, Word] = Field("geometric", description="The clustering method.")
    refine: bool = Field(False, description="Merge into fewer clusters under the same limit.")
    rank_by: Annotated[dict[str, float], BeforeValidator(_weights)] | None = Field(
        None,
        description=(
            "Rank clusters by a mean score, lowest first: `energy`, `-fitness`, or `a=1,b=0.5`."
        ),
    )
    trim: PositiveFloat | None = Field(
        None, description="Rank without scores that are so many robust deviations from the median."
    )
    coverage: float = Field(
        1.0,
        gt=0,
        le=1,
        description="Rank only the largest clusters that hold this share of the structures.",
    )
    reference: Annotated[NonNegativeInt | str, Field(union_mode="left_to_right")] | None = Field(
        None, description="`centroid`, or a member's index or label."
    )
    metric: Annotated[Literal["rmsd", "torsion"], Word] = Field(
        "rmsd", description="`torsion` compares angles, in degrees."
    )
    fit: bool | None = Field(
        None, description="Superpose each pair. By default structures are, and poses are not."
    )
    unit: Annotated[Literal[LengthUnit, AngleUnit], Word] | None = Field(
        None, description="Of a matrix or table that does not say."
    )
    order: Annotated[Order, Word] | None = Field(None, description="Of a condensed matrix.")
    max_seeds: int = Field(4, ge=2, le=1000, description="The most seeds in one split.")
    n_clusters: int = Field(10, ge=1, le=10_000, description="For k-medoids.")
    seed: int = Field(0, ge=0, lt=2**53, description="For k-medoids.")
    radius: PositiveFloat | None = Field(
        None, description="For common neighbours; half of `d_max` if not given."
    )
    min_shared: int = Field(
        3, ge=0, le=10**9, description="For common neighbours: how many two structures must share."
    )

    @field_validator("d_max")
    @classmethod
    def _within_limit(cls, values: list[float] | None, info: ValidationInfo) -> list[float] | None:
        if values and info.context:
            info.context.check("max_sweep", len(values), "The sweep has")
        return values and list(dict.fromkeys(values))

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.refine and self.method not in LIMITS_DIAMETER:
            raise ValueError(
                f"`refine` needs a method that limits the diameter: {', '.join(LIMITS_DIAMETER)}"
            )
        if self.unit and (self.unit in ("degrees", "radians")) != (self.metric == "torsion"):
            raise ValueError(f"unit={self.unit} does not go with metric={self.metric}")
        if self.metric != "torsion" and (self.columns or self.period):
            raise ValueError("`columns` and `period` are for metric=torsion")
        return self


class ClusterResult(Result, Clustering):
    """One partition for each `d_max`."""


def _read(options: ClusterOptions, context: Context, work: Work) -> Subject:
    from core.clustering.subjects import of_coordinates, of_matrix, of_torsions
    from core.readers.inputs import family
    from core.readers.matrices.read import read_matrix

    uploads, topology, unit = context.uploads["file"], context.one("topology"), options.unit
    if options.metric == "torsion":
        angles = unit if unit == "degrees" or unit == "radians" else None
        return of_torsions(*options.torsions(context, angles, work), options.stride)
    if family(uploads, topology) != "tables":
        if unit == "nm":
            raise InputError(
                "structures carry their own unit, and `d_max` is in ångström. Leave `unit` out."
            )
        return of_coordinates(
            uploads,
            topology,
            work,
            selection=options.selection,
            fit=options.fit,
            stride=options.stride,
        )
    if len(uploads) > 1:
        raise InputError(
            f"a matrix is one file, but {len(uploads)} were given. For tables of angles, give "
            "metric=torsion."
        )
    if options.selection or options.fit is not None:
        raise InputError(
            "`selection` and `fit` need structures, and a matrix has none. Leave them out."
        )
    lengths = unit if unit == "angstrom" or unit == "nm" else None
    return of_matrix(
        read_matrix(uploads[0], work, unit=lengths, order=options.order),
        options.stride,
        work.part(0),
    )


def _run(options: ClusterOptions, context: Context) -> ClusterResult:
    from core.clustering.report import report
    from core.clustering.subjects import to_reference
    from core.readers.scores import read_scores

    reading, clustering = context.work.split(1, 5)
    subject, quiet = _read(options, context, reading), context.work.part(0)
    facts, notes, reference = subject.facts, [], None
    if table := context.one("scores"):
        scores, note = read_scores(table, facts.labels, facts.frames, quiet)
        facts.scores |= scores
        notes.append(note)
    if (wanted := context.one("reference") or options.reference) is not None:
        facts.reference, reference = to_reference(subject, wanted, quiet)
    if options.method == "kmedoids" and options.d_max:
        notes.append("k-medoids takes `n_clusters`, so `d_max` was not used.")
    recipe = Recipe(**options.model_dump(include=set(Recipe._fields)))
    ranking = Ranking(options.rank_by or {}, options.trim, options.coverage)
    found, more = report(subject, options.d_max, recipe, ranking, reference, clustering)
    if subject.export:
        titles = {
            found.file_name("representatives", partition): {
                each.medoid: f"cluster {each.id}, size {each.size}, frame {each.medoid_frame}"
                for each in partition.clusters[:_REPRESENTATIVES]
            }
            for partition in found.partitions
        }
        for stem, medoids in titles.items():
            extension, text = subject.export(medoids)
            context.write(f"{stem}.{extension}", text)
            quiet.advance()
    return ClusterResult(
        **dict(found), **context.provenance(options, subject.reading, notes + more)
    )


def _cost(options: ClusterOptions, size: int) -> float:
    slow = options.refine or options.method not in ("geometric", "bipartition")
    return size / (5e6 if slow else 2e7) * sqrt(len(options.d_max or range(4)))


CLUSTER: Kind[ClusterOptions, ClusterResult] = Kind(
    name="cluster",
    path="cluster",
    summary="Clustering",
    options=ClusterOptions,
    result=ClusterResult,
    roles={
        "file": Role(
            "A matrix of distances; or structures, trajectories, poses or tables of angles.",
            many=True,
        ),
        "topology": TOPOLOGY,
        "reference": Role(
            "A structure or pose to measure against; or `centroid`, or a member's index or label."
        ),
        "scores": Role("A table with a row for each structure.", inline=True),
    },
    label="Cluster",
    primary=("d_max", "method", "refine", "rank_by"),
    run=_run,
    cost=_cost,
    exports=exports,
)
