"""Each format of structures, and the function that opens it."""

from collections.abc import Callable

from core.readers.formats import identify
from core.readers.structures import dcd, gro, mmcif, netcdf, pdb, topologies, trr, xtc
from core.readers.structures.source import Source
from core.readers.upload import Upload
from core.work import Work

_READERS: dict[str, Callable[[Upload, Work], Source]] = {
    "pdb": pdb.read,
    "mmcif": mmcif.read,
    "gro": gro.read,
    "xtc": xtc.read,
    "trr": trr.read,
    "dcd": dcd.read,
    "netcdf": netcdf.read,
    "psf": topologies.reader("PSF"),
    "prmtop": topologies.reader("PRMTOP"),
    "tpr": topologies.reader("TPR"),
}


def open_source(upload: Upload, work: Work) -> Source:
    """A file in any format of structures."""
    if (name := identify(upload)) not in _READERS:
        raise upload.error(f"this is a {name} file, not a structure, a trajectory or a topology.")
    if name in ("mmcif", "psf", "prmtop", "tpr"):
        work.limits.check("max_memory", 30 * upload.size, f"{upload.name} needs")
    with upload.blamed():
        return _READERS[name](upload, work.uncounted)
