"""Each format that can hold angles, and the function that turns it into tables."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.model.names import in_file_name, is_counter, is_other, is_torsion, weight_form
from core.readers.angles.colvars import read_colvars, read_cpptraj
from core.readers.angles.nnp import read as read_nnp
from core.readers.angles.plumed import read as read_plumed
from core.readers.angles.xvg import is_rama, unstack
from core.readers.angles.xvg import read as read_xvg
from core.readers.arrays import npz_members, numbers, read_json, read_npy
from core.readers.formats import identify
from core.readers.options import Heading
from core.readers.tables.grid import read_text
from core.readers.tables.layout import find_table
from core.readers.tables.table import Table
from core.readers.tables.workbook import read_workbook
from core.readers.upload import Upload
from core.work import Work


def _from_array(upload: Upload, format_name: str, array: NDArray[Any], work: Work) -> Table:
    """Frames x columns, or frames x residues x torsions."""
    if array.ndim > 3:
        raise upload.error(f"the array has shape {array.shape}; angles need 1 to 3 dimensions.")
    work.limits.check("max_frames", len(array), f"{upload.name} has")
    work.limits.check(
        "max_columns",
        array.size // len(array),
        f"{upload.name} has",
        "Frames go along the first axis.",
    )
    work.limits.check("max_memory", 8 * array.size, f"{upload.name} needs")
    values = np.asarray(numbers(upload, array), np.float64).reshape(len(array), -1)
    table = Table(upload, format_name, values, list(array.dtype.names or ()) or None)
    if array.ndim == 3:
        _, residues, each = array.shape
        steps = np.linalg.norm(np.diff(values[:200].reshape(-1, residues, each), axis=1), axis=2)
        if (
            each == 3
            and residues > 3
            and len(array) > 2
            and np.median(steps.std(0) / (steps.mean(0) + 1e-30)) < 0.06
            and np.median(steps) < 5
        ):
            raise upload.error(
                "the array looks like atoms' coordinates. Upload a trajectory, or torsions."
            )
        table.names = [f"{residue}.{j}" for residue in range(residues) for j in range(each)]
        table.residues = [str(residue) for residue in range(residues) for _ in range(each)]
        # Residues with fewer torsions than others are padded with NaN.
        table.torsions = [not np.isnan(column).all() for column in values.T]
    return table


def _npz(upload: Upload, work: Work) -> list[Table]:
    tables = []
    for member in npz_members(upload, work):
        key = member.name.rpartition("/")[2].removesuffix(".npy")
        is_weight = weight_form(key) is not None
        if is_counter(key) or (is_other(key) and not is_weight and not re.match(r"run|rep", key)):
            continue
        table = _from_array(member, "npz", read_npy(member), work)
        width = table.values.shape[1]
        if is_weight and width == 1:
            table.names = [key]
        elif not table.names and is_torsion(key) and (width == 1 or in_file_name(key)):
            table.names = [key] if width == 1 else [f"{key}[{j}]" for j in range(width)]
        tables.append(table)
    if not tables:
        raise upload.error("the file holds no array of angles.")
    return tables


def _text(upload: Upload, heading: Heading, work: Work) -> list[Table]:
    table = find_table(upload, "text", read_text(upload, work), heading)
    return [unstack(table) if is_rama(table) else table]


_READERS: dict[str, Callable[[Upload, Heading, Work], list[Table]]] = {
    "npy": lambda upload, _, work: [_from_array(upload, "npy", read_npy(upload), work)],
    "json": lambda upload, _, work: [_from_array(upload, "json", read_json(upload, work), work)],
    "npz": lambda upload, _, work: _npz(upload, work),
    "plumed": lambda upload, _, work: read_plumed(upload, work),
    "nnp": lambda upload, _, work: read_nnp(upload, work),
    "xlsx": lambda upload, heading, work: [
        find_table(upload, "xlsx", read_workbook(upload, work), heading)
    ],
    "gromacs-xvg": read_xvg,
    "colvars": read_colvars,
    "cpptraj": read_cpptraj,
    "text": _text,
}


def read_tables(upload: Upload, heading: Heading, work: Work) -> list[Table]:
    """The tables in an unpacked file."""
    name = identify(upload)
    if name not in _READERS:
        raise upload.error(f"this is a {name} file, not a table.")
    tables = _READERS[name](upload, heading, work)
    work.advance(name in ("npy", "npz", "json"))  # text has reported its own progress
    for table in tables:
        work.limits.check("max_frames", len(table.values), f"{upload.name} has")
        work.limits.check("max_columns", table.values.shape[1], f"{upload.name} has")
    return tables
