"""Choice models against xlogit and R's clogit."""

import pandas as pd

import netformula as nf
from benchmarks.harness import REFERENCE, Measurement, measure, print_ratios, run_python, run_r

DATA = REFERENCE / "choice"
XLOGIT_CAP = 30

# Each peer gets standardised features and ready-made context columns, and only its fit is timed.
CLOGIT = """
library(survival)
table <- read.csv("{path}")
x <- scale(as.matrix(table[-(1:3)]))
if ({context}) {{
  means <- apply(x, 2, ave, table$choice_id)
  x <- cbind(x, do.call(cbind, lapply(seq_len(ncol(x)), function(p) x[, p] * means)))
}}
colnames(x) <- NULL
time <- system.time(fit <- clogit(chosen ~ x + strata(choice_id), table, method = "breslow"))
cat(sprintf('{{"seconds": %f, "llf": %.8f}}', sum(time[1:2]), fit$loglik[2]))
"""
XLOGIT = """
import json, os, signal, time
import numpy as np, pandas as pd, xlogit
table = pd.read_csv("{path}")
x = table.iloc[:, 3:]
x = (x - x.mean()) / x.std()
if {context}:
    means = x.groupby(table.choice_id).transform("mean").to_numpy()
    x = np.hstack([x, *(x[[name]].to_numpy() * means for name in x)])
sets, place = pd.factorize(table.choice_id)[0], table.groupby("choice_id").cumcount().to_numpy()
count, size = sets.max() + 1, place.max() + 1

def padded(values):
    full = np.zeros((count * size, *values.shape[1:]))
    full[sets * size + place] = values
    return full

def stop(*_):
    print(json.dumps(dict(seconds={cap}, llf=None)), flush=True)
    os._exit(0)

arguments = dict(
    X=padded(np.asarray(x)), y=padded(table.chosen.to_numpy()), avail=padded(np.ones(len(x))),
    varnames=[f"x{{k}}" for k in range(x.shape[1])], verbose=0,
    alts=np.tile(np.arange(size), count), ids=np.repeat(np.arange(count), size),
)
signal.signal(signal.SIGPROF, stop)
signal.setitimer(signal.ITIMER_PROF, {cap})
start, model = time.process_time(), xlogit.MultinomialLogit()
model.fit(**arguments)
print(json.dumps(dict(seconds=time.process_time() - start, llf=model.loglikelihood)))
"""


def against_peers(name: str, context: str | None) -> dict[str, Measurement]:
    path = DATA / "tables" / f"{name}.csv.gz"
    table = pd.read_csv(path)
    formula = "chosen ~ " + " + ".join(table.columns[3:])
    ours = measure(lambda: nf.choice(formula, table, context=context).fit(), repeat=3)
    flag = int(context is not None)
    row = {
        "netformula": ours,
        "clogit": run_r(CLOGIT.format(path=path, context=flag), needs=["survival"]),
        "xlogit": run_python(
            XLOGIT.format(path=path, context=flag, cap=XLOGIT_CAP), needs="xlogit"
        ),
    }
    for peer in ("clogit", "xlogit"):
        if row[peer].status != "ok":
            continue
        if row[peer].value["llf"] is None:
            row[peer] = row[peer]._replace(status="timed out")
        elif abs(gap := row[peer].value["llf"] - ours.value.llf) > 1e-3:
            print(f"{name}, context={context}: {peer}'s log-likelihood differs by {gap:+.3f}")
    return row


def main() -> None:
    if not DATA.is_dir():
        print("Skipped: the reference tables (../shared/reference/choice) are absent.")
        return
    cases = {
        f"{name}, {context or 'plain'}": against_peers(name, context)
        for name in ("college-msg", "modecanada")
        for context in (None, "linear")
    }
    print_ratios("From a table to estimates and standard errors", cases)
