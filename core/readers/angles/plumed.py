"""PLUMED's COLVAR files. A restart appends a new header, which may list other fields."""

import re
from math import isclose, pi, tau

import numpy as np

from core.model.names import weight_form
from core.readers.tables.grid import read_text
from core.readers.tables.layout import rectangle
from core.readers.tables.table import Table
from core.readers.upload import Upload
from core.work import Work


def read(upload: Upload, work: Work) -> list[Table]:
    """The fields that every part of the file has. Torsions are those with a period of 2 pi."""
    grid = read_text(upload, work)
    headers = {row: text.split()[2:] for row, text in grid.comments if text.startswith("#! FIELDS")}
    settings = dict(
        text.split()[2:4]
        for _, text in grid.comments
        if text.startswith("#! SET") and len(text.split()) > 3
    )
    # A header written onto the end of a cut-off row is lost, but its SET lines still mark the
    # place.
    starts = sorted(
        {row for row, text in grid.comments if text.startswith("#!") and row < len(grid)}
    )
    if any(name.startswith("nbins_") for name in settings):
        raise upload.error(
            "this is a grid, such as a histogram or a free energy surface, not a time series. "
            "Give the COLVAR file that it was made from."
        )
    if not starts or starts[0] not in headers:
        raise upload.error("the file holds no rows of numbers below a '#! FIELDS' line.")
    parts, fields = [], headers[starts[0]]
    for start, stop in zip(starts, [*starts[1:], len(grid)], strict=True):
        fields = headers.get(start, fields)
        parts.append(rectangle(upload, "plumed", grid, range(start, stop), len(fields), fields))

    def periodic(name: str) -> bool:
        # The elements of a vector, t.1 and t.2, share the domain of t.
        name = name if f"min_{name}" in settings else re.sub(r"(?:\.\d+)+$", "", name)
        low, high = (_number(settings.get(f"{end}_{name}", "nan")) for end in ("min", "max"))
        return isclose(high - low, tau, rel_tol=1e-3)

    everywhere = [
        name for name in parts[0].names or () if all(name in (part.names or ()) for part in parts)
    ]
    for name in {name for names in headers.values() for name in names} - set(everywhere):
        if periodic(name):
            raise upload.error(
                f"the torsion {name} is in only some of the file's restarts. Split the file there."
            )
    # A bias that only some restarts print must not be lost. It is unknown in the others.
    partial = [
        name
        for name in dict.fromkeys(name for part in parts for name in part.names or ())
        if name not in everywhere and weight_form(name)
    ]
    for part in parts:
        if lacking := [name for name in partial if name not in (part.names or ())]:
            part.names = [*(part.names or ()), *lacking]
            part.values = np.pad(part.values, ((0, 0), (0, len(lacking))), constant_values=np.nan)
    everywhere += partial
    table = parts[0]
    if len(parts) > 1:
        columns = [[(part.names or []).index(name) for name in everywhere] for part in parts]
        table.notes = [note for part in parts for note in part.notes]
        table.breaks = np.cumsum([len(part.values) for part in parts[:-1]]).tolist()
        table.lines = np.concatenate([np.asarray(part.lines) for part in parts])
        table.values = np.concatenate(
            [part.values[:, kept] for part, kept in zip(parts, columns, strict=True)]
        )
    table.names, table.torsions = everywhere, [periodic(name) for name in everywhere]
    table.unit = "radians"
    return [table]


def _number(text: str) -> float:
    factor = text.removesuffix("pi").rstrip("*")
    try:
        factor += "1" if factor in ("", "+", "-") else ""
        return float(factor) * (pi if text.endswith("pi") else 1)
    except ValueError:
        return float("nan")
