"""PSF, PRMTOP and TPR, which describe atoms and bonds."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from MDAnalysis.topology.core import get_parser_for

from core.model.arrays import Words
from core.model.molecule import Molecule
from core.readers.structures.source import Source
from core.readers.upload import Upload
from core.work import Work


def reader(name: str) -> Callable[[Upload, Work], Source]:
    """The reader for a format, by MDAnalysis's name for it."""

    def read(upload: Upload, work: Work) -> Source:
        try:
            with (
                warnings.catch_warnings(action="ignore"),
                get_parser_for("", name)(str(upload.path)) as parser,
            ):
                topology = parser.parse()
        except Exception as error:  # its parsers raise whatever goes wrong first
            reason = str(error).replace(str(upload.path), upload.name)[:200]
            raise upload.error(
                f"this {name} file cannot be read ({reason}). Try a PDB or GRO file."
            ) from error
        return Source(topology.n_atoms, molecule=_molecule(topology))

    return read


def _molecule(topology: Any) -> Molecule:
    everything = np.arange(topology.n_atoms)
    residues, segments = (
        topology.tt.atoms2residues(everything),
        topology.tt.atoms2segments(everything),
    )

    def words(name: str, rows: Any) -> Words:
        known = hasattr(topology, name)
        return (
            np.asarray(getattr(topology, name).values[rows], str)
            if known
            else np.full(len(rows), "")
        )

    chains = words("chainIDs", everything)
    bonds = np.array(topology.bonds.values if hasattr(topology, "bonds") else [], np.intp)
    return Molecule(
        names=words("names", everything),
        resnames=words("resnames", residues),
        resids=topology.resids.values[residues],
        icodes=words("icodes", residues),
        chains=np.where(chains == "", words("segids", segments), chains),
        elements=words("elements", everything),
        bonds=bonds.reshape(-1, 2),
        all_bonds=len(bonds) > 0,
        segments=words("segids", segments),
    )
