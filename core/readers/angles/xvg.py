"""The XVG files of `gmx angle`, `gmx gangle`, `gmx chi` and `gmx rama`, and Grace's own."""

import re
from dataclasses import replace
from itertools import pairwise

import numpy as np

from core.model.names import in_file_name
from core.readers.options import Heading
from core.readers.tables.grid import Grid, read_text, word_codes
from core.readers.tables.layout import find_table, rectangle
from core.readers.tables.table import Table
from core.readers.times import time_unit
from core.readers.upload import Upload
from core.work import Work

_SYMBOLS = {"f": "phi", "y": "psi", "w": "omega", "c": "chi"}


def read(upload: Upload, stated: Heading, work: Work) -> list[Table]:
    """The torsions in a file, by what its title and axes say."""
    grid = read_text(upload, work)
    heading = "\n".join(grid.heading())

    def label(key: str) -> str:
        match = re.search(rf'(?m)^@\s*{key}\s+"(.*?)"?$', heading)
        return match[1] if match else ""

    title, x_label, y_label = label("title"), label(r"xaxis\s+label"), label(r"yaxis\s+label")
    if sum(text.startswith("@target") for _, text in grid.comments) > 1:
        return [_side_by_side(upload, grid, x_label)]
    table = find_table(upload, "gromacs-xvg", grid, stated)
    width = table.values.shape[1]
    table.names = None
    if is_rama(table):
        return [unstack(table)]
    if re.search(r"(?i)distribution|histogram|probab", f"{title} {y_label}"):
        raise upload.error(
            f"this is a histogram ('{title}'), not a time series of angles. "
            "Write the angles with `gmx angle -type dihedral -ov -all`."
        )
    if not re.search(r"(?i)time|frame", x_label):
        table.names = [_spelt(x_label), _spelt(y_label)] if width == 2 else None
        return [table]

    table.names = [
        "time",
        *(_spelt(label(rf"s{j}\s+legend")) or str(j + 1) for j in range(width - 1)),
    ]
    table.time_unit = time_unit(x_label)
    if not table.time_unit and "frame" in x_label.lower():
        table.names[0] = "frame"
    angles = bool(re.search(r"(?i)angle|degree|dihedral|torsion", y_label))
    table.torsions = [False] + [angles] * (width - 1)
    table.unit = ("radians" if "rad" in y_label.lower() else "degrees") if angles else None
    if not angles and width == 2:
        table.names[1] = y_label or table.names[1]
    elif re.match(r"(?i)average angle", title):
        table.names[1], table.torsions[1] = "average", False
        table.hint = (
            "Without `-all`, `gmx angle -ov` writes only the average of the group's angles. Run it "
            "again with `-all` or, if the group is a single torsion, give columns=average."
        )
    elif width == 2:
        named = re.fullmatch(r"(phi|psi|omega|chi\d) ?(\S+)", _spelt(title))
        table.names[1] = "".join(named.groups()) if named else in_file_name(upload.name) or "1"
    return [table]


def _side_by_side(upload: Upload, grid: Grid, x_label: str) -> Table:
    """Series that follow each other, as in cpptraj's .agr files, as the columns of one table."""
    targets = [(row, text) for row, text in grid.comments if text.startswith("@target")]
    comments = "\n".join(text for _, text in grid.comments)
    legends = dict(re.findall(r'(?m)^@\s*s(\d+)\s+legend\s+"(.*?)"?$', comments))
    series = [
        rectangle(upload, "gromacs-xvg", grid, range(start, stop), 2, None).values
        for start, stop in pairwise([*(row for row, _ in targets), len(grid)])
    ]
    numbers = [text.upper().rpartition("S")[2].strip() for _, text in targets]
    if (
        not re.search(r"(?i)time|frame", x_label)
        or len(set(numbers)) < len(numbers)
        or not all(np.array_equal(each[:, 0], series[0][:, 0]) for each in series)
    ):
        raise upload.error(
            f"its {len(series)} series are not one graph of the same frames. Write the torsions "
            "as columns, as cpptraj does to a file named .dat."
        )
    names = [_spelt(legends.get(number, "")) or str(j + 1) for j, number in enumerate(numbers)]
    unit = time_unit(x_label)
    clock = "frame" if not unit and "frame" in x_label.lower() else "time"
    values = np.column_stack([series[0][:, 0], *(each[:, 1] for each in series)])
    return Table(
        upload,
        "gromacs-xvg",
        values,
        [clock, *names],
        grid.words,
        holds_lengths=True,
        time_unit=unit,
    )


def _spelt(label: str) -> str:
    """Spell out Grace's Greek letters and subscripts."""
    label = re.sub(
        r"\\[x8](\w)\\(?:f\{\}|4)", lambda match: _SYMBOLS.get(match[1], match[1]), label
    )
    return re.sub(r"\\[sSN]", "", label)


def is_rama(table: Table) -> bool:
    """Whether the rows are `phi psi residue`, as `gmx rama` writes with or without its header."""
    return table.values.shape[1] == 3 and bool(re.fullmatch(r"[A-Za-z]\w*-\d+", table.text(0, 2)))


def unstack(table: Table) -> Table:
    """Turn one row per residue and frame into one row per frame."""
    codes = word_codes(table.values[:, 2])
    # Chains repeat their labels, so the first label's return need not be the next frame.
    returns = np.flatnonzero(codes == codes[0])[1:200]
    count = int(
        next((size for size in returns if (codes[size:] == codes[:-size]).all()), len(codes))
    )
    if count == len(codes) and len(returns) > 20:
        raise table.upload.error("the residues do not come in the same order in every frame.")
    frames = len(codes) // count
    if frames * count < len(codes):
        table.notes.append("The last frame is cut off, and was left out.")
    if (
        count
        and frames > 3
        and _interleaved(table.values[: frames * count, :2].reshape(frames, -1))
    ):
        raise table.upload.error(
            "the file seems to hold several chains with the same residue labels, which cannot be "
            "told from frames. Write one chain at a time, or upload the trajectory itself."
        )
    residues: list[str] = []
    for row in range(count):
        residue = table.text(row, 2).replace("-", "")
        while residue in residues:
            residue += "'"
        residues.append(residue)
    return replace(
        table,
        format="gromacs-xvg",
        values=table.values[: frames * count, :2].reshape(frames, -1),
        names=[f"{residue}:{kind}" for residue in residues for kind in ("phi", "psi")],
        residues=[residue for residue in residues for _ in range(2)],
        lines=None,
        torsions=[True] * (2 * count),
        unit="degrees",
    )


def _interleaved(frames: np.ndarray) -> bool:
    """Whether frames are more like those a few steps on than like the next, as in an oligomer."""
    radians = np.radians(frames[:2000])
    lags = range(1, min(9, len(radians) // 2))
    change = [float(np.mean(1 - np.cos(radians[lag:] - radians[:-lag]))) for lag in lags]
    return radians.size > 400 and min(change, default=1) < 0.8 * max(change[:1], default=0)
