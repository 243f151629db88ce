"""Docked poses of one ligand, from one or more files."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from core.chemistry.selection import select
from core.chemistry.symmetry import Ligand
from core.errors import InputError
from core.model.coordinates import Coordinates
from core.model.frames import Frames
from core.model.scores import is_docking_score
from core.readers.formats import identify
from core.readers.options import FrameOptions
from core.readers.poses.autodock import read_dlg, read_pdb, read_pdbqt
from core.readers.poses.mol2 import read as read_mol2
from core.readers.poses.pose import MOST_ATOMS, Pose
from core.readers.poses.sdf import read as read_sdf
from core.readers.poses.xyz import read as read_xyz
from core.readers.reading import Reading, used_runs
from core.readers.upload import Upload
from core.work import Work

_CONSULTED = 9
"""Poses, for the bonds that a file does not state."""
_NEAR_ORIGIN = 2.0
"""A generator centres each conformer within so many ångström of the origin."""
_APART = 1.0
"""Structures whose centres stray further from their mean, in ångström, were not aligned."""
_READERS: dict[str, Callable[[Upload], Iterator[Pose]]] = {
    "sdf": read_sdf,
    "mol2": read_mol2,
    "pdbqt": read_pdbqt,
    "dlg": read_dlg,
    "pdb": read_pdb,
    "xyz": read_xyz,
}


def _read(upload: Upload, work: Work) -> list[Pose]:
    if (name := identify(upload)) not in _READERS:
        raise upload.error(
            f"this is a {name} file. Poses come as SDF, MOL2, PDBQT, DLG, PDB or XYZ."
        )
    work.limits.check("max_memory", 8 * upload.size, f"{upload.name} needs")
    poses: list[Pose] = []
    for pose in _READERS[name](upload):
        if len(pose.molecule) > MOST_ATOMS:
            raise upload.error(
                f"a pose has {len(pose.molecule)} atoms, and the limit is {MOST_ATOMS}. Give "
                "the ligand alone."
            )
        if not np.isfinite(pose.positions).all():
            raise upload.error(f"pose {len(poses)} has coordinates that are NaN or infinite.")
        poses.append(pose)
        work.advance()
    if not poses:
        raise upload.error("the file holds no poses.")
    return poses


def _frames(uploads: Sequence[Upload], files: list[list[Pose]]) -> Frames:
    """Poses are labelled by their titles, or by their files if that tells them apart better."""
    frames = Frames.join(
        [
            Frames.of_file(len(poses), upload.name)
            for upload, poses in zip(uploads, files, strict=True)
        ]
    )
    titles = [pose.title for poses in files for pose in poses]
    if len(files) == len(titles) > len(set(titles)):
        return replace(frames, labels=frames.files)
    return replace(frames, labels=titles if any(titles) else None)


def _is_about_origin(pose: Pose) -> bool:
    radius = np.sqrt(pose.positions.var(axis=0).sum())
    return bool(np.linalg.norm(pose.positions.mean(axis=0)) <= max(_NEAR_ORIGIN, radius / 2))


def _are_docked(poses: list[Pose], formats: list[str]) -> tuple[bool, str]:
    """Whether these are docked poses rather than conformers, and the reason."""
    if {"pdbqt", "dlg"} & set(formats):
        return True, "they are in a docking program's format"
    if tag := next((name for pose in poses for name in pose.scores if is_docking_score(name)), ""):
        return True, f"they have the docking score {tag}"
    about_origin = list(map(_is_about_origin, poses))
    if all(about_origin):
        return False, "they have no docking score and all lie about the origin"
    if formats != ["xyz"]:
        return True, "they do not all lie about the origin"
    centres = np.array([pose.positions.mean(axis=0) for pose in poses])
    are_apart = np.linalg.norm(centres - centres.mean(axis=0), axis=1).max() > _APART
    if are_apart and not any(about_origin):
        return True, "they lie far from the origin, at different centres"
    return False, "they are in an XYZ file, and share a centre or come near the origin"


def _note_on_fit(reason: str, *, docked: bool) -> str:
    if docked:
        return (
            f"These were taken for docked poses, since {reason}. The default is to compare them "
            "in place; fit=true superposes them."
        )
    return (
        f"These were taken for conformers, since {reason}. The default is to superpose them; "
        "fit=false compares them in place."
    )


class Poses:
    """The heavy atoms of each pose, in one order."""

    def __init__(self, uploads: Sequence[Upload], options: FrameOptions, work: Work) -> None:
        files = [_read(upload, work) for upload in uploads]
        every, joined = _frames(uploads, files), [pose for poses in files for pose in poses]
        kept, notes = options.choose(every)
        self.poses = [joined[number] for number in kept.tolist()]
        self._ligand = Ligand([(pose.molecule, pose.positions) for pose in self.poses[:_CONSULTED]])
        formats = list(dict.fromkeys(map(identify, uploads)))
        docked, reason = _are_docked(joined, formats)
        if len(joined) > 1:
            notes.append(_note_on_fit(reason, docked=docked))
        chosen = heavy = self._ligand.heavy
        if options.selection:
            chosen = select(self._ligand.molecule, options.selection, self._ligand.positions)
        self._kept = np.flatnonzero(np.isin(heavy, chosen))
        if not len(self._kept):
            raise InputError("poses are compared on heavy atoms, and there are none to compare.")
        self.coordinates = replace(
            self._arrange(self.poses, every.take(kept)),
            symmetries=self._ligand.symmetries(self._kept),
            docked=docked,
        )
        names = dict.fromkeys(name for pose in self.poses for name in pose.scores)
        self.scores = {
            name: np.array([pose.scores.get(name, np.nan) for pose in self.poses]) for name in names
        }
        self.reading = Reading(
            format="+".join(formats),
            content="poses",
            shape=list(self.coordinates.positions.shape),
            unit="angstrom",
            runs=used_runs(self.coordinates.frames),
            selection=options.selection or "heavy atoms",
            scores=list(names),
            notes=notes,
        )

    def _arrange(self, poses: list[Pose], frames: Frames) -> Coordinates:
        arranged = []
        for place, pose in enumerate(poses):
            if (positions := self._ligand.arrange(pose.molecule, pose.positions)) is None:
                raise InputError(
                    f"{frames.files[frames.file_of(frames.numbers)[place]]}: pose "
                    f"{frames.numbers_in_file[place]} (counting from 0) is not the same molecule "
                    "as the first pose: its heavy atoms or their bonds differ. Give one ligand at "
                    "a time."
                )
            arranged.append(positions[self._kept])
        names = self._ligand.molecule.describe_all(self._ligand.heavy[self._kept])
        return Coordinates(np.array(arranged, np.float32), frames, names)

    def same_atoms(self, upload: Upload, work: Work) -> Coordinates:
        """The compared atoms in another file's poses."""
        poses = _read(upload, work)
        return self._arrange(poses, Frames.of_file(len(poses), upload.name))
