"""PSF, PRMTOP and TPR, which describe atoms and bonds.

MDAnalysis parses them. What it leaves out of the residues' numbers is added here.
"""

import re
from dataclasses import replace
from itertools import islice
from string import ascii_uppercase
from threading import Lock
from typing import Any

import numpy as np
from MDAnalysis.topology.tpr import utils as tpr

from core.chemistry.elements import guess_elements
from core.model.arrays import Words
from core.model.molecule import Molecule
from core.readers.foreign import parse_topology
from core.readers.structures.source import Source
from core.readers.text import blocks, lines
from core.readers.upload import Upload
from core.work import Work

_LIGHTEST_OF_TWO_LETTERS = 26
"""The mass above which a name such as CL1 is a two-letter element's."""
_REPLACING = Lock()


def to_molecule(topology: Any) -> Molecule:
    """From an MDAnalysis topology."""
    everything = np.arange(topology.n_atoms)
    residues, segments = (
        topology.tt.atoms2residues(everything),
        topology.tt.atoms2segments(everything),
    )

    def words(name: str, rows: Any) -> Words:
        if not hasattr(topology, name):
            return np.full(len(rows), "")
        return np.strings.strip(np.asarray(getattr(topology, name).values[rows], str))

    names, resnames = words("names", everything), words("resnames", residues)
    chains, elements = words("chainIDs", everything), words("elements", everything)
    if (elements == "").any():
        masses = topology.masses.values if hasattr(topology, "masses") else np.zeros(len(names))
        guessed = guess_elements(names, resnames, masses > _LIGHTEST_OF_TWO_LETTERS)
        elements = np.where(elements == "", guessed, elements)
    bonds = np.array(topology.bonds.values if hasattr(topology, "bonds") else [], np.intp)
    return Molecule(
        names=names,
        resnames=resnames,
        resids=topology.resids.values[residues].astype(np.intp),
        icodes=words("icodes", residues),
        chains=np.where(chains == "", words("segids", segments), chains),
        segments=words("segids", segments),
        elements=elements,
        bonds=bonds.reshape(-1, 2),
        all_bonds=len(bonds) > 0,
    )


def _topology(upload: Upload, name: str) -> Any:
    if (topology := parse_topology(upload, name)) is None:
        raise upload.error(f"this {name} file does not name its atoms.")
    return topology


def read_psf(upload: Upload, work: Work) -> Source:
    """A residue's number may end in an insertion code."""
    molecule, text = to_molecule(_topology(upload, "PSF")), lines(upload)
    next((line for line in text if "!NATOM" in line), None)
    codes = [
        match[1] if (match := re.match(r"\s*\d+\s+\S+\s+-?\d+([A-Za-z])\s", line)) else ""
        for line in islice(text, len(molecule))
    ]
    return Source(len(molecule), molecule=replace(molecule, icodes=np.array(codes)))


def read_prmtop(upload: Upload, work: Work) -> Source:
    """The angle of its box is needed for a text trajectory, which gives only the sides."""
    molecule = to_molecule(_topology(upload, "PRMTOP"))
    box = re.search(
        r"%FLAG BOX_DIMENSIONS.*\n(?:%.*\n)+ *(\d\.\d+E\+0[12])", "".join(blocks(upload))
    )
    return Source(len(molecule), molecule=molecule, box_angle=float(box[1]) if box else 90.0)


def _residues_with_numbers(
    data: Any, symbols: list[bytes], version: int, count: int
) -> list[bytes]:
    """Stands in for MDAnalysis's function, which reads each number and code and drops them."""
    if version < 63:
        return [b"%s %d 32" % (symbols[data.unpack_int()], i + 1) for i in range(count)]
    return [
        b"%s %d %d" % (symbols[data.unpack_int()], data.unpack_int(), data.unpack_uchar())
        for _ in range(count)
    ]


def read_tpr(upload: Upload, work: Work) -> Source:
    """Residues have the numbers that GROMACS gives them in a GRO file."""
    with _REPLACING:
        usual, tpr.do_resinfo = tpr.do_resinfo, _residues_with_numbers
        try:
            topology = _topology(upload, "TPR")
        finally:
            tpr.do_resinfo = usual
    described = [each.rsplit(" ", 2) for each in topology.resnames.values]
    topology.resnames.values[:] = [each[0] for each in described]
    numbers, codes = np.array([each[1:] for each in described], np.intp).T
    molecules = topology.molnums.values
    # Molecules of one residue, such as water, are counted on from the highest number of the rest.
    is_alone = np.bincount(molecules)[molecules] == 1
    numbers[is_alone] = numbers[~is_alone].max(initial=0) + 1 + np.arange(is_alone.sum())
    molecule, residues = (
        to_molecule(topology),
        topology.tt.atoms2residues(np.arange(topology.n_atoms)),
    )
    # A chain has its molecule's name, so copies of one molecule are told apart by letters.
    chains, in_chain = molecule.chains, ~is_alone[residues]
    copies, ranks = np.unique(molecules[residues][in_chain], return_inverse=True)
    if len(np.unique(chains[in_chain])) < len(copies):
        letters = [ascii_uppercase[n % 26] + str(n // 26 or "") for n in range(len(copies))]
        chains = chains.astype("U32")
        chains[in_chain] = np.array(letters)[ranks]
    icodes = np.strings.strip(np.clip(codes, 32, 126).astype(np.uint32).view("U1"))
    molecule = replace(molecule, resids=numbers[residues], icodes=icodes[residues], chains=chains)
    return Source(len(molecule), molecule=molecule)
