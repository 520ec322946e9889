"""The paper's objective written out utility by utility, and a general optimiser for it."""

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import logsumexp

ORDERS = {"l2": 2, "box": 1}


def choices(n=400, seed=0, theta=(1.0, -0.5, 0.0), correlation=0.3, size=4):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n * size, 3))
    x[:, 2] = correlation * x[:, 0] + np.sqrt(1 - correlation**2) * x[:, 2]
    best = (x @ theta + rng.gumbel(size=len(x))).reshape(n, size).argmax(axis=1)
    ids = np.arange(len(x)) // size
    return pd.DataFrame(x, columns=[*"xyz"]).assign(
        choice_id=ids, chooser=ids % 40, chosen=np.eye(size, dtype=int)[best].ravel()
    )


def as_arrays(table, names):
    """Sets of one size: the statistics by set, row and column, and which row was chosen."""
    count = table["choice_id"].nunique()
    chosen = table["chosen"].to_numpy().reshape(count, -1) == 1
    return table[list(names)].to_numpy().reshape(*chosen.shape, -1), chosen


def logit_terms(x, chosen, theta, r):
    """Each choice's log-probability when its utility falls by r and the others rise by r."""
    utilities = x @ theta + np.where(chosen, -1, 1) * np.reshape(r, (-1, 1))
    return utilities[chosen] - logsumexp(utilities, axis=1)


def timed_terms(x, chosen, waits, theta, r):
    """Each event's log-density, when its own log-rate takes the worse of +r and -r."""
    rates = x @ theta
    others = np.exp(rates + r).sum(axis=1, where=~chosen)
    own = rates[chosen] + np.array([[r], [-r]])
    return (own - waits * (np.exp(own) + others)).min(axis=0)


def radius(report, tolerance, theta, names=None):
    names = report.nominal.params.index if names is None else names
    widths = report.absolute_tolerances[tolerance].reindex(names, fill_value=0.0).to_numpy()
    return np.linalg.norm(widths * theta, ORDERS[report.settings["norm"]])


def general_maximum(objective, start):
    """By Nelder and Mead's method, restarted since it stalls at kinks."""
    options = {"xatol": 1e-7, "fatol": 1e-10, "maxfev": 4000, "adaptive": True}
    for _ in range(3):
        best = minimize(lambda x: -objective(x), start, method="Nelder-Mead", options=options)
        start = best.x
    return best.x, -best.fun


def assert_maximum(fit, objective, start):
    params, value = general_maximum(objective, np.asarray(start))
    assert abs(objective(fit.params.to_numpy()) - fit.llf) < 1e-6
    assert fit.llf >= value - 1e-6
    np.testing.assert_allclose(fit.params, params, atol=2e-3)
