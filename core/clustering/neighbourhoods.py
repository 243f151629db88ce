"""The methods that only ask which structures are within a radius of each other."""

import numpy as np
from numpy.typing import NDArray

from core.jit import inline, kernel
from core.model.arrays import Indices
from core.work import Work, spans

Bits = NDArray[np.uint64]
"""See `MatrixDistances.within`."""


def _unpack(bits: Bits, n: int) -> NDArray[np.uint8]:
    return np.unpackbits(bits.view(np.uint8), axis=-1, count=n, bitorder="little")


def gromos(bits: Bits, work: Work) -> Indices:
    """Daura et al. (1999): take the structure with most neighbours, and those; repeat."""
    n = len(bits)
    labels, counts = np.arange(n), np.bitwise_count(bits).sum(axis=1, dtype=np.intp)
    while counts[centre := int(counts.argmax())] > 1:
        members = np.flatnonzero(_unpack(bits[centre], n) & (counts > 0))
        labels[members] = centre
        for start, stop in spans(len(members), 255):
            counts -= _unpack(bits[members[start:stop]], n).sum(axis=0, dtype=np.uint8)
            work.advance((stop - start) / n)
        counts[members] = 0
    return labels


def common_neighbours(bits: Bits, fewest: int, work: Work) -> Indices:
    """Keller, Daura and van Gunsteren (2010): join neighbours that share enough neighbours."""
    parents = np.arange(len(bits))
    for span in (parts := spans(len(bits), 3_000_000_000 // (bits.size * 64) + 1)):
        _connect(bits, fewest, parents, *span)
        work.advance(1 / len(parts))
    while (parents[parents] != parents).any():
        parents = parents[parents]
    return parents


@inline
def _root(parents: Indices, i: int) -> int:
    while parents[i] != i:
        parents[i] = parents[parents[i]]
        i = parents[i]
    return i


@inline
def has(bits: Bits, row: int, column: int) -> bool:
    """Whether a bit is set."""
    return bool(bits[row, column >> 6] >> np.uint64(column & 63) & np.uint64(1))


@kernel
def _connect(bits: Bits, fewest: int, parents: Indices, begin: int, end: int) -> None:
    for i in range(begin, end):
        for j in range(i + 1, len(bits)):
            if has(bits, i, j) and _root(parents, i) != _root(parents, j):
                lacking = fewest + 2  # the two are among their own neighbours
                for word in range(bits.shape[1]):
                    common = bits[i, word] & bits[j, word]
                    while common and lacking:
                        common, lacking = common & (common - np.uint64(1)), lacking - 1
                if not lacking:
                    parents[_root(parents, j)] = _root(parents, i)
