"""A group's distinct frames, with the model that the default estimator fits to them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.entropy.fitting import fit
from core.entropy.mixture import Floats
from core.entropy.model import Labels, Memory, Model, find_memory, to_turns
from core.entropy.task import Task
from core.entropy.ties import Distinct, separate
from core.limits import require_frames
from core.neighbours.search import Exclusion
from core.work import Work

NEAR = 8
"""The default estimate rests on each frame's nearest so many neighbours."""


def rank_weights(near: int) -> NDArray[np.float64]:
    """How much each k counts. Nearer neighbours have less bias, and farther ones less noise."""
    return np.arange(near, 0, -1) / (near * (near + 1) / 2)


class Sample(NamedTuple):
    """Arrays are over the distinct frames."""

    distinct: Distinct
    model: Model
    log_densities: Floats
    """By the model, with lengths in turns."""
    labels: Labels
    memory: Memory
    runs: NDArray[np.intp]

    @property
    def size(self) -> int:
        """The number of distinct frames."""
        return len(self.runs)

    @property
    def shares(self) -> NDArray[np.float64]:
        """How much each counts. They add up to 1."""
        weights = self.distinct.weights
        return np.full(self.size, 1 / self.size) if weights is None else weights / weights.sum()

    def theiler_window(self, n: int, k: int) -> Exclusion | None:
        """For the first n frames, a window in time that leaves each of them k neighbours."""
        window = min(self.memory.window, n // 16, (n - k - 1) // 2)
        times = np.arange(n) + self.runs[:n] * window
        return Exclusion(times.astype(np.int32), window) if window > 0 else None


def describe(task: Task, work: Work) -> Sample:
    """Merge copies, dither ties, fit the model, and measure how long frames stay alike."""
    points = task.points
    if not task.space.oriented:
        # The model follows the columns' order, which must not be the one they happened to come in.
        probes = points.coordinates[:, :: points.coordinates.shape[1] // 512 + 1]
        points = points.take(np.argsort(-probes.std(axis=1) * points.steps).tolist())
    distinct = separate(points, task.seed)
    if task.weights is not None:
        copies = 1 if distinct.weights is None else distinct.weights
        distinct = distinct._replace(weights=copies * task.weights[distinct.frames])
    require_frames(len(distinct.frames), task.k, task.name, " distinct ones")
    x = to_turns(distinct.points)
    model = fit(x, periodic=distinct.points.coordinates.dtype == np.int32, work=work)
    log_densities, labels = model.describe(x, work)
    runs = np.searchsorted(np.cumsum(task.runs), distinct.frames, side="right")
    return Sample(distinct, model, log_densities, labels, find_memory(model, x, labels), runs)
