"""Positions and orientations of a rigid body, in a chart that keeps volumes.

An orientation is (alpha, 1 + cos beta, gamma) in Euler angles, where random orientations are
uniform. So the estimator can model it like three torsions, while distances are the true ones:

    d^2 = |x - x'|^2 + (2 L)^2 min(|q - q'|^2, |q + q'|^2)

which for a small angle theta is |x - x'|^2 + (L theta)^2. The lever L weighs the two parts.
"""

from functools import lru_cache
from math import pi, tau

import numpy as np
from numpy.typing import NDArray

from core.entropy.volume import log_unit_ball
from core.neighbours.metrics import Rigid
from core.neighbours.points import TURN, Points

Floats = NDArray[np.float64]


def chart(positions: Floats, quaternions: Floats) -> Points:
    """Chart frames shaped (n, 3) and (n, 4), with the lever that makes both parts equally wide."""
    # Turned so that the mean lies on the chart's equator, far from its singular poles.
    w, x, y, z = np.linalg.eigh(quaternions.T @ quaternions)[1][:, -1]
    centred = quaternions @ np.array([[w, -x, -y, -z], [x, w, -z, y], [y, z, w, -x], [z, -y, x, w]])
    spread = 2 * np.sqrt(np.mean(centred[:, 1:] ** 2))
    lever = float(np.sqrt(positions.var(axis=0).mean()) / spread) if positions.size else 1.0
    first = centred[:, 0] - centred[:, 2] + 1j * (centred[:, 1] + centred[:, 3])
    second = centred[:, 0] + centred[:, 2] + 1j * (centred[:, 3] - centred[:, 1])
    height = np.minimum(np.abs(first) ** 2 / 2, 1 - 1e-9) - 0.5
    angles = [np.angle(first * second) / tau, height, np.angle(first * second.conj()) / tau]
    offsets = (positions - positions.mean(axis=0)).T
    widths = 4 * np.abs(offsets).max(axis=1)
    turns = np.vstack([offsets / widths[:, None], angles])
    periods = np.array([tau, 2, tau]) * lever
    coordinates = np.rint(turns * TURN).astype(np.int64).astype(np.int32, order="C")
    return Points(coordinates, np.r_[widths, periods] / TURN, np.r_[widths * np.inf, periods])


def embed(points: Points) -> tuple[Points, Rigid]:
    """Charted frames as positions and quaternions, on one scale, with their metric."""
    *positions, alpha, height, gamma = points.coordinates / TURN
    step = points.steps.max()
    size = points.periods[-2] / step
    first, second = size * np.sqrt(0.5 + height), size * np.sqrt(0.5 - height)
    plus, minus = pi * (alpha + gamma), pi * (alpha - gamma)
    columns = [row * (TURN * points.steps[j] / step) for j, row in enumerate(positions)]
    columns += [first * np.cos(plus), first * np.sin(plus)]
    columns += [second * np.cos(minus), second * np.sin(minus)]
    d = len(columns)
    return Points(np.array(columns), np.full(d, step), np.full(d, np.inf)), Rigid(d - 4)


def flatten(points: Points, metric: Rigid) -> tuple[Points, Rigid | None]:
    """Drop the metric if it is the Euclidean one, for which there is a far quicker search.

    It is where all quaternions can be put within 45° of one, as for most bound ligands.
    """
    coordinates = points.coordinates.copy()
    quaternions = coordinates[metric.positions :]
    quaternions *= np.where(quaternions[:, 0] @ quaternions < 0, -1, 1)
    mean = quaternions.mean(axis=1)
    least = (mean @ quaternions).min() / np.linalg.norm(mean) / np.linalg.norm(quaternions[:, 0])
    return (points._replace(coordinates=coordinates), None) if least > 0.71 else (points, metric)


def log_share_curved(periods: Floats, squares: Floats) -> Floats:
    """ln of a ball's volume over that of a flat one, for each squared radius."""
    grid, shares = _shares(len(periods) - 3)
    return np.asarray(
        np.interp(np.log(np.maximum(squares, 1e-300) / (periods[-2] / 2) ** 2) / 2, grid, shares)
    )


@lru_cache
def _shares(positions: int) -> tuple[Floats, Floats]:
    """Integrate, over the angle, the measure of orientations times the ball left for positions."""
    radii = np.geomspace(1e-2, 1e3, 2000)[:, None]
    widest = 4 * np.arcsin(np.minimum(radii / 4, np.sqrt(0.5)))
    nodes, weights = np.polynomial.legendre.leggauss(64)
    angles = widest * (nodes + 1) / 2
    left = (radii**2 - (4 * np.sin(angles / 4)) ** 2) ** (positions / 2)
    volumes = (8 * pi * (1 - np.cos(angles)) * left * widest / 2) @ weights
    flat = log_unit_ball(positions + 3) + (positions + 3) * np.log(radii[:, 0])
    return np.log(radii[:, 0]), np.log(volumes) + log_unit_ball(positions) - flat
