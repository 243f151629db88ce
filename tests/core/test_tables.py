"""Tables of angles, as their tools write them and as people save them."""

import gzip
import io

import numpy as np
import pytest

from benchmarks.server import npy
from core.api import read_angles
from core.errors import InputError, LimitError
from core.readers.upload import unpack
from core.work import SERIAL

ANGLES = np.random.default_rng(0).uniform(-180, 180, (30, 2)).round(3)
RADIANS = np.radians(ANGLES)


def rows(template, values=ANGLES):
    return "".join(
        template.format(*row, i=i, t=0.5 * i, mean=row.mean()) + "\n"
        for i, row in enumerate(values)
    )


def npz(**arrays):
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **arrays)
    return buffer.getvalue()


CSV = "phi,psi\n" + rows("{0:.3f},{1:.3f}")
XVG = '@    title "{}"\n@    xaxis  label "{}"\n@    yaxis  label "{}"\n@TYPE xy\n'
PLUMED = "#! FIELDS time phi d psi\n" + "".join(
    f"#! SET min_{x} -pi\n#! SET max_{x} pi\n" for x in ("phi", "psi")
)
FILES = {
    "csv": CSV,
    "no header": rows("{0:.3f}  {1:.3f}"),
    "tsv with a time": "Time (ps)\tPHI\tPSI\n" + rows("{t}\t{0:.3f}\t{1:.3f}"),
    "an index and a label": ",phi,psi,cluster_id\n" + rows("{i},{0:.3f},{1:.3f},1"),
    "european excel": ("\ufeff" + CSV.replace(",", ";").replace(".", ",").replace("\n", "\r\n")),
    "utf-16": CSV.replace(",", "\t").encode("utf-16"),
    "a title and blank rows": "Run 7, 300 K\n\n" + CSV.replace("\n", "\n,\n", 3) + "\n\n",
    "quoted": '"phi","psi"\n' + rows('"{0:.3f}","{1:.3f}"'),
    "gzip": gzip.compress(CSV.encode()),
    "json": str(ANGLES.tolist()),
    "npy": npy(RADIANS),
    "npy in 3-D": npy(ANGLES[:, None]),
    "npz": npz(time=np.arange(30), phi=ANGLES[:, 0], psi=ANGLES[:, 1]),
    "nnp": "n=30 d=2 m=20\nL -180 -180\nU 180 180\n" + rows("{0:.3f} {1:.3f}"),
    "gmx angle": XVG.format("Average Angle: x", "Time (ps)", "Angle (degrees)")
    + rows("{t} {mean:.3f} {0:.3f} {1:.3f}"),
    "gmx rama": XVG.format("Ramachandran Plot", "Phi", "Psi") + rows("{0:.3f}  {1:.3f}  ALA-2"),
    "plumed": PLUMED
    + rows(" {t} {0:.6f} 0.5 {1:.6f}", RADIANS[:10])
    + PLUMED
    + rows(" {t} {0:.6f} 0.5 {1:.6f}", RADIANS[10:]),
    "cpptraj": "#Frame phi:2 psi:2\n" + rows("  {i} {0:.4f} {1:.4f}"),
    "colvars": "# step  phi  fa_phi  psi\n" + rows("{i} {0:.8e} 1.0e-02 {1:.8e}"),
}


@pytest.fixture
def read(upload):
    def read(*files, **options):
        named = [each if isinstance(each, tuple) else (each,) for each in files]
        return read_angles([unpack(upload(*each), SERIAL) for each in named], **options)

    return read


@pytest.mark.parametrize("name", FILES)
def test_every_form_gives_the_same_angles(read, name):
    torsions = read(FILES[name])
    np.testing.assert_allclose(
        torsions.data.values * (360 / torsions.data.periods), ANGLES, atol=1e-3
    )
    assert torsions.reading.runs == ([10, 20] if name == "plumed" else [30])


@pytest.mark.parametrize("cut", [2, 4, 10])
def test_a_cut_off_row_is_dropped_with_a_note(read, cut):
    torsions = read(CSV[:-cut])
    np.testing.assert_array_equal(torsions.data.values, ANGLES[:-1])
    assert "cut off" in torsions.reading.notes[0]


def test_files_are_columns_or_runs_by_their_names(read):
    chi = [(rows("{t} {0:.3f}", ANGLES[:, [j]]), f"chi{j + 1}PHE78.xvg") for j in range(2)]
    assert read(*chi).data.residues == ["PHE78"] * 2
    assert read((CSV, "a.csv"), (CSV, "b.csv")).reading.runs == [30, 30]
    unnamed = (FILES["no header"], "a.txt"), (FILES["no header"], "b.txt")
    with pytest.raises(InputError, match="combine="):
        read(*unnamed)
    assert read(*unnamed, combine="columns").data.values.shape == (30, 4)


def test_columns_by_name_or_index(read):
    np.testing.assert_array_equal(read(CSV, columns=["PSI", "0"]).data.values, ANGLES[:, ::-1])


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "empty"),
        (CSV + "1.0,nan\n3.0,4.0\n", {}, "line 32, column psi is NaN"),
        (CSV + "1.0\n3.000,4.000\n", {}, "line 32 has 1 values"),
        (CSV + "1.0,2.O\n3.000,4.000\n", {}, "line 32, column psi is '2.O'"),
        ("phi,q\n" + rows("{0},{1}"), {}, "unclear.*phi, q.*`columns`"),
        (CSV, {"unit": "radians"}, "in degrees, not radians"),
        (CSV, {"columns": ["chi"]}, "no column 'chi'"),
        (CSV, {"period": [360, 360, 360]}, "3 values"),
        (XVG.format("Dihedral Distribution", "Degrees", "") + rows("{i} 0.1"), {}, "histogram"),
        (npy(np.array([{}], object)), {}, "Python objects"),
        (npy(ANGLES)[:200], {}, "cut off"),
        (npy(ANGLES).replace(b"(30, 2), }" + b" " * 12, b"(30000000000000, 2), }"), {}, "cut off"),
        (gzip.compress(CSV.encode())[:-20], {}, "damaged"),
        (bytes(range(250)), {}, "binary"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_bad_tables_are_refused_with_place_and_cause(read, content, options, message):
    with pytest.raises(InputError, match=message):
        read(content, **options)


def test_unpacking_stops_at_the_limit(upload):
    from core.limits import Limits
    from core.work import Work

    with pytest.raises(LimitError, match="MAX_DECOMPRESSED_SIZE"):
        unpack(
            upload(gzip.compress(b"1 2\n" * 10**6)),
            Work(limits=Limits(max_decompressed_size=10**5)),
        )


@pytest.mark.parametrize(
    "heading",
    [
        "GLY2:phi,ALA3:psi\n-,-",
        "GLY2:phi,ALA3:psi\n[-],[-]",
        "GLY2:phi,ALA3:psi\n(deg),°",
        "GLY2:phi (-),ALA3:psi [-]",
    ],
)
def test_units_do_not_hide_the_residues(read, heading):
    assert read(heading + "\n" + rows("{0:.3f},{1:.3f}")).data.residues == ["GLY2", "ALA3"]
