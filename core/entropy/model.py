"""A model of the data whose entropy is known, on which the kNN estimate shows its own bias."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from core.entropy.mixture import Floats, Mixture, compose, log_density, remember
from core.jit import kernel
from core.neighbours.points import TURN, Points
from core.work import SERIAL, Work

_POOL = 1 << 21

Labels = list[NDArray[np.int32]]


class Memory(NamedTuple):
    """How frames follow each other."""

    window: int
    """Frames at most this far apart in time are too alike to count as neighbours."""
    shares: NDArray[np.float64]
    """For each column, the share of its variance that lasts from frame to frame."""
    decays: NDArray[np.float64]
    """The factor by which that fades with each frame."""
    sticky: bool = True
    """Whether frames tend to stay in their well."""


class Model(NamedTuple):
    """Independent mixtures, each of some columns. Frames are shaped (d, n), in turns."""

    factors: list[tuple[list[int], Mixture]]

    def describe(self, x: Floats, work: Work = SERIAL) -> tuple[Floats, Labels]:
        """ln of the density at each frame, and its likeliest well in each factor."""
        parts = work.map(lambda each: log_density(each[1], x[each[0]]), self.factors)
        return sum((part[0] for part in parts[1:]), parts[0][0]), [part[1] for part in parts]

    def residuals(self, x: Floats, labels: Labels, frames: NDArray[np.intp]) -> Floats:
        """How many widths some frames are from where their wells expect them."""
        rows = np.empty((len(x), len(frames)), np.float32)
        for (columns, mixture), label in zip(self.factors, labels, strict=True):
            wells = label[frames]
            offsets = x.take(frames, axis=1)[columns].T - mixture.centres[wells]
            offsets -= mixture.wraps * np.rint(offsets)
            offsets -= np.einsum("fij,fj->fi", mixture.slopes[wells], offsets)
            offsets -= mixture.wraps * np.rint(offsets)
            rows[columns] = (offsets / mixture.widths[wells]).T
        return rows

    def entropy_of_noise(self, variances: NDArray[np.float64]) -> float:
        """How much of its entropy is due to noise of these variances in the columns."""
        total = 0.0
        for columns, (weights, _, slopes, widths, _) in self.factors:
            precisions = (((np.eye(len(columns)) - slopes) / widths[:, :, None]) ** 2).sum(axis=1)
            shares = np.minimum(precisions * variances[columns], 0.5)
            total -= float(weights @ np.log1p(-shares).sum(axis=1)) / 2
        return total

    def imitate(
        self, n: int, labels: Labels, memory: Memory, rng: np.random.Generator
    ) -> tuple[Model, Floats]:
        """Draw frames, and give the model that they follow. Sticky ones visit the same wells."""
        x = _normals(rng, sum(len(columns) for columns, _ in self.factors), n)
        if memory.window:
            remember(x, _normals(rng, *x.shape), memory.shares, memory.decays)
        factors: list[tuple[list[int], Mixture]] = []
        for (columns, fitted), label in zip(self.factors, labels, strict=True):
            if memory.sticky:
                wells = label[:n]
                counts = np.bincount(wells, minlength=len(fitted.weights))
            else:
                counts = rng.multinomial(n, fitted.weights / fitted.weights.sum())
                wells = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
                if factors:
                    rng.shuffle(wells)
            mixture = fitted._replace(weights=np.maximum(counts / n, 1e-30))
            part = x[columns]
            _cut_off(mixture, wells, part)
            compose(mixture, wells, part)
            x[columns] = part
            factors.append((columns, mixture))
        return Model(factors), x


@cache
def _pool() -> Floats:
    return np.random.default_rng(0).standard_normal(_POOL, np.float32)


def _normals(rng: np.random.Generator, d: int, n: int) -> Floats:
    """Normal deviates. Stretches of one long series are much quicker to come by than new ones."""
    if 16 * n > _POOL:
        return rng.standard_normal((d, n), np.float32)
    # Rows that start only a little apart would be the same series, slightly delayed.
    starts = rng.choice(_POOL // 4096 - n // 4096 - 2, d, replace=False) * 4096 + rng.integers(
        1024, size=d
    )
    return np.array([_pool()[start : start + n] for start in starts])


def _cut_off(mixture: Mixture, wells: NDArray[np.int32], normals: Floats) -> None:
    """Map normal deviates onto those of a normal that ends half a turn either side."""
    wide = (mixture.widths > 0.14) & (mixture.wraps > 0)
    inside = 2 * ndtr(0.5 / mixture.widths) - 1
    for j in np.flatnonzero(wide.any(axis=0)):
        frames = np.flatnonzero(wide[:, j][wells])
        chances = ndtr(normals[j, frames].astype(np.float64)) - 0.5
        normals[j, frames] = ndtri(0.5 + chances * inside[wells[frames], j])


def to_turns(points: Points) -> Floats:
    """Frames as a model takes them."""
    coordinates = points.coordinates
    if coordinates.dtype != np.int32:
        coordinates = coordinates - np.median(coordinates, axis=1, keepdims=True)
    return np.asarray(np.multiply(coordinates, 1 / TURN, dtype=np.float32))


def from_turns(x: Floats, like: Points) -> Points:
    """Drawn frames as a search takes them."""
    coordinates = np.empty(x.shape, like.coordinates.dtype)
    _refine(x, coordinates)
    return like._replace(coordinates=coordinates)


@kernel
def _refine(x: Floats, out: NDArray[Any]) -> None:
    """float32 is coarser than the lattice, so each frame is stretched by up to its last bit."""
    for j in range(len(x)):
        for i in range(x.shape[1]):
            stretch = TURN + np.uint32(i * 2654435769) * 2.0**-23
            out[j, i] = min(max(x[j, i] * stretch, 1 - TURN / 2), TURN / 2 - 1)


def _is_sticky(wells: NDArray[np.int32]) -> bool:
    chance = np.sum((np.bincount(wells) / len(wells)) ** 2)
    stays = np.count_nonzero(wells[1:] == wells[:-1]) / len(wells)
    return bool(stays > chance + 0.05 + 2 / np.sqrt(len(wells)))


def find_memory(model: Model, x: Floats, labels: Labels) -> Memory:
    """Measure the correlation of the residuals at growing lags, until it has faded."""
    d, n = x.shape
    lags, found = [1], []
    while lags[-1] <= n // 16:
        starts = np.arange(0, n - lags[-1], n // 1024 + 1)
        both = np.clip(model.residuals(x, labels, np.r_[starts, starts + lags[-1]]), -4, 4)
        before, after = np.split(both, 2, axis=1)
        found.append(1 - ((before - after) ** 2).sum(axis=1) / ((both**2).sum(axis=1) + 1e-30))
        # How many times likelier than any other a frame at this lag is to be a neighbour.
        boost = np.prod(np.clip(1 - found[-1], 1e-4, None) ** -0.5)
        if found[-1].mean() < 0.05 + 2 / np.sqrt(len(starts) * d) and boost < 1.3:
            break
        lags.append(int(lags[-1] * 1.5 + 1))
    if len(lags) == 1:
        return Memory(0, np.zeros(0), np.zeros(0), any(map(_is_sticky, labels)))
    first = np.clip(found[0], 1e-3, 1 - 8 / n)
    later = max((len(found) - 1) * 2 // 3, 1)
    decays = first
    if len(found) > 2:
        ratio = np.clip(found[later] / first, 1e-3, 1)
        decays = np.clip(ratio ** (1 / (lags[later] - 1)), first, 1 - 8 / n)
    return Memory(min(lags[-1] - 1, n // 16), first / decays, decays)
