"""Each column is taken for what it is, and each row is joined to what it belongs to."""

import io
import tarfile
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy.io import netcdf_file
from scipy.spatial.distance import pdist, squareform

from core.api import read_angles, read_scores, read_subject
from core.errors import InputError
from core.model.frames import Frames
from core.readers.labels import read_labels
from core.work import SERIAL

RNG = np.random.default_rng(1)
ANGLES = RNG.uniform(-180, 180, (40, 6)).round(2)
RESIDUES = ["ALA2", "GLY3", "VAL4"]
WIDE = pd.DataFrame(ANGLES, columns=[f"{r}:{kind}" for r in RESIDUES for kind in ("phi", "psi")])
LONG = pd.DataFrame(
    [(i, r, *ANGLES[i, 2 * j : 2 * j + 2]) for i in range(40) for j, r in enumerate(RESIDUES)],
    columns=["frame", "residue", "phi", "psi"],
)
PAIR = pd.DataFrame(ANGLES[:, :2], columns=["phi", "psi"])


def rows(template):
    return "".join(
        template.format(*row, i=i, d=9 + row[2] / 99) + "\n" for i, row in enumerate(ANGLES)
    )


def workbook(frame, **options):
    frame.to_excel(buffer := io.BytesIO(), **options)
    return buffer.getvalue()


LONG_FORMS = {
    "by frame": LONG,
    "by residue": LONG.sort_values(["residue", "frame"]),
    "frames shuffled": pd.concat([LONG[:3], LONG[3:].sample(frac=1, random_state=0)]),
    "no frames": LONG.drop(columns="frame"),
    "numbers": LONG.assign(residue=LONG.residue.str[3:]).rename(columns={"residue": "ResID"}),
    "name and number": LONG.assign(resid=LONG.residue.str[3:], resname=LONG.residue.str[:3]).drop(
        columns="residue"
    ),
    "known by its labels": LONG.rename(columns={"residue": "site", "frame": "time_ps"}),
    "a row for each torsion": LONG.melt(
        ["frame", "residue"], var_name="torsion", value_name="angle"
    ).sort_values(["frame", "residue"], kind="stable"),
}


@pytest.mark.parametrize("form", LONG_FORMS)
@pytest.mark.parametrize("options", [{}, {"index": False, "sep": ";", "decimal": ","}])
def test_a_long_table_is_its_wide_one(upload, form, options):
    angles = read_angles([upload(LONG_FORMS[form].reset_index(drop=True).to_csv(**options))]).data
    np.testing.assert_array_equal(angles.values, ANGLES)
    assert [each[-1] for each in angles.residues] == list("223344")
    assert angles.frames.run_lengths == [40]


def test_runs_that_are_mixed_are_sorted_out(upload):
    mixed = pd.concat(
        [PAIR[:20].assign(replica="a"), PAIR[20:].reset_index(drop=True).assign(replica="b")]
    )
    read = read_angles([upload(mixed.sort_index(kind="stable").to_csv(index_label="frame"))])
    np.testing.assert_array_equal(read.data.values, ANGLES[:, :2])
    assert read.reading.runs == [20, 20]
    twice = pd.concat([LONG, LONG]).to_csv(index=False)
    assert read_angles([upload(twice)]).reading.runs == [40, 40]


VECTOR = "#! FIELDS time t.1 d.1 t.2\n#! SET min_t -pi\n#! SET max_t pi\n"
TWO_TORSIONS = {
    "Colvars vectors": "# step  axis  phi  q  psi\n"
    + rows("{i} ( {2} , 1.5 , {3} ) {0} (0.5, 0.5, 0.5, 0.5) {1}"),
    "PLUMED vectors": VECTOR
    + "".join(f"{i} {a} 0.5 {b}\n" for i, (a, b) in enumerate(np.radians(ANGLES[:, :2]))),
    "cpptraj's distance": "#Frame t1 d1 t2\n" + rows("{i} {0} {d:.4f} {1}"),
    "cpptraj's own names": "#Frame Dih_00001 Dis_00002 Ang_00003 Dih_00004\n"
    + rows("{i} {0} {d} 109.5 {1}"),
    "a separator at each end": "phi,psi\n" + rows("{0},{1},"),
    "and in the header": "phi;psi;;\n" + rows("{0};{1};;"),
    "a title as wide as the table": "T,300,310\nframe,phi,psi\n" + rows("{i},{0},{1}"),
    "an empty column": "omega,phi,,psi\n" + rows(",{0},,{1}"),
    "two labels": "pdb,phi,psi,note\n" + rows("x{i}.pdb,{0},{1},ok"),
    "a rare remark": "phi,psi,remark\n" + rows("{0},{1},").replace(",\n", ",see log\n", 1),
    "labels like summaries": "name,phi,psi\n" + rows("min-{i},{0},{1}"),
    "one label for all": "stage,phi,psi\n" + rows("min,{0},{1}"),
    "summaries": "name,phi,psi\n"
    + rows("min{i},{0},{1}")
    + "min,-179,-178\nMax:,179,178\nStd dev,99,98\n",
    "residue numbers for names": "12 13\n" + rows("{0:.2f}1 {1:.2f}1"),
    "decimal commas in a workbook": workbook(
        PAIR.astype(str).map(lambda cell: cell.replace(".", ",")), index=False
    ),
}


@pytest.mark.parametrize("form", TWO_TORSIONS)
def test_the_torsions_are_found_among_other_columns(upload, form):
    angles = read_angles([upload(TWO_TORSIONS[form])]).data.in_unit("degrees")
    np.testing.assert_allclose(angles.values, ANGLES[:, :2], atol=2e-3)


def test_roles_are_reported(upload):
    reading = read_angles([upload("time,name,phi,energy,x\n" + rows("{i},f{i},{0},{1},"))]).reading
    assert reading.roles == {
        "time": "time",
        "name": "label",
        "phi": "torsion",
        "energy": "other",
        "x": "empty",
    }
    assert "energy" in reading.notes[0]


GRID = np.arange(-180, 180, 5)
DENSITY = np.exp(np.cos(np.radians(GRID)))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            "".join(
                f"{x} {p:.6f}\n" for x, p in zip(GRID, DENSITY / DENSITY.sum() / 5, strict=True)
            ),
            "histogram",
        ),
        (
            "".join(
                f"{x + 180} {p:.6f}\n" for x, p in zip(GRID, DENSITY / DENSITY.sum(), strict=True)
            ),
            "histogram",
        ),
        (
            "phi,count\n"
            + "".join(f"{x},{round(99 * p)}\n" for x, p in zip(GRID, DENSITY, strict=True)),
            "histogram",
        ),
        (
            "#! FIELDS phi free\n#! SET min_phi -pi\n#! SET max_phi pi\n"
            "#! SET nbins_phi 9\n1.0 2.0\n",
            "grid",
        ),
        ("#Frame t1 end2end\n" + rows("{i} {0} {d}"), "end2end .* as a distance"),
        ("#Frame d1\n" + rows("{i} {d}"), "no torsions"),
        (
            "# step phi psi\n" + rows("{i} {0} {1}") + "# step psi phi\n" + rows("{i} {1} {0}"),
            "columns change",
        ),
        (LONG.drop(index=50).to_csv(index=False), "frame 16 has none for VAL4"),
        (
            LONG.assign(residue=["p", "q", "r"] * 40)
            .rename(columns={"residue": "system"})
            .to_csv(index=False),
            "`residue` or `run`",
        ),
        (LONG.drop(columns="residue").to_csv(index=False), "each frame has several rows"),
        ("phi,psi\n1.5\n" + rows("{0},{1}"), "line 2 has 1 values"),
        ("phi,psi\n1.5,2.O\n" + rows("{0},{1}"), "line 2, column psi is '2.O'"),
    ],
    ids=lambda value: value[-12:],
)
def test_what_is_no_series_of_torsions_is_refused(upload, content, message):
    with pytest.raises(InputError, match=message):
        read_angles([upload(content)])


def test_header_and_skip_rows_settle_what_the_file_does_not(upload):
    text = "300.5 1.5\n90 45\n" + rows("{0} {1}")
    assert len(read_angles([upload(text)]).data) == 42
    assert len(read_angles([upload(text)], skip_rows=1, header="none").data) == 41
    angles = read_angles([upload(text)], skip_rows=1, header=True).data
    assert (len(angles), angles.names) == (40, ["90", "45"])
    matrix = "1.5 2.5 3.5\n0 1 2\n1 0 1.5\n2 1.5 0\n"
    assert len(read_subject([upload(matrix)], skip_rows=1, header=False).data) == 3


@pytest.mark.parametrize("pattern", ["{r}:{kind}", "{kind}:{r[3]}", "{r}_{kind}", "{kind}{r}"])
def test_columns_by_kind(upload, pattern):
    names = [pattern.format(r=r, kind=kind) for r in RESIDUES for kind in ("phi", "psi")]
    table = upload(WIDE.set_axis(names, axis=1).to_csv())
    np.testing.assert_array_equal(read_angles([table], columns="PSI").data.values, ANGLES[:, 1::2])


@pytest.mark.parametrize("period", [6.283185, 3.14159, [360, 6.2832]])
def test_a_period_in_the_other_unit_is_refused(upload, examples, period):
    with pytest.raises(InputError, match="period"):
        read_angles([upload(PAIR.to_csv())], period=period)
    with pytest.raises(InputError, match="`period`"):
        read_angles([upload(examples / "enkephalin.pdb")], columns="0,1", period=period)


SQUARE = squareform(pdist(RNG.random((7, 2))).round(2) + 0.5)
NAMES = [f"pose{i}" for i in range(7)]
MATRIX = pd.DataFrame(SQUARE, NAMES, NAMES)
EDGES = [(i, j, SQUARE[i, j]) for i in range(7) for j in range(i)]


@pytest.mark.parametrize(
    "content",
    [
        MATRIX.assign(comment="docked").to_csv(),
        MATRIX.set_index([["x"] * 7], append=True).to_csv(),
        "i,j,d,\n" + "".join(f"{i},{j},{d},\n" for i, j, d in EDGES),
        "".join(f"{i}\t{j}\t{d}\tfitted\n" for i, j, d in EDGES),
        workbook(MATRIX.astype(str).map(lambda cell: cell.replace(".", ","))),
    ],
    ids=["remarks", "two labels", "edges and a separator", "edges and remarks", "decimal commas"],
)
def test_a_matrix_is_found_beside_other_columns(upload, content):
    np.testing.assert_allclose(read_subject([upload(content)]).data.values, SQUARE)


@pytest.mark.parametrize(
    ("metric", "unit"),
    [("rms @CA", "angstrom"), ("Torsion data set phi", "degrees"), ("data set e", None)],
)
def test_cpptraj_says_what_its_matrix_holds(upload, metric, unit):
    with netcdf_file(buffer := io.BytesIO(), "w") as file:
        file.Conventions, file.MetricDescription = "CPPTRAJ_CMATRIX", metric
        file.createDimension("msize", 21)
        file.createVariable("matrix", "f", ["msize"])[:] = squareform(SQUARE)
        file.flush()
        assert read_subject([upload(buffer.getvalue())]).reading.unit == unit


ORDER = [3, 0, 6, 1, 5, 2, 4]


def scores(upload, labels, header, template, order=ORDER):
    text = (
        header
        + ",energy\n"
        + "".join(
            f"{template.format(i=i, j=i + 1, id=(i * 37) % 11 * 7 + i * i)},{i}.5\n" for i in order
        )
    )
    return read_scores(upload(text), Frames.of_file(7, labels=labels), SERIAL)[0]["energy"]


@pytest.mark.parametrize(
    ("labels", "header", "template", "order"),
    [
        (NAMES, "file", "out/POSE{i}.pdb", ORDER),
        (NAMES, "file", "C:\\dock\\pose{i}.sdf.gz", ORDER),
        ([f"{each}.pdb" for each in NAMES], "smiles,name", "C{id}x{i},pose{i}", ORDER),
        (NAMES, "id", "{id}", range(7)),
        (None, "id", "{id}", range(7)),
        (None, "pose", "{j}", ORDER),
        (None, "name", "pose{j}", range(7)),
        ([f"min{i}" for i in range(7)], "name", "min{i}", ORDER),
    ],
)
def test_scores_reach_their_own_structures(upload, labels, header, template, order):
    np.testing.assert_array_equal(
        scores(upload, labels, header, template, order), np.arange(7) + 0.5
    )


@pytest.mark.parametrize(
    ("labels", "header", "template", "message"),
    [
        (NAMES, "name", "model{i}", "do not match"),
        (None, "name", "pose{i}", "order is in doubt"),
        (["ligand"] * 7, "name", "pose{i}", "order is in doubt"),
        (None, "frame", "{id}", "order is in doubt"),
    ],
)
def test_scores_that_cannot_be_placed_are_refused(upload, labels, header, template, message):
    with pytest.raises(InputError, match=message):
        scores(upload, labels, header, template)


@pytest.mark.parametrize("count", [50, 200, 1100])
@pytest.mark.parametrize("form", ["csv", "nan", "xlsx"])
def test_a_column_is_judged_on_all_its_rows(upload, count, form):
    values = RNG.uniform(-180, 180, (3, count, 3)).round(2)
    values[0, :, 0] = values[:2, :, 2] = values[2, :, 1] = np.nan
    index = pd.MultiIndex.from_product([RESIDUES, range(count)], names=["residue", "frame"])
    table = pd.DataFrame(values.reshape(-1, 3), index, ["phi", "psi", "chi1"]).reset_index()
    content = table.to_csv(index=False, na_rep="NaN" if form == "nan" else "")
    angles = read_angles([upload(workbook(table, index=False) if form == "xlsx" else content)]).data
    assert angles.names == ["ALA2:psi", "GLY3:phi", "GLY3:psi", "VAL4:phi", "VAL4:chi1"]
    np.testing.assert_array_equal(angles.values[:, 4], values[2, :, 2])


@pytest.mark.parametrize("numbered", [False, True])
@pytest.mark.parametrize("swapped", [False, True])
@pytest.mark.parametrize("form", ["named", "unnamed", "no index", "reset", "xlsx"])
def test_a_header_of_two_rows(upload, numbered, swapped, form):
    long = LONG.assign(residue=LONG.residue.str[3:].astype(int)) if numbered else LONG
    table = long.pivot(index="frame", columns="residue")
    if swapped:
        table = table.swaplevel(axis=1).sort_index(axis=1)
    content = {
        "named": table.to_csv,
        "unnamed": table.rename_axis(None).to_csv,
        "no index": lambda: table.to_csv(index=False),
        "reset": lambda: table.reset_index().to_csv(index=False),
        "xlsx": lambda: workbook(table),
    }[form]()
    angles = read_angles([upload(content)]).data
    order = [angles.names.index(name[3:] if numbered else name) for name in WIDE]
    np.testing.assert_array_equal(angles.values[:, order], ANGLES)
    assert len(angles.names) == 6
    assert len(set(angles.residues)) == 3


@pytest.mark.parametrize("end", ["", "&\n"])
def test_series_that_follow_each_other_are_columns(upload, end):
    text = '@with g0\n@  xaxis label "Frame"\n@  yaxis label ""\n'
    for j, name in enumerate(WIDE):
        text += (
            f'@  s{j} legend "{name}"\n@target G0.S{j}\n@type xy\n' + rows(f"{{i}} {{{j}}}") + end
        )
    np.testing.assert_array_equal(read_angles([upload(text)]).data.values, ANGLES)
    phis = read_angles([upload(text)], columns="phi").data
    np.testing.assert_array_equal(phis.values, ANGLES[:, ::2])
    with pytest.raises(InputError, match="same frames"):
        read_angles([upload(text.replace("\n39 ", "\n40 ", 1))])


@pytest.mark.parametrize("more", [{}, {"sim": [1] * 20 + [2] * 20}, {"note": "ok"}])
def test_a_counter_that_restarts_starts_a_run(upload, more):
    text = PAIR.assign(frame=np.arange(40) % 20, **more).to_csv(index=False)
    assert read_angles([upload(text)], begin=5).reading.runs == [15, 15]


@pytest.mark.parametrize("table", [LONG, PAIR.assign(frame=range(40))])
def test_two_systems_are_not_pooled(upload, table):
    text = pd.concat([table.assign(system="WT"), table.assign(system="G3A")]).to_csv(index=False)
    with pytest.raises(InputError, match=r"column system changes .*WT.*G3A"):
        read_angles([upload(text)])
    assert read_angles([upload(text.replace("system", "run"))]).reading.runs == [40, 40]


def test_a_long_table_reports_its_own_columns(upload):
    text = LONG.assign(replica=1, sasa=2.5).to_csv(index=False)
    roles = read_angles([upload(text)]).reading.roles
    assert [roles[name] for name in ("residue", "replica", "sasa")] == ["residue", "run", "other"]


def test_refusals_name_their_cure(upload):
    with zipfile.ZipFile(zipped := io.BytesIO(), "w") as archive:
        archive.writestr("a.csv", PAIR.to_csv())
    with tarfile.open(fileobj=(tarred := io.BytesIO()), mode="w") as archive:
        archive.addfile(tarfile.TarInfo("a.csv"))
    names = LONG.assign(residue=LONG.residue.map({"ALA2": "GLY", "GLY3": "GLY", "VAL4": "VAL"}))
    for content, cure in [
        (zipped.getvalue(), "Unpack it"),
        (tarred.getvalue(), "Unpack it"),
        (names.to_csv(index=False), "add their numbers"),
        (WIDE.assign(ang=ANGLES[:, 0]).to_csv(index=False), "columns=phi,psi"),
    ]:
        with pytest.raises(InputError, match=cure):
            read_angles([upload(content)])


ENERGY = np.arange(40) + 0.5
SHUFFLED = RNG.permutation(40)
RUN = Frames.of_file(40, times=2.0 * np.arange(40))
TWO_RUNS = Frames.join([Frames.of_file(20, "b.xtc"), Frames.of_file(20, "a.xtc")])


def energies(upload, columns, kept, frames=RUN, index=False):
    text = pd.DataFrame(columns | {"dG": ENERGY}).iloc[kept].to_csv(index=index)
    return read_scores(upload(text), frames, SERIAL)[0]["dG"]


@pytest.mark.parametrize("name", ["Pose #", "solution", "run", "Frame No", "snapshot_id"])
def test_a_shuffled_count_gives_the_order(upload, name):
    assert (energies(upload, {name: range(1, 41)}, SHUFFLED) == ENERGY).all()


def test_pandas_index_gives_the_order_unless_a_named_count_does(upload):
    assert (energies(upload, {}, SHUFFLED, index=True) == ENERGY).all()
    table = pd.DataFrame({"pose": range(40), "dG": ENERGY}, SHUFFLED)
    assert (read_scores(upload(table.to_csv()), RUN, SERIAL)[0]["dG"] == ENERGY).all()


@pytest.mark.parametrize("runs", [(0, 1), ("rep9", "rep10"), ("b", "a")])
@pytest.mark.parametrize("kept", [SHUFFLED, np.arange(40), np.arange(40).reshape(2, -1).T.ravel()])
def test_run_and_frame_give_the_order(upload, runs, kept):
    columns = {"replica": np.repeat(runs, 20), "frame": np.arange(40) % 20}
    assert (energies(upload, columns, kept, TWO_RUNS) == ENERGY).all()


def test_other_shuffled_counts_are_refused_unless_they_are_scores(upload):
    assert (energies(upload, {"rank": SHUFFLED}, range(40)) == ENERGY).all()
    for columns in (
        {"attempt": range(40)},
        {"frame": np.arange(40) % 20},
        {"pose": range(40), "model": SHUFFLED},
    ):
        with pytest.raises(InputError, match="order is in doubt"):
            energies(upload, columns, SHUFFLED)


def test_names_may_be_padded_and_shuffled_ones_are_never_to_be_removed(upload):
    assert (scores(upload, NAMES, "name", "pose{i:03}") == ENERGY[:7]).all()
    with pytest.raises(InputError, match="do not match") as caught:
        scores(upload, NAMES, "name", "lig{i}")
    assert "remove" not in str(caught.value)


@pytest.mark.parametrize("used", [np.arange(20, 40), np.arange(0, 40, 2)])
@pytest.mark.parametrize(
    ("name", "step", "first"), [("frame", 1, 0), ("frame", 1, 1), ("time_ps", 2, 0), ("t", 2e-3, 0)]
)
def test_scores_of_other_frames_are_refused(upload, used, name, step, first):
    columns, frames = {name: first + step * np.arange(40)}, RUN.take(used)
    for kept in used, used[::-1], SHUFFLED:
        assert (energies(upload, columns, kept, frames) == ENERGY[used]).all()
    with pytest.raises(InputError, match="Give the rows of those frames"):
        energies(upload, columns, range(20), frames)
    assert (energies(upload, {"structure": range(40)}, range(20), frames) == ENERGY[:20]).all()


def test_a_record_array_may_name_thousands_of_columns(upload):
    names = [f"phi:{number}" for number in range(2000)]
    values = np.random.default_rng(0).uniform(-180, 180, (2000, 30))
    np.save(buffer := io.BytesIO(), np.rec.fromarrays(values, names=names))
    assert read_angles([upload(buffer.getvalue())]).data.names == names


@pytest.mark.parametrize("index", [False, True])
def test_states_may_be_words(upload, index):
    words = ["cis", "trans", "trans", "min", "cis", "end"]
    text = pd.DataFrame({"state": words}).to_csv(index=index)
    labels, names = read_labels(upload(text), Frames.of_file(6), None, SERIAL)
    assert [names[label] for label in labels] == words
