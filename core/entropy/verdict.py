"""Turning an estimate into what is reported, with a verdict on its convergence."""

from math import sqrt

from core.entropy.chain.rule import Chain
from core.entropy.results import Convergence, CurvePoint, Entropy, Group, Step, in_units
from core.entropy.value import FRACTIONS, Estimate, Value

_RECENT_PER_GROUP, _RECENT_SHARE = 0.05, 0.04
"""How much coupling the last doubling of the frames may reveal: in R, and as a share of it all."""


def _convergence(value: Value, n: int, slack: float, objection: str) -> Convergence:
    history = value.history or [value.entropy]
    steps = [
        Step(n_frames=int(n * share), entropy=entropy, stderr=value.stderr / sqrt(share))
        for share, entropy in zip(FRACTIONS[-len(history) :], history, strict=True)
    ]
    drift = history[-1] - history[max(len(history) - 2, 0)]
    if not objection and abs(drift) > slack + 3 * value.stderr:
        objection = f"the second half of the frames moved it by {drift:+.2f} R"
    verdict = f"Not converged: {objection}." if objection else "Converged."
    return Convergence(converged=not objection, verdict=verdict, steps=steps)


def _objection(estimate: Estimate, d: int) -> str:
    columns = f"{d} column{'s' * (d > 1)}"
    if estimate.independent < 25 * d:
        return f"about {estimate.independent:.0f} independent frames are too few for {columns}"
    if not estimate.value.history or estimate.distinct < 50 * 2 ** (d / 2):
        return f"{estimate.distinct} frames are too few for {columns}"
    if estimate.value.stderr > 0.05 + 0.025 * d:
        return f"its error is still {estimate.value.stderr:.2f} R"
    return ""


def group(
    name: str, columns: list[str], estimate: Estimate, n: int, temperature: float, *, judged: bool
) -> Group:
    """The report on one group of `n` frames."""
    value = estimate.value
    points = zip(estimate.mean_distance, estimate.curve, strict=True)
    objection = _objection(estimate, len(columns))
    return Group(
        name=name,
        columns=columns,
        entropy=value.entropy,
        stderr=value.stderr,
        n_effective=round(estimate.independent),
        convergence=_convergence(value, n, 0.03, objection) if judged else None,
        units=in_units(value.entropy, value.stderr, temperature),
        extrapolated=estimate.extrapolated,
        curve=[CurvePoint(k=k, mean_distance=r, entropy=s) for k, (r, s) in enumerate(points, 1)],
        n_distinct=estimate.distinct,
        window=estimate.window,
        correction=value.entropy - estimate.terms.get("knn", value.entropy),
        terms=estimate.terms,
    )


def _objection_to_total(groups: list[Group], chain: Chain | None) -> str:
    """A few of many groups may be unsettled, as in any protein."""
    unsettled = [
        each.name for each in groups if each.convergence and not each.convergence.converged
    ]
    if len(unsettled) > len(groups) / 10:
        return f"{len(unsettled)} of the {len(groups)} groups need more frames: {_some(unsettled)}"
    if chain:
        everything = list(range(len(groups)))
        recent, information = chain.recent(everything), chain.information(everything).entropy
        if recent > _RECENT_PER_GROUP * sqrt(len(groups)) + _RECENT_SHARE * information:
            most = sorted(everything, key=lambda number: -chain.recent([number]))[:5]
            names = [groups[number].name for number in most if chain.recent([number]) > 0]
            return (
                f"it is still falling, since half of the frames would have missed {recent:.2f} R "
                f"of coupling, most of all in {_some(names)}"
            )
    return ""


def _some(names: list[str]) -> str:
    return ", ".join(names[:12]) + (f" and {len(names) - 12} more" if len(names) > 12 else "")


def total(
    value: Value, groups: list[Group], chain: Chain | None, n: int, temperature: float
) -> Entropy:
    """The report on all groups together."""
    convergence = groups[0].convergence
    if convergence and len(groups) > 1:
        slack = 0.03 * sqrt(len(groups))
        convergence = _convergence(value, n, slack, _objection_to_total(groups, chain))
    return Entropy(
        entropy=value.entropy,
        stderr=value.stderr,
        n_effective=min(each.n_effective for each in groups),
        convergence=convergence,
        units=in_units(value.entropy, value.stderr, temperature),
    )
