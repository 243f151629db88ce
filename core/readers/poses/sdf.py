"""SDF files, whose numeric tags are scores."""

import re
from collections.abc import Iterator

import numpy as np
from rdkit import Chem, rdBase

from core.model.molecule import Molecule
from core.readers.poses.pose import Pose, numeric
from core.readers.text import blocks
from core.readers.upload import Upload

TAG = re.compile(r"^>.*<(.+)>.*\n(.*)", re.MULTILINE)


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
        elements = [atom.GetSymbol() for atom in molecule.GetAtoms()]
        bonds = [(bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()) for bond in molecule.GetBonds()]
        yield Pose(
            title=record.partition("\n")[0].strip(),
            molecule=Molecule.ligand(elements, elements, bonds),
            positions=molecule.GetConformer().GetPositions().astype(np.float32),
            scores=numeric(TAG.findall(record)),
            record=record,
        )
