"""Every network on a few nodes, with statistics counted from adjacency matrices."""

import itertools

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import logsumexp

import netformula as nf

GROUP = np.array([0, 0, 1, 1, 0, 1, 0])
SCORE = np.array([0.3, -1.2, 0.8, 0.1, 1.5, -0.4, 0.6])


class Universe:
    """`y[k]` is network k, whose ties are the bits of k."""

    def __init__(self, n, directed=False, n_first=0):
        self.n, self.directed, self.n_first = n, directed, n_first
        if n_first:
            pairs = itertools.product(range(n_first), range(n_first, n))
        else:
            pairs = (itertools.permutations if directed else itertools.combinations)(range(n), 2)
        self.dyads = np.array(list(pairs))
        self.bits = (np.arange(2 ** len(self.dyads))[:, None] >> np.arange(len(self.dyads))) & 1
        self.y = np.zeros((len(self.bits), n, n))
        self.y[:, *self.dyads.T] = self.bits
        if not directed:
            self.y += self.y.transpose(0, 2, 1)
        self.bit = np.zeros((n, n), dtype=int)
        self.bit[*self.dyads.T] = 1 << np.arange(len(self.dyads))

    def network(self, ties, unobserved=None):
        nodes = pd.DataFrame({"id": range(self.n), "group": GROUP[: self.n], "x": SCORE[: self.n]})
        edges = pd.DataFrame(ties, columns=["source", "target"])
        network = nf.Network.from_edges(
            edges, nodes, directed=self.directed, bipartite=self.n_first or None
        )
        return network.with_ties(network.ties, unobserved)

    def index(self, ties):
        return self.bit[*np.reshape(ties, (-1, 2)).T].sum()

    def over_ties(self, values):
        return (self.y * values).sum(axis=(1, 2)) / (1 if self.directed else 2)

    def statistic(self, term, decay=0.5):
        y, group, x = self.y, GROUP[: self.n], SCORE[: self.n]

        def geometric(counts):
            return np.exp(decay) * (1 - (1 - np.exp(-decay)) ** counts)

        return {
            "edges": lambda: self.over_ties(1),
            "nodematch('group')": lambda: self.over_ties(group[:, None] == group),
            "nodecov('x')": lambda: self.over_ties(x[:, None] + x),
            "mutual": lambda: self.over_ties(y.transpose(0, 2, 1)) / 2,
            "gwesp": lambda: self.over_ties(geometric(y @ y)),
            "triangle": lambda: self.over_ties(y @ y) / 3,
            "ctriple": lambda: np.trace(y @ y @ y, axis1=1, axis2=2) / 3,
            "nodeicov('x')": lambda: self.over_ties(x),
            "kstar(2)": lambda: (y.sum(axis=2) * (y.sum(axis=2) - 1) / 2).sum(axis=1),
            "ostar(2)": lambda: self.statistic("kstar(2)"),
            "degree(2)": lambda: (y.sum(axis=2) == 2).sum(axis=1),
            "gwb1dsp(0.5)": lambda: np.triu(
                geometric(y @ y)[:, : self.n_first, : self.n_first], 1
            ).sum(axis=(1, 2)),
        }[term]()

    def statistics(self, formula):
        return np.column_stack([self.statistic(term) for term in formula.split(" + ")])

    def evidence(self, network, misreport=(0, 0)):
        """The log-probability of the report, under each network as the truth."""
        seen = (self.index(network.unobserved) >> np.arange(len(self.dyads))) & 1 == 0
        reported = self.bits[self.index(network.ties)]
        says_tie = np.where(self.bits, 1 - misreport[1], misreport[0])
        with np.errstate(divide="ignore"):
            return np.log(np.where(reported, says_tie, 1 - says_tie))[:, seen].sum(axis=1)


def log_likelihood(weights, evidence, allowed=slice(None)):
    """From each network's log-weight."""
    return logsumexp((weights + evidence)[allowed]) - logsumexp(weights[allowed])


def maximum(weigh, start, evidence, allowed=slice(None)):
    """The estimate, its standard errors from a numerical Hessian, and the log-likelihood."""
    from statsmodels.tools.numdiff import approx_hess

    def loss(theta):
        return -log_likelihood(weigh(theta), evidence, allowed)

    best = minimize(loss, start, method="BFGS", options={"gtol": 1e-6})
    return best.x, np.sqrt(np.diag(np.linalg.inv(approx_hess(best.x, loss)))), -best.fun
