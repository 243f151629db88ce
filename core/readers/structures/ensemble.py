"""Structures from one or more files, with their topology."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from core.chemistry.bonds import with_all_bonds
from core.chemistry.selection import select, usual_atoms
from core.chemistry.unwrapping import Route, make_whole, plan_route
from core.errors import InputError
from core.model.arrays import Indices, Positions, first_not_finite
from core.model.coordinates import Coordinates
from core.model.frames import Frames
from core.model.molecule import Molecule
from core.model.restarts import notes_on_overlaps, split_at_restarts
from core.model.window import Window
from core.readers.formats import identify
from core.readers.reading import Reading, Weighting, used_runs
from core.readers.structures.formats import needs_topology, open_source
from core.readers.structures.mismatch import BondLengths
from core.readers.structures.source import Chunk, Source
from core.readers.upload import Array, Parsed, Upload, mapped, remember
from core.work import Work

_FARTHEST = 1e6
"""No atom is so many ångström from the origin, unless its bytes are damaged."""


class _Derived(Parsed):
    values: Array
    mended: int


@dataclass
class _File:
    """A file of frames, seen through the ensemble's molecule."""

    upload: Upload
    source: Source
    places: Indices | None = None
    """Where each of the molecule's atoms is in it, or -1; None if they are in the same order."""

    def read(self, numbers: Indices, atoms: Indices) -> Iterator[Chunk]:
        places = atoms if self.places is None else self.places[atoms]
        for positions, boxes in self.source.read(numbers, np.maximum(places, 0)):
            if self.places is not None:
                positions[:, places < 0] = np.nan
            yield Chunk(np.ascontiguousarray(positions), np.ascontiguousarray(boxes))

    def frame(self, number: int, n_atoms: int) -> tuple[Positions, Positions]:
        positions, boxes = next(self.read(np.array([number]), np.arange(n_atoms)))
        return positions[0], np.nan_to_num(boxes[0])


class Ensemble:
    """Runs of the same atoms. Frames are streamed, and only what is derived from them is kept."""

    def __init__(
        self, uploads: Sequence[Upload], topology: Upload | None, window: Window, work: Work
    ) -> None:
        files = [_File(upload, open_source(upload, work)) for upload in uploads]
        described = [each for each in files if each.source.molecule]
        if topology:
            described = [_File(topology, open_source(topology, work))]
        elif (
            len(files) > 1
            and len(named := [each for each in described if each.source.names_residues]) == 1
        ):
            described = named
            files.remove(described[0])  # a topology that came as one of the files
        if not described or not described[0].source.molecule:
            raise (topology or uploads[0]).error(
                "a trajectory does not name its atoms. Give a PDB, mmCIF, GRO, PSF, PRMTOP or TPR "
                "file as `topology`."
            )
        self._files, self._topology, self.molecule = (
            files,
            described[0],
            described[0].source.molecule,
        )
        self._routes: dict[bytes, Route] = {}
        for file in files:
            if file.source.given:
                with file.upload.blamed():
                    file.source = file.source.given(self._topology.source)

        parts, current, restart_notes = [], [], []
        for file in files:
            frames, is_current, notes = split_at_restarts(self._frames_of(file, window))
            parts.append(frames)
            current.append(is_current)
            restart_notes += [f"{file.upload.name}: {note}" for note in notes]
        every = Frames.join(parts)
        if every.total == len(files):
            every = replace(every, labels=every.files)
        standing = every.take(np.flatnonzero(np.concatenate(current)))
        kept, self.notes = window.choose(standing)
        self.all_frames, self.frames = every, standing.take(kept)
        self.notes += restart_notes + notes_on_overlaps(standing)
        self.weighting: Weighting | None = None
        self.notes += [
            f"{file.upload.name}: {note}" for file in files for note in file.source.notes
        ]
        for file, numbers in zip(files, self.frames.by_file(), strict=True):
            if len(numbers):
                self._match_atoms(file)

    @staticmethod
    def _frames_of(file: _File, window: Window) -> Frames:
        if not (frames := file.source.frames):
            raise file.upload.error(
                "this is a topology, with no frames. Give it as `topology`, with a trajectory."
            )
        if file.source.damage and not window.ends_within(frames):
            raise file.source.damage
        return frames

    def _match_atoms(self, file: _File) -> None:
        """Atoms go by their names where a file has them, and otherwise by their order."""
        ours, theirs = self.molecule, file.source.molecule
        if theirs is ours:
            return
        if theirs and file.source.names_residues:
            places = ours.places_in(theirs)
            same_layout = len(ours) == len(theirs) and np.array_equal(ours.starts, theirs.starts)
            if places.min() >= 0 or not same_layout:
                file.places = places
                return
        mismatch = f"the topology {self._topology.upload.name} does not fit {file.upload.name}"
        if file.source.n_atoms != len(ours):
            raise InputError(
                f"{mismatch}: it has {len(ours)} atoms, and the frames have {file.source.n_atoms}."
            )
        if reason := self._bond_lengths.objection(*file.frame(0, len(ours))):
            raise InputError(f"{mismatch}: {reason}. Are the atoms in another order?")

    @cached_property
    def _bond_lengths(self) -> BondLengths:
        return BondLengths(self.molecule, self._topology.source.positions)

    @cached_property
    def _first(self) -> tuple[Positions, Positions]:
        """The first frame that is used, with all atoms, and its box."""
        file = self._files[int(self.frames.file_of(self.frames.numbers[:1])[0])]
        return file.frame(int(self.frames.numbers_in_file[0]), len(self.molecule))

    @cached_property
    def bonded_molecule(self) -> Molecule:
        """The molecule with all its solute's bonds, which not every job needs."""
        return with_all_bonds(self.molecule, *self._first)

    def select(self, selection: str, option: str = "selection") -> Indices:
        """Atoms by a selection, in which distances are those of the first frame."""
        return select(self.molecule, selection, self._first[0], option)

    def compared_atoms(self, selection: str | None) -> tuple[Indices, str]:
        """The atoms of a selection or else the usual ones, and what to call them."""
        return (self.select(selection), selection) if selection else usual_atoms(self.molecule)

    def derive(
        self,
        key: tuple[str, Indices],
        atoms: Indices,
        shape: tuple[int, ...],
        function: Callable[[Chunk], tuple[NDArray[np.float32], int]],
        work: Work,
    ) -> NDArray[np.float32]:
        """Compute values of a shape from some atoms of each frame, once for each file.

        `function` also says how many of the frames it had to make whole.
        """
        n = len(self.frames)
        work.limits.check("max_frames", n, "The files have", "Try a larger `stride`.")
        work.limits.check(
            "max_memory",
            4 * n * prod(shape),
            "The frames need",
            "Try a larger `stride` or a smaller `selection`.",
        )

        def derive_from(file: _File, numbers: Indices) -> _Derived:
            def parse(folder: Path) -> _Derived:
                done = mended = 0
                with (folder / "values").open("wb") as out:
                    for chunk in file.read(numbers, atoms):
                        values, broken = function(chunk)
                        self._check(file, numbers[done:], atoms, chunk, values)
                        out.write(np.ascontiguousarray(values, np.float32).data)
                        done, mended = done + len(values), mended + broken
                        work.advance(len(values) / n)
                values = mapped(folder / "values", np.float32, (done, *shape))
                return _Derived(values=values, mended=mended)

            places = atoms if file.places is None else file.places[atoms]
            digests = [
                hashlib.sha256(each.tobytes()).hexdigest() for each in (key[1], places, numbers)
            ]
            return remember(file.upload, (key[0], digests), _Derived, parse)

        by_file = zip(self._files, self.frames.by_file(), strict=True)
        parts = [derive_from(file, numbers) for file, numbers in by_file if len(numbers)]
        if mended := sum(part.mended for part in parts):
            self.notes.append(
                f"Molecules split by the periodic box were made whole in {mended} frames."
            )
        if len(parts) == 1:
            return np.asarray(parts[0].values)
        return np.concatenate([part.values for part in parts])

    def _check(
        self, file: _File, numbers: Indices, atoms: Indices, chunk: Chunk, values: Positions
    ) -> None:
        """Refuse values that come from an atom that is absent, or whose place is nonsense."""
        if chunk.positions.min() < -_FARTHEST or chunk.positions.max() > _FARTHEST:
            frame, place, _ = np.argwhere(np.abs(chunk.positions) > _FARTHEST)[0]
            fault = "impossible coordinates for"
        elif bad := first_not_finite(values):
            frame, place = bad[0], np.isnan(chunk.positions[bad[0]]).any(axis=1).argmax()
            fault = "no coordinates for"
        else:
            return
        if file.source.molecule:
            cure = "Choose atoms that every structure has with `selection`."
        else:
            cure = "The run has blown up, or the file is damaged. Stop before it with `end`."
        atom = self.molecule.describe(atoms[place])
        raise file.upload.error(
            f"frame {numbers[frame]} (counting from 0) has {fault} {atom}. {cure}"
        )

    def _whole(self, selected: Indices) -> tuple[Route, Callable[[Chunk], tuple[Positions, int]]]:
        """The atoms to read for some selected ones, and the function that makes those whole."""
        route = Route(selected, np.empty((0, 2), np.intp))
        if self._first[1].any():
            if (key := selected.tobytes()) not in self._routes:
                self._routes[key] = plan_route(self.bonded_molecule, selected, *self._first)
            route = self._routes[key]
        places = np.searchsorted(route.atoms, selected)

        def mend(chunk: Chunk) -> tuple[Positions, int]:
            mended = make_whole(*chunk, route.steps)
            if len(route.atoms) > len(selected):
                return chunk.positions.take(places, axis=1), mended
            return chunk.positions, mended

        return route, mend

    def coordinates(self, selected: Indices, work: Work) -> Coordinates:
        """Some atoms, in ascending order, in every frame."""
        route, mend = self._whole(selected)
        key = "positions", np.r_[route.steps.ravel(), np.searchsorted(route.atoms, selected)]
        positions = self.derive(key, route.atoms, (len(selected), 3), mend, work)
        return Coordinates(positions, self.frames, self.molecule.describe_all(selected))

    def snapshots(self, wanted: Sequence[int], selected: Indices) -> Positions:
        """Some atoms in a few of the frames, in the order given. An absent atom is NaN."""
        route, mend = self._whole(selected)
        ordered, places = np.unique(wanted, return_inverse=True)
        found = [
            mend(chunk)[0]
            for file, numbers in zip(self._files, self.frames.take(ordered).by_file(), strict=True)
            if len(numbers)
            for chunk in file.read(numbers, route.atoms)
        ]
        return np.concatenate(found)[places]

    def same_atoms(self, upload: Upload, selection: str | None, work: Work) -> Coordinates:
        """The compared atoms in another file's structures, which may hold others too."""
        topology = self._topology.upload if needs_topology(upload, work) else None
        other = Ensemble([upload], topology, Window(), work)
        ours, theirs, selected = self.molecule, other.molecule, self.compared_atoms(selection)[0]
        found = ours.places_in(theirs)[selected]
        if found.min() < 0:
            # Perhaps the residues are only numbered differently.
            alike = other.compared_atoms(selection)[0]
            if not (
                np.array_equal(theirs.names[alike], ours.names[selected])
                and np.array_equal(
                    theirs.standard_resnames[alike], ours.standard_resnames[selected]
                )
            ):
                lacking = ours.describe(selected[found.argmin()])
                raise upload.error(
                    f"it lacks {lacking}. Choose atoms that both have with `selection`."
                )
            found = alike
        order = np.sort(found)
        return other.coordinates(order, work).atoms(np.searchsorted(order, found))

    def reading(
        self,
        content: Literal["structures", "torsions"],
        shape: Sequence[int],
        selection: str | None,
    ) -> Reading:
        """How the files were read."""
        return Reading(
            format="+".join(dict.fromkeys(identify(file.upload) for file in self._files)),
            content=content,
            shape=list(shape),
            unit="angstrom" if content == "structures" else "degrees",
            runs=used_runs(self.frames),
            weights=self.weighting,
            selection=selection,
            notes=self.notes,
        )
