"""The types in the middle check themselves, and the front door takes bare arrays."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from pydantic import ValidationError
from scipy.spatial.distance import pdist, squareform

from core import api
from core.errors import InputError
from core.model.angles import Angles
from core.model.coordinates import Coordinates
from core.model.distances import Distances
from core.model.frames import Frames
from core.model.molecule import Molecule
from core.model.motion import Motion
from core.model.window import Window

RNG = np.random.default_rng(0)


def spoilt(shape, place, value):
    array = RNG.random(shape)
    array[place] = value
    return array


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: api.entropy(spoilt((99, 2), (7, 1), np.nan)), "column 1 is nan in frame 7"),
        (lambda: api.neighbours(spoilt((99, 2), (0, 0), np.inf)), "column 0 is inf in frame 0"),
        (lambda: api.compare(RNG.random((99, 2)), np.zeros(99)), r"\(frames, columns\)"),
        (lambda: api.entropy(np.zeros((0, 2))), "no frames"),
        (lambda: api.entropy(RNG.random((99, 2)), states=([0, 1], "ab")), "needs a state"),
        (lambda: Angles.of([[1, 2]], unit="turns"), "degrees or radians"),
        (lambda: Angles.of([[1, 2]], periods=[1, 0]), "period must be more"),
        (lambda: Angles.of([[1, 2]], periods=[1, 2, 3]), "3 periods for 2 columns"),
        (lambda: Angles.of([[1, 2]], names=["phi"]), "shaped"),
        (lambda: api.rmsd(spoilt((5, 4, 3), (2, 3, 0), np.nan)), "atom 3 has NaN .* frame 2"),
        (lambda: api.rmsd(np.zeros((5, 4, 2))), "shaped"),
        (lambda: Coordinates.of(np.zeros((5, 2, 3)), symmetries=np.array([[1, 0]])), "identity"),
        (lambda: api.cluster([1, np.nan, 2]), "row 0, column 2 .* NaN"),
        (lambda: api.cluster([1, 1, -2]), "row 1, column 2 .* negative"),
        (lambda: api.cluster([1, 1, 2, 2]), "neither a square nor"),
        (lambda: api.cluster([[0, 1], [2, 0]]), "symmetric"),
        (lambda: api.cluster([1, 1, 2], scores={"e": [1, 2]}), "each of the 3"),
        (lambda: Distances.of([1], unit="bohr"), "not in bohr"),
        (lambda: Motion.of(spoilt((9, 3), (4, 0), np.nan)), "not finite in frame 4"),
        (lambda: Motion.of(None, np.ones((9, 4))), "length 2, not 1"),
        (lambda: Motion.of(np.ones((9, 3)), np.ones((8, 4)) / 2), "shaped"),
        (lambda: Frames.of_file(3, times=np.zeros(2)), "2 times for 3 frames"),
        (lambda: Frames.of_file(2, weights=np.array([1, -1.0])), "frame 1 is -1"),
        (lambda: Frames.of_file(2, weights=np.zeros(2)), "all frames are 0"),
        (lambda: Molecule.ligand(["C"], ["C"], [(0, 1)]), "not between two of the 1 atoms"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_no_method_sees_unsound_data(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_the_front_door_checks_options_as_the_api_does():
    for options in {"k": 0}, {"temprature": 300}, {"coupling": "all"}:
        with pytest.raises(ValidationError):
            api.entropy(RNG.random((99, 2)), **options)


def test_each_form_of_the_same_distances_gives_the_same_clusters():
    positions = RNG.normal(size=(40, 5, 3))
    condensed = pdist(positions.reshape(40, -1)) / np.sqrt(5)
    np.testing.assert_allclose(api.rmsd(positions, fit=False), condensed, atol=1e-5)
    found = [
        api.cluster(positions, d_max=2.2, fit=False),
        api.cluster(condensed, d_max=2.2),
        api.cluster(squareform(condensed), d_max=2.2),
        api.cluster(Distances.of(condensed / 10, unit="nm"), d_max=2.2),
    ]
    assert found[0].partitions[0].n_clusters > 2
    assert all(each.partitions[0].labels == found[0].partitions[0].labels for each in found)


@pytest.mark.parametrize("seed", range(30))
def test_a_window_is_a_slice_of_each_run(seed):
    rng = np.random.default_rng(seed)
    files = [rng.integers(8, 30, rng.integers(1, 3)).tolist() for _ in range(rng.integers(1, 4))]
    frames = Frames.join(
        [
            Frames.of_file(
                sum(runs),
                restarts=np.cumsum(runs).tolist(),
                times=np.concatenate([0.1 * np.arange(n) for n in runs]),
            )
            for runs in files
        ]
    )
    begin, stride = int(rng.integers(8)), int(rng.integers(1, 5))
    end = begin + int(rng.integers(1, 30))
    expected, run = [], 0
    for runs in files:
        for first, n in zip(np.cumsum([0, *runs]), runs, strict=False):
            expected += [(run, first + i) for i in range(n)[begin:end:stride]]
            run += 1
    by_time = {"begin": f"{begin * 100}fs", "end": f"{(end - 1) / 10_000:.4f} NS"}
    for bounds in {"begin": begin, "end": str(end)}, by_time:
        kept = frames.take(Window(**bounds, stride=stride).choose(frames)[0])
        assert list(zip(kept.runs, kept.numbers_in_file, strict=True)) == expected


@pytest.mark.parametrize("value", [-1, "-5ps", 1.5, "1 day", "ns", "nan", "1e999", True, [1]])
def test_what_is_neither_frame_nor_time_is_refused(value):
    with pytest.raises(ValidationError, match="frame"):
        Window(begin=value)


def test_what_was_parsed_does_not_outlive_a_change_to_any_code(tmp_path):
    shutil.copytree(Path(api.__file__).parent, tmp_path / "core")
    program = """
from pathlib import Path
from core.readers.upload import Parsed, Upload, remember
upload = Upload(Path("input"), "input", Path("cache"))
remember(upload, "key", Parsed, lambda _: print("parsed") or Parsed())
"""

    def parses():
        command = [sys.executable, "-c", program]
        return bool(subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout)

    assert [parses(), parses()] == [True, False]
    definitions = tmp_path / "core/chemistry/torsions.py"
    definitions.write_text(definitions.read_text().replace('"CG CD NE CZ"', '"CG CD NE"'))
    assert [parses(), parses()] == [True, False]
    assert len(list((tmp_path / "cache").iterdir())) == 1
