"""Hashes of this package's own source, which key everything that it caches."""

import hashlib
import re
from functools import cache
from importlib.metadata import version
from pathlib import Path

_ROOT = Path(__file__).parent.parent
_IMPORT = re.compile(r"^ *from (core[\w.]*) import", re.MULTILINE)
_READING_LIBRARIES = [
    "gemmi",
    "mdanalysis",
    "numpy",
    "pyarrow",
    "pyfive",
    "python-calamine",
    "scipy",
]


@cache
def _source(module: str) -> str:
    path = _ROOT / f"{module.replace('.', '/')}.py"
    return path.read_text("utf-8") if path.exists() else ""


@cache
def fingerprint(module: str) -> str:
    """Hash a module together with all of `core` that it imports, directly or not."""
    modules = [module]
    for name in modules:
        imported = dict.fromkeys(_IMPORT.findall(_source(name)))
        modules += [other for other in imported if other not in modules]
    return hashlib.sha256("".join(map(_source, modules)).encode()).hexdigest()[:16]


@cache
def fingerprint_of_all() -> str:
    """Hash all of `core`, with the versions of the libraries that it reads files with.

    What is parsed depends on its callers as well as on its imports: on a torsion's definition,
    for one.
    """
    sources = [path.read_text("utf-8") for path in sorted(_ROOT.glob("core/**/*.py"))]
    text = "".join([*sources, *map(version, _READING_LIBRARIES)])
    return hashlib.sha256(text.encode()).hexdigest()[:16]
