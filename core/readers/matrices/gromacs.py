"""The matrices of `gmx rms` and `gmx cluster`."""

import re
from collections.abc import Iterator
from itertools import chain
from math import isqrt
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from core.model.units import shift_decimal
from core.readers.matrices.matrix import Matrix, new_array
from core.readers.tables.dialect import NUMBER
from core.readers.text import lines
from core.readers.times import in_picoseconds, time_unit
from core.readers.upload import Upload, mapped
from core.work import Work


def read_binary(upload: Upload, folder: Path, work: Work) -> Matrix:
    """`gmx rms -bin` writes the bare square, in the precision that GROMACS was built with."""
    size = next(size for size in (4, 8) if isqrt(upload.size // size) ** 2 * size == upload.size)
    n = isqrt(upload.size // size)
    return Matrix(format="gromacs-bin", values=mapped(upload.path, f"<f{size}", (n, n)), unit="nm")


def read_xpm(upload: Upload, folder: Path, work: Work) -> Matrix:
    """An image whose colours stand for levels of RMSD. Its first row is the last frame."""
    text = lines(upload)
    fields, size = {}, None
    for line in text:
        if field := re.match(r'/\* ([\w-]+): +"(.*)"', line):
            fields[field[1]] = field[2]
        if size := re.match(r'"(\d+) +(\d+) +(\d+) +([12])"', line):
            break
    if not size:
        raise upload.error("the XPM file has no size line.")
    n, height, count, width = map(int, size.groups())
    legend = fields.get("legend", "")
    if n != height:
        raise upload.error(
            f"the matrix is {n} x {height}, not square: it compares two trajectories. "
            "Run `gmx rms -m` on one."
        )
    if fields.get("type") == "Discrete" or not re.search(
        r"(?i)rms", legend + fields.get("title", "")
    ):
        raise upload.error(f"this image shows '{fields.get('title', legend)}', not pairwise RMSD.")
    if n * n * width > upload.size:
        raise upload.error(f"the file is cut off: it is too short for {n} x {n} values.")

    levels = np.full(1 << 16, np.nan)
    ticks: list[str] = []

    def quoted() -> Iterator[str]:
        for line in text:
            if line.startswith('"'):
                yield line
            elif line.startswith("/* x-axis:"):
                ticks.extend(line.split()[2:-1])

    rows = quoted()
    for line in rows:
        colour = re.match(rf'"(.{{{width}}}) +c +\S+ *" */\* *"(.*?)"', line)
        if not colour:
            rows = chain([line], rows)
            break
        if re.fullmatch(r"[-+.\de]+", colour[2]):
            levels[int.from_bytes(colour[1].encode()[:2], "little")] = float(colour[2])
    # gmx cluster marks clusters in one triangle. In both programs the other is above y = x.
    values = new_array(upload, folder, (n * (n - 1) // 2,), np.float64, work)
    seen = np.zeros(len(levels), np.int64)
    frame = n
    for frame, line in zip(range(n - 1, -1, -1), rows, strict=False):
        pixels = line[1 : 1 + n * width].encode("ascii", "replace")
        if len(pixels) < n * width or b'"' in pixels:
            raise upload.error(f"the row of frame {frame} is cut off.")
        codes = np.frombuffer(pixels, f"<u{width}")[:frame]
        np.add.at(seen, codes, 1)
        values[frame * (frame - 1) // 2 :][:frame] = levels[codes]
        work.advance(1 / n)
    if frame:
        raise upload.error(f"the file is cut off: it has {n - frame} of its {n} rows.")

    used = np.flatnonzero(np.isfinite(levels))
    used = used[np.argsort(levels[used])]
    if len(used) < 2:
        raise upload.error("the XPM file's colours have no values.")
    low, high = float(levels[used[0]]), float(levels[used[-1]])
    # Each level is also printed to three digits only.
    error = shift_decimal(
        (high - low) / (len(used) - 1) / 2 + 0.5 * 10 ** (np.floor(np.log10(high)) - 2), 1
    )
    notes = [
        f"XPM holds only {count} levels, so each distance may be off by up to {error:.2g} Å. "
        "`gmx rms -bin` writes exact values."
    ]
    # Distances thin out towards their true maximum, and pile up at one that was imposed.
    clipped = seen[used[-1]] > 2 * seen[used[-4:-1]].max() + 3 and seen[used[:-1]].any()
    if clipped:
        notes.append(
            f"The matrix is clipped at {shift_decimal(high, 1):g} Å; larger distances read as that."
        )
    return Matrix(
        format="gromacs-xpm",
        values=values,
        unit="nm",
        order="rdkit",
        times=_times(ticks, fields.get("x-label", ""), n),
        floor=low or None,
        cap=high if clipped else None,
        notes=notes,
    )


def _times(ticks: list[str], label: str, n: int) -> NDArray[np.float64] | None:
    """The frames' times, if the axis has one for each."""
    unit = time_unit(label)
    if not unit or len(ticks) != n or not all(re.fullmatch(NUMBER, tick) for tick in ticks):
        return None
    return in_picoseconds(np.array(ticks, np.float64), unit)
