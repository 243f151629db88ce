"""Each format of structures, and the function that opens it."""

from collections.abc import Callable

from core.readers.formats import could_be_mdcrd, identify
from core.readers.structures import (
    dcd,
    gro,
    hdf5,
    mdcrd,
    mmcif,
    netcdf,
    other,
    pdb,
    topologies,
    trr,
    xtc,
    xyz,
)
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
    "mdcrd": mdcrd.read,
    "hdf5": hdf5.read,
    "xyz": xyz.read,
    "psf": topologies.read_psf,
    "prmtop": topologies.read_prmtop,
    "tpr": topologies.read_tpr,
    "pqr": other.read,
    "mdanalysis": other.read,
}


def open_source(upload: Upload, work: Work) -> Source:
    """A file in any format of structures."""
    name = identify(upload)
    if name == "text" and could_be_mdcrd(upload):
        name = "mdcrd"
    if name not in _READERS:
        raise upload.error(f"this is a {name} file, not a structure, a trajectory or a topology.")
    if name in ("mmcif", "psf", "prmtop", "tpr"):
        work.limits.check("max_memory", 30 * upload.size, f"{upload.name} needs")
    with upload.blamed():
        return _READERS[name](upload, work.uncounted)


def needs_topology(upload: Upload, work: Work) -> bool:
    """Whether a file has frames, but does not name their atoms and residues."""
    name = identify(upload)
    if name in ("hdf5", "mdanalysis"):
        return not open_source(upload, work).molecule
    return name in ("xtc", "trr", "dcd", "netcdf", "mdcrd", "xyz") or (
        name == "text" and could_be_mdcrd(upload)
    )
