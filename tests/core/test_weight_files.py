"""Frames' weights, from their own tables and from files beside them."""

import io

import numpy as np
import pytest
from numpy.testing import assert_allclose

from benchmarks.server import npy
from core.api import read_angles, read_body, read_subject
from core.errors import InputError
from core.readers.preview import preview
from core.work import SERIAL

N = 60
RNG = np.random.default_rng(0)
PHI, PSI = RNG.uniform(-3, 3, (2, N))
WEIGHT, BIAS, WALL = RNG.uniform(0.1, 2, N), RNG.uniform(-20, 5, N), RNG.uniform(0, 2, N)
TIME = 2.0 * np.arange(N)
KT = 8.314462618e-3 * 300


def rows(columns, separator):
    return "".join(
        separator.join(map(str, row)) + "\n" for row in zip(*columns.values(), strict=True)
    )


def csv(columns):
    return ",".join(columns) + "\n" + rows(columns, ",")


def colvar(columns):
    domains = "".join(
        f"#! SET min_{name} -pi\n#! SET max_{name} pi\n"
        for name in ("phi", "psi")
        if name in columns
    )
    return f"#! FIELDS {' '.join(columns)}\n{domains}{rows(columns, ' ')}"


def angles(more=None):
    return {"time": TIME, "phi": PHI, "psi": PSI} | (more or {})


def assert_weights(read, expected):
    assert_allclose(read.data.frames.weights, expected / expected.max(), 1e-9)


def noted(read, words):
    return any(words in note for note in read.reading.notes)


@pytest.mark.parametrize("name", ["weight", "Weights", "w", "W", "wt", "frame_weight"])
@pytest.mark.parametrize("columns", [None, "phi,psi"])
def test_a_column_of_weights_is_used(upload, name, columns):
    read = read_angles([upload(csv(angles({name: WEIGHT})), "a.csv")], columns=columns)
    assert_weights(read, WEIGHT)
    assert (read.data.names, read.reading.roles[name]) == (["phi", "psi"], "weight")
    assert (read.reading.weights.files, read.reading.weights.columns) == (["a.csv"], [name])
    assert noted(read, f"reweighted by {name}")


@pytest.mark.parametrize(
    "name", ["logweight", "log_weight", "logW", "ln w", "ln(w)", "Log Weights"]
)
@pytest.mark.parametrize("offset", [-5000, 5000])
def test_logarithms_neither_overflow_nor_underflow(upload, name, offset):
    assert_weights(read_angles([upload(csv(angles({name: np.log(WEIGHT) + offset})))]), WEIGHT)


def test_only_the_frames_that_are_used_count(upload):
    logs = np.log(WEIGHT)
    logs[:2] = 1e6, np.nan
    read = read_angles([upload(csv(angles({"logw": logs})))], begin="4ps", end=50, stride=3)
    assert_weights(read, WEIGHT[2:50:3])


def test_equal_weights_and_none_are_no_weights(upload):
    assert read_angles([upload(csv(angles({"w": [0.3] * N})))]).data.frames.weights is None
    read = read_angles([upload(csv(angles({"w": WEIGHT})))], weights="None")
    assert read.data.frames.weights is None
    assert read.reading.weights is None
    assert noted(read, "not reweighted")


def test_any_column_can_be_named(upload):
    table = upload(csv(angles({"mbar": np.log(WEIGHT), "weight": WALL})))
    assert_weights(read_angles([table], weights="mbar", weights_as="log"), WEIGHT)
    assert_weights(read_angles([upload(npy(np.c_[PHI, PSI, WEIGHT]))], weights=2), WEIGHT)


def test_runs_share_one_scale(upload):
    runs = [upload(csv(angles({"logw": np.log(WEIGHT) + each})), f"{each}.csv") for each in (0, 2)]
    assert_weights(read_angles(runs), np.r_[WEIGHT, WEIGHT * np.exp(2)])
    with pytest.raises(InputError, match=r"plain\.csv has none"):
        read_angles([runs[0], upload(csv(angles()), "plain.csv")])


def test_files_as_columns(upload):
    phi, psi = upload(csv({"phi": PHI, "w": WEIGHT})), upload(csv({"psi": PSI}))
    assert_weights(read_angles([psi, phi]), WEIGHT)
    assert_weights(read_angles([phi, upload(csv({"psi": PSI, "weight": 2 * WEIGHT}))]), WEIGHT)
    assert_weights(read_angles([psi, upload(csv({"weight": WEIGHT}))]), WEIGHT)
    with pytest.raises(InputError, match="different weights"):
        read_angles([phi, upload(csv({"psi": PSI, "weight": WALL}))])


def test_an_npz_member(upload):
    np.savez(file := io.BytesIO(), phi=PHI, psi=PSI, weights=WEIGHT)
    assert_weights(read_angles([upload(file.getvalue())]), WEIGHT)


def test_long_form(upload):
    columns = {
        "frame": np.repeat(np.arange(N), 2),
        "residue": ["ALA2", "GLY3"] * N,
        "weight": np.repeat(WEIGHT, 2),
        "phi": np.c_[PHI, PSI].ravel(),
    }
    read = read_angles([upload(csv(columns))], stride=2)
    assert read.data.names == ["ALA2:phi", "GLY3:phi"]
    assert_weights(read, WEIGHT[::2])
    columns["weight"][5] = 7
    with pytest.raises(InputError, match="line 7, column weight differs"):
        read_angles([upload(csv(columns))])


def test_runs_with_mixed_rows(upload):
    columns = {"run": [0, 1] * (N // 2), "phi": PHI}
    read = read_angles([upload(csv(columns | {"w": WEIGHT}))])
    assert_weights(read, np.r_[WEIGHT[::2], WEIGHT[1::2]])
    with pytest.raises(InputError, match="rows of its runs are mixed"):
        read_angles([upload(csv(columns))], weights=upload(npy(WEIGHT)))


def test_a_quaternions_w_is_no_weight(upload):
    turns = np.abs(RNG.normal(size=(4, N)))
    turns /= np.linalg.norm(turns, axis=0)
    for names in "xyzw", "wxyz":
        columns = dict(zip(names, turns, strict=True))
        assert read_body([upload(csv(columns))]).data.frames.weights is None
        assert_weights(read_body([upload(csv(columns | {"weight": WEIGHT}))]), WEIGHT)
    read = read_body([upload(csv({"x": PHI, "y": PSI, "z": BIAS, "w": WEIGHT}))])
    assert read.data.quaternions is None
    assert_weights(read, WEIGHT)


@pytest.mark.parametrize(
    ("more", "options", "energy"),
    [
        ({"opes.bias": BIAS}, {}, BIAS),
        ({"opes.bias": BIAS / 4.184}, {"energy_unit": "KCAL/mol"}, BIAS),
        ({"b.bias": BIAS, "b.nker": TIME}, {}, BIAS),
        ({"metad.bias": BIAS + TIME, "metad.rbias": BIAS}, {}, BIAS),
        ({"opes.bias": BIAS, "uwall.bias": WALL}, {}, BIAS + WALL),
        ({"opes.bias": BIAS, "metad.bias": 0 * WALL}, {}, BIAS),
        ({"opes.bias": BIAS, "uwall.bias": WALL}, {"weights": "opes.bias"}, BIAS),
        ({"a.bias": BIAS, "b.bias": WALL}, {"weights": "a.bias,b.bias"}, BIAS + WALL),
        ({"a.bias": BIAS, "w": BIAS / KT}, {"weights_as": "log"}, BIAS),
    ],
)
def test_a_bias_gives_weights(upload, more, options, energy):
    read = read_angles([upload(colvar(angles(more)))], temperature=300, **options)
    assert_weights(read, np.exp(energy / KT))


@pytest.mark.parametrize(
    ("more", "options", "cure"),
    [
        ({"opes.bias": BIAS}, {}, "`temperature`"),
        ({"opes.bias": BIAS}, {"weights": "opes.bias"}, "`temperature`"),
        ({"metad.bias": WALL}, {"temperature": 300}, "CALC_RCT"),
        ({"opes.bias": BIAS, "metad.bias": WALL}, {"temperature": 300}, "grows with time"),
        ({"restraint.bias": WALL}, {"temperature": 300}, "weights=restraint.bias"),
        ({"a.bias": WALL, "w": WALL / KT}, {}, "weights_as=log"),
    ],
)
def test_a_biased_run_is_never_taken_as_unbiased(upload, more, options, cure):
    file = upload(colvar(angles(more)))
    with pytest.raises(InputError, match=f"{cure}.*weights=none"):
        read_angles([file], **options)
    assert read_angles([file], weights="none").data.frames.weights is None
    assert read_subject([file], metric="torsion").data.frames.weights is None
    reading = preview(file, SERIAL)
    assert reading.columns == ["phi", "psi"]
    assert "weights=none" in reading.notes[-1]


def test_a_bias_of_zero_is_none(upload):
    read = read_angles([upload(colvar(angles({"uwall.bias": 0 * WALL})))])
    assert (read.data.frames.weights, read.reading.notes) == (None, [])


def test_a_bias_that_starts_with_a_restart_is_seen(upload):
    file = upload(colvar(angles()) + colvar(angles({"time": TIME + 200, "opes.bias": BIAS})))
    with pytest.raises(InputError, match="weights=none"):
        read_angles([file], temperature=300)
    assert_weights(read_angles([file], temperature=300, begin="200ps"), np.exp(BIAS / KT))


def spoilt(value):
    return [*WEIGHT[:3], value, *WEIGHT[4:]]


@pytest.mark.parametrize(
    ("more", "options", "message"),
    [
        ({"weight": spoilt(-1)}, {}, "line 5, column weight is -1.*weights_as=log"),
        ({"weight": spoilt("nan")}, {}, "line 5, column weight is 'nan'"),
        ({"logw": spoilt("inf")}, {}, "line 5, column logw is 'inf'"),
        ({"weight": spoilt("")}, {}, "line 5, column weight is empty"),
        ({"weight": 0 * WEIGHT}, {}, "0 for all the frames"),
        ({"weight": WEIGHT, "logw": WALL}, {}, "Choose one"),
        ({"weight": WEIGHT}, {"columns": "phi,weight"}, "leave it out of `columns`"),
        ({"weight": WEIGHT}, {"weights": "wieght"}, "no column 'wieght'"),
    ],
)
def test_bad_weights(upload, more, options, message):
    with pytest.raises(InputError, match=rf"a\.csv: .*{message}"):
        read_angles([upload(csv(angles(more)), "a.csv")], **options)


def test_a_file_with_a_weight_for_each_frame(upload):
    table = upload(csv(angles()))
    for content in npy(WEIGHT), rows({"": WEIGHT}, ""), rows({"i": range(N), "": WEIGHT}, " "):
        assert_weights(read_angles([table], weights=upload(content), stride=2), WEIGHT[::2])
    both = [upload(npy(WEIGHT)), upload(npy(WALL))]
    assert_weights(read_angles([table, table], weights=both), np.r_[WEIGHT, WALL])
    with pytest.raises(InputError, match=r"w\.npy: it has 59 weights, but input has 60 frames"):
        read_angles([table], weights=upload(npy(WEIGHT[1:]), "w.npy"))
    with pytest.raises(InputError, match="2 files of weights for 1 run"):
        read_angles([table], weights=both)
    with pytest.raises(InputError, match="one file of weights for each"):
        read_angles([table, table], weights=upload(csv({"time": TIME, "w": WEIGHT})))


def test_a_first_weight_of_one_at_time_zero_is_no_header(upload):
    weights = np.r_[1, WEIGHT[1:]]
    file = upload(csv({"time": TIME, "weight": weights}))
    assert_weights(read_angles([upload(csv(angles()))], weights=file), weights)


def bias_at(times):
    return 5 * np.sin(times)


def biased(times, shift=0):
    return colvar({"time": np.round(times, 6), "opes.bias": bias_at(times) + shift})


@pytest.fixture
def trajectory(upload, examples):
    return [upload(examples / "enkephalin.xtc")], upload(examples / "enkephalin.pdb")


@pytest.mark.parametrize(("rows_per_frame", "every"), [(4, 1), (1 / 3, 3), (1.5, 2)])
def test_a_trajectory_is_joined_on_time(upload, trajectory, rows_per_frame, every):
    plain = read_angles(*trajectory).data
    times = plain.frames.times
    step = (times[1] - times[0]) / rows_per_frame
    file = upload(biased(np.arange(times[0], times[-1] + step, step)), "COLVAR")
    read = read_angles(*trajectory, weights=file, temperature=300)
    assert_allclose(read.data.values, plain.values[::every])
    assert_allclose(
        read.data.frames.weights,
        np.exp((bias_at(times) - bias_at(times[::every]).max()) / KT)[::every],
    )
    assert read.reading.weights.frames_left_out == len(plain) - len(read.data)
    assert read.reading.runs == [len(read.data)]
    assert noted(read, "never interpolated") == (every > 1)
    body = read_body(
        *trajectory, body="resid 1", selection="backbone", weights=file, temperature=300
    )
    assert_allclose(body.data.moving.frames.weights, read.data.frames.weights)


def test_times_in_single_precision(upload):
    times = 123456 + 0.1 * np.arange(N)
    table = upload(csv(angles({"time": times.astype(np.float32).astype(float)})))
    read = read_angles([table], weights=upload(biased(times[::2])), temperature=300)
    assert_weights(read, np.exp(bias_at(times[::2]) / KT))


def test_a_restarts_rows_replace_the_earlier_ones(upload):
    file = upload(biased(np.arange(71.0)) + biased(np.arange(50.0, 119), 3))
    read = read_angles([upload(csv(angles()))], weights=file, temperature=300)
    assert_weights(read, np.exp((bias_at(TIME) + 3 * (TIME >= 50)) / KT))


def test_a_column_of_a_file(upload):
    file = upload(colvar({"time": TIME, "d": WALL, "static.bias": BIAS}))
    read = read_angles([upload(csv(angles()))], weights=[file, "static.bias"], temperature=300)
    assert_weights(read, np.exp(BIAS / KT))
    assert noted(read, "did not grow")
    assert preview(file, SERIAL).content == "weights"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (biased(np.arange(119) / 1000), "only 1 of the 60 frames"),
        (biased(np.arange(119) + 0.5), "only 0 of the 60 frames"),
        (biased(np.arange(60.0)), "plumed driver"),
        (biased(TIME) + biased(TIME), "several runs"),
        (colvar({"time": TIME, "d": WALL}), "unclear which"),
    ],
    ids=["nanoseconds", "offset", "driver", "two runs", "no bias"],
)
def test_files_that_do_not_meet(upload, text, message):
    with pytest.raises(InputError, match=message):
        read_angles([upload(csv(angles()))], weights=upload(text), temperature=300)


@pytest.mark.parametrize("columns", [{"0": WEIGHT}, {"": range(N), "0": WEIGHT}])
def test_the_header_that_pandas_gives_an_unnamed_series(upload, columns):
    assert_weights(read_angles([upload(csv(angles()))], weights=upload(csv(columns))), WEIGHT)
