"""The input of nearest-neighbours-package: `n= d= m=`, optional `L` and `U` bounds, then rows."""

import re
from math import inf, isclose, tau

from core.readers.tables.grid import read_text
from core.readers.tables.layout import rectangle
from core.readers.tables.table import Table
from core.readers.upload import Upload
from core.work import Work


def read(upload: Upload, work: Work) -> list[Table]:
    """The bounds give each column's period. Without them the data is Euclidean."""
    grid = read_text(upload, work)
    heading = [grid.text(row) for row in range(min(len(grid), 20))]
    sizes = [re.match(r"(?i)n *= *(\d+)\s+d *= *(\d+)", " ".join(row)) for row in heading]
    start, size = next(((row + 1, size) for row, size in enumerate(sizes) if size), (0, None))
    if size is None:
        raise upload.error("the first line must read `n=FRAMES d=COLUMNS m=NEIGHBOURS`.")
    n, d = int(size[1]), int(size[2])
    work.limits.check("max_columns", d, f"{upload.name} has")
    bounds = {}
    while start < len(heading) and (key := heading[start][0].upper()) in ("L", "U"):
        bounds[key] = grid.row(start)[1:]
        start += 1
    table = rectangle(upload, "nnp", grid, range(start, len(grid)), d, None)
    table.names, table.torsions, table.periods = None, [True] * table.values.shape[1], [inf] * d
    if len(table.values) != n:
        table.notes.append(f"The header says n={n}, but the file has {len(table.values)} rows.")
    if bounds:
        if [len(bounds.get(key, ())) for key in "LU"] != [d, d] or not (
            bounds["U"] > bounds["L"]
        ).all():
            raise upload.error(f"the L and U lines each need {d} bounds, with U above L.")
        table.periods = (bounds["U"] - bounds["L"]).tolist()
        if any(isclose(period, tau, rel_tol=1e-3) for period in table.periods):
            table.unit = "radians"
        elif 360 in table.periods:
            table.unit = "degrees"
    return [table]
