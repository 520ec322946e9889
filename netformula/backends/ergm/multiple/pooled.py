"""One model for several independent networks."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import block_diag

from netformula.backends.ergm.constraints import sample_space
from netformula.backends.ergm.evaluation import Evaluator, starting_coefficients
from netformula.backends.ergm.model import ERGM
from netformula.backends.ergm.multiple.builder import (
    Builder,
    build_with_history,
    require_same_coefficients,
)
from netformula.backends.ergm.multiple.group import Group
from netformula.backends.ergm.multiple.results import PooledERGMResults
from netformula.backends.ergm.observation import checked_rates, describe_observation
from netformula.backends.ergm.part import Part
from netformula.backends.ergm.statistic import Statistic
from netformula.backends.ergm.terms.membership import MemberContext, NeedsEarlierWaves
from netformula.data.network import Network
from netformula.errors import FormulaError, listing
from netformula.formula import Scope, Term, parse

# Outside N(), R takes these of all the networks joined into one, which is not their sum.
_NOT_ADDITIVE = {"density", "meandeg", "degcor", "degcrossprod", "tripercent"}
_BY_POSITION = {"sender", "receiver", "sociality", "b1sociality", "b2sociality"}


class PooledERGM(ERGM):
    """`nf.ergm` of a list or dict of networks. There is a part for each of ``keys``."""

    results_class: type[Any] = PooledERGMResults
    key_name = "network"
    _counted = "Networks"

    def _group(self, data: Any) -> Group:
        return Group(data)

    def _build_parts(self, data: Any, scope: Scope) -> list[Part]:
        self.group = self._group(data)
        rates = checked_rates(self.misreport, *self.group.given)
        build, text = partial(self.build_part, rates=rates), f"{self.formula} {self.constraints}"
        self.builder, parts = build_with_history(self.group, scope, build, text)
        self._check(parts)
        ties = sum(part.network.n_edges for part in parts)
        seen = max(sum(p.network.n_dyads - len(p.network.unobserved) for p in parts), 1)
        parts = [
            replace(part, peer_ties=max([ties * part.network.n_dyads / seen, *map(len, m.earlier)]))
            for part, m in zip(parts, self.group.members, strict=True)
        ]
        self.notes += self.builder.notes + self.group.notes()
        self.notes += describe_observation([part.network for part in parts], rates)
        # Later builds need only what was read, not the caller's whole namespace.
        self.builder.scope = Scope(scope.used)
        self.builder.predictors.scope = self.builder.scope
        return parts

    def build_part(self, context: MemberContext, rates: tuple[float, float] | None = None) -> Part:
        statistics = context.build(self.terms)
        return Part(context.network, statistics, sample_space(self.constraints, context), rates)

    def _check(self, parts: list[Part]) -> None:
        """A coefficient must mean the same in every network."""
        members = self.group.members
        for term in self.terms:
            if term.name in _NOT_ADDITIVE and len(parts) > 1:
                raise term.error(f"To take {term.name} of each network, write N(~{term}).")
        positional = _BY_POSITION.intersection(names_in(self.terms))
        if positional and not all(p.network.ids.equals(parts[0].network.ids) for p in parts):
            raise FormulaError(
                f"{listing(sorted(positional))} has a coefficient for each position, but the "
                "networks do not have the same nodes in the same order. Use nodefactor, "
                f"nodeofactor or nodeifactor of {parts[0].network.node_id!r}, which go by id."
            )
        for member, part in zip(members, parts, strict=True):
            require_same_coefficients(parts[0], part, members[0].label, member.label)

    @property
    def networks(self) -> list[Network]:
        """The networks that are modelled, in the order of ``keys``."""
        return [part.network for part in self.parts]

    @property
    def keys(self) -> pd.Index:
        """The networks' names, or their places from 0 in the list that was given."""
        return pd.Index(self.group.keys, name=self.key_name, tupleize_cols=False)

    @property
    def facts(self) -> dict[str, object]:
        sizes = [network.n_nodes for network in self.networks]
        nodes = " to ".join(f"{size:,}" for size in sorted({min(sizes), max(sizes)}))
        ties = sum(network.n_edges for network in self.networks)
        kind = self.networks[0].kind
        facts: dict[str, object] = {
            self._counted: f"{len(sizes):,}, {kind}, of {nodes} nodes, {ties:,} ties in all"
        }
        return facts | ({"Constraints": self.constraints} if self.constraints else {})

    def monitored(self, formula: str, scope: Scope) -> list[list[Statistic]]:
        """For each part, the statistics of a formula that has no coefficients."""
        terms, scope = parse(formula).terms, Scope({**self.variables, **scope.variables})
        try:
            return Builder(self.group, scope, counts=True).each(lambda c: c.build(terms), formula)
        except NeedsEarlierWaves:
            raise FormulaError("These statistics look further back than the model does.") from None

    def statistics(self, formula: str | None = None) -> pd.DataFrame:
        """The statistics of each network: the model's, or those of another formula."""
        built = self.monitored(formula or self.formula, Scope.of_caller() if formula else Scope())
        return observed_table(self.networks, built).set_axis(self.keys)

    def assemble(self, networks: list[Network]) -> Any:
        named = self.group.names is not None
        return dict(zip(self.group.keys, networks, strict=True)) if named else networks

    def _data(self) -> Any:
        return self.group.data


def names_in(terms: Iterable[Term]) -> set[str]:
    """The names of some terms, and of all that is inside their arguments."""
    factors = [factor for term in terms for factor in term.factors or [term]]
    nodes = [node for term in factors for argument in term.arguments for node in argument.walk()]
    inner = {node.value for node in nodes if node.kind in ("name", "call")}
    return inner | {term.name for term in factors}


def columns_of(statistics: Sequence[Statistic]) -> tuple[list[str], np.ndarray]:
    """The statistics as R reports them, where each predictor of N() has one: names and matrix."""
    names, blocks = list[str](), []
    for each in statistics:
        if each.curve and each.curve.linear:
            names += each.curve.names
            blocks.append(each.curve.jacobian(starting_coefficients([each])))
        else:
            names += each.names
            blocks.append(np.eye(len(each.names)))
    return names, block_diag(*blocks)


def observed_table(networks: Sequence[Network], built: list[list[Statistic]]) -> pd.DataFrame:
    """A row for each network. A count that one is too small to have is zero there."""
    rows = []
    for network, statistics in zip(networks, built, strict=True):
        names, matrix = columns_of(statistics)
        rows.append(dict(zip(names, Evaluator(statistics, network).values @ matrix, strict=True)))
    return pd.DataFrame(rows).fillna(0.0)
