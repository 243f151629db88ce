"""Histograms of the columns, for the figures."""

import numpy as np

from core.entropy.results import Distributions
from core.entropy.reweighting import resampled, uneven
from core.model.angles import Angles
from core.model.names import torsion_kind

_BINS = 60
_FRAMES = 20_000
_VALUES = 1_000_000
_COLUMNS = 2000


def distributions(angles: Angles) -> Distributions:
    """Each column alone, and all phi and psi together or else the first two columns."""
    names, periods = angles.names[:_COLUMNS], angles.periods[:_COLUMNS]
    most = min(_FRAMES, _VALUES // len(names))
    frames = resampled(len(angles), uneven(angles.frames.weights), most)
    values = angles.values[frames, :_COLUMNS].T.astype(np.float32, order="C")
    periodic = np.isfinite(periods)
    lows = np.where(periodic, -periods / 2, values.min(axis=1))
    widths = np.where(periodic, periods, np.ptp(values, axis=1) * 1.001 + 1e-30)
    values -= lows[:, None].astype(np.float32)
    values /= widths[:, None].astype(np.float32)
    bins = np.minimum((values - np.floor(values)) * _BINS, _BINS - 1).astype(np.int16)
    ranges = list(zip(lows.tolist(), (lows + widths).tolist(), strict=True))

    residues = angles.residues or [""] * len(names)
    places = {(residues[j], torsion_kind(name)): j for j, name in enumerate(names)}
    pairs = [
        (j, places[r, "psi"])
        for (r, kind), j in places.items()
        if kind == "phi" and (r, "psi") in places
    ]
    axes = ["phi", "psi"] if pairs else names[:2]
    plane = None
    if pairs := pairs or [(0, 1)] * (len(names) > 1):
        across, up = bins[np.transpose(pairs)]
        plane = (
            np.bincount((up * _BINS + across).ravel(), minlength=_BINS**2)
            .reshape(_BINS, -1)
            .tolist()
        )
    return Distributions.model_construct(
        columns=names,
        ranges=ranges,
        counts=[np.bincount(column, minlength=_BINS).tolist() for column in bins],
        plane=plane,
        plane_axes=axes,
        plane_ranges=[ranges[j] for j in pairs[0]] if pairs else [],
    )
