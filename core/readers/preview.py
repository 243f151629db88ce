"""How a file would be read by a job with no options. What is parsed stays cached for that job."""

from core.errors import InputError, LimitError
from core.readers.angles.roles import Sheet, find_roles
from core.readers.angles.sources import read_tables
from core.readers.formats import MATRIX_FORMATS, identify
from core.readers.inputs import family, read_angles, read_coordinates
from core.readers.matrices.read import read_matrix
from core.readers.options import Heading
from core.readers.reading import Reading
from core.readers.structures.formats import open_source
from core.readers.upload import Upload
from core.readers.weights.account import NOT_REWEIGHTED
from core.work import Work


def preview(upload: Upload, work: Work) -> Reading:
    """A table is a matrix if it can be one, and otherwise holds torsions."""
    kind, name = family([upload]), identify(upload)
    if kind == "poses":
        return read_coordinates([upload], None, work).reading
    if kind == "structures":
        source, notes = open_source(upload, work), []
        if source.damage:
            raise source.damage
        if not source.molecule:
            notes.append("A job needs a `topology` with this trajectory.")
        if not source.frames and not source.given:
            notes.append("This is a topology, with no frames.")
        shape = [len(source.frames or ()), source.n_atoms, 3]
        return Reading(
            format=name,
            content="structures",
            shape=shape,
            unit="angstrom",
            notes=notes + source.notes,
        )
    try:
        return read_matrix(upload, work)[1]
    except InputError as as_matrix:
        if (
            name in MATRIX_FORMATS
            or isinstance(as_matrix, LimitError)
            or "order=" in str(as_matrix)
        ):
            raise
        try:
            return _as_table(upload, work)
        except InputError as as_angles:
            raise (
                as_angles
                if "metric=torsion" in str(as_matrix) or "pairs" in str(as_matrix)
                else as_matrix
            ) from None


def _as_table(upload: Upload, work: Work) -> Reading:
    """What only the weights lack, such as a temperature, is for the job to give, and is a note."""
    try:
        return read_angles([upload], None, work).reading
    except LimitError:
        raise
    except InputError as refusal:
        table = read_tables(upload, Heading(), work.uncounted)[0]
        sheet = Sheet(table, find_roles(table, periodic=True))
        if not sheet.columns("weight", "bias"):
            raise
        if sheet.columns("torsion", "unknown"):
            reading = read_angles([upload], None, work.uncounted, weights="none").reading
            notes = [note for note in reading.notes if not note.endswith(NOT_REWEIGHTED)]
            return reading.model_copy(update={"notes": [*notes, str(refusal)]})
    names = [table.name(j) for j in range(len(sheet.roles))]
    return Reading(
        format=table.format,
        content="weights",
        shape=[len(table.values)],
        ignored_columns=names,
        roles=dict(zip(names, sheet.roles, strict=True)),
        notes=[*table.notes, "It has no torsions, but can be the `weights` of a job."],
    )
