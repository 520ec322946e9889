"""Small random histories, and every term computed from its definition, one pair at a time."""

import itertools
from dataclasses import dataclass

import numpy as np
import pandas as pd

import netformula as nf


def random_table(seed, n=5, count=60, tied=True, two_mode=False):
    rng = np.random.default_rng(seed)
    senders = rng.integers(n, size=count)
    receivers = (
        n + rng.integers(n - 1, size=count)
        if two_mode
        else (senders + rng.integers(1, n, count)) % n
    )
    return pd.DataFrame(
        {
            "time": 0.5 + np.cumsum(rng.integers(0 if tied else 1, 4, count)) / 2,
            "sender": senders,
            "receiver": receivers,
            "weight": rng.choice([0.5, 1.0, 2.25], count),
            "type": rng.choice(["chat", "work"], count),
        }
    )


def random_events(seed, n=5, count=60, tied=True, two_mode=False, **options):
    table = random_table(seed, n, count, tied, two_mode)
    ids = np.arange(2 * n - 1 if two_mode else n)
    actors = pd.DataFrame(
        {"id": ids, "x": np.sin(1.0 + ids), "team": np.array(list("abc"))[ids % 3]}
    )
    options = {"actors": actors, "weight": "weight", "type": "type", "start": 0} | options
    return nf.Events(table, two_mode=two_mode, **options)


@dataclass
class Past:
    """The history before ``now``. Windows and decay may be measured at other times."""

    events: nf.Events
    now: float
    half_life: float | None = None
    window: tuple | None = None
    type: str | None = None
    decayed_at: float | None = None

    def __post_init__(self):
        table, n = self.events.table, self.events.n_actors
        earlier = table[table["time"] < self.now]
        self.rows = [row for row in earlier.itertuples() if self.type in (None, row.type)]
        self.first = earlier.empty
        self.previous = [
            (r.sender, r.receiver) for r in self.rows if r.time == earlier["time"].max()
        ]
        self.w = np.zeros((n, n))
        for row in self.rows:
            age = (self.now if self.decayed_at is None else self.decayed_at) - row.time
            if self.window is None or self.window[0] < self.now - row.time <= self.window[1]:
                self.w[row.sender, row.receiver] += row.weight * 2 ** (
                    -age / (self.half_life or np.inf)
                )
        self.total = self.w.sum()
        if not self.events.directed:
            self.w = self.w + self.w.T

    def degree(self, i):
        return self.w[i].sum() + self.events.directed * self.w[:, i].sum()

    def share(self, value, ends=1):
        return 1 / len(self.w) if self.first else value / ends / self.total if self.total else 0

    def latest(self, i=None, j=None):
        def matches(row):
            pairs = [(row.sender, row.receiver), (row.receiver, row.sender)][
                : 2 - self.events.directed
            ]
            return any(i in (None, a) and j in (None, b) for a, b in pairs)

        return max((row.time for row in self.rows if matches(row)), default=-np.inf)

    def recency(self, i=None, j=None):
        return 1 / (1 + self.now - self.latest(i, j))

    def shift(self, rule):
        return any(rule(a, b) for a, b in self.previous)

    def four_cycle(self, u, a, w):
        others = itertools.product(range(len(w)), repeat=2)
        return sum(w[u, b] * w[v, b] * w[v, a] for v, b in others if v != u and b != a)


def rank(own, others):
    return 0 if own == -np.inf else 1 / (1 + sum(other > own for other in others))


def fraction(part, whole, n):
    return part / whole if whole else 1 / (n - 1)


REMEMBERING = {
    "inertia": lambda p, i, j: p.w[i, j],
    "reciprocity": lambda p, i, j: p.w[j, i],
    "inertia('prop')": lambda p, i, j: fraction(p.w[i, j], p.w[i].sum(), len(p.w)),
    "reciprocity('prop')": lambda p, i, j: fraction(p.w[j, i], p.w[:, i].sum(), len(p.w)),
    "outdegreeSender": lambda p, i, j: p.w[i].sum(),
    "indegreeSender('prop')": lambda p, i, j: p.share(p.w[:, i].sum()),
    "totaldegreeSender": lambda p, i, j: p.degree(i),
    "outdegreeReceiver": lambda p, i, j: p.w[j].sum(),
    "indegreeReceiver": lambda p, i, j: p.w[:, j].sum(),
    "totaldegreeReceiver('prop')": lambda p, i, j: p.share(p.degree(j), 2),
    "totaldegreeDyad": lambda p, i, j: p.degree(i) + p.degree(j),
    "otp": lambda p, i, j: np.minimum(p.w[i], p.w[:, j]).sum(),
    "itp": lambda p, i, j: np.minimum(p.w[j], p.w[:, i]).sum(),
    "osp": lambda p, i, j: np.minimum(p.w[i], p.w[j]).sum(),
    "isp": lambda p, i, j: np.minimum(p.w[:, i], p.w[:, j]).sum(),
    "otp(unique=TRUE)": lambda p, i, j: ((p.w[i] > 0) & (p.w[:, j] > 0)).sum(),
    "four_cycle": lambda p, i, j: p.four_cycle(i, j, p.w),
    "four_cycle(unique=TRUE)": lambda p, i, j: p.four_cycle(i, j, np.sign(p.w)),
}
FORGETLESS = {
    "psABAB": lambda p, i, j: p.shift(lambda a, b: (i, j) == (a, b)),
    "psABBA": lambda p, i, j: p.shift(lambda a, b: (i, j) == (b, a)),
    "psABAY": lambda p, i, j: p.shift(lambda a, b: i == a and j != b),
    "psABBY": lambda p, i, j: p.shift(lambda a, b: i == b and j != a),
    "psABXA": lambda p, i, j: p.shift(lambda a, b: i != b and j == a),
    "psABXB": lambda p, i, j: p.shift(lambda a, b: i != a and j == b),
    "psABXY": lambda p, i, j: p.shift(lambda a, b: not {i, j} & {a, b}),
    "psABA": lambda p, i, j: p.shift(lambda a, b: i == a),
    "psABB": lambda p, i, j: p.shift(lambda a, b: i == b),
    "psABX": lambda p, i, j: not p.shift(lambda a, b: i in (a, b)),
    "rrankSend": lambda p, i, j: rank(p.latest(i, j), [p.latest(i, h) for h in range(len(p.w))]),
    "rrankReceive": lambda p, i, j: rank(p.latest(j, i), [p.latest(h, i) for h in range(len(p.w))]),
    "recencyContinue": lambda p, i, j: p.recency(i, j),
    "recencySendSender": lambda p, i, j: p.recency(i),
    "recencySendReceiver": lambda p, i, j: p.recency(j),
    "recencyReceiveSender": lambda p, i, j: p.recency(None, i),
    "recencyReceiveReceiver": lambda p, i, j: p.recency(None, j),
}
DIRECTED = REMEMBERING | FORGETLESS
UNDIRECTED = {
    **{name: DIRECTED[name] for name in ("inertia", "totaldegreeDyad", "recencyContinue")},
    "sp": DIRECTED["osp"],
    "degreeMin": lambda p, i, j: min(p.degree(i), p.degree(j)),
    "degreeMax('prop')": lambda p, i, j: p.share(max(p.degree(i), p.degree(j))),
    "degreeDiff": lambda p, i, j: abs(p.degree(i) - p.degree(j)),
    "psABAB": lambda p, i, j: p.shift(lambda a, b: {i, j} == {a, b}),
    "psABAY": lambda p, i, j: p.shift(lambda a, b: len({i, j} & {a, b}) == 1),
}
TWO_MODE = {
    "activity": DIRECTED["outdegreeSender"],
    "popularity": DIRECTED["indegreeReceiver"],
    **{
        name: DIRECTED[name]
        for name in ("inertia", "four_cycle", "psABAY", "psABXB", "psABXY", "rrankSend")
    },
}


def logit_from_table(table, names, theta):
    """The conditional logit's value, gradient and information from a long table."""
    value, gradient, information = 0.0, 0.0, 0.0
    values, chosen = table[names].to_numpy(), table["chosen"].to_numpy() == 1
    for rows in table.groupby("choice_id").indices.values():
        x = values[rows] - values[rows][chosen[rows]]
        utilities = x @ theta
        log_total = np.logaddexp.reduce(utilities)
        p = np.exp(utilities - log_total)
        value, gradient = value - log_total, gradient - p @ x
        information = information + ((x - p @ x).T * p) @ (x - p @ x)
    return value, gradient, information


def assert_same_evaluation(found, expected, tolerance=1e-9):
    scale = np.sqrt(np.diag(expected[2])) + 1e-3
    np.testing.assert_allclose(found[0], expected[0], rtol=tolerance)
    np.testing.assert_allclose(
        found[1] / scale, expected[1] / scale, rtol=tolerance, atol=tolerance
    )
    np.testing.assert_allclose(
        *(x[2] / np.outer(scale, scale) for x in (found, expected)), atol=tolerance
    )
