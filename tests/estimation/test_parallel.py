"""Replications give the same results in one process, in several, and on a Dask cluster."""

import json
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import joblib
import pytest

from netformula.estimation.parallel import run_tasks, task_seeds
from tests.estimation.workloads import replicate

LOOPBACK_ONLY = [
    "unshare",
    "--map-root-user",
    "--net",
    "sh",
    "-c",
    'ip link set lo up && "$@"',
    "-",
]


@pytest.fixture(scope="module")
def here():
    return replicate()


def test_each_item_has_its_own_seed_however_many_there_are():
    seeds = run_tasks(lambda item, seed: seed, "abc", seed=7)
    assert seeds == task_seeds(7, 50)[:3]
    assert len({*task_seeds(7, 50), *task_seeds(8, 50)}) == 100


@pytest.mark.slow
def test_on_two_processes(here):
    with joblib.parallel_config(backend="loky", n_jobs=2):
        assert replicate() == here


@pytest.mark.slow
def test_on_a_dask_cluster(request, tmp_path):
    # Dask is not so much as imported outside the namespace.
    if not find_spec("distributed"):
        pytest.skip("dask's distributed is not installed")
    if not shutil.which("unshare"):
        pytest.skip("no loopback-only network namespace: there is no unshare")
    trial = subprocess.run([*LOOPBACK_ONLY, "true"], capture_output=True, text=True)
    if trial.returncode:
        pytest.skip(f"no loopback-only network namespace: {trial.stderr.strip()}")
    here = request.getfixturevalue("here")
    script = [sys.executable, "-m", "tests.estimation.workloads", str(tmp_path)]
    command = [*LOOPBACK_ONLY, "timeout", "400", *script]
    run = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2])
    assert run.returncode == 0, run.stderr
    there = json.loads(run.stdout.splitlines()[-1])
    assert len(set(there["workers"])) == 2 and set(there["used"]) == set(there["workers"])
    assert there["sent"] >= 3
    assert there["results"] == here and len(here["failures"]) == 1
