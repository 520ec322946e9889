"""Models of triadic closure: the paper's four networks, and error rates on simulated growth."""

import json

import numpy as np
import pandas as pd

import netformula as nf
from benchmarks.harness import REFERENCE, Measurement, measure, print_ratios

DATA = REFERENCE / "choice"
RUNS = 200
TERMS = "in_degree + shared_neighbors + receive_recency"
THETA = {"in_degree": 1.0, "shared_neighbors": 1.0, "receive_recency": 3.0}
EFFECT = "shared_neighbors:mean(in_degree)"


def extraction() -> dict[str, dict[str, Measurement]]:
    edges = pd.read_csv(DATA / "edges" / "email-eu.csv.gz")
    # Ten copies with actors of their own, at the same times: each has the original's closures.
    shift = np.array([0, 1, 1]) * (edges[["sender", "receiver"]].max(axis=None) + 1)
    tenfold = pd.concat([edges + shift * copy for copy in range(10)], ignore_index=True)
    nf.triadic_closures(nf.Events(edges.head(5000)), seed=1)
    cases = {}
    for name, table in {"email-eu": edges, "email-eu, ten times": tenfold}.items():
        timing = measure(lambda table=table: len(nf.triadic_closures(nf.Events(table), seed=1)), 2)
        cases[f"{name}: {len(table):,} events, {timing.value:,} rows"] = {"netformula": timing}
    return cases


def replication() -> None:
    """Negative log-likelihoods beside the authors'. Only the mixture uses their intermediaries."""
    paper = json.loads((DATA / "paper_values.json").read_text(encoding="utf-8"))
    formula = "chosen ~ " + " + ".join(paper["about"]["features"])
    for name, values in paper["networks"].items():
        edges, closures = (pd.read_csv(DATA / k / f"{name}.csv.gz") for k in ("edges", "closures"))
        events = nf.Events(edges.assign(via=closures.set_index("edge_row")["intermediary"]))
        print(f"\n{name}", flush=True)
        for key, context, options in [
            ("mnl", None, {"seed": 1}),
            ("lcl", "linear", {"seed": 1}),
            ("dlcl", "decomposed", {"intermediary": "via"}),
        ]:
            table = nf.triadic_closures(events, include_chooser=True, **options)
            model = nf.choice(formula, table, context=context)
            timing = measure(lambda model=model: model.fit(seed=1))
            print(
                f"  {context or 'plain':<11}{model.n_choices:,} closures: {-timing.value.llf:,.1f}"
                f" (authors: {values['authors']['nll'][key]:,.1f}) in {timing.seconds:.1f} CPU s",
                flush=True,
            )


def one_run(effect: float, seed: int) -> list[dict]:
    events = nf.simulate_growth(
        THETA | {EFFECT: effect}, TERMS, actors=60, n_events=900, closure_rate=0.6, seed=seed
    )
    records = []
    for source, options in {"known": {"intermediary": "intermediary"}, "drawn": {}}.items():
        table = nf.triadic_closures(events, TERMS, standardize=False, seed=seed, **options)
        plain, fit = (nf.choice(TERMS, table, context=c).fit() for c in (None, "linear"))
        low, high = fit.conf_int().loc[EFFECT]
        records.append(
            {
                "effect": effect,
                "intermediaries": source,
                "choices": fit.nobs,
                "estimate": fit.params[EFFECT],
                "covered": low < effect < high,
                "rejected": nf.compare(plain, fit)["pvalue"].iloc[1] < 0.05,
            }
        )
    return records


def error_rates() -> None:
    runs = [row for effect in (0.0, 1.0) for seed in range(RUNS) for row in one_run(effect, seed)]
    means = pd.DataFrame(runs).groupby(["effect", "intermediaries"]).mean()
    print(f"\n{EFFECT} on simulated growth, means of {RUNS} runs\n{means.round(3)}", flush=True)


def main() -> None:
    error_rates()
    if DATA.is_dir():
        print_ratios("From a table of events to a table of closures", extraction())
        replication()
    else:
        print("Skipped the four networks: ../shared/reference/choice is absent.")
