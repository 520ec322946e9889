"""Simulated classrooms, households and panels, with the coefficients that made them."""

import numpy as np
import pandas as pd

import netformula as nf

CLASSROOM = 'N(~edges, offset=~-log(n)) + N(~mutual + nodematch("sex") + gwesp(0.5, fixed=TRUE))'
CLASSROOM_PARAMS = [-0.2, 1.5, 1.0, 0.3]
HOUSEHOLD = 'N(~edges, ~log(n)) + N(~nodematch("sex") + triangle)'
HOUSEHOLD_PARAMS = [1.5, -1.2, 0.5, 0.4]
PANEL = (
    'Form(~edges + mutual + nodematch("sex") + gwesp(0.5, fixed=TRUE)) + Persist(~edges + mutual)'
)


def panel_params(size):
    return [-np.log(size) - 1, 1.5, 0.8, 0.3, 0.0, 0.8]


def random_network(size, rng, directed=True, density=0.0):
    nodes = pd.DataFrame({"id": range(size), "sex": rng.choice(["F", "M"], size)})
    ties = (rng.random((size, size)) < density) & ~np.eye(size, dtype=bool)
    if not directed:
        ties = np.triu(ties) | np.triu(ties).T
    return nf.Network.from_adjacency(ties.astype(int), nodes, directed=directed)


def classrooms(count, seed, sizes=(15, 31)):
    rng = np.random.default_rng(seed)
    empty = [random_network(size, rng) for size in rng.integers(*sizes, count)]
    model = nf.ergm(CLASSROOM, empty)
    return model.simulate(CLASSROOM_PARAMS, seed=seed, burn_in=20_000, interval=1)[0]


def households(count, seed):
    rng = np.random.default_rng(seed)
    empty = [random_network(size, rng, directed=False) for size in rng.integers(3, 8, count)]
    model = nf.ergm(HOUSEHOLD, empty)
    return model.simulate(HOUSEHOLD_PARAMS, seed=seed, burn_in=2_000, interval=1)[0]


def panel(size, waves, seed):
    first = random_network(size, np.random.default_rng(seed), density=2 / size)
    return nf.tergm(PANEL, [first, first]).forecast(panel_params(size), waves, seed=seed)[0]


def assert_fit(fit, params, errors, llf):
    """A Monte Carlo fit agrees with the exact one."""
    assert np.all(np.abs(fit.params - params) <= 0.25 * np.array(errors))
    np.testing.assert_allclose(fit.bse, errors, rtol=0.15)
    assert abs(fit.llf - llf) <= 4 * fit.llf_mc_se + 0.02
