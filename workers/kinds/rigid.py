"""`POST /v1/entropy/rigid`."""

from typing import Annotated

from pydantic import Field

from core.entropy.results import RigidBody
from core.errors import InputError
from core.readers.reading import LengthUnit
from workers.kinds.entropy import EstimatorOptions
from workers.kinds.fields import FrameOptions, Names, Word
from workers.kinds.kind import TOPOLOGY, Context, Kind, Result, Role


class RigidOptions(FrameOptions, EstimatorOptions):
    """The translational and rotational entropy of a ligand or a domain, against `selection`."""

    body: str | None = Field(
        None, max_length=10_000, description="The atoms that move, such as `resname LIG`."
    )
    columns: Names | None = Field(None, description="In a table: x, y, z, a quaternion, or both.")
    unit: Annotated[LengthUnit, Word] | None = Field(
        None, description="Of a table's positions; ångström if not given."
    )


class RigidResult(Result, RigidBody):
    """Entropy in units of R, relative to 1 M and random orientation."""


def _run(options: RigidOptions, context: Context) -> RigidResult:
    from core.entropy.rigid import rigid_body
    from core.readers.inputs import family
    from core.readers.motion import read_motion
    from core.readers.structures.body import read_body
    from core.readers.structures.ensemble import Ensemble

    uploads, topology = context.uploads["file"], context.one("topology")
    reading, estimating = context.work.split(1, 1)
    if family(uploads, topology) == "tables":
        motion = read_motion(
            uploads, reading, columns=options.columns, unit=options.unit, stride=options.stride
        )
    elif options.body:
        motion = read_body(
            Ensemble(uploads, topology, options.stride, reading),
            options.body,
            options.selection,
            reading,
        )
    else:
        raise InputError("say which atoms move with `body`, such as body=resname LIG.")
    report, notes = rigid_body(motion, options.plan(), estimating)
    return RigidResult(**dict(report), **context.provenance(options, motion.reading, notes))


RIGID = Kind(
    name="rigid",
    path="entropy/rigid",
    summary="Translational and rotational entropy",
    options=RigidOptions,
    result=RigidResult,
    roles={
        "file": Role("A trajectory, or a table of positions and quaternions.", many=True),
        "topology": TOPOLOGY,
    },
    label="Rigid body",
    primary=("body", "selection", "temperature"),
    run=_run,
    cost=lambda options, size: size / options.stride / 2e6,
)
