"""What each torsion learns from the torsions of other groups before it, within one state."""

from typing import NamedTuple

import numpy as np

from core.entropy.chain.gain import Halves, measure
from core.entropy.chain.parents import FAR_BAR, NEAR_BAR, memories, select
from core.entropy.chain.predictor import predict
from core.entropy.chain.wells import Wells, fill_features, find_wells
from core.entropy.mixture import Floats
from core.model.arrays import Indices
from core.work import Work, spans

_STRETCH = 48
"""Torsions that share one list of candidates."""
_CANDIDATES = 160
"""The most torsions before a stretch that are on that list."""
_UNSCREENED = 144
"""Among so few torsions, all are on it."""
_NEARBY = 12
"""So many torsions before a torsion need less evidence, and are always on the list."""
_STRONG = 20.0
"""A chi-squared that chance seldom gives, even among all candidates."""
_SCREENED, _SCREENING_BAR = 2600, 4.0
"""The other candidates are picked on so many frames, and need so many standard errors there."""


class Link(NamedTuple):
    """The information that one torsion has about other groups, beyond that in its own."""

    group: int
    information: float
    overfit: float
    blocks: list[float]
    """What each block of time adds to its error."""
    partners: list[int]
    """The group of each feature that predicts it."""
    shares: list[float]
    """Each feature's part of the information. They add up to 1."""
    margins: list[float]
    """By what factor each feature cleared its bar. So many times fewer frames would show it."""


def _features(x: Floats, wells: list[Wells]) -> tuple[Floats, Indices]:
    """The features of some torsions, and where each torsion's start."""
    starts = np.cumsum([0, *(each.n_features for each in wells)])
    features = np.empty((starts[-1], x.shape[1]), np.float32)
    for torsion, each in enumerate(wells):
        fill_features(each, x[torsion], features[starts[torsion] : starts[torsion + 1]])
    return features, starts


def _candidates(sample: Floats, starts: Indices, first: int, last: int) -> Indices:
    """The torsions before a stretch that are nearby, or most correlated with any in it."""
    if not sample.size or first <= _NEARBY:
        return np.arange(first)
    products = sample[starts[first] : starts[last]] @ sample[: starts[first]].T
    scores = np.maximum.reduceat(np.abs(products).max(axis=0), starts[:first])
    scores[-_NEARBY:] = np.inf
    best = np.argsort(-scores, kind="stable")[:_CANDIDATES]
    return np.sort(best[: np.count_nonzero(scores > _SCREENING_BAR * np.sqrt(sample.shape[1]))])


def find_links(
    x: Floats, groups: Indices, frames: Indices, blocks: Indices, work: Work
) -> list[Link]:
    """For some `frames` of torsions shaped (d, n), whose `groups` ascend.

    `blocks` is the block of time that each of the n frames is in.
    """
    halves, n_blocks = Halves.of(frames), int(blocks[-1]) + 1
    x, blocks = x.take(halves.order, axis=1), blocks[halves.order]
    wells = work.uncounted.map(find_wells, list(x))
    sample = np.empty((0, 0), np.float32), np.empty(0, np.intp)
    if len(x) > _UNSCREENED:
        sample = _features(np.ascontiguousarray(x[:, :: len(frames) // _SCREENED + 1]), wells)

    def stretch(span: tuple[int, int], part: Work) -> list[Link]:
        torsions = np.r_[_candidates(*sample, *span), np.arange(*span)]
        known = _Known(x[torsions], [wells[each] for each in torsions], groups[torsions], halves)
        places = range(len(torsions) - (span[1] - span[0]), len(torsions))
        return [
            link
            for link in part.map(lambda each: known.link(each, blocks, n_blocks), places)
            if link
        ]

    found = work.spread(stretch, spans(len(x), _STRETCH)[::-1], list[Link])
    return [link for links in found for link in links]


class _Known:
    """Some torsions, with their features and the correlations of those in each half."""

    def __init__(self, x: Floats, wells: list[Wells], groups: Indices, halves: Halves) -> None:
        self.x, self.wells, self.halves = x, wells, halves
        self.features, self.starts = _features(x, wells)
        self.groups = np.repeat(groups, np.diff(self.starts))
        self.memory = memories(self.features)
        self.correlations = []
        for span in halves.spans:
            half = self.features[:, span]
            means = half.mean(axis=1)
            self.correlations.append(half @ half.T / half.shape[1] - np.outer(means, means))

    def link(self, torsion: int, blocks: Indices, n_blocks: int) -> Link | None:
        """Each half chooses its own features, so that the other is a fair test of them."""
        wells, start = self.wells[torsion], int(self.starts[torsion])
        group, count = self.groups[start], len(wells.weights)
        own = self.groups[:start] == group
        bars = np.full(start, FAR_BAR, np.float32)
        bars[self.starts[max(torsion - _NEARBY, 0)] :] = NEAR_BAR
        bars[own] = NEAR_BAR
        choices, rows, chi_squares = [], [], []
        for span, correlations in zip(self.halves.spans, self.correlations, strict=True):
            size = span.stop - span.start
            (of_weights, for_weights), (of_centres, for_centres) = (
                select(correlations, self.memory, size, start + low, start + high, bars, own)
                for low, high in ((count, 2 * count - 1), (0, count))
            )
            chosen = np.r_[of_weights, of_centres]
            choices.append((of_weights, of_centres))
            rows.append(chosen[~own[chosen]])
            chi_squares.append(np.r_[for_weights, for_centres][~own[chosen]])
        used, evidence = np.concatenate(rows), np.concatenate(chi_squares)
        # Weak choices on which the halves do not agree are noise, and not worth a fit.
        if evidence.max(initial=0) < _STRONG and set(rows[0].tolist()).isdisjoint(rows[1].tolist()):
            return None
        log_ratios = []
        for span, (of_weights, of_centres) in zip(self.halves.spans, choices, strict=True):
            alone = of_weights[own[of_weights]], of_centres[own[of_centres]]
            given_all, given_own = (
                predict(self.x[torsion], wells, self.features, first, second, span.start, span.stop)
                for first, second in ((of_weights, of_centres), alone)
            )
            log_ratios.append(np.log(given_all / given_own))
        if not (gain := measure(log_ratios, self.halves)):
            return None
        errors = np.bincount(blocks, gain.terms, n_blocks)
        return Link(
            int(group),
            gain.information,
            gain.overfit,
            errors.tolist(),
            self.groups[used].tolist(),
            (evidence / evidence.sum()).tolist(),
            np.maximum(evidence / bars[used], 1).tolist(),
        )
