"""Formats that have no reader here, and that MDAnalysis knows by their extension."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from core.errors import InputError
from core.readers.upload import Upload

_ALIASES = {"rst7": "RESTRT", "rst": "RESTRT", "lammpstrj": "LAMMPSDUMP", "dump": "LAMMPSDUMP"}
_OURS = "PDB XPDB ENT GRO XTC TRR DCD LAMMPS NC NCDF H5MD CIF MMCIF MOL2 PDBQT XYZ PSF TPR"
_OURS_TOO = "TOP PRMTOP PARM7 TRJ MDCRD CRDBOX"
_NO_SINGLE_FILE = "ITP IMD CHAIN MEMORY MINIMAL CHEMFILES PARMED RDKIT"
"""These read other files on the server, the network or Python objects."""
OWN_EXTENSIONS = frozenset(f"{_OURS} {_OURS_TOO}".lower().split())


def library_format(upload: Upload) -> str | None:
    """MDAnalysis's name for the format that a file's extension stands for."""
    if upload.suffix in OWN_EXTENSIONS | {"", "csv", "dat", "txt", "xvg", "json"}:
        return None
    import MDAnalysis  # slow to import

    name = _ALIASES.get(upload.suffix, upload.suffix.upper())
    is_known = name in MDAnalysis._READERS or name in MDAnalysis._PARSERS
    return name if is_known and name not in _NO_SINGLE_FILE.split() else None


@contextmanager
def failures_explained(upload: Upload, name: str) -> Iterator[None]:
    """MDAnalysis raises whatever goes wrong first, and warns of much that is normal."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:
        reason = str(error).replace(str(upload.path), upload.name)[:200]
        raise upload.error(
            f"this {name} file cannot be read ({reason}). Try a PDB or GRO file, or an XTC or DCD."
        ) from error


def parse_topology(upload: Upload, name: str) -> Any | None:
    """MDAnalysis's topology, or None if the format has no atoms' names."""
    from MDAnalysis.topology.core import get_parser_for

    with failures_explained(upload, name):
        try:
            parser = get_parser_for("", name)
        except ValueError:
            return None
        with parser(str(upload.path)) as opened:
            topology = opened.parse()
    return topology if hasattr(topology, "names") else None


def is_foreign(upload: Upload) -> bool:
    """Whether a text file is what its extension says. Tables are called .data and .in too."""
    if not (name := library_format(upload)):
        return False
    try:
        parse_topology(upload, name)
    except InputError:
        return False
    return True
