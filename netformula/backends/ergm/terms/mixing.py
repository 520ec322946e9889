"""Terms that count ties by the levels at their two ends."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from netformula.backends.ergm.graph import Graph
from netformula.backends.ergm.statistic import Dyadic, Statistic, kernel
from netformula.backends.ergm.structs import Floats, IntMatrix, Ints, Matrix, Struct
from netformula.backends.ergm.terms.arguments import (
    BUT_FIRST,
    counts,
    require_few,
    require_unused,
    selection,
)
from netformula.backends.ergm.terms.context import TERMS, Context
from netformula.backends.ergm.terms.roles import EITHER, FIRST, SECOND, Classes
from netformula.backends.ergm.terms.within import within
from netformula.errors import FormulaError
from netformula.formula import Quoted, as_text, select, sort_levels
from netformula.formula.values import numbers, vector

_FEWER = "Group the attribute's values into fewer levels."


class Match(Struct, forward=True):
    codes: Ints
    stride: int  # 0 where all levels count in one statistic


@kernel
def _match_change(g: Graph, i: int, j: int, p: Match, out: Floats) -> None:
    code = p.codes[i]
    out[max(code, 0) * p.stride] += (code == p.codes[j]) & (code >= 0)


def matching(classes: Classes, diff: bool = False, stem: str = "nodematch") -> Statistic:
    """The ties within a class: in all, or with ``diff`` for each."""
    names = (classes if diff else classes.merged()).named(stem)
    match = Match(codes=classes.codes, stride=diff)
    return Statistic(names, _match_change, match, dyadic=Dyadic((classes.codes,)))


def among_alike(
    context: Context, inner: Statistic, attr: Any, levels: Any, diff: bool = False
) -> Statistic:
    """One statistic of the ties within a level of ``attr``, if that is given."""
    if attr is None:
        require_unused("without attr", diff=diff, levels=levels)
        return inner
    test = matching(EITHER.classes(context, attr, levels), diff, inner.names[0])
    return within(context.network, inner, test, test.names)


@TERMS.term("nodematch", aliases=["match"])
def nodematch(
    context: Context, attr: Any, diff: bool = False, keep: Any = None, levels: Any = None
) -> Statistic:
    """The number of ties between nodes that share a level; with ``diff``, for each level."""
    context.require_attribute(attr)
    return matching(EITHER.classes(context, attr, selection(levels, keep=keep)), diff)


class Cells(Struct, forward=True):
    rows: Ints
    columns: Ints
    slots: IntMatrix
    values: Matrix
    both_ways: bool


@kernel
def _cell_change(g: Graph, i: int, j: int, p: Cells, out: Floats) -> None:
    out[p.slots[p.rows[i], p.columns[j]]] += p.values[p.rows[i], p.columns[j]]
    if p.both_ways:
        out[p.slots[p.rows[j], p.columns[i]]] += p.values[p.rows[j], p.columns[i]]


def by_cell(
    names: Sequence[str],
    rows: Classes,
    columns: Classes,
    slots: np.ndarray,
    values: Any = 1.0,
    both_ways: bool = False,
) -> Statistic:
    """A tie adds its cell's value to the statistic at the cell's slot, unless that is -1."""
    # The first row and column take the nodes that are in no class.
    cells = Cells(
        rows=rows.codes + 1,
        columns=columns.codes + 1,
        slots=np.pad(np.maximum(slots, 0), (1, 0)),
        values=np.pad(np.where(slots >= 0, values, 0.0), (1, 0)),
        both_ways=both_ways,
    )
    return Statistic(names, _cell_change, cells, dyadic=Dyadic((rows.codes, columns.codes)))


def choose_cells(
    rows: Classes, columns: Classes, levels2: Any, symmetric: bool, pattern: str = "{}.{}"
) -> tuple[list[str], np.ndarray]:
    """The names of the chosen cells, and each cell's place among them. R lists them by column."""
    shape = len(rows.labels), len(columns.labels)
    require_few(shape[0] * shape[1], _FEWER)
    across, down = np.nonzero(np.tri(*shape) if symmetric else np.ones(shape[::-1]))
    pairs = [(rows.labels[r], columns.labels[c]) for r, c in zip(down, across, strict=True)]
    labels = [pattern.format(*pair) for pair in pairs]
    table = vector(levels2) if isinstance(levels2, np.ndarray | pd.DataFrame) else np.empty(0)
    if table.ndim == 2 and table.dtype.kind in "bO":
        if table.shape != shape:
            raise FormulaError(f"A matrix for levels2 must be {shape[0]} x {shape[1]}.")
        levels2 = table[down, across]
    if table.ndim == 2 and table.dtype == object:
        groups = [
            None if pd.isna(group) else as_text(group) or label
            for group, label in zip(levels2, labels, strict=True)
        ]
        named = sort_levels([group for group in levels2 if not pd.isna(group) and group != ""])
        names = [*dict.fromkeys([*map(as_text, named), *filter(None, groups)])]
        places = pd.Index(names, dtype=object).get_indexer(groups)
    else:
        chosen = select([".".join(filter(None, pair)) for pair in pairs], levels2, "cell")
        names, places = [labels[k] for k in chosen], np.full(len(labels), -1)
        places[chosen] = np.arange(len(chosen))
    slots = np.full(shape, -1)
    slots[down, across] = places
    return names, np.maximum(slots, slots.T) if symmetric else slots


def _sides(
    context: Context, attrs: tuple[Any, Any], levels: tuple[Any, Any]
) -> tuple[Classes, Classes]:
    first, second = (FIRST, SECOND) if context.network.n_first else (EITHER, EITHER)
    return first.classes(context, attrs[0], levels[0]), second.classes(context, attrs[1], levels[1])


@TERMS.term("nodemix")
def nodemix(
    context: Context,
    attr: Any,
    base: Any = None,
    b1levels: Any = None,
    b2levels: Any = None,
    levels: Any = None,
    levels2: Any = BUT_FIRST,
) -> Statistic:
    """The number of ties for each pair of levels but the first."""
    context.require_attribute(attr)
    if context.network.n_first:
        require_unused("with two modes: use b1levels and b2levels", levels=levels)
    else:
        require_unused("with one mode: use levels", b1levels=b1levels, b2levels=b2levels)
        b1levels = b2levels = levels
    rows, columns = _sides(context, (attr, attr), (b1levels, b2levels))
    # As in R, base=0 still leaves out the first cell.
    levels2 = selection(levels2, base if base is not None and counts("base", base).any() else None)
    cells, slots = choose_cells(rows, columns, levels2, context.network.kind == "undirected")
    return by_cell([f"mix.{rows.name}.{cell}" for cell in cells], rows, columns, slots)


@TERMS.term("mm")
def mm(context: Context, attrs: Any, levels: Any = None, levels2: Any = -1) -> Statistic:
    """The cells of a mixing matrix, ``rows ~ columns``, or with a dot on one side its margins."""

    def halves(given: Any) -> tuple[Any, Any]:
        if not (isinstance(given, Quoted) and given.left):
            return given, given
        left, right = (
            None if half.text == "." else Quoted(half.node, half.scope)
            for half in (given.left, given)
        )
        return left, right

    def attribute(half: Any) -> Any:
        is_name = isinstance(half, Quoted) and half.node.kind == "constant"
        return half.evaluate() if is_name else half

    first, second = map(attribute, halves(attrs))
    context.require_attribute(second if first is None else first)
    rows, columns = _sides(context, (first, second), halves(levels))
    undirected = context.network.kind == "undirected"
    symmetric = undirected and (rows.name, rows.labels) == (columns.name, columns.labels)
    pattern = ",".join(
        side.name.replace("{", "{{").replace("}", "}}") + f"={{{place}}}" if side.name else "."
        for place, side in enumerate((rows, columns))
    )
    cells, slots = choose_cells(rows, columns, levels2, symmetric, pattern)
    names = [f"mm[{cell}]" for cell in cells]
    both_ways, values = undirected and not symmetric, np.ones(slots.shape)
    if both_ways and rows.name == columns.name:
        # A tie within a level counts once, whichever other levels the two sides keep.
        values[np.equal.outer(rows.labels, columns.labels)] = 0.5
    return by_cell(names, rows, columns, slots, values, both_ways)


@TERMS.term("attrcov")
def attrcov(context: Context, attr: Any, mat: Any) -> Statistic:
    """The sum over ties of a matrix's entry for the levels of their ends."""
    context.require_attribute(attr)
    rows, columns = _sides(context, (attr, attr), (None, None))
    values, shape = numbers(mat), (len(rows.labels), len(columns.labels))
    if values.shape != shape or not np.isfinite(values).all():
        raise FormulaError(
            f"mat must hold {shape[0]} x {shape[1]} finite numbers, for the levels of {rows.name}."
        )
    if context.network.kind == "undirected" and (values != values.T).any():
        raise FormulaError("In an undirected network mat must be symmetric.")
    return by_cell([f"attrcov.{rows.name}"], rows, columns, np.zeros(shape, dtype=int), values)


@TERMS.term("absdiffcat")
def absdiffcat(context: Context, attr: Any, base: Any = None, levels: Any = None) -> Statistic:
    """The number of ties at each nonzero absolute difference in an attribute."""
    context.one_number(attr, "For categories, use nodematch or nodemix.")
    attribute = context.attribute(attr)
    values = numbers(attribute.levels)
    require_few(len(values) ** 2, _FEWER)
    # 0.3 - 0.2 and 0.2 - 0.1 are one difference.
    digits = 12 - int(np.log10(np.abs(values).max() or 1))
    gaps = np.abs(values[:, None] - values).round(digits)
    options = np.unique(gaps[gaps > 0])
    chosen = options[select(options.tolist(), selection(levels, base), "difference")]
    slots = pd.Index(chosen).get_indexer(gaps.ravel()).reshape(gaps.shape)
    classes = Classes(attribute.name, [], attribute.codes())
    names = [f"absdiff.{attribute.name}.{as_text(gap)}" for gap in chosen]
    return by_cell(names, classes, classes, slots)
