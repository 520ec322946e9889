"""Terms that compare a numeric attribute between a tie's ends."""

from typing import Any

import numpy as np

from netformula.backends.ergm.graph import Graph
from netformula.backends.ergm.statistic import Dyadic, Statistic, kernel
from netformula.backends.ergm.structs import Floats, Struct
from netformula.backends.ergm.terms.arguments import number
from netformula.backends.ergm.terms.context import TERMS, Context
from netformula.errors import FormulaError, require_choice
from netformula.formula import as_text

_CATEGORIES = "For categories, use nodematch or nodemix."
# What a positive and a negative difference are multiplied by.
_ACTIONS = {"identity": (1, 1), "abs": (1, -1), "posonly": (1, 0), "negonly": (0, 1)}
_DIRECTIONS = {"t-h": 1, "tail-head": 1, "b1-b2": 1, "h-t": -1, "head-tail": -1, "b2-b1": -1}


class Difference(Struct, forward=True):
    values: Floats
    positive: float
    negative: float
    power: float
    cutoff: float  # where it is not negative, the differences up to it are counted


@kernel
def _difference_change(g: Graph, i: int, j: int, p: Difference, out: Floats) -> None:
    gap = p.values[i] - p.values[j]
    gap *= p.positive if gap > 0 else p.negative
    if p.cutoff >= 0:
        out[0] += gap <= p.cutoff
    elif p.power == 1:
        out[0] += gap
    elif p.power == 2:
        out[0] += gap * gap
    else:
        out[0] += gap**p.power if p.power else np.sign(gap)


def _difference(
    context: Context, name: str, values: np.ndarray, action: str, power: float, cutoff: float = -1
) -> Statistic:
    with np.errstate(over="ignore"):
        if not np.isfinite(np.ptp(values) ** power):
            raise FormulaError("The differences are too large at this power. Rescale them.")
    positive, negative = _ACTIONS[action]
    parameters = Difference(
        values=values, positive=positive, negative=negative, power=power, cutoff=cutoff
    )
    # Without direction the earlier node is the tail, so the values alone do not decide.
    by_dyad = context.network.kind == "undirected" and action != "abs"
    return Statistic([name], _difference_change, parameters, dyadic=Dyadic((values,), (), by_dyad))


def _power_text(power: float) -> str:
    return "" if power == 1 else as_text(power)


@TERMS.term("absdiff")
def absdiff(context: Context, attr: Any, pow: float = 1) -> Statistic:
    """The sum over ties of the absolute difference in an attribute, to a power."""
    x, power = context.one_number(attr, _CATEGORIES), number("pow", pow, 0)
    if not power:
        raise FormulaError('pow must be above 0. diff(attr, 0, sign.action="abs") counts any gap.')
    return _difference(context, f"absdiff{_power_text(power)}.{x.name}", x.values, "abs", power)


@TERMS.term("diff")
def diff(
    context: Context, attr: Any, pow: float = 1, dir: str = "t-h", sign_action: str = "identity"
) -> Statistic:
    """The sum over ties of the tail's value less the head's, to a power; at power 0, its sign."""
    x, power = context.one_number(attr, _CATEGORIES), number("pow", pow, 0)
    require_choice("dir", dir, list(_DIRECTIONS))
    require_choice("sign.action", sign_action, list(_ACTIONS))
    if not power.is_integer() and sign_action in ("identity", "negonly"):
        raise FormulaError('A fractional pow needs sign.action="abs" or "posonly".')
    parts = [sign_action * (sign_action != "identity"), dir * (sign_action != "abs"), x.name]
    name = ".".join([f"diff{_power_text(power)}", *filter(None, parts)])
    return _difference(context, name, _DIRECTIONS[dir] * x.values, sign_action, power)


@TERMS.term("smalldiff")
def smalldiff(context: Context, attr: Any, cutoff: float) -> Statistic:
    """The number of ties whose ends differ in an attribute by at most ``cutoff``."""
    x, cutoff = context.one_number(attr, _CATEGORIES), number("cutoff", cutoff, 0)
    return _difference(context, f"smalldiff.{x.name}{as_text(cutoff)}", x.values, "abs", 1, cutoff)
