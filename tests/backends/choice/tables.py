"""Simulated choice tables, and likelihoods written out row by row to check against."""

import numpy as np
import pandas as pd

THETA = np.array([1.0, -0.5])
A = np.array([[0.0, 0.8], [-0.6, 0.0]])
FORMULA = "chosen ~ x + y"


def simulated(n=300, seed=0, effects=A):
    rng = np.random.default_rng(seed)
    ids = np.repeat(np.arange(n), rng.integers(2, 7, n))
    table = pd.DataFrame(rng.normal(size=(len(ids), 2)) + rng.normal(size=(n, 2))[ids] / 2)
    table = table.set_axis(["x", "y"], axis=1).assign(choice_id=ids, chooser=ids % 40)
    table["brand"] = rng.choice(["a", "B", "c"], len(ids))
    utility = expanded(table) @ np.append(THETA, effects) + rng.gumbel(size=len(ids))
    table["chosen"] = (utility == utility.groupby(ids).transform("max")).astype(int)
    return table


def expanded(table):
    means = table.groupby("choice_id")[["x", "y"]].transform("mean")
    products = {f"{p}_{q}": table[p] * means[q] for p in "xy" for q in "xy"}
    return table[["x", "y"]].assign(**products)


def softmax(table, utility):
    weights = np.exp(utility)
    return weights / weights.groupby(table["choice_id"]).transform("sum")


def log_likelihood(table, probabilities):
    return np.log(probabilities[table["chosen"] == 1]).sum()
