"""Entropies as they are reported."""

from typing import Literal

from pydantic import BaseModel, Field

from core.entropy.options import Coupling
from core.model.report import Report

_R = 8.314462618
"""In J/(mol K)."""
_CALORIE = 4.184


class Amount(BaseModel):
    """A value with its standard error."""

    value: float
    stderr: float


def in_units(entropy: float, stderr: float, temperature: float) -> dict[str, Amount]:
    """An entropy in units of R, in all the usual ones."""
    factors = {
        "R": 1,
        "J/(mol K)": _R,
        "cal/(mol K)": _R / _CALORIE,
        "-TS kJ/mol": -temperature * _R / 1000,
        "-TS kcal/mol": -temperature * _R / 1000 / _CALORIE,
    }
    return {
        unit: Amount(value=entropy * factor, stderr=stderr * abs(factor))
        for unit, factor in factors.items()
    }


class Step(BaseModel):
    """The estimate from the first so many frames."""

    n_frames: int
    entropy: float
    stderr: float


class Convergence(BaseModel):
    """Whether more frames would be likely to change an estimate."""

    converged: bool
    verdict: str
    steps: list[Step]


class Entropy(BaseModel):
    """An estimate, with all that is needed to judge it."""

    entropy: float = Field(description="In units of R; for torsions, relative to uniform ones.")
    stderr: float
    n_effective: int = Field(description="Independent frames, by the slowest column.")
    convergence: Convergence | None = Field(description="Null with `estimator=plain`.")
    units: dict[str, Amount]


class CurvePoint(BaseModel):
    """Equation 5 at one k. It is null where copies of a frame make it -inf."""

    k: int
    mean_distance: float
    entropy: float | None


class Group(Entropy):
    """Columns whose joint entropy was estimated."""

    name: str
    columns: list[str]
    extrapolated: float | None = Field(description="The curve's intercept, as in pdb2entropy.")
    curve: list[CurvePoint]
    n_distinct: int = Field(description="The frames that are not copies.")
    window: int = Field(description="Frames this close in time were not counted as neighbours.")
    correction: float = Field(description="What the estimator added to the raw kNN estimate.")
    terms: dict[str, float] = Field(
        {}, description="The default estimator's terms, which add up to `entropy`."
    )


class Share(BaseModel):
    """A residue's part of the total, with half of each coupling that it is in."""

    name: str
    entropy: float
    stderr: float
    coupling: float = Field(description="The part of `entropy` that is due to couplings.")


class Link(BaseModel):
    """The information that two groups share, in units of R."""

    first: int
    second: int
    mutual_information: float
    stderr: float
    significant: bool = Field(
        True, description="Whether it counts. With the chain rule, every listed link does."
    )


class Couplings(BaseModel):
    """The mutual information between groups, which are numbered as in `groups`."""

    method: Coupling
    uncoupled: float = Field(description="The sum of the groups' entropies.")
    correction: float = Field(description="What the couplings add to that; at most 0.")
    n_pairs: int = Field(description="The pairs that were tested.")
    pairs: list[Link] = Field(description="Those that share information.")
    tree: list[Link] = Field(description="The maximum spanning tree, or forest, of the pairs.")
    matrix: list[list[float]] | None = Field(description="Null above 500 groups; see `pairs`.")
    populations: list[float] = Field(
        [1.0], description="Of the collective states that the chain rule found."
    )


class State(BaseModel):
    """The frames with one label."""

    label: str
    n_frames: int
    population: float
    entropy: float | None = Field(description="Null if there are too few frames.")
    stderr: float | None


class States(BaseModel):
    """The entropy, split by a clustering."""

    states: list[State]
    within: float | None = Field(description="The states' mean entropy, weighted by population.")
    mixing: float = Field(description="-sum(p ln p) over all states.")
    total: float | None = Field(description="`within` + `mixing`.")


class Distributions(BaseModel):
    """Histograms to draw, from at most 20,000 frames, evenly spaced in time or in weight."""

    columns: list[str]
    ranges: list[tuple[float, float]]
    counts: list[list[int]]
    plane: list[list[int]] | None = Field(description="Rows are the second axis of `plane_axes`.")
    plane_axes: list[str]
    plane_ranges: list[tuple[float, float]]


class Part(BaseModel):
    """Some of the torsions' part of the total, in units of R."""

    entropy: float
    stderr: float


class Parts(BaseModel):
    """The total, split by the chain rule. Each part is given those before it."""

    backbone: Part
    sidechain: Part
    other: Part


class Study(Entropy, Report):
    """The entropy of a data set."""

    n_frames: int
    reference: Literal["uniform", "absolute"] = Field(description="Absolute for Euclidean data.")
    upper_bound: bool = Field(description="Whether couplings that were left out could lower it.")
    temperature: float
    groups: list[Group]
    residues: list[Share] = Field(description="By residue if there are any, or else by group.")
    coupling: Couplings | None
    parts: Parts | None = Field(None, description="With `coupling=auto`, if torsions have kinds.")
    states: States | None
    distributions: Distributions


class Change(BaseModel):
    """One residue in two states."""

    name: str
    columns: list[str]
    first: float
    second: float
    difference: float = Field(description="Second minus first.")
    stderr: float


class Comparison(Report):
    """The entropy of a second state minus that of a first, over the residues in both."""

    difference: float
    stderr: float
    units: dict[str, Amount]
    temperature: float
    first: Amount
    second: Amount
    converged: bool | None
    n_frames: tuple[int, int]
    n_compared: int = Field(description="The frames in each estimate, alike for both states.")
    residues: list[Change]
    coupling: Coupling | None = Field(None, description="How each state's groups were joined.")
    only_in_first: list[str]
    only_in_second: list[str]


class RigidBody(Entropy, Report):
    """The entropy of a body's motion, relative to 1 M and to random orientation."""

    n_frames: int
    temperature: float
    translation: Group | None
    rotation: Group | None
    joint: Group | None = Field(description="Both at once, which allows for their coupling.")
