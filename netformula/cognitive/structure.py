"""Everyone's report of the ties among everyone."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import partial
from numbers import Real
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from netformula.cognitive import accuracy, aggregates
from netformula.data.ids import collect_ids, locate, unique_ids
from netformula.data.network import Network, as_network
from netformula.data.tables import checked_table, quoted
from netformula.errors import DataError, NetformulaError, require_choice
from netformula.reports import Report

if TYPE_CHECKING:
    from netformula.backends.ergm.model import ERGM
    from netformula.cognitive.fits import SliceFits
    from netformula.estimation.seeds import Seed

RULES = ["row", "column", "intersection", "union", "consensus"]
WHAT = "table of reports"


class CognitiveStructure:
    """A cognitive social structure: a network as each of its members perceives it.

    ``table`` has a row for each tie that a perceiver reports. ``perceivers`` lists all who
    answered, and is needed if one of them reported no tie at all: a node that is in neither is a
    non-respondent. The other arguments are those of `Network.from_edges`.
    """

    def __init__(
        self,
        table: pd.DataFrame,
        perceiver: Hashable = "perceiver",
        source: Hashable = "source",
        target: Hashable = "target",
        nodes: pd.DataFrame | None = None,
        *,
        directed: bool = True,
        perceivers: Iterable[Hashable] | None = None,
        node_id: Hashable = "id",
        covariates: Mapping[str, Any] | None = None,
        repeated: str = "error",
        loops: str = "error",
        weight: Hashable = None,
    ) -> None:
        ends = {"source": source, "target": target}
        table = checked_table(table, {"perceiver": perceiver, **ends}, WHAT)
        if len({perceiver, source, target}) < 3:
            raise DataError("perceiver, source and target must name three different columns.")
        listed = table[perceiver] if perceivers is None else _perceiver_ids(perceivers)
        if not len(listed):
            raise DataError(f"The {WHAT} has no rows.")
        ordered = nodes is not None
        if nodes is None:
            ids = collect_ids([listed, *(table[end] for end in (perceiver, source, target))], WHAT)
            nodes = pd.DataFrame({node_id: ids})
        blank = Network.from_edges(pd.DataFrame(), nodes, directed=directed, node_id=node_id)
        blank = blank._with_covariates(covariates, np.arange(blank.n_nodes) if ordered else None)
        positions = np.unique(locate(listed, blank.ids, "list of perceivers"))
        whose = locate(table.pop(perceiver), blank.ids[positions], WHAT, "the perceivers")
        bare = pd.DataFrame({"id": blank.ids})
        rules: dict[str, Any] = {"repeated": repeated, "loops": loops, "weight": weight, **ends}
        self._slices: dict[int, Network] = {}
        for number, position in enumerate(positions.tolist()):
            seen = Network.from_edges(table[whose == number], bare, directed=directed, **rules)
            self._slices[position] = blank.with_ties(seen.ties, seen.unobserved)

    @classmethod
    def from_adjacency(
        cls, matrices: Any, nodes: pd.DataFrame | None = None, *, directed: bool, **options: Any
    ) -> Self:
        """From a perceiver x source x target array, or a dict of matrices by perceiver.

        NaN is an answer that was not given, and a matrix of nothing else is a non-respondent's.
        The options are those of `Network.from_adjacency`.
        """
        by_id = isinstance(matrices, Mapping)
        if not (by_id or isinstance(matrices, Sequence) or np.ndim(matrices) == 3):
            raise DataError("Give a matrix for each perceiver: a 3-d array, a list or a dict.")
        seen = [
            Network.from_adjacency(matrix, nodes, directed=directed, **options)
            for matrix in (matrices.values() if by_id else matrices)
        ]
        if all(len(one.unobserved) == one.n_dyads for one in seen):
            raise DataError("The matrices hold no answer.")
        first = seen[0]
        if not by_id and len(seen) != first.n_nodes:
            raise DataError(
                f"There are {len(seen)} matrices for {first.n_nodes} nodes. Say whose they are "
                "with a dict: {perceiver: matrix}."
            )
        positions = first.positions(_perceiver_ids(matrices)) if by_id else range(len(seen))
        return cls._of(
            {
                int(position): _aligned(seen[number], first)
                for position, number in sorted(zip(positions, range(len(seen)), strict=True))
                if len(seen[number].unobserved) < first.n_dyads
            }
        )

    @classmethod
    def _of(cls, slices: dict[int, Network]) -> Self:
        structure = cls.__new__(cls)
        structure._slices = slices
        return structure

    @property
    def _any_slice(self) -> Network:
        return next(iter(self._slices.values()))

    @property
    def perceivers(self) -> pd.Index:
        """The ids of those who answered, in the order of the nodes."""
        return self._any_slice.ids[list(self._slices)].rename("perceiver")

    @property
    def nodes(self) -> pd.DataFrame:
        return self._any_slice.nodes

    @property
    def directed(self) -> bool:
        return self._any_slice.directed

    @property
    def slices(self) -> dict[Hashable, Network]:
        """Each perceiver's network, by id."""
        return dict(zip(self.perceivers.tolist(), self._slices.values(), strict=True))

    def slice(self, perceiver: Hashable) -> Network:
        """The network as one person perceives it."""
        (number,) = locate([perceiver], self.perceivers, "call", "the perceivers")
        return list(self._slices.values())[number]

    def symmetrize(self, rule: str = "union") -> Self:
        """Every slice without direction: a tie where it has either direction, or by
        ``"intersection"`` both."""
        require_choice("rule", rule, ["union", "intersection"])
        return self._of({k: aggregates.symmetrized(x, rule) for k, x in self._slices.items()})

    def aggregate(self, rule: str = "intersection", threshold: float | None = None) -> Network:
        """One network from all the reports.

        A tie from i to j is there if i reports it ("row"), if j does ("column"), if both do
        ("intersection"), if either does ("union"), or if at least the share ``threshold`` of the
        perceivers do ("consensus"; by default half). Rows and columns are always directed. A dyad
        is unobserved if answers that were not given would decide it.
        """
        require_choice("rule", rule, RULES)
        if rule != "consensus":
            if threshold is not None:
                raise NetformulaError('threshold is for rule="consensus".')
            return aggregates.local_aggregate(self._slices, rule)
        share = 0.5 if threshold is None else threshold
        if not (isinstance(share, Real) and 0 < share <= 1):
            raise NetformulaError(
                f"threshold is a share of the perceivers, above 0 and at most 1, not {share!r}."
            )
        return aggregates.consensus(list(self._slices.values()), float(share))

    def accuracy(self, net: Any = "intersection", pairs: str = "ordered") -> pd.DataFrame:
        """Each perceiver's errors against a network, or against the aggregate by a rule.

        False positives and negatives are counted over ordered pairs, as is usual for these data,
        so that a wrong undirected tie counts twice; ``pairs="unordered"`` counts it once. A dyad
        that is unobserved in either network is left out of the comparison.
        """
        require_choice("pairs", pairs, ["ordered", "unordered"])
        if pairs == "unordered" and self.directed:
            raise NetformulaError('pairs="unordered" is for ties without direction: symmetrize().')
        truth, per_dyad = self._reference(net), 1 + (pairs == "ordered" and not self.directed)
        rows = [accuracy.tie_errors(seen, truth, per_dyad) for seen in self._slices.values()]
        return pd.DataFrame(rows, self.perceivers)

    def deviations(self, formula: str, net: Any = "intersection") -> pd.DataFrame:
        """Each slice's statistics less those of a network, or of the aggregate by a rule."""
        from netformula.backends.ergm.observed import statistics

        measure, truth = partial(statistics, formula), self._reference(net)
        found = accuracy.statistic_errors(measure, self._slices.values(), truth)
        return found.set_axis(self.perceivers)

    def tolerances(
        self,
        model: ERGM,
        terms: Any = None,
        coverage: float | Sequence[float] = (0.25, 0.5, 0.75),
        norm: str = "l2",
    ) -> dict[str, Any]:
        """Keywords for ``nf.robust(model, **keywords)``, from the perceivers' own errors.

        Each statistic's size is the root mean square of the slices' deviations from the model's
        network. Each tolerance is the least multiple of these sizes that holds the deviations of a
        share ``coverage`` of the perceivers. ``terms`` and ``norm`` are as in `nf.robust`.
        """
        from netformula.backends.ergm.evaluation import Evaluator
        from netformula.robustness.wrapper import robust
        from netformula.sampling.studies import require_one_network

        require_one_network(model, "tolerances")
        if isinstance(terms, Mapping | pd.Series):
            raise NetformulaError("The sizes are estimated, so give terms as a list of names.")
        chosen, (part,) = list(robust(model, terms=terms).terms), model.parts

        def measure(network: Network) -> pd.Series:
            values = Evaluator(part.statistics, part.network, ties=network.ties).values
            return pd.Series(values @ part.jacobian(model.start), model.exog_names)[chosen]

        self._reference(part.network)  # It has the same nodes and kind of ties.
        slices = (_aligned(one, part.network) for one in self._slices.values())
        found = accuracy.statistic_errors(measure, slices, part.network)
        return accuracy.covering_set(found, coverage, norm)

    def fit(
        self,
        formula: str,
        net: Any = "intersection",
        *,
        method: str = "auto",
        seed: Seed = None,
        n_jobs: int | None = None,
        **options: Any,
    ) -> SliceFits:
        """Fit one random graph model to every slice, and to a network or the aggregate by a rule.

        The options are those of `nf.ergm`. A slice that has no estimate does not stop the others.
        """
        from netformula.backends.ergm.model import ergm
        from netformula.cognitive.fits import fit_slices

        model = ergm(formula, self._reference(net), **options)
        return fit_slices(model, self.slices, method, seed, n_jobs)

    def summary(self) -> Report:
        """Who answered, and how many ties the slices and the aggregates have."""
        first, sizes = self._any_slice, [one.n_edges for one in self._slices.values()]
        facts = {"Nodes": f"{first.n_nodes:,}", "Perceivers": f"{len(sizes):,}"}
        facts["Ties in a slice"] = f"{min(sizes):,} to {max(sizes):,}, median {np.median(sizes):g}"
        if len(silent := first.ids.delete(list(self._slices))):
            facts["Non-respondents"] = quoted(silent)
        found = {rule: self.aggregate(rule) for rule in RULES[0 if self.directed else 2 :]}
        table = pd.DataFrame(
            [(one.n_edges, len(one.unobserved)) for one in found.values()],
            pd.Index(found, name="aggregate"),
            ["ties", "unobserved dyads"],
        )
        return Report(f"Cognitive social structure, {first.kind}", table, (), facts)

    def _repr_html_(self) -> str:
        return self.summary().to_html()

    def __repr__(self) -> str:
        first = self._any_slice
        sizes = f"{first.n_nodes:,} nodes, {len(self._slices):,} perceivers"
        return f"<CognitiveStructure: {first.kind}, {sizes}>"

    def _reference(self, net: Any) -> Network:
        other = self.aggregate(net) if isinstance(net, str) else as_network(net)
        return _aligned(other, self._any_slice)


def _perceiver_ids(perceivers: Any) -> pd.Index:
    if isinstance(perceivers, str) or not isinstance(perceivers, Iterable):
        raise DataError(f"perceivers must be a list of ids, not {perceivers!r}.")
    return unique_ids(list(perceivers), "list of perceivers")


def _aligned(other: Network, like: Network) -> Network:
    """The ties of one network on the nodes, attributes and covariates of another."""
    if other.kind != like.kind:
        raise DataError(
            f"The network is {other.kind}, but the slices are {like.kind}. For ties without "
            'direction use css.symmetrize(), and the rule "intersection", "union" or "consensus".'
        )
    positions = locate(other.ids, like.ids, "network")
    if other.n_nodes < like.n_nodes:
        raise DataError(
            f"The network lacks the nodes {quoted(like.ids.delete(positions))}. Build it with "
            "nodes=css.nodes, so that it has the isolates too."
        )
    return like.with_ties(positions[other.ties], positions[other.unobserved])
