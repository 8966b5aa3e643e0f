"""The package as users install it: outside the checkout, and without the extras."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
WITHOUT_EXTRA = """
import sys
sys.modules.update(dict.fromkeys(["torch", "transformers", "accelerate"]))
from tebench.cli import main
sys.exit(main(sys.argv[1:]))
"""


def python(*arguments, folder, **environment):
    line, variables = [sys.executable, *map(str, arguments)], {**os.environ, **environment}
    return subprocess.run(line, cwd=folder, env=variables, capture_output=True, text=True)


def test_the_demo_runs_from_a_built_wheel(tmp_path):
    assert python("-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, folder=ROOT).returncode == 0
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name.split("/")[0].split("-")[0] for name in wheel.namelist()} == {"tebench"}
        wheel.extractall(tmp_path / "site")
    installed = {"folder": tmp_path, "PYTHONPATH": str(tmp_path / "site")}
    assert python("-c", "import tebench; print(tebench.__file__)", **installed).stdout.startswith(
        str(tmp_path)
    )
    done = python("-m", "tebench", "demo", **installed)
    assert done.returncode == 0, done.stderr
    assert all(word in done.stdout for word in ("dote", "Rank", "synthetic", "--dataset abilene"))
    assert (tmp_path / "tebench-demo/efficiency.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(("arguments", "status"), [("demo", 0), ("evaluate --dataset demo --method dote", 1)])
def test_without_the_extra_it_gives_the_install_command(tmp_path, arguments, status):
    done = python("-c", WITHOUT_EXTRA, *arguments.split(), folder=tmp_path)
    assert done.returncode == status, done.stderr
    assert "pip install '.[learn]'" in done.stdout + done.stderr
    assert ("last-matrix-lp  " in done.stdout) == (arguments == "demo")


def test_help_imports_nothing_heavy(tmp_path):
    done = python("-X", "importtime", "-m", "tebench", "--help", folder=tmp_path)
    assert "evaluate" in done.stdout
    assert "numpy" not in done.stderr
