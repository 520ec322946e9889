"""Study 1 of the robust inference paper: actors misperceive transitivity, and we fit what we see.

The paper's scaling of the statistics is not known to us, and raw counts with coefficients of 1
explode, so activity, reciprocity and two-paths are proportions here.
``python -m benchmarks.robust_study 100`` runs the paper's 100 sequences of each kind.
"""

import sys

import numpy as np
import pandas as pd

import netformula as nf

ACTORS, EVENTS = 50, 5_000
FORMULA = (
    "outdegreeSender('prop') + reciprocity('prop') + same('group') + I(otp / (1 + outdegreeSender))"
)
# The perceived transitivity is the observed one times 1 + alpha * uniform(low, high).
ERRORS = {"under": (-1, 0), "over": (0, 1), "random": (-1, 1)}
CONDITIONS = [("none", 0.0), *((kind, alpha) for kind in ERRORS for alpha in (0.5, 1.0))]
TOLERANCES = [0, 0.01, 0.025, 0.5, 1.0, 1.5]  # the last three are the paper's


def sequence(rng: np.random.Generator, kind: str, alpha: float) -> nf.Events:
    """All four coefficients are 1."""
    group = rng.integers(2, size=ACTORS)
    base = np.where(np.eye(ACTORS), -np.inf, group[:, None] == group)
    counts, paths = np.zeros((2, ACTORS, ACTORS))
    pairs = []
    for step in range(EVENTS):
        sent, received = counts.sum(axis=1, keepdims=True), counts.sum(axis=0)[:, None]
        reciprocity = np.where(received, counts.T / np.maximum(received, 1), 1 / (ACTORS - 1))
        perceived = paths / (1 + sent)
        if alpha:
            perceived *= 1 + alpha * rng.uniform(*ERRORS[kind], paths.shape)
        rates = np.exp(base + sent / max(step, 1) + reciprocity + perceived).cumsum()
        i, j = divmod(int(np.searchsorted(rates, rng.random() * rates[-1], "right")), ACTORS)
        # A path's strength is its weaker leg, so it grows where the other leg is the stronger.
        paths[i] += counts[j] > counts[i, j]
        paths[:, j] += counts[:, i] > counts[i, j]
        counts[i, j] += 1
        pairs.append((step, i, j))
    table = pd.DataFrame(pairs, columns=["time", "sender", "receiver"])
    return nf.Events(table, actors=pd.DataFrame({"id": range(ACTORS), "group": group}))


def one_run(seed: int) -> list[dict[str, object]]:
    """As in the paper, the held-out likelihood is that of fits to a sequence without errors."""
    rng, rows, trained = np.random.default_rng(seed), [], None
    for kind, alpha in [CONDITIONS[0], *CONDITIONS]:
        model = nf.rem(FORMULA, sequence(rng, kind, alpha))
        report = nf.robust(model, TOLERANCES, model.exog_names[-1]).fit(breakdown=False)
        if trained is None:
            trained = {level: report[level].params.to_numpy() for level in TOLERANCES}
            continue
        distinct = {theta.tobytes(): theta for theta in trained.values()}
        held_out = {key: model.likelihood()(theta)[0] for key, theta in distinct.items()}
        for level in TOLERANCES:
            fit = report[level]
            rows.append(
                {
                    "errors": kind,
                    "alpha": alpha,
                    "tolerance": level,
                    "bias": fit.params.iloc[-1] - 1,
                    "total bias": np.linalg.norm(fit.params - 1),
                    "standard error": fit.bse.iloc[-1],
                    "power": fit.pvalues.iloc[-1] < 0.05 and fit.params.iloc[-1] > 0,
                    "set to zero": fit.status.iloc[-1] == "zero",
                    "held-out log-likelihood less the nominal's": (
                        held_out[trained[level].tobytes()] - held_out[trained[0].tobytes()]
                    ),
                }
            )
    return rows


def main(runs: int = 12) -> None:
    table = pd.DataFrame([row for seed in range(runs) for row in one_run(seed)])
    groups = table.groupby(["errors", "alpha", "tolerance"], sort=False)
    means, errors = groups.mean().astype(float), groups.sem().astype(float)
    for name in means:
        print(f"\n{name}: mean of {runs} sequences (standard error up to {errors[name].max():.2g})")
        print(means[name].unstack().loc[CONDITIONS].round(2).to_string(), flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
