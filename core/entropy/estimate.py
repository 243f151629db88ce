"""The entropy of one group of columns, by either estimator."""

from dataclasses import replace

import numpy as np

from core.entropy.corrected import corrected
from core.entropy.curve import curve
from core.entropy.noise import block_sums, independent_frames
from core.entropy.options import Estimator
from core.entropy.reweighting import effective_frames, thinned
from core.entropy.task import Task
from core.entropy.value import Estimate, Value, mean_of_samples
from core.errors import InputError
from core.limits import require_frames
from core.work import Work


def estimate(task: Task, estimator: Estimator, work: Work) -> Estimate:
    """The group's entropy by either estimator. Weighted frames give the mean of thinned samples."""
    require_frames(task.points.coordinates.shape[1], task.k, task.name)
    if task.weights is None:
        return _of_sample(task, estimator, work)
    samples = thinned(task, capped=estimator == "auto")
    found = work.each(lambda sample, part: _of_sample(sample, estimator, part), samples)
    value, first = mean_of_samples([each.value for each in found]), found[0]
    effective, size = effective_frames(task.weights), samples[0].points.coordinates.shape[1]
    # Where thinning left no correlation in time, only the weights limit what the frames tell.
    independent = float(np.mean([each.independent for each in found]))
    return replace(
        first.shifted(value.entropy - first.value.entropy),
        value=value,
        terms={name: float(np.mean([each.terms[name] for each in found])) for name in first.terms},
        independent=effective if independent >= size - 1 else min(independent, effective),
        copies=round(first.copies * len(task.weights) / size),
    )


def _of_sample(task: Task, estimator: Estimator, work: Work) -> Estimate:
    found = (corrected if estimator == "auto" else plain)(task, work)
    columns = range(len(task.points.periods))
    independent = min(found.distinct, *(independent_frames(task.points, j) for j in columns))
    # The blocks show what is linear in the populations' errors. This is what is quadratic.
    value = replace(found.value, variance=found.value.variance + independent**-2)
    copies = task.points.coordinates.shape[1] - found.distinct
    return replace(found, value=value, independent=independent, copies=copies)


def plain(task: Task, work: Work) -> Estimate:
    """Equation 5 at k, on the data exactly as given."""
    n = task.points.coordinates.shape[1]
    found = curve(task.points, np.eye(task.k)[-1], task.space, work=work)
    if found.touching:
        # A frame with k copies is at distance 0 from its k-th neighbour.
        copies = np.unique(task.points.coordinates, axis=1, return_counts=True)[1].max() - 1
        found.entropy[:copies] = -np.inf
        if copies >= task.k:
            raise InputError(
                f"in {task.name}, {copies + 1} frames are equal, so equation 5 is -inf for "
                f"k={task.k}. estimator=auto allows for rounded and repeated frames."
            )
    blocks = block_sums(found.terms - found.entropy[-1], np.arange(n), n) / n
    return found.estimate(Value(float(found.entropy[-1]), blocks.tolist()), task.k, n)
