"""Measure CPU time and memory, and print them as ratios to a peer's."""

import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

ROOT = Path(__file__).resolve().parents[1]
REFERENCE = ROOT.parent / "shared" / "reference"
ONE_THREAD = dict.fromkeys(["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"], "1")
RSS_PER_MB = 2**20 if sys.platform == "darwin" else 2**10

# A child's peak memory starts at its parent's, so a small process stands between the two.
LAUNCHER = """
import json, resource, subprocess, sys
try:
    status = "failed" if subprocess.call(sys.argv[2:], timeout=float(sys.argv[1])) else "ok"
except subprocess.TimeoutExpired:
    status = "timed out"
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print("\\n" + json.dumps([status, usage.ru_utime + usage.ru_stime, usage.ru_maxrss]), end="")
"""


class Measurement(NamedTuple):
    """``status`` is "ok", "timed out" (``seconds`` is a lower bound), "failed" or "skipped"."""

    seconds: float
    peak_mb: float = float("nan")
    value: Any = None
    status: str = "ok"


SKIPPED = Measurement(float("nan"), status="skipped")


def measure(call: Callable[[], Any], repeat: int = 1) -> Measurement:
    """The least CPU time of a call over all threads, and its result.

    The peak is this process's, since it began: use `run_python` for a call's own.
    """
    times = []
    for _ in range(repeat):
        start = time.process_time()
        value = call()
        times.append(time.process_time() - start)
    return Measurement(
        min(times), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / RSS_PER_MB, value
    )


def run_process(
    command: Sequence[str], cap: float = 300, env: Mapping[str, str] | None = None
) -> Measurement:
    """CPU time and peak memory of a child process, which is stopped after ``cap`` seconds.

    If its last line of output is JSON, that is the value, and a "seconds" in it replaces the whole
    process's time, so that a script can leave out its start-up. Otherwise the value is the output.
    """
    child = subprocess.run(
        [sys.executable, "-S", "-c", LAUNCHER, str(cap), *command],
        capture_output=True,
        text=True,
        cwd=ROOT,
        env={**ONE_THREAD, **os.environ, **(env or {})},
        check=True,
    )
    text, _, usage = child.stdout.rpartition("\n")
    status, seconds, peak = json.loads(usage)
    peak /= RSS_PER_MB
    if status == "failed":
        print(child.stderr[-2000:], file=sys.stderr)
        return Measurement(seconds, peak, child.stderr, status)
    if status == "timed out":
        return Measurement(seconds, peak, text, status)
    try:
        value = json.loads(text.strip().rpartition("\n")[2])
    except json.JSONDecodeError:
        return Measurement(seconds, peak, text)
    return Measurement(
        value.get("seconds", seconds) if isinstance(value, dict) else seconds, peak, value
    )


def run_python(
    code: str, cap: float = 300, needs: str | None = None, env: Mapping[str, str] | None = None
) -> Measurement:
    """`run_process` for Python code; skipped if the module that it ``needs`` is absent."""
    if needs and not has_module(needs):
        return SKIPPED
    return run_process([sys.executable, "-c", code], cap, env)


def run_r(code: str, cap: float = 300, needs: Sequence[str] = ()) -> Measurement:
    """`run_process` for R code; skipped without Rscript or the packages that it ``needs``."""
    rscript = shutil.which(os.environ.get("RSCRIPT", "Rscript"))
    if rscript is None:
        return SKIPPED
    checks = "".join(
        f'if (!nzchar(system.file(package="{name}"))) {{ cat("absent"); quit() }}\n'
        for name in needs
    )
    with tempfile.NamedTemporaryFile("w", suffix=".R", encoding="utf-8") as script:
        script.write(checks + code)
        script.flush()
        result = run_process([rscript, script.name], cap)
    return SKIPPED if result.value == "absent" else result


def has_module(name: str) -> bool:
    from importlib.util import find_spec

    return find_spec(name) is not None


def print_ratios(
    title: str, cases: Mapping[str, Mapping[str, Measurement]], ours: str = "netformula"
) -> None:
    """A row for each case: everyone's CPU seconds, and each peer's as a multiple of ours."""
    rows = {
        case: {
            name: _describe(one, None if name == ours else row[ours]) for name, one in row.items()
        }
        for case, row in cases.items()
    }
    table = pd.DataFrame.from_dict(rows, orient="index").fillna("")
    print(f"\n{title} (CPU seconds)\n{table.to_string()}", flush=True)


def _describe(one: Measurement, ours: Measurement | None) -> str:
    if one.status in ("skipped", "failed"):
        return one.status
    bound = ">" if one.status == "timed out" else ""
    comparable = ours is not None and ours.status == "ok" and ours.seconds > 0
    ratio = f" ({bound}{one.seconds / ours.seconds:.1f}x)" if ours and comparable else ""
    return f"{bound}{one.seconds:.3g}{ratio}"
