"""Terms that count the stars of a two-mode network by the levels of their centre and ends."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import comb

from netformula.backends.ergm.graph import OUT, Graph, has_edge, neighbors
from netformula.backends.ergm.statistic import Statistic, kernel
from netformula.backends.ergm.structs import Floats, IntMatrix, Ints, Struct
from netformula.backends.ergm.terms.arguments import counts, number, require_few, selection
from netformula.backends.ergm.terms.context import TERMS, Context
from netformula.backends.ergm.terms.roles import FIRST, SECOND, TWO_MODE, Classes, Role
from netformula.backends.ergm.terms.weights import tabulate
from netformula.compilation import helper
from netformula.errors import FormulaError
from netformula.formula import select

_FEWER = "Choose fewer levels."


class Stars(Struct, forward=True):
    codes: Ints  # of the centres in one mode, and of the ends in the other
    centre_first: bool
    n_end_classes: int
    slots: IntMatrix
    steps: Floats  # what one more adds, by count


@helper
def _centre_and_end(i: int, j: int, p: Stars) -> tuple[int, int]:
    return (i, j) if p.centre_first else (j, i)


@kernel
def _like_ends_change(g: Graph, i: int, j: int, p: Stars, out: Floats) -> None:
    """A weight of the number of a centre's neighbours in one class."""
    centre, end = _centre_and_end(i, j, p)
    if min(p.codes[i], p.codes[j]) >= 0 and p.slots[p.codes[centre], p.codes[end]] >= 0:
        count = 0
        for k in neighbors(g, centre, OUT):
            count += p.codes[k] == p.codes[end]
        out[p.slots[p.codes[centre], p.codes[end]]] += p.steps[count]


@kernel
def _like_centres_change(g: Graph, i: int, j: int, p: Stars, out: Floats) -> None:
    """A weight of the number of centres in one class that two like ends share."""
    centre, end = _centre_and_end(i, j, p)
    if min(p.codes[i], p.codes[j]) >= 0:
        for k in neighbors(g, centre, OUT):
            if p.codes[k] == p.codes[end]:
                count = 0
                for other in neighbors(g, end, OUT):
                    count += p.codes[other] == p.codes[centre] and has_edge(g, k, other)
                out[p.slots[p.codes[centre], p.codes[end]]] += p.steps[count]


@kernel
def _two_star_change(g: Graph, i: int, j: int, p: Stars, out: Floats) -> None:
    centre, end = _centre_and_end(i, j, p)
    if min(p.codes[i], p.codes[j]) >= 0:
        row = p.codes[centre] * p.n_end_classes + p.codes[end]
        for k in neighbors(g, centre, OUT):
            if p.codes[k] >= 0 and p.slots[row, p.codes[k]] >= 0:
                out[p.slots[row, p.codes[k]]] += 1


def _stars(
    context: Context,
    names: Sequence[str],
    change: kernel,
    role: Role,
    classes: tuple[Classes, Classes],
    slots: np.ndarray,
    weight: Callable[[np.ndarray], Any] = np.abs,
) -> Statistic:
    """``role`` is the centres', and ``classes`` are the centres' and the ends'."""
    centres, ends = classes
    parameters = Stars(
        codes=np.maximum(centres.codes, ends.codes),
        centre_first=role is FIRST,
        n_end_classes=len(ends.labels),
        slots=slots,
        steps=np.diff(tabulate([""], context.network.n_nodes, weight).table[:, 0]),
    )
    return Statistic(names, change, parameters, lower=0)


def _chosen(names: list[str], levels: Any) -> tuple[list[str], np.ndarray]:
    """The chosen names, and each name's place among them or -1."""
    chosen = select(names, levels, "statistic")
    places = np.full(len(names), -1)
    places[chosen] = np.arange(len(chosen))
    return [names[k] for k in chosen], places


def _nodematch(
    context: Context, role: Role, attr: Any, diff: bool, levels: Any, discounts: Any, by: Any
) -> Statistic:
    alpha, beta = (number(name, discounts[name], 0, 1) for name in ("alpha", "beta"))
    if alpha != 1 and beta != 1:
        raise FormulaError("Set alpha or beta, not both.")
    context.require_attribute(attr)
    ends, centres = role.classes(context, attr, levels), role.other.classes(context, by)
    require_few(len(ends.labels) * len(centres.labels), _FEWER)
    stems = (ends if diff else ends.merged()).named(f"{role.prefix}nodematch")
    names = [f"{stem}.{label}" if label else stem for stem in stems for label in centres.labels]
    down, across = np.indices((len(centres.labels), len(ends.labels)))
    slots = down + diff * across * len(centres.labels)

    def weight(count: np.ndarray) -> np.ndarray:
        if alpha != 1:
            return (count > 0) * count**alpha
        return (count > 1) * count * np.abs(count - 1) ** beta / 2

    change = _like_ends_change if alpha == 1 else _like_centres_change
    return _stars(context, names, change, role.other, (centres, ends), slots, weight)


@TERMS.term("b1nodematch", kinds=TWO_MODE, instead="nodematch")
def b1nodematch(
    context: Context,
    attr: Any,
    diff: bool = False,
    keep: Any = None,
    alpha: float = 1,
    beta: float = 1,
    byb2attr: Any = None,
    levels: Any = None,
) -> Statistic:
    """The two-paths between like first-mode nodes, discounted by pair (alpha) or by tie (beta)."""
    discounts = {"alpha": alpha, "beta": beta}
    return _nodematch(context, FIRST, attr, diff, selection(levels, keep=keep), discounts, byb2attr)


@TERMS.term("b2nodematch", kinds=TWO_MODE, instead="nodematch")
def b2nodematch(
    context: Context,
    attr: Any,
    diff: bool = False,
    keep: Any = None,
    alpha: float = 1,
    beta: float = 1,
    byb1attr: Any = None,
    levels: Any = None,
) -> Statistic:
    """The two-paths between like second-mode nodes, discounted by pair (alpha) or by tie (beta)."""
    levels, discounts = selection(levels, keep=keep), {"alpha": alpha, "beta": beta}
    return _nodematch(context, SECOND, attr, diff, levels, discounts, byb1attr)


def _pair_places(size: int) -> np.ndarray:
    """For two classes in either order, their place in R's list of pairs: 11, 12, 22, 13, ..."""
    low, high = np.sort(np.indices((size, size)), axis=0)
    return high * (high + 1) // 2 + low


def _register(role: Role) -> None:
    centred = f"centred on {role.nodes}"

    @TERMS.term(
        f"{role.prefix}starmix",
        kinds=TWO_MODE,
        meaning=f"The k-stars {centred} whose ends are alike, by the levels of centre and ends.",
    )
    def starmix(context: Context, k: int, attr: Any, base: Any = None, diff: bool = True) -> Any:
        context.require_attribute(attr)
        size = counts("k", number("k", k), 1)[0]
        centres, ends = role.classes(context, attr), role.other.classes(context, attr)
        shape = len(centres.labels), len(ends.labels)
        require_few(shape[0] * shape[1], _FEWER)
        names, places = centres.named(f"{role.prefix}starmix.{size:.0f}"), np.indices(shape)[0]
        if diff:
            order: Any = "F" if role is FIRST else "C"  # the first mode's level runs fastest
            cells = [[f"{name}.{label}" for label in ends.labels] for name in names]
            names = np.ravel(cells, order).tolist()
            places = np.arange(len(names)).reshape(shape, order=order)
        names, slots = _chosen(names, selection(None, base))
        classes, slots = (centres, ends), slots[places]
        return _stars(
            context, names, _like_ends_change, role, classes, slots, lambda d: comb(d, size).round()
        )

    @TERMS.term(
        f"{role.prefix}twostar",
        kinds=TWO_MODE,
        meaning=f"The two-stars {centred}, by the levels of the centre and of both ends.",
    )
    def twostar(
        context: Context,
        b1attr: Any,
        b2attr: Any = None,
        base: Any = None,
        b1levels: Any = None,
        b2levels: Any = None,
        levels2: Any = None,
    ) -> Statistic:
        context.require_attribute(b1attr)
        first = FIRST.classes(context, b1attr, b1levels)
        second = SECOND.classes(context, b1attr if b2attr is None else b2attr, b2levels)
        centres, ends = (first, second) if role is FIRST else (second, first)
        stems, size = centres.named(f"{role.prefix}twostar"), len(ends.labels)
        require_few(len(stems) * size**2, _FEWER)
        pairs = [
            f"{low}.{high}" for k, high in enumerate(ends.labels) for low in ends.labels[: k + 1]
        ]
        everything = [f"{stem}.{ends.name}.{pair}" for pair in pairs for stem in stems]
        names, slots = _chosen(everything, selection(levels2, base))
        places = _pair_places(size) * len(stems) + np.arange(len(stems))[:, None, None]
        slots = slots[places].reshape(-1, size)
        return _stars(context, names, _two_star_change, role, (centres, ends), slots)


_register(FIRST)
_register(SECOND)


@TERMS.term("coincidence", kinds=TWO_MODE)
def coincidence(context: Context, levels: Any = None, active: float = 0) -> Statistic:
    """For each pair of second-mode nodes, how many first-mode nodes they share.

    ``active`` keeps the pairs that share more than so many in the observed network.
    """
    network = context.network
    size = SECOND.count(network)
    require_few(size**2, "Use b2dsp or gwb2dsp.")
    low, high = np.triu_indices(size, 1)
    ties = sparse.csr_array(network.adjacency()[:, SECOND.rows(network)])
    if number("active", active, 0) > 0 and levels is None:
        levels = (ties.T @ ties).toarray()[low, high] > active
    everything = [f"coincidence.{a + 1}.{b + 1}" for a, b in zip(low, high, strict=True)]
    names, places = _chosen(everything, levels)
    slots = np.full((size, size), -1)
    slots[low, high] = slots[high, low] = places
    ends = Classes("", [""] * size, SECOND.spread(network, np.arange(size), -1))
    classes = FIRST.classes(context, None), ends
    return _stars(context, names, _two_star_change, FIRST, classes, slots)
