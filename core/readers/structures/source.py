"""What every format of structures provides."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import batched
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.errors import InputError
from core.model.arrays import Indices, Positions
from core.model.frames import Frames
from core.model.molecule import Molecule

CUT_OFF = "The last frame is cut off, and was left out."
_CHUNK_ATOMS = 1 << 18


class Chunk(NamedTuple):
    """Some frames, in ångström."""

    positions: Positions
    """Shaped (frames, atoms, 3); NaN for an atom that a model lacks."""
    boxes: Positions
    """Shaped (frames, 3, 3), a vector to a row; zeros where there is none."""


@dataclass
class Source:
    """A file of structures, or of their atoms alone."""

    n_atoms: int
    frames: Frames | None = None
    read: Callable[[Indices, Indices], Iterator[Chunk]] = field(default=lambda *_: iter(()))
    """Given some ascending frames and some atoms, it yields their positions."""
    molecule: Molecule | None = None
    positions: Positions | None = None
    """Those of the molecule's first frame."""
    notes: list[str] = field(default_factory=list)
    damage: InputError | None = None
    """Why the file cannot be read beyond `frames`."""
    given: Callable[[Source], Source] | None = None
    """For a file that cannot be read without its topology: the file, given that."""
    names_residues: bool = True
    """Whether its molecule has residues, by which its atoms can be matched with a topology's."""
    box_angle: float = 90.0
    """What a topology says of a box whose sides alone are in the trajectory."""


def chunk_size(n_atoms: int) -> int:
    """How many frames of a file to read between two looks at the clock."""
    return _CHUNK_ATOMS // max(n_atoms, 64) + 1


def batches(numbers: Indices, n_atoms: int) -> list[Indices]:
    """Some frames, cut into chunks."""
    size = chunk_size(n_atoms)
    return [numbers[start : start + size] for start in range(0, len(numbers), size)]


def chunked(frames: Iterable[tuple[Positions, Positions]], n_atoms: int) -> Iterator[Chunk]:
    """Gather frames that come one at a time, each as positions and a box."""
    for batch in batched(frames, chunk_size(n_atoms), strict=False):
        yield Chunk(*(np.array(part, np.float32) for part in zip(*batch, strict=True)))


def picked[Item](items: Iterable[Item], numbers: Indices) -> Iterator[tuple[int, Item]]:
    """The items at some ascending places, with those places. The rest is not waited for."""
    numbered = enumerate(items)
    for wanted in numbers.tolist():
        yield next(each for each in numbered if each[0] == wanted)


def box_vectors(lengths: NDArray[np.floating], cosines: NDArray[np.floating]) -> Positions:
    """Boxes from a, b, c and the cosines of alpha, beta, gamma, all shaped (frames, 3)."""
    alpha, beta, gamma = cosines.T
    sine = np.sqrt(np.maximum(1 - gamma**2, 1e-12))
    tilt = (alpha - beta * gamma) / sine
    directions = np.zeros((len(lengths), 3, 3))
    directions[:, 0, 0], directions[:, 1, 0], directions[:, 1, 1] = 1, gamma, sine
    directions[:, 2] = np.transpose([beta, tilt, np.sqrt(np.maximum(1 - beta**2 - tilt**2, 0))])
    return np.nan_to_num(directions * lengths[:, :, None]).astype(np.float32)
