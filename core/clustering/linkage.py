"""Complete and average linkage, by SciPy."""

import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, linkage

from core.clustering.matrix import MatrixDistances
from core.model.arrays import Indices
from core.work import Work

BYTES_PER_PAIR = 17
_IN_PROCESS = 2500
_FAR = 1e150
_PROGRAM = """
import sys, numpy
from scipy.cluster.hierarchy import linkage
numpy.save(sys.argv[2], linkage(numpy.load(sys.argv[1]), sys.argv[3]))
"""

Linkage = Literal["complete", "average"]


def cut(
    matrix: MatrixDistances, limits: Sequence[float], method: Linkage, work: Work
) -> list[Indices]:
    """The labels at each height of one tree."""
    n = len(matrix)
    if n == 1:
        return [np.zeros(1, np.intp) for _ in limits]
    values = np.empty(n * (n - 1) // 2)
    matrix.condense(values, work.part(0.2))
    np.minimum(values, _FAR, out=values)
    if n <= _IN_PROCESS:
        tree = linkage(values, method)
    else:
        with TemporaryDirectory() as folder:
            np.save(Path(folder, "in.npy"), values)
            del values
            tree = _apart(Path(folder, "in.npy"), method, work)
    work.advance(0.8)
    return [fcluster(tree, limit, "distance").astype(np.intp) for limit in limits]


def _apart(path: Path, method: Linkage, work: Work) -> NDArray[np.float64]:
    """SciPy holds the GIL throughout, which would stop the heartbeat and any cancellation."""
    out = path.with_name("out.npy")
    with subprocess.Popen([sys.executable, "-P", "-c", _PROGRAM, path, out, method]) as process:
        try:
            while process.returncode is None:
                work.advance()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(0.1)
        finally:
            process.kill()
    if process.returncode:
        raise MemoryError
    return np.asarray(np.load(out))
