"""The README's example runs from an installed copy, away from the checkout."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).resolve().parents[1]
EXAMPLE = re.search(r'python -c "(.*)"$', (ROOT / "README.md").read_text("utf-8"), re.MULTILINE)[1]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def pip(*arguments):
    run(sys.executable, "-m", "pip", *arguments, "--quiet", "--no-deps")


@pytest.fixture
def source(tmp_path):
    """A copy of what is distributed, so that building leaves nothing in the checkout."""
    copy = tmp_path / "source"
    shutil.copytree(
        ROOT / "netformula", copy / "netformula", ignore=shutil.ignore_patterns("__pycache__")
    )
    for name in "setup.cfg", "pyproject.toml", "README.md", "LICENSE":
        shutil.copy(ROOT / name, copy)
    return copy


def output_of(code, site, home):
    env = {"PYTHONPATH": str(site), "HOME": str(home), "XDG_CACHE_HOME": str(home / "cache")}
    env = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"} | env
    output = run(sys.executable, "-c", f"{code}; print(nf.__file__)", cwd=home, env=env)
    assert str(site) in output
    return output


def test_a_wheel_runs_the_example_where_its_folder_cannot_hold_a_cache(source, tmp_path):
    site = tmp_path / "site"
    pip("wheel", source, "--wheel-dir", tmp_path)
    pip("install", *tmp_path.glob("*.whl"), "--target", site, "--no-compile")
    # Permissions do not bind root, but nobody can write below a file.
    for package in site.rglob("__init__.py"):
        (package.parent / "__pycache__").touch()
    output = output_of(EXAMPLE, site, tmp_path)
    assert float(re.search(r"^mutual +(\S+)", output, re.MULTILINE)[1]) == pytest.approx(2.29, 0.05)
    assert list((tmp_path / "cache").rglob("*.nbi"))


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
def test_a_git_url_installs_the_package_with_its_data(source, tmp_path):
    author = "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    for command in ("init", "-q"), ("add", "."), (*author, "commit", "-qm", "Copy"):
        run("git", *command, cwd=source)
    pip("install", f"git+{source.as_uri()}", "--target", tmp_path / "site")
    code = "import netformula as nf; print(nf.datasets.sampson().n_edges)"
    assert output_of(code, tmp_path / "site", tmp_path).startswith("88")
