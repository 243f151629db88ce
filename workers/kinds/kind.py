"""How a kind of job is declared. Its route, OpenAPI entry and web form follow from that.

The API imports these modules too, so a runner imports `core.api` inside its body.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.format import open_memmap
from numpy.typing import DTypeLike
from pydantic import Field

from core.model.report import Report
from core.options import Options
from core.readers.reading import Reading
from core.readers.upload import Upload, claim_space
from core.work import Work
from workers.records import VERSION, Input, Shelf


class Result(Report):
    """What every result says about where it came from."""

    input: Reading = Field(description="How the input was read.")
    version: str
    inputs: list[Input]
    options: dict[str, Any]


@dataclass(frozen=True)
class Context:
    """What a runner is given."""

    uploads: Mapping[str, list[Upload]]
    """The unpacked files in each role."""
    inputs: list[Input]
    work: Work
    folder: Path
    helping: bool
    """Whether this worker only helps another, which is the one to write the downloads."""
    reserve: Callable[[int], None]
    """Raises unless a download of so many bytes would fit."""

    def one(self, role: str) -> Upload | None:
        """The file in a role that takes at most one."""
        return next(iter(self.uploads.get(role, ())), None)

    def every(self, role: str) -> list[Upload]:
        """The files in a role that may have none."""
        return self.uploads.get(role, [])

    def files(
        self, role: str = "file", topology: str = "topology"
    ) -> tuple[list[Upload], Upload | None]:
        """The files in a role, and their topology, as a reader takes them."""
        return self.uploads[role], self.one(topology)

    def path(self, name: str) -> Path:
        """Where a download goes."""
        self.folder.mkdir(parents=True, exist_ok=True)
        return self.folder / name

    def write(self, name: str, text: str) -> None:
        """Offer some text as a download."""
        if not self.helping:
            self.path(name).write_text(text, "utf-8")

    def array(self, name: str, shape: tuple[int, ...], dtype: DTypeLike) -> np.memmap[Any, Any]:
        """Offer a `.npy` file as a download, and map it to be filled. A helper finds it there."""
        if self.helping:
            return open_memmap(self.path(name), "r")
        self.reserve(prod(shape) * np.dtype(dtype).itemsize)
        array = open_memmap(self.path(name), "w+", dtype, shape)
        claim_space(self.path(name))
        return array

    def result[Whole: Result](
        self, kind: type[Whole], options: Options, reading: Reading, report: Report, **more: Any
    ) -> Whole:
        """A method's report, with where it came from."""
        provenance = {
            "input": reading,
            "notes": list(dict.fromkeys(reading.notes + report.notes)),
            "version": VERSION,
            "inputs": self.inputs,
            "options": options.model_dump(mode="json"),
        }
        return kind(**dict(report) | provenance | more)


class Role(NamedTuple):
    """A field that takes files."""

    description: str
    many: bool = False
    inline: bool = False
    """Whether JSON may give its numbers directly."""
    by_name: bool = False
    """Whether it also takes text that is no file, such as a job's id."""


TOPOLOGY = Role("The atoms of a trajectory, as PDB, mmCIF, GRO, PSF, PRMTOP, TPR or the like.")

Exports = dict[str, Callable[[], str]]


@dataclass(frozen=True)
class Kind[OptionsT: Options, ResultT: Result]:
    """A kind of job."""

    name: str
    path: str
    summary: str
    options: type[OptionsT]
    result: type[ResultT]
    roles: dict[str, Role]
    run: Callable[[OptionsT, Context], ResultT]
    cost: Callable[[OptionsT, int], float]
    """Roughly the seconds for so many bytes. A job that overruns moves to the large lane."""
    exports: Callable[[ResultT], Exports] = field(default=lambda _: {})
    """Downloads that are made from the result when someone asks for them."""
    shelf: Shelf = "jobs"
    label: str = ""
    """Its name in the web form."""
    primary: tuple[str, ...] = ()
    """The options that the form does not fold away."""
    examples: tuple[str, ...] = ()
    """The arguments of some commands, for `conformetry NAME --help`."""

    @property
    def option_names(self) -> list[str]:
        """The primary ones first."""
        return list(dict.fromkeys([*self.primary, *self.options.model_fields]))
