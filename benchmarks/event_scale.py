"""Time and peak memory of event models on large logs, each in a process of its own."""

from benchmarks.harness import REFERENCE, run_python

MESSAGES = REFERENCE / "choice" / "edges" / "college-msg.csv.gz"
LOGGED = " + ".join(
    f"log1p({name})"
    for name in ("inertia", "reciprocity", "outdegreeSender", "indegreeReceiver", "otp")
)
EDITS = "log1p(inertia) + log1p(activity) + log1p(popularity) + log1p(four_cycle)"

JOB = """
import contextlib, json, time
import pandas as pd, netformula as nf
from benchmarks.histories import DAY, log
table = {table}
def fit(table):
    return nf.rem("{formula}", nf.Events(table, {events}), {model}).fit(seed=1)
with contextlib.suppress(nf.EstimationError):  # only to load the compiled code
    fit(table.head(300))
start = time.process_time()
fit(table)
print(json.dumps(dict(seconds=time.process_time() - start)))
"""
SAMPLED = "controls=5, half_life=7 * DAY"
CASES = {
    "100 actors, 10,000 events, full": ("log(10**4, 100)", LOGGED, "", ""),
    "100 actors, 100,000 events, full": ("log(10**5, 100)", LOGGED, "", ""),
    "college-msg, 1,899 actors, 59,835 events, full": (
        f"pd.read_csv('{MESSAGES}')",
        LOGGED,
        "",
        "",
    ),
    "2,665 x 49,914, 141,364 events, 20 controls": (
        "log(141_364, 2_665, 49_914)",
        EDITS,
        "two_mode=True, actors=(range(2_665), range(49_914))",
        "controls=20, half_life=7 * DAY",
    ),
    "10,000 actors, 1 million events, 5 controls": ("log(10**6, 10**4)", LOGGED, "", SAMPLED),
    "100,000 actors, 10 million events, 5 controls": ("log(10**7, 10**5)", LOGGED, "", SAMPLED),
}


def main() -> None:
    print("\nLarge logs (CPU time and peak memory)")
    for name, (table, formula, events, model) in CASES.items():
        if "college-msg" in name and not MESSAGES.exists():
            continue
        job = JOB.format(table=table, formula=formula, events=events, model=model)
        cost = run_python(job, cap=3000)
        print(f"{name}: {cost.seconds:.3g} s, {cost.peak_mb:.0f} MB, {cost.status}", flush=True)
