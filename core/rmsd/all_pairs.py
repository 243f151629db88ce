"""Every pair's RMSD, band by band, for a matrix that need not fit in memory."""

from collections.abc import Callable

import numpy as np

from core.model.coordinates import Coordinates
from core.rmsd.conformations import Conformations, band_start
from core.rmsd.results import PairwiseRmsd
from core.rmsd.tiles import Floats
from core.work import Work

Store = Callable[[int, Floats], None]
"""Takes a place in the condensed matrix, and the values from there on."""


def all_pairs(coordinates: Coordinates, fit: bool | None, store: Store, work: Work) -> PairwiseRmsd:
    """Hand the condensed matrix, in scipy's order, to `store` in pieces and in any order."""
    conformations = Conformations.of_coordinates(coordinates, fit=fit)
    n, members = len(coordinates), np.arange(len(coordinates))

    def band(rows: tuple[int, int], work: Work) -> tuple[float, float, float]:
        start, stop = (band_start(n, row) for row in rows)
        values = np.empty(stop - start, np.float32)
        conformations.fill(members, rows, values, work)
        store(start, values)
        return float(values.min()), float(values.sum()), float(values.max())

    bands = work.spread(band, conformations.bands(n), tuple[float, float, float])
    labels = coordinates.frames.labels
    return PairwiseRmsd(
        n_structures=n,
        unit="angstrom",
        fit=conformations.measure.fit,
        min=min((each[0] for each in bands), default=None),
        mean=sum(each[1] for each in bands) / band_start(n, n - 1) if bands else None,
        max=max((each[2] for each in bands), default=None),
        structure_labels=list(labels) if labels else None,
    )
