"""Combine reports of a tie. A dyad stays unobserved if answers that are lacking would decide."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from netformula.data.dyads import between, dyad_keys
from netformula.data.network import Network


class Answers(NamedTuple):
    """Ordered pairs, as keys: those said to be tied, and those of which nothing was said."""

    ties: np.ndarray
    unknown: np.ndarray

    @classmethod
    def of(cls, network: Network) -> "Answers":
        n = network.n_nodes
        own = cls(dyad_keys(network.ties, n), dyad_keys(network.unobserved, n))
        return own if network.directed else own.combined(own.reversed(n), "union")

    def reversed(self, n: int) -> "Answers":
        return Answers(*(keys % n * n + keys // n for keys in self))

    def combined(self, other: "Answers", rule: str) -> "Answers":
        """By "union" or "intersection"."""
        join = np.union1d if rule == "union" else np.intersect1d
        ties = join(self.ties, other.ties)
        return Answers(ties, np.setdiff1d(join(np.concatenate(self), np.concatenate(other)), ties))

    def on(self, nodes: Network, directed: bool) -> Network:
        ties, unknown = (np.column_stack(np.divmod(keys, nodes.n_nodes)) for keys in self)
        return nodes.with_ties(ties, unknown, directed=directed)


def symmetrized(network: Network, rule: str) -> Network:
    answers = Answers.of(network)
    return answers.combined(answers.reversed(network.n_nodes), rule).on(network, directed=False)


def local_aggregate(slices: Mapping[int, Network], rule: str) -> Network:
    """Each dyad as its own two ends report it. ``slices`` are by the perceiver's position."""
    nodes = next(iter(slices.values()))
    n = nodes.n_nodes
    everyone = np.arange(n)
    unasked = dyad_keys(between(np.setdiff1d(everyone, list(slices)), everyone), n)
    nothing = Answers(unasked[:0], unasked)
    sent, received = [nothing], [nothing.reversed(n)]
    for perceiver, network in slices.items():
        answers = Answers.of(network)
        sent.append(Answers(*(keys[keys // n == perceiver] for keys in answers)))
        received.append(Answers(*(keys[keys % n == perceiver] for keys in answers)))
    row, column = (Answers(*map(np.concatenate, zip(*x, strict=True))) for x in (sent, received))
    if rule in ("row", "column"):
        return (row if rule == "row" else column).on(nodes, directed=True)
    return row.combined(column, rule).on(nodes, nodes.directed)


def consensus(slices: Sequence[Network], threshold: float) -> Network:
    """The ties that at least a share of those who answered about the dyad report."""
    nodes = slices[0]
    ties = dyad_keys(np.concatenate([one.ties for one in slices]), nodes.n_nodes)
    gaps = dyad_keys(np.concatenate([one.unobserved for one in slices]), nodes.n_nodes)
    keys, which = np.unique(np.concatenate([ties, gaps]), return_inverse=True)
    votes, silent = (np.bincount(x, minlength=len(keys)) for x in np.split(which, [len(ties)]))
    asked = len(slices) - silent
    agreed = votes / np.maximum(asked, 1) >= threshold
    return Answers(keys[agreed], keys[asked == 0]).on(nodes, nodes.directed)
