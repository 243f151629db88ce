"""The farthest pair of many frames, exactly, without computing most RMSDs.

Two frames' RMSD is at most their plain distance after any superposition. So the frames are laid
on each other once, and each pair passes through ever sharper and dearer upper bounds:

1. that of the two tiles of similar frames which hold it;
2. its distance along a few principal axes, with the rest taken at its worst;
3. its plain distance, which is a matrix product;
4. and only then its RMSD.

A pair drops out as soon as a bound is below the largest RMSD found so far.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from core.rmsd.conformations import Conformations
from core.rmsd.superposition import superpose
from core.rmsd.tiles import Floats, Indices
from core.work import SERIAL, Work, spans

_AXES = 14
_SLACK = 1e-3
"""Covers the rounding of the RMSDs and of the bounds, in ångström."""


class Pair(NamedTuple):
    """Two structures, the lower index first."""

    first: int
    second: int
    distance: float


def farthest_pair(frames: Conformations, members: Indices, work: Work) -> Pair:
    """Positions in `members`; among equal pairs, the lowest."""
    ends, rows = [0], []
    while len(ends) < 3 or (len(ends) < 6 and ends[-1] != ends[-3]):
        rows.append(frames.between(members[ends[-1:]], members, work)[0])
        ends.append(int(rows[-1].argmax()))
    first, second = sorted(ends[-2:])
    best = [Pair(first, max(second, 1), float(rows[-1].max()))]
    if best[0].distance == 0:
        return best[0]
    laid = _lay_out(frames, members, ends[-3:-1], rows[-1] < rows[-2], work)
    sketch, norms = _sketch(laid, work)
    size = int(np.clip(600_000 // laid.shape[1], 128, 1024))
    tiles = _tiles(sketch, np.arange(len(members)), size)
    rounding = 1e-5 * float(norms.max())

    def floor() -> float:
        distance = max(pair.distance for pair in best)
        return max(distance * (1 - 1e-5) - _SLACK, 0) ** 2 * frames.measure.size - rounding

    def search(item: tuple[float, int, int]) -> None:
        if item[0] < floor():
            return
        left, right = tiles[item[1]], tiles[item[2]]
        opposite = sketch[right]
        opposite[:, -1] *= -1
        left, right = _survivors(sketch[left], opposite, left, right, norms, floor())
        if len(left):
            left, right = _survivors(laid[left], laid[right], left, right, norms, floor())
        if len(left):
            distances = frames.between(members[left], members[right], SERIAL)
            i, j = np.nonzero(distances == distances.max())
            low, high = np.minimum(left[i], right[j]), np.maximum(left[i], right[j])
            if distances.max() >= max(pair.distance for pair in best):
                best.append(
                    Pair(int(low.min()), int(high[low == low.min()].min()), float(distances.max()))
                )

    bounds = _tile_bounds(sketch, tiles)
    i, j = np.nonzero(np.triu(bounds >= floor()))
    work.map(
        search,
        sorted(zip(bounds[i, j].tolist(), i.tolist(), j.tolist(), strict=True), reverse=True),
    )
    return min(best, key=lambda pair: (-pair.distance, pair.first, pair.second))


def _lay_out(
    frames: Conformations, members: Indices, ends: list[int], nearer_second: np.ndarray, work: Work
) -> Floats:
    """Lay each frame on the nearer of two far ones, so that the bound is sharp where it matters."""
    periods = frames.measure.periods

    def lay(rows: Floats, target: Floats) -> Floats:
        if frames.measure.fit:
            return superpose(rows.reshape(len(rows), -1, 3), target.reshape(-1, 3)).reshape(
                rows.shape
            )
        finite = np.where(np.isfinite(periods), periods, np.float32(0))
        return np.asarray(rows - finite * np.rint((rows - target) / periods))

    first = frames.values[members[ends[0]]]
    targets = first, lay(frames.values[members[ends[1:]]], first)[0]
    laid = np.empty((len(members), len(first)), np.float32)
    for target, side in zip(
        targets, (np.flatnonzero(~nearer_second), np.flatnonzero(nearer_second)), strict=True
    ):

        def fill(span: tuple[int, int], target: Floats = target, side: Indices = side) -> None:
            laid[side[slice(*span)]] = lay(frames.values[members[side[slice(*span)]]], target)

        work.map(fill, spans(len(side), 200_000 // len(first) + 1))
    return laid


def _sketch(laid: Floats, work: Work) -> tuple[Floats, Floats]:
    """Centre the frames. Give their principal components and the rest's length, and their norms."""
    sample = laid[:: len(laid) // 512 + 1]
    mean = sample.mean(axis=0)
    sample = sample - mean
    axes = sample[:: len(sample) // _AXES + 1].T
    for _ in range(3):
        axes = np.linalg.qr((sample.T @ (sample @ axes)).astype(np.float64))[0].astype(np.float32)
    sketch, norms = (
        np.empty((len(laid), axes.shape[1] + 1), np.float32),
        np.empty(len(laid), np.float32),
    )

    def fill(span: tuple[int, int]) -> None:
        rows, out = laid[slice(*span)], sketch[slice(*span)]
        rows -= mean
        out[:, :-1] = rows @ axes
        rest = rows - out[:, :-1] @ axes.T
        out[:, -1] = np.sqrt(np.vecdot(rest, rest))
        norms[slice(*span)] = np.vecdot(rows, rows)

    work.map(fill, spans(len(laid), 200_000 // laid.shape[1] + 1))
    return sketch, norms


def _tiles(sketch: Floats, indices: Indices, size: int) -> list[Indices]:
    """Halve the frames at the middle of their widest component, until they are few."""
    if len(indices) <= size:
        return [indices]
    values = sketch[indices, sketch[indices[:: len(indices) // 256 + 1]].var(axis=0).argmax()]
    cut = np.clip(
        np.count_nonzero(values < values.mean()), len(indices) // 8, len(indices) * 7 // 8
    )
    order = indices[np.argpartition(values, cut)]
    return _tiles(sketch, order[:cut], size) + _tiles(sketch, order[cut:], size)


def _tile_bounds(sketch: Floats, tiles: list[Indices]) -> np.ndarray:
    centres = np.array([sketch[each, :-1].mean(axis=0) for each in tiles])
    radii = np.array(
        [
            np.linalg.norm(sketch[each, :-1] - centre, axis=1).max()
            for each, centre in zip(tiles, centres, strict=True)
        ]
    )
    rests = np.array([sketch[each, -1].max() for each in tiles])
    return np.asarray(
        (cdist(centres, centres) + radii + radii[:, None]) ** 2 + (rests + rests[:, None]) ** 2
    )


def _survivors(
    a: Floats, b: Floats, left: Indices, right: Indices, norms: Floats, floor: float
) -> tuple[Indices, Indices]:
    """Those on each side whose squared distance to one on the other side reaches the floor."""
    products = a @ b.T
    products -= norms[right] / 2
    needed = (norms[left] - np.float32(floor)) / 2
    rows = products.min(axis=1) <= needed
    return left[rows], right[(products[rows] <= needed[rows, None]).any(axis=0)]
