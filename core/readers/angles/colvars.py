"""The traces of cpptraj and Colvars, which name their columns in a comment.

Both write torsions in degrees, beside distances and other variables that nothing marks as such.
"""

import re

import numpy as np

from core.readers.options import Heading
from core.readers.tables.dialect import Dialect
from core.readers.tables.grid import Grid, read_blocks, read_text
from core.readers.tables.layout import find_table
from core.readers.tables.table import Table
from core.readers.text import blocks
from core.readers.upload import Upload
from core.work import Work

_VECTOR = re.compile(r"\( *[-+\dn][^()\n]*\)")


def read_cpptraj(upload: Upload, heading: Heading, work: Work) -> list[Table]:
    """A file of `out`."""
    return [_in_degrees(upload, "cpptraj", read_text(upload, work), heading)]


def read_colvars(upload: Upload, heading: Heading, work: Work) -> list[Table]:
    """A vector or a quaternion, `( x , y , z )`, is one variable, and no torsion."""
    text = (_VECTOR.sub("vector", block) for block in blocks(upload))
    grid = read_blocks(
        upload, text, work, None if b"(" not in upload.head else Dialect(None, False)
    )
    return [_in_degrees(upload, "colvars", grid, heading)]


def _in_degrees(upload: Upload, name: str, grid: Grid, heading: Heading) -> Table:
    table = find_table(upload, name, grid, heading)
    table.holds_lengths = True
    # Only a range beyond radians vouches for the unit.
    if np.nanmax(np.abs(table.values[:10_000, 1:]), initial=0) > 7:
        table.unit = "degrees"
    else:
        table.torsions = [False] * table.values.shape[1]
        table.hint = (
            "Its values are too small for degrees. If they are, give `columns` and period=360."
        )
    return table
