"""How often 95% intervals cover, when the true rates move continuously between events."""

import numpy as np
import pandas as pd

from tests.backends.events.processes import COUNTS, RECENCY, draw, errors

RUNS = 200
CASES = [
    (COUNTS, -5.0, {"window": 40}),
    *((COUNTS, -5.0, {"half_life": half_life}) for half_life in (100, 10, 2)),
    *((RECENCY, baseline, {}) for baseline in (-2.5, -5.0, -7.0)),
]
FITS = {
    "ordinal": {},
    "ordinal, 5 controls": {"controls": 5},
    "exact": {"timing": "exact"},
    "exact, 5 controls": {"timing": "exact", "controls": 5},
}


def main() -> None:
    rows = {}
    for effects, baseline, memory in CASES:
        histories = [draw(seed, effects, baseline, **memory) for seed in range(RUNS)]
        wait = np.mean([events.times[-1] / len(events) for events in histories])
        row = rows[f"{memory or 'recency'}, mean wait {wait:.2g}"] = {}
        for name, options in FITS.items():
            covered = (
                errors(histories, effects, baseline, **memory, **options).abs() < 1.96
            ).mean()
            row[name] = f"{covered.min():.0%} to {covered.max():.0%}"
    table = pd.DataFrame.from_dict(rows, orient="index").to_string()
    print(f"\nCoverage over the coefficients, in {RUNS} histories of 400 events\n{table}")
