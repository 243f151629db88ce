"""Tiny jobs that make every kernel compile, or load from its cache, before a real job needs it."""

import fcntl
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread
from typing import Any

import numpy as np
from numba.core.event import Listener, install_listener

from core.entropy.fitting import fit
from core.readers.structures import xtc
from core.readers.upload import Upload
from core.work import SERIAL
from workers.kinds import KINDS
from workers.kinds.kind import Context
from workers.logs import event
from workers.records import Lane
from workers.settings import Settings

Steps = list[tuple[str, Callable[[], object]]]


def _structures(rng: np.random.Generator) -> str:
    lines = ["CRYST1   30.000   30.000   30.000  90.00  90.00  90.00 P 1"]
    for _ in range(30):
        for atom, noise in enumerate(rng.normal(0, 0.05, (9, 3))):
            x, y, z = noise + [1.2 * atom, atom % 2, 0]
            name = ("N", "CA", "C")[atom % 3]
            lines.append(
                f"ATOM  {atom:5d}  {name:3} GLY A{atom // 3:4d}    {x:8.3f}{y:8.3f}{z:8.3f}"
            )
        lines.append("ENDMDL")
    return "\n".join(lines)


def _job(name: str, content: Any, **options: Any) -> None:
    with TemporaryDirectory() as temporary:
        folder, kind = Path(temporary), KINDS[name]
        with (folder / "input").open("wb") as file:
            file.write(content.encode()) if isinstance(content, str) else np.save(file, content)
        uploads = {"file": [Upload(folder / "input", "input", folder / "cache")]}
        context = Context(uploads, [], SERIAL, folder, False, lambda _: None)
        kind.run(kind.options(**options), context)


def _steps(lane: Lane) -> tuple[Steps, Steps]:
    """What an entropy needs, and the rest.

    The lanes start at opposite ends of steps that share no kernel, so that each compiles half.
    """
    rng = np.random.default_rng(0)
    angles = 120.0 * rng.integers(3, size=(300, 1)) + rng.normal(size=(300, 2)).cumsum(axis=0)
    coupled = 120.0 * rng.integers(2, size=(600, 1)) + rng.normal(size=(600, 4)).cumsum(axis=1)
    points, turns = rng.random(40), (angles.T / 360).astype("f4", "C")
    matrix, structures = np.abs(points - points[:, None]), _structures(rng)
    entropy, cluster = partial(_job, "entropy"), partial(_job, "cluster", d_max=0.1)
    halves: Steps = [
        ("the neighbour search", partial(entropy, angles, period=360, estimator="plain")),
        ("the estimator's model", partial(fit, turns, periodic=True, work=SERIAL)),
    ]
    estimator = "the entropy estimator", partial(entropy, angles, period=360)
    rest: Steps = [
        ("torsions", partial(entropy, structures)),
        ("the chain rule", partial(entropy, coupled, period=360, groups="each")),
        ("the XTC decoder", xtc.prepare),
        ("clustering", partial(cluster, matrix)),
        ("clustering in 32 bits", partial(cluster, matrix.astype("f4"))),
        ("the search for symmetric torsions", partial(entropy, angles, period=[360, 180])),
        ("RMSD", partial(cluster, structures)),
    ]
    order = 1 if lane == "small" else -1
    return [*halves[::order], estimator], rest[::order]


class _Announcer(Listener):  # type: ignore[misc]
    """Logs the first kernel of a step that is not in the cache."""

    def __init__(self, what: str) -> None:
        self._what, self.spoken = what, False

    def on_start(self, _: Any) -> None:
        if not self.spoken:
            event(f"compiling {self._what}; this happens once")
        self.spoken = True

    def on_end(self, _: Any) -> None:
        pass


def _take(steps: Steps, settings: Settings) -> bool:
    """Whether any had to be compiled. One that another process is compiling is waited for."""
    announcers = [_Announcer(what) for what, _ in steps]
    for (what, step), announcer in zip(steps, announcers, strict=True):
        with (settings.data_dir / "files" / f".warm-up {what}").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            with install_listener("numba:compile", announcer):
                step()
    return any(announcer.spoken for announcer in announcers)


def warm_up(settings: Settings, lane: Lane) -> None:
    """On a first start, this returns once an entropy can be had, and goes on beside the jobs."""
    first, rest = _steps(lane)
    if _take(first, settings):
        Thread(target=_take, args=(rest, settings), name="warm-up", daemon=True).start()
    else:
        _take(rest, settings)
