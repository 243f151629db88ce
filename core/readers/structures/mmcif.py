"""mmCIF files, with all their models."""

from collections.abc import Iterator

import gemmi
import numpy as np

from core.chemistry.periodic import NO_BOX
from core.model.arrays import Indices, Positions, Words
from core.model.frames import Frames
from core.model.molecule import Molecule
from core.readers.structures.records import residue_numbers
from core.readers.structures.source import Source, chunked, picked
from core.readers.text import blocks
from core.readers.upload import Upload
from core.work import Work


def read(upload: Upload, work: Work) -> Source:
    """Residues and chains have the authors' names, as they have in a PDB file."""
    try:
        table = gemmi.cif.read_string("".join(blocks(upload)))[0].get_mmcif_category("_atom_site.")
        xyz = np.array([table[f"Cartn_{axis}"] for axis in "xyz"], np.float32).T
    except (ValueError, RuntimeError, KeyError, IndexError) as error:
        raise upload.error(f"this mmCIF file has no atoms that can be read ({error}).") from error

    def column(*names: str) -> Words:
        cells = next((table[name] for name in names if name in table), [""] * len(xyz))
        return np.array([cell or "" for cell in cells], str)

    names, resids = column("auth_atom_id", "label_atom_id"), column("auth_seq_id", "label_seq_id")
    chains, icodes = column("auth_asym_id", "label_asym_id"), column("pdbx_PDB_ins_code")
    keys, numbers = (
        (names + "/" + resids + icodes + "/" + chains).tolist(),
        column("pdbx_PDB_model_num"),
    )
    models: dict[str, dict[str, int]] = {}
    for row, (number, key) in enumerate(zip(numbers.tolist(), keys, strict=True)):
        models.setdefault(number, {}).setdefault(key, row)  # the first alternative location
    first = np.array(list(next(iter(models.values())).values()))
    molecule = Molecule(
        names=names[first],
        resnames=column("auth_comp_id", "label_comp_id")[first],
        resids=residue_numbers(resids[first]),
        icodes=icodes[first],
        chains=chains[first],
        segments=chains[first],
        elements=column("type_symbol")[first],
    )

    def frames(numbers: Indices, atoms: Indices) -> Iterator[tuple[Positions, Positions]]:
        for _, model in picked(models.values(), numbers):
            rows = np.array([model.get(keys[row], -1) for row in first[atoms]])
            yield np.where(rows[:, None] < 0, np.float32(np.nan), xyz[rows]), NO_BOX

    return Source(
        n_atoms=len(first),
        frames=Frames.of_file(len(models), upload.name),
        read=lambda numbers, atoms: chunked(frames(numbers, atoms), len(first)),
        molecule=molecule,
        positions=xyz[first],
    )
