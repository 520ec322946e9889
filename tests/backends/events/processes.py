"""A process whose rates move continuously, drawn by thinning with none of the package's code."""

import numpy as np
import pandas as pd

import netformula as nf

N = 10
ACTORS = pd.DataFrame({"id": range(N), "team": np.arange(N) % 2})
SAME = np.equal.outer(*[ACTORS["team"].to_numpy()] * 2)
COUNTS = {"log1p(inertia)": 0.4, "log1p(reciprocity)": 0.3, "same('team')": 0.5}
RECENCY = {"recencyContinue": 1.5, "same('team')": 0.5}


def draw(seed, effects, baseline, count=400, half_life=np.inf, window=np.inf):
    """Effects are positive, so the total rate only falls between events and bounds what follows."""
    rng, now, rows = np.random.default_rng(seed), 0.0, []
    times, cells, latest = np.empty(count), np.empty(count, int), np.full((N, N), -np.inf)

    def rates():
        ages = now - times[: len(rows)]
        weights = np.exp2(-ages / half_life) * (ages <= window)
        counts = np.bincount(cells[: len(rows)], weights, N * N).reshape(N, N)
        values = {
            "log1p(inertia)": np.log1p(counts),
            "log1p(reciprocity)": np.log1p(counts.T),
            "recencyContinue": 1 / (1 + now - latest),
            "same('team')": SAME,
        }
        utilities = baseline + sum(size * values[name] for name, size in effects.items())
        return (np.exp(utilities) * (1 - np.eye(N))).cumsum()

    while len(rows) < count:
        bound = rates()[-1]
        now += rng.exponential(1 / bound)
        if (cell := np.searchsorted(rates(), rng.random() * bound)) < N * N:
            times[len(rows)], cells[len(rows)], latest.flat[cell] = now, cell, now
            rows.append((now, *divmod(cell, N)))
    table = pd.DataFrame(rows, columns=["time", "sender", "receiver"])
    return nf.Events(table, actors=ACTORS, start=0)


def errors(histories, effects, baseline, **options):
    """Each history's estimates less the truth, in standard errors."""
    rows = []
    for seed, events in enumerate(histories):
        fit = nf.rem(" + ".join(effects), events, **options).fit(seed=seed)
        truth = [baseline, *effects.values()][-len(fit.params) :]
        rows.append((fit.params - truth) / fit.bse)
    return pd.DataFrame(rows)
