"""The cost of a default robustness report, breakdown included, in ordinary fits."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

import netformula as nf
from benchmarks.harness import REFERENCE, measure, print_ratios
from benchmarks.histories import log

EVENTS = "log1p(inertia) + log1p(reciprocity) + log1p(otp) + log1p(indegreeReceiver)"
SCHOOL = "edges + nodematch('Grade') + nodematch('Race') + nodematch('Sex') + gwesp(0.25)"


def choice_model(sets: int, size: int, width: int) -> Any:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(sets * size, width)) + rng.normal(size=(sets * size, 1)) / 2
    utility = x @ rng.normal(size=width) / np.sqrt(width) + rng.gumbel(size=len(x))
    chosen = np.arange(size) == utility.reshape(sets, size).argmax(axis=1)[:, None]
    table = pd.DataFrame(x).add_prefix("x")
    formula = "chosen ~ " + " + ".join(table.columns)
    return nf.choice(
        formula, table.assign(choice_id=np.arange(len(x)) // size, chosen=chosen.ravel())
    )


def cases() -> Iterator[tuple[str, Callable[[], Any]]]:
    monks, waves = nf.datasets.sampson(), nf.datasets.sampson_waves()
    yield "choices: 2,000 sets of 5, 3 terms", partial(choice_model, 2_000, 5, 3)
    yield "choices: 20,000 sets of 20, 6 terms", partial(choice_model, 20_000, 20, 6)
    yield "choices: 20,000 sets of 10, 30 terms", partial(choice_model, 20_000, 10, 30)
    small, large = nf.Events(log(5_000, 50)), nf.Events(log(20_000, 500))
    yield "events: 5,000 among 50", partial(nf.rem, EVENTS, small)
    yield "events: the same, exact timing", partial(nf.rem, EVENTS, small, timing="exact")
    yield "events: 20,000 among 500, 20 controls", partial(nf.rem, EVENTS, large, controls=20)
    yield "ERGM: monks", partial(nf.ergm, "edges + mutual + gwesp", monks)
    yield (
        "ERGM: monks, 2 nonrespondents",
        partial(nf.ergm, "edges + mutual + gwesp", monks.with_nonrespondents(monks.ids[:2])),
    )
    yield "ERGM: 3 waves", partial(nf.tergm, "Form(~edges + mutual) + Persist(~edges)", waves)
    teams = nf.ergm("edges + mutual", nx.gnp_random_graph(4, 0.5, 0, directed=True))
    yield "ERGM: 40 teams of 4", partial(nf.ergm, teams.formula, teams.simulate([-1.5, 2], 40, 0))
    if REFERENCE.is_dir():
        from tests.reference_networks import load_network

        for name in ("faux.mesa.high", "faux.magnolia.high"):
            yield f"ERGM: {name}", partial(nf.ergm, SCHOOL, load_network(name))


def main() -> None:
    """A fit's time leaves out building the model and an ERGM's log-likelihood."""
    rows = {}
    for name, build in cases():
        nf.robust(build(), 1e-3).fit(seed=0, breakdown=False)  # loads the compiled code
        first, second = build(), build()
        rows[name] = {
            "ordinary fit": measure(partial(first.fit, seed=1)),
            "report": measure(partial(nf.robust(second).fit, seed=1)),
        }
    print_ratios("A default report, which includes the ordinary fit", rows, ours="ordinary fit")
