"""Event models against remflow and R's coxph, and the costs that remstimate recorded."""

import json
import tempfile

import pandas as pd

import netformula as nf
from benchmarks.harness import REFERENCE, Measurement, measure, print_ratios, run_python, run_r
from benchmarks.histories import log

HISTORIES = REFERENCE / "events" / "histories"
COUNTS = "inertia() + reciprocity() + outdegreeSender() + indegreeReceiver() + otp()"
FORMULA = f'{COUNTS} + same("group")'

COXPH = """
library(survival)
table <- read.csv("{path}")
x <- as.matrix(table[-(1:5)])
time <- system.time(fit <- coxph(
  Surv(rep(1, nrow(x)), chosen) ~ x + strata(choice_id), table, ties = "breslow"))
cat(sprintf('{{"seconds": %f, "llf": %.8f}}', sum(time[1:2]), fit$loglik[2]))
"""
REMFLOW = """
import json, time
import pandas as pd, remflow
table = pd.read_csv("{path}")
start = time.process_time()
history = remflow.remify(table, ordinal=True, model="tie")
fit = remflow.remstimate(history, remflow.remstats(history, "~ {formula}", first=1))
print(json.dumps(dict(seconds=time.process_time() - start, llf=fit.log_likelihood)))
"""
WHOLE_PROCESS = """
import pandas as pd, netformula as nf
table, actors = (pd.read_csv(f"{folder}/{{name}}.csv") for name in ("events", "actors"))
nf.rem('{formula}', nf.Events(table, actors=actors)).fit()
"""


def whole_job(name: str) -> Measurement:
    """From the tables to estimates and standard errors."""
    table, actors = (pd.read_csv(HISTORIES / name / f"{x}.csv") for x in ("events", "actors"))
    return measure(lambda: nf.rem(FORMULA, nf.Events(table, actors=actors)).fit(), repeat=5)


def beside(ours: Measurement, name: str, peer: Measurement) -> dict[str, Measurement]:
    if peer.status == "ok" and abs(gap := peer.value["llf"] - ours.value.llf) > 1e-3:
        print(f"{name}'s log-likelihood differs by {gap:+.3f}")
    return {"netformula": ours, name: peer}


def against_coxph() -> dict[str, Measurement]:
    """R is given the finished statistics, and only its fit is timed."""
    ours = whole_job("sim20")
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        ours.value.model.to_frame().to_csv(file.name, index=False)
        return beside(ours, "coxph", run_r(COXPH.format(path=file.name), needs=["survival"]))


def against_remflow() -> dict[str, Measurement]:
    """On a small history, since remflow does not finish sim20 in 150 seconds."""
    table = log(100, 10)
    ours = measure(lambda: nf.rem(COUNTS, nf.Events(table)).fit(), repeat=5)
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        table.to_csv(file.name, index=False)
        code = REMFLOW.format(path=file.name, formula=COUNTS)
        return beside(ours, "remflow", run_python(code, cap=900, needs="remflow"))


def against_recorded_costs() -> pd.DataFrame:
    runs = json.loads((REFERENCE / "events" / "peer_cost.json").read_text())["runs"]
    rows = {}
    for run in (run for run in runs if "remstimate" in run["peer"]):
        name = run["history"]
        process = run_python(WHOLE_PROCESS.format(folder=HISTORIES / name, formula=FORMULA))
        rows[name] = {
            "seconds": whole_job(name).seconds,
            "with start-up": process.seconds,
            "MB": process.peak_mb,
            "remstimate, seconds": run.get("cpu_seconds", f"over {run.get('cap_hit')}"),
            "remstimate, MB": run.get("peak_rss_mb", ""),
        }
    return pd.DataFrame.from_dict(rows, orient="index").round(3)


def main() -> None:
    if not HISTORIES.is_dir():
        print("Skipped: the reference histories (../shared/reference/events) are absent.")
        return
    cases = {"sim20": against_coxph(), "10 actors, 100 events": against_remflow()}
    print_ratios("From a table of events to estimates and standard errors", cases)
    print(f"\nBeside the costs recorded for R\n{against_recorded_costs().to_string()}")
