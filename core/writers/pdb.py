"""Structures as PDB text."""

from collections.abc import Sequence
from string import ascii_lowercase, ascii_uppercase, digits

import numpy as np
from numpy.typing import NDArray

from core.model.arrays import Indices, Positions
from core.model.molecule import Molecule


def _hybrid_36(number: int, width: int) -> str:
    """A number in so many columns. Past the decimal ones, it goes on from A000 in base 36."""
    if -(10 ** (width - 1)) < number < 10**width:
        return f"{number:{width}d}"
    beyond = (number - 10**width) % (26 * 36 ** (width - 1))
    return np.base_repr(beyond + 10 * 36 ** (width - 1), 36)


def _chain_letters(chains: list[str]) -> dict[str, str]:
    """One character for each chain, and no two the same while there are any left."""
    letters = {chain: chain for chain in chains if len(chain) <= 1}
    for chain in dict.fromkeys(chains):
        candidates = chain[-1:] + ascii_uppercase + ascii_lowercase + digits
        free = (each for each in candidates if each not in letters.values())
        letters.setdefault(chain, next(free, chain[-1:]))
    return letters


def write_pdb(
    molecule: Molecule,
    atoms: Indices,
    frames: Sequence[tuple[str, Positions]],
    factors: NDArray[np.float64] | None = None,
    first: int = 1,
) -> str:
    """Some atoms as one model for each title and positions, with B-factors if given."""
    letters = _chain_letters(list(dict.fromkeys(molecule.chains[atoms].tolist())))
    around = []
    for serial, i in enumerate(atoms.tolist(), 1):
        name, symbol = str(molecule.names[i]), str(molecule.symbols[i]).upper()
        name = name if len(name) > 3 or len(symbol) > 1 else f" {name}"
        letter, segment = letters[molecule.chains[i]], str(molecule.segments[i])
        residue = f"{molecule.resnames[i]:>3}".ljust(4)[:4] + f"{letter:1}"
        residue += f"{_hybrid_36(int(molecule.resids[i]), 4)}{molecule.icodes[i]:1.1}"
        factor = 0.0 if factors is None else min(max(factors[i], -99.99), 999.99)
        segment = "" if segment == letter else segment[-4:]
        before = f"ATOM  {_hybrid_36(serial, 5)} {name:4.4} {residue}   "
        around.append((before, f"  1.00{factor:6.2f}      {segment:4}{symbol:>2.2}"))
    lines = []
    for number, (title, positions) in enumerate(frames, first):
        lines += [f"MODEL     {number:4d}", f"REMARK   1 {title}"]
        lines += [
            f"{before}{x:8.3f}{y:8.3f}{z:8.3f}{after}"
            for (before, after), (x, y, z) in zip(around, positions.tolist(), strict=True)
            if x == x  # an atom that this structure lacks is NaN
        ]
        lines.append("ENDMDL")
    return "\n".join([*lines, ""])
