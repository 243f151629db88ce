"""Results. Fields that are not declared here are there too, as the server sent them."""

from html import escape
from typing import Any, NamedTuple

from pydantic import BaseModel, PrivateAttr

from conformetry.job import Job

SHOWN = 40
_SYMBOLS = {"angstrom": " Å", "degrees": "°"}


class Table(NamedTuple):
    """Rows that all have the same keys."""

    title: str
    rows: list[dict[str, Any]]

    def cells(self, shown: int = SHOWN) -> list[list[str]]:
        """The header and the first rows, as text."""
        rows = [
            [
                "" if cell is None else f"{cell:.3f}" if isinstance(cell, float) else str(cell)
                for cell in row.values()
            ]
            for row in self.rows[:shown]
        ]
        if len(self.rows) > shown:
            rows.append([f"… {len(self.rows) - shown} more"])
        return [list(self.rows[0]), *rows]


class _Model(BaseModel, extra="allow", defer_build=True):
    pass


class Result(_Model):
    """What every result has."""

    input: dict[str, Any]
    notes: list[str]
    options: dict[str, Any]
    version: str
    _job: Job[Any] = PrivateAttr()

    @property
    def job(self) -> Job[Any]:
        """The job that made it, which has the downloads."""
        return self._job

    def summary(self) -> str:
        """The headline."""
        return f"Shape {self.input['shape']}"

    def tables(self) -> list[Table]:
        """The main tables."""
        return []

    def to_frame(self) -> Any:
        """The main table as a pandas data frame."""
        import pandas

        return pandas.DataFrame(self._rows())

    def _rows(self) -> list[dict[str, Any]]:
        return [row for table in self.tables()[:1] for row in table.rows]

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.summary()}>"

    def __str__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        parts = [f"<p><strong>{escape(self.summary())}</strong></p>"]
        for table in self.tables():
            rows = (
                "<tr>" + "".join(f"<t{'d' if number else 'h'}>{escape(cell)}" for cell in row)
                for number, row in enumerate(table.cells())
            )
            parts.append(f"<table><caption>{escape(table.title)}</caption>{''.join(rows)}</table>")
        return "".join(parts) + "".join(f"<p>{escape(note)}</p>" for note in self.notes)


class Amount(_Model):
    """A value with its standard error."""

    value: float
    stderr: float


class Convergence(_Model):
    """Whether more frames would be likely to change an estimate."""

    converged: bool
    verdict: str


class Estimate(_Model):
    """An entropy in units of R."""

    entropy: float
    stderr: float
    n_effective: int
    convergence: Convergence | None
    units: dict[str, Amount]

    def _headline(self, frames: int) -> str:
        energy = self.units["-TS kJ/mol"]
        return (
            f"S = {self.entropy:.3f} ± {self.stderr:.3f} R (-TS = {energy.value:.2f} ± "
            f"{energy.stderr:.2f} kJ/mol) "
            f"from {frames:,} frames, about {self.n_effective:,} independent."
            + (" Converged." if self.convergence and self.convergence.converged else "")
        )


class CurvePoint(_Model):
    """Equation 5 at one k."""

    k: int
    mean_distance: float
    entropy: float | None


class Group(Estimate):
    """Columns whose joint entropy was estimated."""

    name: str
    columns: list[str]
    extrapolated: float | None
    curve: list[CurvePoint]


class Share(_Model):
    """A residue's part of the total."""

    name: str
    entropy: float
    stderr: float
    coupling: float


class EntropyResult(Result, Estimate):
    """Conformational entropy."""

    n_frames: int
    groups: list[Group]
    residues: list[Share]
    coupling: dict[str, Any] | None
    parts: dict[str, dict[str, float]] | None = None
    states: dict[str, Any] | None

    def summary(self) -> str:
        """The headline."""
        return self._headline(self.n_frames)

    def tables(self) -> list[Table]:
        """Each residue's entropy, and each state's if there are any."""
        shares = [
            share.model_dump(exclude=None if self.coupling else {"coupling"})
            for share in self.residues
        ]
        tables = [Table("Entropy in R", shares)]
        if self.coupling:
            totals = [{"part": "sum over groups", "entropy": self.coupling["uncoupled"]}]
            totals += [{"part": "couplings", "entropy": self.coupling["correction"]}]
            tables.append(Table("The total", totals))
        if self.parts:
            parts = [
                {"torsions": name, **part} for name, part in self.parts.items() if part["stderr"]
            ]
            tables.append(Table("Parts, each given those before it", parts))
        if self.states:
            split = {name: self.states[name] for name in ("within", "mixing", "total")}
            tables += [Table("States", self.states["states"]), Table("Split by state", [split])]
        return tables


class RigidResult(Result, Estimate):
    """Translational and rotational entropy."""

    n_frames: int
    translation: Group | None
    rotation: Group | None
    joint: Group | None

    def summary(self) -> str:
        """The headline."""
        return self._headline(self.n_frames)

    def tables(self) -> list[Table]:
        """Each part of the motion."""
        parts = filter(None, [self.translation, self.rotation, self.joint])
        return [
            Table(
                "Entropy in R",
                [
                    {"name": each.name, "entropy": each.entropy, "stderr": each.stderr}
                    for each in parts
                ],
            )
        ]


class Change(_Model):
    """One residue in two states."""

    name: str
    first: float
    second: float
    difference: float
    stderr: float


class CompareResult(Result):
    """A second state's entropy minus a first's."""

    difference: float
    stderr: float
    units: dict[str, Amount]
    residues: list[Change]
    only_in_first: list[str]
    only_in_second: list[str]

    def summary(self) -> str:
        """The headline."""
        return f"ΔS = {self.difference:+.3f} ± {self.stderr:.3f} R, second minus first."

    def tables(self) -> list[Table]:
        """Each residue's change."""
        return [
            Table("Entropy in R", [each.model_dump(exclude={"columns"}) for each in self.residues])
        ]


class Spread(_Model):
    """A quantity over a cluster's members."""

    min: float
    mean: float
    max: float


class Cluster(_Model):
    """Structures are numbered from 0."""

    id: int
    size: int
    population: float
    diameter: float | None
    mean_distance: float | None
    medoid: int
    medoid_frame: int
    medoid_label: str | None
    members: list[int] | None
    reference: Spread | None
    scores: dict[str, Spread]
    rank: int | None


class Partition(_Model):
    """The clusters for one `d_max`, largest first."""

    d_max: float | None
    n_clusters: int
    labels: list[int]
    clusters: list[Cluster]
    ranking: list[int]


class ClusterResult(Result):
    """One partition for each `d_max`."""

    n_structures: int
    unit: str | None
    partitions: list[Partition]
    scores: dict[str, list[float | None]]

    @property
    def labels(self) -> list[int]:
        """Each structure's cluster, if there is one partition."""
        if len(self.partitions) > 1:
            raise ValueError("There are several partitions. Take one from `partitions`.")
        return self.partitions[0].labels

    def summary(self) -> str:
        """The headline."""
        symbol = _SYMBOLS.get(self.unit or "", "")
        counts = (
            f"{each.n_clusters}" + (f" at {each.d_max:g}{symbol}" if each.d_max else "")
            for each in self.partitions
        )
        return f"Clusters among {self.n_structures:,} structures: {', '.join(counts)}."

    def tables(self) -> list[Table]:
        """The clusters, with mean reference distances and scores; of a long sweep, only counts."""
        if len(self.partitions) <= 3:
            return [
                Table("Clusters", [self._row(each, cluster) for cluster in each.clusters])
                for each in self.partitions
            ]
        return [
            Table(
                "Sweep",
                [
                    {
                        "d_max": each.d_max,
                        "clusters": each.n_clusters,
                        "largest": each.clusters[0].size,
                    }
                    for each in self.partitions
                ],
            )
        ]

    def _rows(self) -> list[dict[str, Any]]:
        return [self._row(each, cluster) for each in self.partitions for cluster in each.clusters]

    def _row(self, partition: Partition, cluster: Cluster) -> dict[str, Any]:
        row = {"d_max": partition.d_max} | cluster.model_dump(
            include={"id", "size", "diameter", "mean_distance", "medoid"}
        )
        if getattr(self, "frames", None):
            row["medoid_frame"] = cluster.medoid_frame
        row |= {"reference": cluster.reference.mean} if cluster.reference else {}
        for name in self.scores:
            row[f"mean {name}"] = cluster.scores[name].mean if name in cluster.scores else None
        return row | ({"rank": cluster.rank} if partition.ranking else {})


class RmsdResult(Result):
    """All pairwise RMSDs, in ångström."""

    n_structures: int
    min: float | None
    mean: float | None
    max: float | None

    def summary(self) -> str:
        """The headline."""
        return (
            f"RMSDs of {self.n_structures:,} structures: {self.min or 0:.3f} to "
            f"{self.max or 0:.3f} Å, mean {self.mean or 0:.3f} Å."
        )

    def matrix(self) -> Any:
        """Download the condensed matrix, in scipy's order."""
        return self.job.array("rmsd.npy")


class NeighboursResult(Result):
    """Each frame's nearest neighbours."""

    n_frames: int
    k: int

    def summary(self) -> str:
        """The headline."""
        return f"The {self.k} nearest neighbours of {self.n_frames:,} frames."

    def arrays(self) -> tuple[Any, Any]:
        """Download the distances and the indices, each shaped (frames, k)."""
        return self.job.array("distances.npy"), self.job.array("indices.npy")


_RESULTS: dict[str, type[Result]] = {
    "entropy": EntropyResult,
    "compare": CompareResult,
    "rigid": RigidResult,
    "cluster": ClusterResult,
    "rmsd": RmsdResult,
    "neighbours": NeighboursResult,
}


def read_result(job: Job[Any]) -> Result:
    """The result of a job that has succeeded."""
    result = _RESULTS.get(job.state["kind"], Result).model_validate(job.state["result"])
    result._job = job
    return result
