"""Make a term of a Python function that says what one tie adds to a statistic."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from netformula.backends.ergm.evaluation import Evaluator, require_numbers
from netformula.backends.ergm.extending.compiling import compiled, takes_graph
from netformula.backends.ergm.statistic import Dyadic, Move, Statistic
from netformula.backends.ergm.terms import TERMS, Context
from netformula.data.network import Network, is_network
from netformula.errors import FormulaError, NetformulaError, listing, require_choice
from netformula.formula import as_text
from netformula.formula.registry import Entry, OwnTerm
from netformula.formula.values import numbers, vector

MOST_NODES_WITH_MATRIX = 10_000  # 800 MB


def ergm_term(
    function: Callable[..., Any] | None = None,
    *,
    kinds: Iterable[str] | str = (),
    names: Sequence[str] | None = None,
    empty: Any = 0.0,
    moves: Iterable[Move] | Move = (),
) -> Any:
    """Mark ``function(g, i, j, ...)`` as a term, which a formula can then use by its name.

    The function returns what the absent tie i -> j would add to the statistic, or a tuple for
    several, which ``names`` labels. Without ``g`` the term is dyad-independent. It is compiled with
    numba. Each further argument comes from the formula: an attribute as an array by node (of level
    numbers, if it is text), a covariate as a matrix, a number as it is.

    ``kinds`` restricts it to "undirected", "directed" or "bipartite" networks. ``empty`` is its
    value without ties, or a function of the network that gives it. ``moves`` asks the sampler to
    propose "triadic" or "reciprocal" ties more often.
    """
    allowed, proposals = ((x,) if isinstance(x, str) else tuple(x) for x in (kinds, moves))
    for kind in allowed:
        require_choice("kinds", kind, ["undirected", "directed", "bipartite"])
    for move in proposals:
        require_choice("moves", move, ["triadic", "reciprocal"])

    def mark(function: Any) -> Any:
        _own_parameters(function)
        labels = (names,) if isinstance(names, str) else names
        function.own_term = _Definition(allowed, labels, empty, frozenset(proposals))
        return function

    return mark if function is None else mark(function)


def _own_parameters(function: Any) -> list[inspect.Parameter]:
    """Those that the formula gives."""
    if inspect.isfunction(function):
        parameters = list(inspect.signature(function).parameters.values())
        given = 3 if parameters and takes_graph(function) else 2
        plain = all(p.kind == p.POSITIONAL_OR_KEYWORD for p in parameters)
        if plain and [p.name for p in parameters[given - 2 : given]] == ["i", "j"]:
            return parameters[given:]
    raise NetformulaError(
        "A term is a Python function of (g, i, j), or of (i, j) if no other tie matters, and then "
        "of its own named arguments."
    )


@dataclass(frozen=True)
class _Definition(OwnTerm):
    kinds: tuple[str, ...]
    names: Sequence[str] | None
    empty: Any
    moves: frozenset[Any]

    def entry(self, registry: Any, name: str, function: Callable[..., Any]) -> Entry:
        if registry is not TERMS:
            raise FormulaError(f"{name} is a term of random graph models, not a {registry.noun}.")
        parameters = _own_parameters(function)

        def build(context: Context, /, **given: Any) -> Statistic:
            values = {p.name: given.get(p.name, p.default) for p in parameters}
            return self._statistic(context, name, function, values)

        first = inspect.Parameter("_", inspect.Parameter.POSITIONAL_ONLY)
        build.__signature__ = inspect.Signature([first, *parameters])  # type: ignore[attr-defined]
        return Entry(name, build, (), self.kinds, (), "", "")

    def _statistic(
        self, context: Context, name: str, function: Callable[..., Any], given: dict[str, Any]
    ) -> Statistic:
        read = [_argument(context, parameter, value) for parameter, value in given.items()]
        change, parameters, size = compiled(function, [value for _, value in read])
        stem = ".".join([name, *(label for label, _ in read if label)])
        suffixes = self.names or range(1, size + 1)
        empty = numbers(self.empty(context.network) if callable(self.empty) else self.empty)
        if len(suffixes) != size or empty.shape not in ((1,), (size,)):
            raise FormulaError(f"{name} returns {size} numbers, so names and empty need as many.")
        statistic = Statistic(
            [f"{stem}.{suffix}" for suffix in suffixes] if self.names or size > 1 else [stem],
            change,
            parameters,
            empty=np.resize(empty, size),
            dyadic=None if takes_graph(function) else Dyadic(by_dyad=True),
            moves=self.moves,
        )
        _require_consistent(name, statistic, context.network)
        return statistic


def _argument(context: Context, parameter: str, value: Any) -> tuple[str, Any]:
    """What an argument adds to the statistic's name, and what the function is given."""
    network = context.network
    if isinstance(value, int | float):
        return as_text(value), value if isinstance(value, float) else int(value)
    if isinstance(value, str) and value in network.covariates and value not in network.nodes:
        return value, _dense(network, network.covariates[value])
    if is_network(value) or len(getattr(value, "shape", ())) == 2:
        return "", _dense(network, network.align(value, parameter))
    if isinstance(value, np.ndarray) and value.dtype != object:
        return ".".join(map(as_text, value)) if len(value) < 5 else "", numbers(value)
    attribute = context.attribute(value)
    is_text = (
        isinstance(attribute.values, pd.Categorical) or vector(attribute.values).dtype == object
    )
    return attribute.name, attribute.codes() if is_text else numbers(attribute.values)


def _dense(network: Network, matrix: Any) -> np.ndarray:
    if network.n_nodes > MOST_NODES_WITH_MATRIX:
        raise FormulaError(
            f"A term of your own takes a covariate on at most {MOST_NODES_WITH_MATRIX:,} nodes."
        )
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def _require_consistent(name: str, statistic: Statistic, network: Network) -> None:
    """A true change statistic sums to the same value in whatever order the ties are added."""
    orders = network.ties, np.random.default_rng(0).permutation(network.ties)
    evaluators = [Evaluator([statistic], network, ties=ties) for ties in orders]
    first, second = (evaluator.values for evaluator in evaluators)
    require_numbers([statistic], np.array([first, second]))
    scale = np.abs(evaluators[0].changes(network.ties)).sum(axis=0)
    if (np.abs(first - second) > 1e-9 * (scale + np.abs(first))).any():
        raise FormulaError(
            f"{name} is not the change in a statistic: with the ties added in two orders it sums "
            f"to {listing(map(as_text, first))} and to {listing(map(as_text, second))}. It must "
            "count all that the tie i -> j adds, in every role that the tie can play."
        )
