"""A rigid body: its motion in a table, or its atoms and their reference in structures."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from core.errors import InputError, listing
from core.model.coordinates import Body
from core.model.motion import Motion
from core.model.window import Window
from core.readers.inputs import Input, family, weighted_ensemble, weighted_table
from core.readers.options import AngleOptions, BodyOptions, Heading, WeightRequest
from core.readers.upload import Upload
from core.work import SERIAL, Work


def read_body(
    uploads: Sequence[Upload], topology: Upload | None = None, work: Work = SERIAL, **options: Any
) -> Input[Motion] | Input[Body]:
    """The options are those of `BodyOptions`, and those for weights that `read_angles` takes."""
    request = WeightRequest.take_from(options)
    wanted = BodyOptions(**options)
    if family(uploads, topology) == "tables":
        return _from_tables(uploads, wanted, request, work)
    if not wanted.body:
        raise InputError("say which atoms move with `body`, such as body=resname LIG.")
    ensemble = weighted_ensemble(uploads, topology, wanted, request, work)
    moving = ensemble.select(wanted.body, "body")
    fixed, described = ensemble.compared_atoms(wanted.selection)
    fixed = np.setdiff1d(fixed, moving)
    if len(fixed) < 3:
        raise InputError(
            f"the reference ({described}) needs at least 3 atoms outside `body`. Give `selection`."
        )
    # Read together, so that the body is in the periodic image next to its reference.
    atoms = np.union1d(fixed, moving)
    both = ensemble.coordinates(atoms, work)
    body = Body(*(both.atoms(np.searchsorted(atoms, each)) for each in (moving, fixed)))
    return Input(body, ensemble.reading("structures", both.positions.shape, described), ensemble)


def _from_tables(
    uploads: Sequence[Upload], wanted: BodyOptions, request: WeightRequest, work: Work
) -> Input[Motion]:
    """A position, a quaternion, or both in either order."""
    shared = wanted.those_of(Window) | wanted.those_of(Heading)
    options = AngleOptions(**shared, columns=wanted.columns, period=["none"])
    table = weighted_table(uploads, options, request, work)
    values = np.asarray(table.data.values, np.float64)
    if values.shape[1] not in (3, 4, 7):
        raise InputError(
            "a rigid body needs x, y, z, or a quaternion, or both, but the columns are "
            f"{listing(table.data.names)}. Choose 3, 4 or 7 with `columns`."
        )
    if values.shape[1] == 7 and np.allclose(np.linalg.norm(values[:, :4], axis=1), 1, 0, 0.02):
        values = np.roll(values, 3, axis=1)
    positions = None
    if values.shape[1] != 4:
        positions = values[:, :3] * (10 if wanted.unit == "nm" else 1)
        table.reading.unit = wanted.unit or "angstrom"
    quaternions = values[:, -4:] if values.shape[1] != 3 else None
    return Input(Motion(positions, quaternions, table.data.frames), table.reading)
