"""The total's split into the backbone, the side chains given the backbone, and the rest."""

from core.entropy.analysis import Analysis, analyse
from core.entropy.groups import BACKBONE
from core.entropy.options import Plan
from core.entropy.results import Part, Parts
from core.entropy.sample import NEAR
from core.entropy.value import Value, combine
from core.model.names import torsion_kind
from core.work import Work


def parts(whole: Analysis, plan: Plan, work: Work) -> Parts | None:
    """S(backbone), then what the side chains add to it, then what all the rest add to both."""
    angles = whole.angles
    kinds = {j: torsion_kind(angles.names[j]) for group in whole.groups.values() for j in group}
    backbone = {j for j, kind in kinds.items() if kind in BACKBONE}
    both = backbone | {j for j, kind in kinds.items() if kind.startswith("chi")}
    if not both or plan.estimator != "auto" or plan.coupling not in (None, "auto"):
        work.advance(1)
        return None

    def entropy(columns: set[int]) -> Value:
        if not columns:
            return Value(0.0, [0.0])
        found = whole
        if len(columns) < len(kinds):
            groups = {
                name: kept
                for name, group in whole.groups.items()
                if (kept := [angles.names[j] for j in group if j in columns])
            }
            narrower = plan.model_copy(update={"groups": groups, "k": min(plan.k, NEAR)})
            found = analyse(angles, narrower, work.part(0.5), history=False)
        return found.share(range(len(found.groups)))[0]

    def beyond(larger: Value, smaller: Value) -> Part:
        if larger is smaller:
            return Part(entropy=0, stderr=0)
        rest = combine([(1, larger), (-1, smaller)])
        return Part(entropy=rest.entropy, stderr=rest.stderr)

    first = entropy(backbone)
    second = first if both == backbone else entropy(both)
    third = second if len(both) == len(kinds) else entropy(set(kinds))
    return Parts(
        backbone=Part(entropy=first.entropy, stderr=first.stderr),
        sidechain=beyond(second, first),
        other=beyond(third, second),
    )
