"""Whatever is typed gives numbers or one of our own errors, and soon."""

import random
import time
from functools import cache

import numpy as np
import pytest

import netformula as nf
from netformula.backends.index import REGISTRIES
from netformula.formula.binding import r_name
from netformula.formula.functions import FUNCTIONS

VALUES = [
    *["0", "1", "2", "3", "-1", "0.5", "1e9", "1e300", "-1e300", "Inf", "-Inf", "NA", "NULL"],
    *["TRUE", "FALSE", "1:3", "-(1:2)", "c(1, NA)", "c()", "list()", "list(a=1)", "1:100000"],
    *["''", "'group'", "'x'", "'w'", "'a'", "'rep'", "'OTP'", "'7d'", "c('group', 'x')", "I('a')"],
    *["~x", "~group", "~x > 2", "~1", "~.", "group ~ x", "(x > 2) ~ (x <= 2)", "~edges"],
    *["matrix(1, 2, 2)", "LARGEST", "-SMALLEST(2)", "w", "net", "text", "table", "function_"],
]
PIECES = [*"()[],~+-*:!$=<>'\"#`\\%^. \n\0é", "%in%", "1", "e", "function"]
OPERATORS = [name for name in FUNCTIONS if not name[0].isalpha() and name not in ("[", "[[")]
CALLS = [name for name in FUNCTIONS if name[0].isalpha()] + ["cbind"]
# What a parameter of this name is likely to accept, so that the fuzzer gets past it.
LIKELY = {
    **dict.fromkeys(["attr", "attrname", "b1attr", "b2attr", "variable", "by"], ["'group'", "'x'"]),
    **dict.fromkeys(["d", "k", "from", "decay", "lambda", "cutoff", "coef"], ["1", "2"]),
    **dict.fromkeys(["filter", "fix"], ["~nodematch('group')", "~absdiff('x') < 2"]),
    "attrs": ["~x > 2", "~group"],
    "x": ["'w'"],
    **dict.fromkeys(["label", "params"], ["'a'"]),
    "map": ["'rep'"],
}


class Writer(random.Random):
    def __init__(self, seed, registry):
        super().__init__(seed)
        self.entries = sorted(REGISTRIES[registry].entries.items())

    def value(self, depth):
        roll = self.random()
        if depth > 2 or roll < 0.7:
            return self.choice(VALUES)
        if roll < 0.8:
            return f"({self.value(depth + 1)}) {self.choice(OPERATORS)} ({self.value(depth + 1)})"
        if roll < 0.83:
            return f"({self.value(depth + 1)})[{self.value(depth + 1)}]"
        arguments = (self.value(depth + 1) for _ in range(self.randint(1, 3)))
        return "~" * (roll < 0.88) + f"{self.choice(CALLS)}({', '.join(arguments)})"

    def argument(self, name, depth):
        if name in ("formula", "formulas", "term") and depth < 2 and self.random() < 0.9:
            return f"~{self.term(depth + 1)}"
        return (
            self.choice(LIKELY[name])
            if name in LIKELY and self.random() < 0.7
            else self.value(depth)
        )

    def term(self, depth=0):
        name, entry = self.choice(self.entries)
        arguments = [
            f"{r_name(p.name)}={self.argument(r_name(p.name), depth)}"
            for p in entry.parameters
            if self.random() < (0.95 if p.default is p.empty else 0.25)
        ]
        return f"{name}({', '.join(arguments)})" if name[0].isalpha() else "edges:edges"

    def formula(self):
        text = self.term()
        if self.random() < 0.1:
            text += self.choice("+:*") + self.term()
        while self.random() < 0.15:
            start = self.randrange(len(text) + 1)
            text = text[:start] + self.choice(PIECES) + text[start + self.randrange(3) :]
        return text


@cache
def data():
    rng = np.random.default_rng(0)
    networks = []
    for net in nf.datasets.sampson(), nf.datasets.florentine_marriage(), nf.datasets.davis():
        n = net.n_nodes
        w = rng.integers(2, size=(n, n))
        net = net.with_nodes(x=np.arange(n) % 5, group=np.resize([*"abc"], n))
        networks.append(net.with_covariates({"w": w * w.T}))
    actors = networks[0].nodes
    pairs = [rng.choice(actors["id"], 2, replace=False) for _ in range(40)]
    table = networks[0].edges.iloc[:40].assign(time=range(40), x=np.arange(40) % 3)
    table[["sender", "receiver"]] = pairs
    return networks, nf.Events(table, actors=actors, covariates=dict(networks[0].covariates))


def attempt(kind, formula, number):
    networks, events = data()
    net, text, function_ = networks[number % 3], "edges", lambda *given: given[0]  # noqa: F841
    table = net.nodes  # noqa: F841
    if kind == "rem":
        nf.rem(formula, events, timing=["ordinal", "exact"][number % 2]).statistics(5)
    elif kind == "constraint":
        nf.ergm("edges", net, formula)
    else:
        assert np.isfinite(nf.statistics(formula, net)).all()
        nf.ergm(formula, net)


def faults(kind, seeds):
    """The formulas that raised a foreign error or took long, and how many were accepted."""
    found, accepted = [], 0
    for seed in seeds:
        formula = Writer(seed, kind).formula()
        for _ in range(2):  # the first attempt may have had to compile
            start = time.process_time()
            try:
                attempt(kind, formula, seed)
                accepted += 1
            except nf.NetformulaError:
                pass
            except Exception as error:
                found.append((seed, formula, error))
            if time.process_time() - start < 5:
                break
        else:
            found.append((seed, formula, TimeoutError()))
    return found, accepted


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "runs"), [("ergm", 3000), ("rem", 1500), ("constraint", 500)])
def test_random_formulas(kind, runs):
    found, accepted = faults(kind, range(runs))
    assert not found
    assert accepted > runs / 20
