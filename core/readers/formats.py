"""Which format a file is in. Its content decides; names are too often wrong or missing."""

import re
import zipfile
from collections.abc import Callable
from functools import lru_cache
from math import isqrt

from core.readers.foreign import OWN_EXTENSIONS, is_foreign, library_format
from core.readers.text import opening
from core.readers.upload import ZIP_ERRORS, Upload

_Test = Callable[[Upload, str], object]


def _starts(*magic: bytes, at: int = 0) -> _Test:
    return lambda upload, _: upload.head.startswith(magic, at)


def _has(pattern: str) -> _Test:
    compiled = re.compile(pattern, re.MULTILINE)
    return lambda _, text: "\0" not in text[:1024] and compiled.search(text)


def _is_npz(upload: Upload, _: str) -> bool:
    if not (upload.head.startswith(b"PK") and zipfile.is_zipfile(upload.path)):
        return False
    return upload.head[30:].partition(b".npy")[0].isascii() and b".npy" in upload.head[30:400]


def _is_archive(upload: Upload) -> bool:
    """A tar file, or a zip file that is neither a workbook nor NumPy's."""
    if upload.head[257:263] in (b"ustar\0", b"ustar ") and b"\0" in upload.head[:257]:
        return True
    if not upload.head.startswith(b"PK\x03\x04") or _is_npz(upload, ""):
        return False
    try:
        with zipfile.ZipFile(upload.path) as archive:
            return not {"[Content_Types].xml", "content.xml"} & set(archive.namelist())
    except (*ZIP_ERRORS, OSError):
        return False  # the reader of workbooks says what is wrong with it


def _is_raw_square(upload: Upload, text: str) -> bool:
    counts = [upload.size // size for size in (4, 8) if upload.size % size == 0]
    return _is_binary(text) and any(isqrt(count) ** 2 == count for count in counts)


def _is_binary(text: str) -> bool:
    return bool(re.search(r"[\0-\x08\x0e-\x19]", text[:4096].rstrip("\0") or "\0"))


def _is_xyz(upload: Upload, text: str) -> bool:
    """A count, a comment and atoms. Only its name vouches for atomic numbers or more columns."""
    position = r"(?:[ \t]+[-+]?\d*\.?\d+(?:[eE][-+]?\d+)?){3}"
    if upload.suffix in ("xyz", "extxyz") or "Properties=" in text[:1000]:
        return bool(re.match(rf"\s*\d+[ \t]*\n.*\n[ \t]*\S+{position}", text))
    return bool(
        re.match(rf"\s*\d+[ \t]*\n.*\n(?:[ \t]*[A-Za-z]\S{{0,3}}{position}[ \t]*\n){{3}}", text)
    )


def could_be_mdcrd(upload: Upload) -> bool:
    """A title, and then numbers in Amber's columns. A table can look the same."""
    return bool(re.match(r".*\n(?:H?REMD.*\n)?(?:[ \d-]{4}\.\d{3}){6,10} *\n", opening(upload)))


def _is_mdcrd(upload: Upload, text: str) -> bool:
    is_named = upload.suffix in ("mdcrd", "crd", "trj", "crdbox", "x")
    is_titled = text.startswith(("Cpptraj Generated trajectory", "default_name"))
    return (is_named or is_titled) and could_be_mdcrd(upload)


_ATOM = r"^(?:ATOM  |HETATM)[ \d*A-Za-z]{5} .{18}[ \d.-]{24}"
_SIGNATURES: dict[str, _Test] = {
    "npy": _starts(b"\x93NUMPY"),
    "npz": _is_npz,
    "xlsx": _starts(b"PK\x03\x04", b"\xd0\xcf\x11\xe0"),
    "cpptraj-cmatrix": _starts(b"CTM\x02"),
    "cpptraj-netcdf": lambda upload, _: (
        upload.head[:3] == b"CDF" and b"CPPTRAJ_CMATRIX" in upload.head
    ),
    "netcdf": _starts(b"CDF\x01", b"CDF\x02"),
    "hdf5": _starts(b"\x89HDF"),
    "xtc": _starts((1995).to_bytes(4), (2023).to_bytes(4)),
    "trr": _starts((1993).to_bytes(4)),
    "dcd": lambda upload, _: b"CORD" in (upload.head[4:8], upload.head[8:12]),
    "tpr": _starts(b"VERSION ", at=8),
}
"""Binary formats, which their first bytes tell."""
_TESTS: dict[str, _Test] = {
    "gromacs-xpm": _has(r"\A\s*/\* XPM \*/"),
    "prmtop": _has(r"^%FLAG "),
    "psf": _has(r"\A\s*PSF\b"),
    "mol2": _has(r"^@<TRIPOS>"),
    "sdf": _has(r"^[ \d]{6}.*V[23]000\s*$|^M  END"),
    "dlg": _has(r"^DOCKED: |^DPF> |^INPUT-LIGAND-PDBQT|\A\s*AutoDock-GPU version"),
    "pdbqt": _has(r"^(?:ROOT|REMARK VINA RESULT.*)\s*$"),
    "mmcif": _has(r"\A(?:\s|#.*\n)*data_\S*\s+(?:#|_|loop_)"),
    "pqr": lambda upload, text: upload.suffix == "pqr" and not _is_binary(text),
    "pdb": _has(_ATOM + r"|^(?:HEADER    |CRYST1 |REMARK   \d|SEQRES )"),
    "gro": _has(r"\A.*\n *\d+ *\n[ \d]{4}\d[ \w+-]{5}.{5}[ \d]{4}\d(?: *-?\d+\.\d+){3}"),
    "xyz": _is_xyz,
    "mdcrd": _is_mdcrd,
    "gromacs-top": _has(r'^ *\[ *(?:moleculetype|molecules) *\]|^#include +"\S+\.itp"'),
    "mdanalysis": lambda upload, text: (
        library_format(upload) if _is_binary(text) else is_foreign(upload)
    ),
    "gromacs-bin": _is_raw_square,
    "binary": lambda _, text: _is_binary(text),
    "json": _has(r"\A\s*\[\s*(?:[\[\]\d-]|null|NaN|Infinity)"),
    "plumed": _has(r"^#! FIELDS"),
    "gromacs-xvg": _has(r"^@ *(?:title|xaxis|TYPE)"),
    "nnp": _has(r"(?i)^\s*n *= *\d+\s+d *= *\d+"),
    "colvars": _has(r"\A\s*# +step  +\S"),
    "cpptraj": _has(r"\A\s*#(?:Frame|F1 +F2)\b|^splot \"-\""),
    "text": lambda *_: True,
}
FORMATS = [name for name in _SIGNATURES | _TESTS if name not in ("binary", "gromacs-top")]

MATRIX_FORMATS = {"cpptraj-cmatrix", "cpptraj-netcdf", "gromacs-xpm", "gromacs-bin"}
POSE_FORMATS = {"sdf", "mol2", "pdbqt", "dlg"}
STRUCTURE_FORMATS = {
    *("pdb", "mmcif", "gro", "xyz", "pqr", "hdf5", "mdanalysis"),
    *("xtc", "trr", "dcd", "netcdf", "mdcrd"),
    *("tpr", "prmtop", "psf"),
}


@lru_cache(64)
def identify(upload: Upload) -> str:
    """The name of the first format whose test the file passes."""
    if _is_archive(upload):
        raise upload.error(
            "this is a zip or tar archive. Unpack it, and give the files in it; each may be "
            "compressed on its own."
        )
    if name := next((name for name, test in _SIGNATURES.items() if test(upload, "")), None):
        return name
    text = opening(upload)
    # Every test looks at or near some word, so a long tail of numbers need not be searched.
    text = text[: len(text.rstrip("0123456789+-.,;eE \t\n")) + 4096]
    name = next(name for name, test in _TESTS.items() if test(upload, text))
    if name == "gromacs-top":
        raise upload.error(
            "a GROMACS .top or .itp file includes others that are not here. Give the run's .tpr "
            "file as `topology`, or a .gro or .pdb file of the same atoms."
        )
    if name in ("binary", "gromacs-bin") and upload.suffix in OWN_EXTENSIONS:
        raise upload.error(
            f"it does not start as a .{upload.suffix} file does, so it is damaged there."
        )
    if name == "binary":
        raise upload.error(
            "this binary file is in no format that can be read here, or it is cut off. "
            "GET /v1/info lists the formats."
        )
    return name
