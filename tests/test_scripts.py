import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
# Does what the script asks of a Python, with or without a wheel.
PYTHON = """#!/bin/sh
case "$*" in
"-m venv .venv") mkdir -p .venv/bin && cp "$0" .venv/bin/python ;;
*onnxruntime) {wheel} ;;
*--editable*) echo {name} > .venv/made-by ;;
esac
"""
NO_WHEEL = "echo 'ERROR: No matching distribution found for onnxruntime'; exit 1"


@pytest.fixture
def setup(tmp_path):
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    tools = tmp_path / "bin"
    tools.mkdir()
    for name in ("pyproject.toml", "constraints.txt"):
        (tmp_path / name).touch()
    for name in ("cat", "cksum", "cp", "dirname", "mkdir", "rm"):
        (tools / name).symlink_to(shutil.which(name))

    def run(pythons):
        for name, wheel in pythons.items():
            (tools / name).write_text(PYTHON.format(name=name, wheel=wheel))
            (tools / name).chmod(0o755)
        return subprocess.run([tmp_path / "scripts/setup"], env={"PATH": str(tools)}, capture_output=True, text=True)

    return run


def test_without_a_wheel_one_line_says_what_to_install_and_a_retry_uses_it(setup, tmp_path):
    done = setup({"python3": NO_WHEEL})
    assert (done.returncode, done.stderr.count("\n"), "install Python 3.11 to" in done.stderr) == (1, 1, True)
    assert not (tmp_path / ".venv").exists()
    assert setup({"python3.12": "true"}).returncode == 0
    assert (tmp_path / ".venv/made-by").read_text() == "python3.12\n"


def test_a_network_that_is_down_is_not_taken_for_a_missing_wheel(setup):
    assert "check the network" in setup({"python3": f"echo 'WARNING: Retrying'; {NO_WHEEL}"}).stderr


def test_an_environment_that_holds_packages_is_never_removed(setup, tmp_path):
    (held := tmp_path / ".venv/lib/python3.15/site-packages/mine-1.dist-info").mkdir(parents=True)
    assert ("remove .venv" in setup({"python3": "true"}).stderr, held.exists()) == (True, True)
