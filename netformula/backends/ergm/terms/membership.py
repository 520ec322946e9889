"""What a term can know when its network is one of several that share a model."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from netformula.backends.ergm.terms.context import Context
from netformula.data.network import Network
from netformula.errors import FormulaError
from netformula.formula import Attribute, Quoted
from netformula.formula.attributes import collapse
from netformula.formula.syntax import Node
from netformula.formula.values import Collapsed

# Which reading of an attribute it is, in the order that the terms make them, and its name.
Reading = tuple[int, str]


_SUMMARIES = {
    *("mean", "median", "sd", "var", "sum", "min", "max"),
    *("quantile", "rank", "scale", "poly"),
}


class NeedsEarlierWaves(FormulaError):
    """A term looks further back than the network has a history."""


@dataclass(frozen=True)
class LinearModel:
    """Predictors of a coefficient, with a row for each member. Those left out have zeros."""

    names: list[str]
    matrix: np.ndarray
    offset: np.ndarray | None

    @cached_property
    def is_grouping(self) -> bool:
        """Whether each member takes one of the coefficients as it is, or none."""
        indicators = np.isin(self.matrix, (0, 1)).all() and (self.matrix.sum(axis=1) <= 1).all()
        return bool(indicators and self.names and self.offset is None)

    @cached_property
    def is_constant(self) -> bool:
        return self.is_grouping and bool(self.matrix.all())


@dataclass(frozen=True)
class Member:
    """One network of a model. A wave has the ties of ``earlier`` ones, the latest first."""

    network: Network
    label: str  # as in "Network 3"
    place: int  # among the networks as they were given
    earlier: tuple[np.ndarray, ...] = ()


@dataclass(frozen=True, kw_only=True)
class MemberContext(Context):
    """Attributes get the levels in ``pooled``, and ``readings`` records their own values."""

    member: Member
    predictors: Any  # the model's `Predictors`
    pooled: Mapping[Reading, Attribute]
    readings: dict[Reading, Attribute] = field(default_factory=dict)

    def attribute(self, spec: Any, rows: Any = None) -> Attribute:
        if isinstance(spec, Collapsed):
            own = collapse(self.attribute(spec.attribute, rows), spec)
        else:
            own = super().attribute(spec, rows)
            self._note_summaries(spec)
        reading = len(self.readings), own.name
        self.readings[reading] = own
        return replace(own, pooled=self.pooled.get(reading))

    def numbers(self, spec: Any, rows: Any = None, hint: str = "") -> list[Attribute]:
        self._note_summaries(spec)
        return super().numbers(spec, rows, hint)

    def _note_summaries(self, spec: Any) -> None:
        if isinstance(spec, Quoted) and any(map(_depends_on_others, spec.node.walk())):
            self.note(
                f"{spec.node} is worked out within each network. To put all on one scale, compute "
                "it beforehand as an attribute."
            )


def _depends_on_others(node: Node) -> bool:
    """Whether a call's value for one node depends on the other nodes' values."""
    if node.kind != "call":
        return False
    if node.value == "cut":
        return any(type(each.value) is int for each in node.arguments[1:2])  # a number of classes
    return node.value in _SUMMARIES


def as_member(context: Context, term: str, temporal: bool) -> MemberContext:
    """The context of a term that means nothing on a network by itself."""
    if not isinstance(context, MemberContext) or (temporal and not context.member.earlier):
        use = (
            "nf.tergm(formula, [wave1, wave2, ...])" if temporal else "nf.ergm(formula, [networks])"
        )
        raise FormulaError(
            f"{term} is for a model of several {'waves' if temporal else 'networks'}: {use}."
        )
    network, whole = context.network, context.member.network
    if temporal and not (network.kind == whole.kind and network.ids.equals(whole.ids)):
        raise FormulaError(
            f"{term} cannot go inside an operator that changes the nodes or the direction. Put "
            "that operator inside Form, Persist, Diss, Cross or Change."
        )
    return context
