"""The structures that a result offers: clusters' representatives, and entropy on a molecule."""

from typing import Any

import numpy as np

from core.chemistry.selection import usual_atoms
from core.clustering.results import Clustering
from core.entropy.results import Study
from core.model.angles import Angles
from core.model.arrays import Indices
from core.model.coordinates import Coordinates
from core.readers.inputs import Input
from core.readers.poses.pose import Pose
from core.readers.structures.ensemble import Ensemble
from core.rmsd.superposition import superpose
from core.work import SERIAL, Work
from core.writers.pdb import write_pdb

_REPRESENTATIVES = 50


def representatives(
    read: Input[Any], result: Clustering, *, fit: bool | None, work: Work = SERIAL
) -> dict[str, str]:
    """For each partition, a file's name and its text: the medoids of the largest clusters."""
    files = {}
    for partition in result.partitions:
        stem = result.file_name("representatives", partition)
        titles = {
            each.medoid: f"cluster {each.id}, size {each.size}, frame {each.medoid_frame}"
            for each in partition.clusters[:_REPRESENTATIVES]
        }
        if read.poses:
            extension, text = _poses([(read.poses.poses[i], title) for i, title in titles.items()])
            files[f"{stem}.{extension}"] = text
        elif ensemble := read.ensemble:
            fitted: Indices | None = usual_atoms(ensemble.molecule)[0]
            if isinstance(read.data, Coordinates):
                fitted = None if fit is False else read.atoms
            files[f"{stem}.pdb"] = _structures(ensemble, titles, fitted)
        work.advance()
    return files


def _structures(ensemble: Ensemble, titles: dict[int, str], fitted: Indices | None) -> str:
    shown = np.flatnonzero(ensemble.molecule.solute)
    if fitted is not None or not len(shown):
        shown = np.union1d(shown, usual_atoms(ensemble.molecule)[0] if fitted is None else fitted)
    positions = ensemble.snapshots(list(titles), shown)
    if fitted is not None:
        on = np.searchsorted(shown, fitted)
        positions = superpose(positions, positions[0, on], on)
    return write_pdb(ensemble.molecule, shown, list(zip(titles.values(), positions, strict=True)))


def _poses(chosen: list[tuple[Pose, str]]) -> tuple[str, str]:
    """An extension and a text. Poses from an SDF file keep their own records."""
    if all(pose.record for pose, _ in chosen):
        tagged = []
        for pose, title in chosen:
            record = pose.record.rstrip()
            gap = "\n" if record.endswith("M  END") else "\n\n"
            tagged.append(f"{record}{gap}> <cluster>\n{title}\n\n$$$$\n")
        return "sdf", "".join(tagged)
    texts = []
    for number, (pose, title) in enumerate(chosen, 1):
        # Scores as smina writes them, which is how they are read again.
        title += "".join(
            f"\nREMARK {'_'.join(name.split())} {value:g}" for name, value in pose.scores.items()
        )
        atoms = np.arange(len(pose.molecule))
        texts.append(write_pdb(pose.molecule, atoms, [(title, pose.positions)], first=number))
    return "pdb", "".join(texts)


def painted(ensemble: Ensemble, angles: Angles, study: Study) -> str:
    """The first frame, with each residue's entropy as the B-factor of its atoms."""
    assert angles.atoms is not None
    molecule, shares = ensemble.molecule, {share.name: share.entropy for share in study.residues}
    owners = dict(zip(angles.names, molecule.residues[angles.atoms[:, 0]], strict=True))
    residues = dict(zip(angles.names, angles.residues or (), strict=True))
    values = np.zeros(len(molecule.starts))
    for group in study.groups:
        for column in group.columns:
            if group.name in shares and residues[column] not in shares:
                values[owners[column]] += shares[group.name] / len(group.columns)
            else:
                values[owners[column]] = shares[residues[column]]
    shown = np.flatnonzero(molecule.solute)
    frame = "B-factors are entropies in units of R", ensemble.snapshots([0], shown)[0]
    return write_pdb(molecule, shown, [frame], values[molecule.residues])
