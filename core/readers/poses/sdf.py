"""SDF files, whose numeric tags are scores."""

import re
from collections.abc import Iterator

import numpy as np
from rdkit import Chem, rdBase

from core.readers.poses.pose import Pose, ligand, numeric, tags
from core.readers.text import blocks
from core.readers.upload import Upload


def read(upload: Upload) -> Iterator[Pose]:
    """Nothing is sanitised, since docking programs often write doubtful valences."""
    records = re.split(r"(?m)^\$\$\$\$.*\n?", "".join(blocks(upload)))
    for number, record in enumerate(filter(str.strip, records)):
        with rdBase.BlockLogs():
            molecule = Chem.MolFromMolBlock(
                record, sanitize=False, removeHs=False, strictParsing=False
            )
        if molecule is None or not molecule.GetNumAtoms():
            raise upload.error(f"pose {number} (counting from 0) is damaged or cut off.")
        # By index, since RDKit's own iterators are slower.
        atoms = map(molecule.GetAtomWithIdx, range(molecule.GetNumAtoms()))
        elements = tuple(atom.GetSymbol() for atom in atoms)
        links = map(molecule.GetBondWithIdx, range(molecule.GetNumBonds()))
        bonds = tuple((bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()) for bond in links)
        yield Pose(
            title=record.partition("\n")[0].strip(),
            molecule=ligand(elements, elements, bonds),
            positions=molecule.GetConformer().GetPositions().astype(np.float32),
            scores=numeric(tags(record)),
            record=record,
        )
