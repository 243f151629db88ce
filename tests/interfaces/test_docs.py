"""The commands and code in the docs, run as they are written."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.server import TOKEN

ROOT = Path(__file__).parents[2]


def blocks(name, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / name).read_text(), re.DOTALL)


@pytest.fixture
def run(server, examples, tmp_path):
    (tmp_path / "examples").symlink_to(examples)
    environment = {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "XDG_STATE_HOME": server.environment["XDG_STATE_HOME"],
        "XDG_CONFIG_HOME": str(tmp_path),
        "TOKEN": TOKEN,
    }

    def run(program, text):
        text = text.replace("uv run ", "").replace("localhost:8000", server.url)
        done = subprocess.run(
            [*program, text], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def test_the_tutorials(run, tmp_path):
    printed = [run(["sh", "-ec"], block) for block in blocks("docs/tutorials.md", "sh")]
    expected = [
        "Not converged",
        "upper bound",
        "GLY3, ALA3",
        "rank",
        "reference",
        " at 2.2 Å",
        " at 2 Å",
        "mixing",
    ]
    for output, words in zip(printed, expected, strict=True):
        assert words in output
    saved = {path.name for path in tmp_path.glob("results/*/*")}
    assert {
        "report.html",
        "entropy.pdb",
        "representatives.sdf",
        "labels.csv",
        "clusters.ndx",
    } <= saved


def test_the_readme(run):
    (block,) = blocks("README.md", "console")
    printed = run(["sh", "-ec"], re.sub(r"(?m)^\$ ", "", block))
    assert all(words in printed for words in ("MET5", "60 structures", '"status":"succeeded"'))


def test_the_python_example(run):
    (block,) = blocks("docs/api.md", "python")
    assert run([sys.executable, "-c"], block).count("<EntropyResult: S = -") == 2
