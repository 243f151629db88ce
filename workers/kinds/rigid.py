"""`POST /v1/entropy/rigid`."""

from core.entropy.options import Estimation
from core.entropy.results import RigidBody
from core.readers.options import BodyOptions
from workers.kinds.kind import TOPOLOGY, Context, Kind, Result, Role
from workers.kinds.weights import WEIGHTS, Reweighting


class RigidOptions(Reweighting, BodyOptions):
    """The translational and rotational entropy of a ligand or a domain, against `selection`."""


class RigidResult(Result, RigidBody):
    """Entropy in units of R, relative to 1 M and random orientation."""


def _run(options: RigidOptions, context: Context) -> RigidResult:
    from core.api import read_body, rigid

    reading, estimating = context.work.split(1, 1)
    weighing = options.weighing(options.weights, context.every("weights"))
    read = read_body(*context.files(), reading, **options.those_of(BodyOptions) | weighing)
    report = rigid(read.data, work=estimating, **options.those_of(Estimation))
    return context.result(RigidResult, options, read.reading, report)


RIGID = Kind(
    name="rigid",
    path="entropy/rigid",
    summary="Translational and rotational entropy",
    options=RigidOptions,
    result=RigidResult,
    roles={
        "file": Role("A trajectory, or a table of positions and quaternions.", many=True),
        "topology": TOPOLOGY,
        "weights": WEIGHTS,
    },
    label="Rigid body",
    primary=("body", "selection", "begin", "end", "temperature"),
    examples=("md.xtc -t md.pdb --body 'resname LIG'",),
    run=_run,
    cost=lambda options, size: size / options.stride / 2e6,
)
