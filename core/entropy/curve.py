"""Equation 5 of Borelli, Dovier and Fogolari (2022), for every k up to K.

S_k = <ln V(r_k)> + ln n - psi(k) - sum(ln period)
"""

from math import isfinite
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import digamma

from core.entropy.orientations import embed, flatten, log_share_curved
from core.entropy.value import Estimate, Value
from core.entropy.volume import log_share_inside, log_unit_ball
from core.jit import inline, kernel
from core.neighbours.options import Algorithm
from core.neighbours.points import Points
from core.neighbours.search import Batch, Exclusion, search
from core.simd import LANES, Vector, convert, full, load, maximum, reinterpret, sqrt, store, where
from core.work import SERIAL, Work

_SHORTEST = 0.25
"""Distinct points can fall on one lattice site; this is their squared distance, in steps."""


class Curve(NamedTuple):
    """Arrays over k = 1..K, and the estimate's terms frame by frame."""

    entropy: NDArray[np.float64]
    mean_distance: NDArray[np.float64]
    variance: NDArray[np.float64]
    """Of d ln r_k."""
    terms: NDArray[np.float64]
    """Each frame's own estimate, averaged over k with the given weights; NaN if not asked."""
    touching: bool
    """Whether any two frames were at distance 0."""

    def estimate(self, value: Value, k: int, distinct: int) -> Estimate:
        """An estimate that reports this curve up to k."""
        curve = [entropy if isfinite(entropy) else None for entropy in self.entropy[:k].tolist()]
        return Estimate(
            value, curve, self.mean_distance[:k].tolist(), self._extrapolated(k), distinct
        )

    def _extrapolated(self, k: int) -> float | None:
        """pdb2entropy's headline: the weighted line through S_k against <r_k>, at distance 0."""
        usable = np.flatnonzero(np.isfinite(self.entropy[:k]))
        x, y = self.mean_distance[usable], self.entropy[usable]
        if len(x) < 2 or x[-1] - x[0] <= 1e-6 * x[-1]:
            return None
        weights = 1 / np.maximum(self.variance[usable], 1e-9)
        mean_x, mean_y = weights @ x / weights.sum(), weights @ y / weights.sum()
        slope = weights @ ((x - mean_x) * (y - mean_y)) / (weights @ (x - mean_x) ** 2)
        return float(mean_y - slope * mean_x)


class Space(NamedTuple):
    """How to search, and what shape a ball has."""

    algorithm: Algorithm = "auto"
    cut: bool = False
    """Whether a ball ends at the torus's cell."""
    oriented: bool = False
    """Whether the last three columns chart an orientation; see `orientations`."""


def curve(
    points: Points,
    weights: NDArray[np.float64],
    space: Space,
    exclusion: Exclusion | None = None,
    every: int = 1,
    work: Work = SERIAL,
) -> Curve:
    """Evaluate equation 5 for k = 1..len(weights), on all frames or on one in `every`."""
    d, n = points.coordinates.shape
    k = len(weights)
    step = float(points.steps.max())
    searched, metric = embed(points) if space.oriented else (points, None)
    # A tree's order decides which frames one in `every` are, so only a search of all may swap it.
    if metric and every == 1:
        searched, metric = flatten(searched, metric)
    log_share = log_share_curved if space.oriented else log_share_inside
    flat = 0 if space.oriented else (points.periods.min() / 2 / step) ** 2 if space.cut else np.inf
    terms = np.full(n + 1, np.nan)

    def consume(batch: Batch) -> NDArray[np.float64]:
        squares = batch.keys.view(np.float32)
        sums = _sum_logarithms(batch.frames, squares, weights * (d / 2), terms)
        sums[0] *= d / 2
        if flat < np.inf and (wide := (squares[:, k - 1] > flat) & (batch.frames >= 0)).any():
            radii = squares.transpose(0, 2, 1)[wide][:, :k].astype(np.float64) * step**2
            shares = log_share(points.periods, radii)
            sums[0] += shares.sum(axis=0)
            terms[batch.frames[wide]] += shares @ weights
        return sums

    batches = search(
        searched,
        k,
        consume,
        algorithm=space.algorithm,
        exclusion=exclusion,
        metric=metric,
        every=every,
        work=work,
    )
    asked = terms[:n] == terms[:n] if every > 1 else slice(None)
    means = np.sum(batches, axis=0) / len(terms[:n][asked])
    volumes, logs, squared_logs, distances, zeros = means
    offsets = log_unit_ball(d) + d * np.log(step) - digamma(np.arange(1, k + 1))
    offsets -= np.log(points.periods[np.isfinite(points.periods)]).sum()
    # Frames that are excluded as neighbours are not part of the sample that a frame sees.
    others = np.log(n + 1 - exclusion.hidden()) if exclusion else np.log(n)
    return Curve(
        entropy=volumes + offsets + np.mean(others),
        mean_distance=distances * step,
        variance=(squared_logs - logs**2) * (d / 2) ** 2,
        terms=terms[:n] + (others + offsets @ weights),
        touching=bool(zeros[0]),
    )


@inline
def log(x: Vector) -> Vector:
    """ln of positive float32 lanes, as a power of two and a mantissa's logarithm.

    Both parts together are good to 1e-7, which one float32 could not hold.
    """
    bits = reinterpret(x, np.int32)
    power = (bits - 0x3F3504F3) >> 23  # so that the mantissa lies within a factor sqrt(2) of 1
    mantissa = reinterpret(bits - (power << 23), np.float32)
    s = (mantissa - 1) / (mantissa + 1)
    t = s * s
    series = s * (2 + t * (2 / 3 + t * (2 / 5 + t * (2 / 7))))
    return convert(power, np.float64) * np.log(2.0) + convert(series, np.float64)


@kernel
def _sum_logarithms(
    frames: NDArray[np.int32],
    squares: NDArray[np.float32],
    weights: NDArray[np.float64],
    terms: NDArray[np.float64],
) -> NDArray[np.float64]:
    """Sum, for each k: ln r^2 (twice), its square, r, and the zeros. Set each frame's term."""
    k = len(weights)
    lanes = np.zeros((k, 4, LANES))
    term = np.empty(LANES)
    for packet in range(len(frames)):
        empty = load(frames, packet * LANES) < 0
        total = full(0.0)
        for rank in range(k):
            square = load(squares, (packet * squares.shape[1] + rank) * LANES)
            logarithm = where(empty, 0, log(maximum(square, _SHORTEST)))
            distance = convert(where(empty, 0, sqrt(square)), np.float64)
            at = rank * 4 * LANES
            store(lanes, at, load(lanes, at) + logarithm)
            store(lanes, at + LANES, load(lanes, at + LANES) + logarithm * logarithm)
            store(lanes, at + 2 * LANES, load(lanes, at + 2 * LANES) + distance)
            total = total + logarithm * weights[rank]
        store(term, 0, total)
        for lane in range(LANES):
            terms[frames[packet, lane]] = term[lane]
            lanes[0, 3, lane] += frames[packet, lane] >= 0 and squares[packet, 0, lane] == 0
    sums = np.zeros((5, k))
    for rank in range(k):
        for row in range(5):
            for lane in range(LANES):
                sums[row, rank] += lanes[rank, max(row - 1, 0), lane]
    return sums
