"""Binary files: intact ones against MDAnalysis, and damaged ones, which must never pass."""

import bz2
import gzip
import io
import json
import lzma
import struct
from compression import zstd

import h5py
import MDAnalysis
import numpy as np
import pytest
from MDAnalysis.lib.formats.libmdaxdr import TRRFile, XTCFile

from benchmarks.server import npy
from core.api import read_angles, read_coordinates, read_subject
from core.errors import InputError
from core.readers.structures.formats import open_source
from core.readers.upload import unpack
from core.work import SERIAL
from tests.core.test_matrices import FILES as MATRICES
from tests.core.test_structures import save

pytestmark = pytest.mark.filterwarnings(
    "ignore:::MDAnalysis", "ignore::UserWarning", "ignore::DeprecationWarning"
)

N = 40
FORMS = ["xtc", "trr", "dcd", "ncdf", "h5md", "h5"]


def mdtraj_hdf5(atoms, path):
    """As MDTraj's specification has it."""
    residues = [
        {
            "index": int(each.ix),
            "name": each.resname,
            "resSeq": int(each.resid),
            "atoms": [
                {"index": int(a.ix), "name": a.name, "element": a.element} for a in each.atoms
            ],
        }
        for each in atoms.residues
    ]
    topology = json.dumps({"chains": [{"index": 0, "residues": residues}], "bonds": []})
    with h5py.File(path, "w") as file:
        file["topology"] = np.array([topology.encode()])
        positions = atoms.universe.trajectory.coordinate_array / 10
        file.create_dataset(
            "coordinates",
            data=positions,
            chunks=(7, len(atoms), 3),
            compression="gzip",
            shuffle=True,
        )
        file["coordinates"].attrs["units"] = np.bytes_("nanometers")
    return path


@pytest.fixture(scope="module")
def intact(examples, tmp_path_factory):
    universe = MDAnalysis.Universe(examples / "enkephalin.pdb")
    with XTCFile(str(examples / "enkephalin.xtc")) as file:
        frames = np.array([10 * file.read().x for _ in range(N)])
    folder, paths = tmp_path_factory.mktemp("intact"), {}
    for form in FORMS:
        universe.load_new(frames.copy(), dimensions=[40, 40, 40, 90, 90, 90])
        paths[form] = (mdtraj_hdf5 if form == "h5" else save)(
            universe.atoms, folder / f"run.{form}"
        )
    return frames, {form: path.read_bytes() for form, path in paths.items()}


@pytest.fixture
def positions(upload, examples):
    def positions(content, name="run", **options):
        files = [unpack(upload(content, name), SERIAL)]
        return read_coordinates(
            files, upload(examples / "enkephalin.pdb"), selection="all", **options
        )

    return positions


@pytest.mark.parametrize("form", FORMS)
def test_intact_files(intact, positions, form):
    frames, files = intact
    np.testing.assert_allclose(positions(files[form]).data.positions, frames, atol=0.006)
    cut = positions(files[form], begin=3, end=33, stride=7).data.positions
    np.testing.assert_allclose(cut, frames[3:33:7], atol=0.006)


@pytest.mark.parametrize("pack", [gzip, bz2, lzma, zstd], ids=lambda each: each.__name__)
def test_compressed_files(intact, positions, pack):
    packed = pack.compress(intact[1]["dcd"])
    assert len(positions(packed).data) == N
    for spoilt in packed[:-30], packed[:200] + bytes(99) + packed[299:]:
        with pytest.raises(InputError, match="damaged"):
            positions(spoilt)


@pytest.mark.parametrize("seed", range(24))
def test_the_xtc_decoder_equals_mdanalysis_bit_for_bit(upload, tmp_path, seed):
    rng = np.random.default_rng(seed)
    n, precision = int(rng.choice([3, 9, 10, 50, 700])), 10.0 ** rng.integers(2, 6)
    # From tight clumps to grids so wide that three numbers need 72 bits, or are stored apart.
    spread = 10 ** rng.uniform(3, 7.6) / precision
    clumps = np.repeat(rng.random((3, n, 3)) * spread, rng.integers(1, 12), axis=1)[:, :n]
    frames = clumps + rng.normal(size=(3, n, 3)) * min(
        10 ** rng.uniform(0, 5) / precision, spread / 9
    )
    with XTCFile(str(tmp_path / "x.xtc"), "w") as file:
        for frame in frames:
            file.write(frame, np.eye(3), 0, 0, precision)
    with XTCFile(str(tmp_path / "x.xtc")) as file:
        expected = 10 * np.array([frame.x for frame in file])
    source = open_source(upload(tmp_path / "x.xtc"), SERIAL)
    if not np.allclose(expected, 10 * frames, rtol=1e-5, atol=10 / precision):
        # On the widest grids the writer overflows, and MDAnalysis reads its own file as noise.
        with pytest.raises(InputError, match="damaged"):
            list(source.read(np.arange(3), np.arange(n)))
        return
    for atoms in np.arange(n), np.arange(n // 2), np.array([1]):
        (chunk,) = source.read(np.arange(3), atoms)
        np.testing.assert_array_equal(chunk.positions, expected[:, atoms])


def spoil(content, rng):
    """What disks, crashes and transfers do. Also whether the frames that are left are intact."""
    at, size = int(rng.integers(len(content) - 600)), int(rng.choice([512, 4096]))
    match rng.integers(6):
        case 0:
            return content[:at] + bytes(len(content[at:][:size])) + content[at + size :], True
        case 1:
            return content[:at] + content, True
        case 2:
            return content[: at // 2] + content[at // 2 + size - 1 :], True
        case 3:
            return content[:at] + rng.bytes(len(content[at:][:size])) + content[at + size :], False
        case 4:
            at = int(rng.integers(400))
    return content[:at] + bytes([content[at] ^ 1 << rng.integers(8)]) + content[at + 1 :], False


@pytest.mark.parametrize("form", FORMS)
def test_damage_never_gives_a_short_count(intact, positions, form):
    (frames, files), rng, refused = intact, np.random.default_rng(0), 0
    for _ in range(120):
        content, checkable = spoil(files[form], rng)
        try:
            found = positions(content, f"run.{form}").data.positions
        except InputError as error:
            refused += f"run.{form}" in str(error)
            continue
        assert len(found) >= N
        if checkable:
            np.testing.assert_allclose(found[-N:], frames, atol=0.006)
    assert refused > 50


@pytest.mark.parametrize("form", ["xtc", "trr", "dcd"])
def test_a_restart_after_a_crash_names_the_frame_and_the_cure(intact, positions, form):
    frames, files = intact
    content = files[form][: len(files[form]) * 21 // 80 * 2 + 3] + files[form]
    with pytest.raises(InputError, match=r"run: .*damaged in frame (\d+) .*end=\1") as caught:
        positions(content)
    end = int(str(caught.value).split("end=")[1].split()[0])
    assert 18 <= end <= 21
    np.testing.assert_allclose(positions(content, end=end).data.positions, frames[:end], atol=0.006)


def test_frames_of_velocities_alone_are_not_frames(intact, positions, tmp_path):
    frames = intact[0]
    with TRRFile(str(tmp_path / "x.trr"), "w") as file:
        for step in range(3 * N):
            x = None if step % 3 else frames[step // 3] / 10
            file.write(x, frames[0].copy(), None, 4 * np.eye(3), step, step, 0, 75)
    read = positions((tmp_path / "x.trr").read_bytes(), stride=2)
    np.testing.assert_allclose(read.data.positions, frames[::2], atol=1e-4)
    assert read.data.frames.times.tolist() == list(range(0, 3 * N, 6))
    np.testing.assert_allclose(
        read.ensemble.snapshots([7], np.arange(75))[0], frames[14], atol=1e-4
    )


def test_a_dcd_with_fixed_atoms(intact, positions):
    def record(content):
        return struct.pack("<i", len(content)) + content + struct.pack("<i", len(content))

    frames, moving = intact[0][:4].copy(), np.array([70, 71, 72])
    frames[1:] = (
        frames[0] + 0.1 * np.isin(np.arange(75), moving)[:, None] * np.arange(1, 4)[:, None, None]
    )
    settings = np.zeros(20, "<i4")
    settings[[0, 8, 19]] = 4, 72, 24
    content = record(b"CORD" + settings.tobytes()) + record(struct.pack("<i80s", 1, b""))
    content += record(struct.pack("<i", 75)) + record((moving + 1).astype("<i4").tobytes())
    for number, frame in enumerate(frames):
        content += b"".join(
            record(axis.tobytes()) for axis in (frame[moving] if number else frame).T
        )
    np.testing.assert_array_equal(positions(content).data.positions, frames)


def test_hdf5_does_not_follow_links_to_other_files(intact, positions, tmp_path):
    (tmp_path / "private.h5").write_bytes(intact[1]["h5"])
    with h5py.File(tmp_path / "link.h5", "w") as file:
        file["coordinates"] = h5py.ExternalLink(str(tmp_path / "private.h5"), "coordinates")
    with pytest.raises(InputError, match="HDF5"):
        positions((tmp_path / "link.h5").read_bytes())


def npz():
    np.savez_compressed(buffer := io.BytesIO(), phi=np.random.default_rng(0).normal(size=500))
    return buffer.getvalue()


ARRAYS = {
    "npy": (npy(np.random.default_rng(0).normal(size=(500, 2))), 500),
    "npz": (npz(), 500),
    **{name: (MATRICES[name], 12) for name in ("cmatrix", "cpptraj netcdf", "labelled xlsx")},
}


@pytest.mark.parametrize("form", ARRAYS)
def test_damaged_arrays_are_refused_or_whole(upload, form):
    (content, count), rng = ARRAYS[form], np.random.default_rng(0)
    read, refused = read_angles if count == 500 else read_subject, 0
    for _ in range(150):
        at, size = (
            int(rng.integers(len(content) if rng.random() < 0.5 else 128)),
            int(rng.choice([1, 4, 64])),
        )
        patch = rng.bytes(size) if rng.random() < 0.7 else bytes(size)
        try:
            assert len(read([upload(content[:at] + patch + content[at + size :])]).data) == count
        except InputError:
            refused += 1
    assert refused > 10


def timed_xtc(path, frames, times):
    with XTCFile(str(path), "w") as file:
        for time in times:
            file.write(frames[time] / 10, 4 * np.eye(3), time, time, 1000)
    return path


@pytest.mark.parametrize(
    ("times", "used", "runs", "note"),
    [
        ([*range(20), *range(12, 30)], range(30), [30], "8 earlier frames"),
        ([*range(20), *range(15)], [*range(20), *range(15)], [20, 15], "a new run starts"),
        ([9, 3, 20, 11, 25], [9, 3, 20, 11, 25], [5], ""),
    ],
)
def test_time_that_runs_backwards(intact, positions, tmp_path, times, used, runs, note):
    read = positions(timed_xtc(tmp_path / "x.xtc", intact[0], times).read_bytes())
    np.testing.assert_allclose(read.data.positions, intact[0][list(used)], atol=0.006)
    assert read.reading.runs == runs
    assert note in "".join(read.reading.notes)


@pytest.mark.parametrize(("start", "overlaps"), [(0, False), (12, True), (20, False)])
def test_files_whose_times_overlap(intact, upload, examples, tmp_path, start, overlaps):
    files = [
        upload(timed_xtc(tmp_path / name, intact[0], times))
        for name, times in [("a.xtc", range(20)), ("b.xtc", range(start, 30))]
    ]
    notes = read_coordinates(files, upload(examples / "enkephalin.pdb")).reading.notes
    assert any("from 12 to 19 ps" in note for note in notes) == overlaps
    assert any("overlap" in note for note in notes) == overlaps
