"""Terms that count ties by their number of shared partners."""

import numpy as np

from netformula.backends.ergm.graph import IN, OUT, Graph, degree, has_edge, neighbors
from netformula.backends.ergm.graph import shared_partners as shared
from netformula.backends.ergm.statistic import Curve, Setup, Statistic, kernel
from netformula.backends.ergm.structs import Floats, Matrix, Struct
from netformula.backends.ergm.terms.context import TERMS, Context
from netformula.compilation import helper

# A partner of (u, v) is a neighbour of u on the first side and of v on the second.
_SIDES = {"OTP": (OUT, IN), "ITP": (IN, OUT), "OSP": (OUT, OUT), "ISP": (IN, IN)}


class Partners(Struct):
    first: int
    second: int
    weights: Matrix  # by number of partners and statistic


@helper
def _gain_partner(g: Graph, u: int, v: int, p: Partners, out: Floats) -> None:
    count = shared(g, u, p.first, v, p.second)
    for k in range(len(out)):
        out[k] += p.weights[count + 1, k] - p.weights[count, k]


@kernel
def _edgewise_change(g: Graph, i: int, j: int, p: Partners, out: Floats) -> None:
    count = shared(g, i, p.first, j, p.second)
    for k in range(len(out)):
        out[k] += p.weights[count, k]
    if not g.directed:
        if count:
            if degree(g, j, OUT) < degree(g, i, OUT):
                i, j = j, i
            for partner in neighbors(g, i, OUT):
                if has_edge(g, j, partner):
                    _gain_partner(g, i, partner, p, out)
                    _gain_partner(g, j, partner, p, out)
        return
    u, partner = (i, j) if p.first == OUT else (j, i)
    for v in neighbors(g, partner, 1 - p.second):
        if has_edge(g, u, v):
            _gain_partner(g, u, v, p, out)
    v, partner = (i, j) if p.second == OUT else (j, i)
    for u in neighbors(g, partner, 1 - p.first):
        if has_edge(g, u, v):
            _gain_partner(g, u, v, p, out)


def _geometric(decay: float, most: int) -> np.ndarray:
    """The weight of each count, and its derivative in the decay."""
    counts, ratio = np.arange(most + 1), -np.expm1(-decay)
    weights = np.exp(decay) * (1 - ratio**counts)
    return np.column_stack([weights, weights - counts * ratio ** np.maximum(counts - 1, 0)])


@TERMS.term("gwesp", aliases=["dgwesp"])
def gwesp(context: Context, decay: float = 0.5, fixed: bool = True, type: str = "OTP") -> Statistic:
    """Ties, weighted by their shared partners with diminishing returns."""
    first, second = _SIDES[type]
    most = context.network.n_nodes
    name = f"gwesp.{type}" if context.network.directed else "gwesp"
    moves = frozenset({"triadic"})
    if fixed:
        weights = Partners(first=first, second=second, weights=_geometric(decay, most)[:, :1])
        return Statistic([f"{name}.fixed.{decay}"], _edgewise_change, weights, lower=0, moves=moves)

    def parameters(setup: Setup) -> Partners:
        return Partners(first=first, second=second, weights=_geometric(setup.theta[1], most))

    names = [name, f"{name}.decay"]
    curve = Curve(
        names,
        eta=lambda theta: np.array([theta[0], 0.0]),
        jacobian=lambda theta: np.diag([1.0, theta[0]]),
        start=np.array([0.0, decay]),
        lower=np.array([-np.inf, 0.0]),
        shape=np.array([False, True]),
    )
    return Statistic(names, _edgewise_change, parameters, moves=moves, curve=curve)
