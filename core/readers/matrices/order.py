"""Telling scipy's condensed order (d01, d02, d03...) from RDKit's (d10, d20, d21...).

The length is the same in both. But distances read in the wrong order break the triangle
inequality, and lose the likeness that the distances from one structure have to each other.
"""

from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.model.matrix import row_starts
from core.readers.options import Order

_STRUCTURES = 40
_SLACK = 0.02


def infer_order(values: NDArray[Any], n: int) -> tuple[Order | None, int]:
    """The order, or None if the values leave it open, and how often scipy's breaks a triangle."""
    picked = np.unique(np.linspace(0, n - 1, min(n, _STRUCTURES)).astype(int))
    i, j = np.minimum.outer(picked, picked), np.maximum.outer(picked, picked)
    places = np.array([row_starts(n)[i] + j, j * (j - 1) // 2 + i]) * (i != j)
    squares = np.nan_to_num(values[places].astype(np.float64), posinf=1e30) * (i != j)
    if n < 4 or np.array_equal(*squares):
        return "scipy", 0
    a, b, c = np.array(list(combinations(range(len(picked)), 3))).T
    sides = np.sort([squares[:, a, b], squares[:, a, c], squares[:, b, c]], axis=0)
    as_scipy, as_rdkit = np.sum(sides[2] > (sides[0] + sides[1]) * (1 + _SLACK), axis=1).tolist()
    if as_scipy > 3 * as_rdkit:
        return "rdkit", as_scipy
    if as_rdkit:
        return "scipy", as_scipy
    # Both orders are metric. In the right one, outliers show as rows with a high mean.
    likeness = squares.sum(axis=2).var(axis=1)
    needed = 1.5 if n >= _STRUCTURES else 4
    if (
        n >= 8
        and likeness[1] > needed * likeness[0]
        and likeness[1] > 3 * len(picked) * squares[1][i != j].var()
    ):
        return "rdkit", 0
    return ("scipy" if n >= _STRUCTURES or (n >= 8 and likeness[0] > 2 * likeness[1]) else None), 0
