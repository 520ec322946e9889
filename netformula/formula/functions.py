"""The R functions that a formula may use. Nothing else of R's runs."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from netformula.errors import FormulaError

from .levels import select, sort_levels
from .operators import (
    OPERATORS,
    aligned,
    arithmetic,
    index,
    member,
    negation,
    texts,
    whole,
    with_missing,
)
from .syntax import as_text
from .values import AsIs, Collapsed, Extreme, limit_length, numbers, simplify, vector

CONSTANTS: dict[str, Any] = {
    "pi": math.pi,
    **dict.fromkeys(("inf", "np.inf", "math.inf"), math.inf),
    "LARGEST": Extreme(largest=True),
    "SMALLEST": Extreme(largest=False),
    "letters": vector(list("abcdefghijklmnopqrstuvwxyz")),
    "LETTERS": vector(list("ABCDEFGHIJKLMNOPQRSTUVWXYZ")),
    ".Machine": {"double.eps": 2.0**-52},
}


def _nodes(network: Any) -> pd.DataFrame:
    return network if isinstance(network, pd.DataFrame) else network.nodes


def _outer(X: Any, Y: Any, FUN: str = "*") -> np.ndarray:
    limit_length(np.size(X) * np.size(Y) / 25)
    if FUN not in OPERATORS or FUN[0] in "[$":
        raise FormulaError('outer takes an operator in quotes, such as "-" or "==".')
    return OPERATORS[FUN](*np.meshgrid(vector(X), vector(Y), indexing="ij"))


def _list(*items: Any, **named: Any) -> Any:
    if items and named:
        raise FormulaError("Name all the elements or none of them.")
    return named or list(items)


def _combine(*items: Any, **named: Any) -> Any:
    plain = (str, int, float, np.ndarray, pd.Series, pd.Categorical, type(None))
    if named or not all(isinstance(item, plain) for item in items):
        return _list(*items, **named)
    parts = [vector(item).ravel(order="F") for item in items if item is not None]
    if not parts:
        return None
    limit_length(sum(map(len, parts)))
    flat = [item for part in parts for item in part.tolist()]
    if any(isinstance(item, str) for item in flat):
        return np.array([None if pd.isna(item) else as_text(item) for item in flat], dtype=object)
    return (
        vector(flat) if all(pd.isna(x) or isinstance(x, bool) for x in flat) else np.hstack(parts)
    )


def _seq(from_: Any = None, to: Any = None, by: Any = None, length_out: Any = None) -> np.ndarray:
    if length_out is not None:
        steps = np.arange(limit_length(length_out), dtype=float)
        if from_ is None or to is None:
            steps *= 1 if by is None else by
            start = 1 if from_ is None else from_
            return whole(start + steps if to is None else to - steps[::-1])
        if by is not None:
            raise FormulaError("seq takes only three of from, to, by and length.out.")
        return whole(from_ + (to - from_) / max(len(steps) - 1, 1) * steps)
    from_ = 1 if from_ is None else from_
    if to is None and by is not None:
        to = 1
    elif to is None:
        from_, to = 1, from_ if np.size(from_) == 1 else np.size(from_)
    step = (1 if to >= from_ else -1) if by is None else by
    if (to - from_) * step < 0 or step == 0:
        raise FormulaError(f"Steps of {step} do not lead from {from_} to {to}.")
    length = limit_length((to - from_) / step + 1 + 1e-10)
    return whole(from_ + step * np.arange(length, dtype=float))


def _range(*bounds: Any) -> np.ndarray:
    """R's ``range`` of one vector, or Python's of whole numbers."""
    if len(bounds) == 1 and np.size(bounds[0]) > 1:
        return np.array([numbers(bounds[0]).min(), numbers(bounds[0]).max()])
    limit_length(len(range(*bounds)))
    return np.arange(*bounds)


def _rep(x: Any, times: Any = 1, each: int = 1, length_out: Any = None) -> np.ndarray:
    counts = whole(numbers(times))
    limit_length(vector(x).size * max(each, 1) * max(1.0, numbers(times).mean()))
    array = np.repeat(vector(x), each)
    array = np.tile(array, counts[0]) if counts.size == 1 else np.repeat(array, counts)
    return array if length_out is None else np.resize(array, limit_length(length_out))


def _sort(x: Any, decreasing: bool = False) -> np.ndarray:
    order = {level: k for k, level in enumerate(sort_levels(x))}
    present = [item for item in vector(x).ravel().tolist() if item in order]
    return vector(sorted(present, key=order.__getitem__, reverse=bool(decreasing)))


def _matrix(data: Any, nrow: Any = None, ncol: Any = None, byrow: bool = False) -> np.ndarray:
    cells = vector(data).ravel(order="F")
    if nrow is None:
        nrow = math.ceil(cells.size / (ncol or 1))
    shape = limit_length(nrow), limit_length(math.ceil(cells.size / nrow) if ncol is None else ncol)
    size = limit_length(math.prod(shape))
    if not size or size % cells.size:
        raise FormulaError(
            f"{cells.size} values do not fill {shape[0]} rows by {shape[1]} columns."
        )
    return np.resize(cells, size).reshape(shape, order="C" if byrow else "F")


def bind_columns(names: list[str], columns: list[Any]) -> pd.DataFrame:
    """R's ``cbind``. A column without a name is labelled "", and ``attrs`` marks the result."""
    limit_length(max(map(np.size, columns)) * len(columns) / 100)
    length = max(len(vector(column)) for column in columns)
    frames = []
    for name, column in zip(names, columns, strict=True):
        array = vector(column)
        if len(array) not in (1, length):
            raise FormulaError(f"cbind needs columns of one length, not {len(array)} and {length}.")
        block = np.broadcast_to(array.reshape(len(array), -1), (length, array[:1].size))
        labels = getattr(column, "columns", [name] * block.shape[1])
        frames.append(pd.DataFrame(block, columns=labels))
    table = pd.concat(frames, axis=1)
    table.attrs["cbind"] = True
    return table


def _summary(statistic: Callable[[np.ndarray], Any], pooled: bool = False) -> Callable[..., Any]:
    def apply(x: Any, *more: Any, na_rm: bool = False) -> Any:
        if more and not pooled:
            raise FormulaError("This function takes one vector. Join values with c(...).")
        array = np.hstack([numbers(each).ravel() for each in (x, *more)])
        return statistic(array[~np.isnan(array)] if na_rm else array)

    return apply


def _quantile(x: Any, probs: Any = (0, 0.25, 0.5, 0.75, 1), na_rm: bool = False) -> Any:
    return (np.nanquantile if na_rm else np.quantile)(numbers(x), numbers(probs))


def _scale(x: Any, center: Any = True, scale: Any = True) -> np.ndarray:
    array = numbers(x)
    array = array - (np.nanmean(array, axis=0) if center is True else numbers(center))
    if scale is True:
        return array / np.sqrt(np.nansum(array**2, axis=0) / (np.isfinite(array).sum(axis=0) - 1))
    return array if scale is False else array / numbers(scale)


def _poly(x: Any, degree: int = 1, raw: bool = False) -> np.ndarray:
    array = numbers(x)
    if not 1 <= degree <= 20 or (not raw and degree >= len(np.unique(array))):
        raise FormulaError("degree must be at least 1, at most 20, and below the distinct values.")
    if raw:
        return np.vander(array, degree + 1, increasing=True)[:, 1:]
    q, r = np.linalg.qr(np.vander(array - array.mean(), degree + 1, increasing=True))
    return (q * np.sign(np.diag(r)))[:, 1:]


def _cut(
    x: Any, breaks: Any, labels: Any = None, include_lowest: bool = False, right: bool = True
) -> Any:
    """Without labels the classes are numbered, which is how R names their statistics."""
    if np.size(breaks) == 1:
        low, high = np.nanmin(numbers(x)), np.nanmax(numbers(x))
        breaks = np.linspace(low, high, limit_length(breaks + 1))
        breaks[[0, -1]] += np.array([-1, 1]) * (high - low) / 1000
    array, edges = numbers(x), np.sort(numbers(breaks))
    codes = np.searchsorted(edges, array, side="left" if right else "right")
    if include_lowest:
        codes[array == edges[0 if right else -1]] = 1 if right else len(edges) - 1
    codes[codes == len(edges)] = 0
    if labels is None or labels is False:
        return whole(np.where(codes > 0, codes, np.nan))
    if len(vector(labels)) != len(edges) - 1:
        raise FormulaError(f"cut needs {len(edges) - 1} labels, one for each interval.")
    return pd.Categorical.from_codes(codes - 1, vector(labels))


def _factor(x: Any, levels: Any = None, labels: Any = None) -> pd.Categorical:
    order = sort_levels(x) if levels is None else vector(levels).tolist()
    codes = pd.Index(texts(order)).get_indexer(pd.Index(texts(x)))
    return pd.Categorical.from_codes(codes, order if labels is None else vector(labels))


def _relevel(x: Any, ref: Any) -> pd.Categorical:
    levels = sort_levels(x)
    first = [levels[k] for k in select(levels, ref)]
    return _factor(x, first + [level for level in levels if level not in first])


def _as_numeric(x: Any) -> np.ndarray:
    if isinstance(x, pd.Categorical):
        return np.where(x.codes < 0, np.nan, x.codes + 1.0)
    return numbers([float(item) if isinstance(item, str) else item for item in vector(x)])


def _ifelse(test: Any, yes: Any, no: Any) -> np.ndarray:
    condition, a, b = aligned(numbers(test), yes, no)
    chosen = _combine(np.where(condition != 0, a, b)).reshape(condition.shape, order="F")
    return vector(with_missing(chosen, np.isnan(condition)))


def _paste(*parts: Any, sep: str = " ") -> np.ndarray:
    columns = [texts(part) for part in aligned(*parts)]
    widths = [max(map(len, column), default=0) + len(sep) for column in columns]
    limit_length(len(columns[0]) * sum(widths) / 100)
    return np.array([sep.join(row) for row in zip(*columns, strict=True)], dtype=object)


def _on_text(change: Callable[..., Any]) -> Callable[..., Any]:
    def apply(x: Any, *options: Any) -> np.ndarray:
        changed = np.array([change(text, *options) for text in texts(x)], dtype=object)
        return with_missing(changed, pd.isna(vector(x)))

    return apply


def _elementwise(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda x: function(numbers(x))


def _extreme(largest: bool) -> Callable[..., Extreme]:
    return lambda n=1: Extreme(largest, operator.index(simplify(whole(numbers(n)))))


_NUMPY_NAMES = "exp sqrt abs log2 log10 log1p expm1 floor trunc sign sin cos tan tanh".split()  # noqa: SIM905
FUNCTIONS: dict[str, Callable[..., Any]] = {
    **OPERATORS,
    **{name: _elementwise(getattr(np, name)) for name in _NUMPY_NAMES},
    "factor": _factor,
    "as.factor": lambda x: x if isinstance(x, pd.Categorical) else _factor(x),
    **dict.fromkeys(("as.numeric", "as.double"), _as_numeric),
    ":": lambda start, stop: _seq(start, stop),
    "%v%": lambda network, name: index(_nodes(network), name),
    "network.size": lambda x: len(_nodes(x)),
    "%n%": lambda network, name: index(network.covariates, name),
    "c": _combine,
    "list": _list,
    "I": AsIs,
    "seq": _seq,
    "seq_len": lambda n: np.arange(1, limit_length(n) + 1),
    "range": _range,
    "rep": _rep,
    "unique": lambda x: pd.unique(vector(x).ravel(order="F")),
    "sort": _sort,
    "setdiff": lambda x, y: pd.unique(vector(x)[~member(x, y)]),
    "outer": _outer,
    "xor": lambda x, y: OPERATORS["!="](negation(x), negation(y)),
    "nchar": lambda x: vector(_on_text(len)(x)),
    "rev": lambda x: vector(x)[::-1],
    "length": lambda x: vector(x).size,
    "matrix": _matrix,
    "as.matrix": lambda x: x,
    "rbind": lambda *rows: vector(bind_columns([""] * len(rows), [vector(r).T for r in rows])).T,
    "diag": lambda n: np.eye(n, limit_length(n * n) // n),
    "t": lambda x: x.T if isinstance(x, pd.DataFrame) else np.atleast_2d(vector(x).T),
    "log": lambda x, base=math.e: np.log(numbers(x)) / math.log(base),
    "ceiling": _elementwise(np.ceil),
    "round": lambda x, digits=0: np.round(numbers(x), digits),
    "pmin": arithmetic(np.minimum),
    "pmax": arithmetic(np.maximum),
    "mean": _summary(np.mean),
    "median": _summary(np.median),
    "sd": _summary(lambda x: np.std(x, ddof=1)),
    "var": _summary(lambda x: np.var(x, ddof=1)),
    "sum": _summary(np.sum, pooled=True),
    "min": _summary(np.min, pooled=True),
    "max": _summary(np.max, pooled=True),
    "quantile": _quantile,
    "rank": lambda x: pd.Series(numbers(x)).rank().to_numpy(),
    "scale": _scale,
    "poly": _poly,
    "cut": _cut,
    "relevel": _relevel,
    "ifelse": _ifelse,
    "which": lambda x: np.flatnonzero(numbers(x) == 1) + 1,
    "is.na": lambda x: pd.isna(vector(x)),
    "as.integer": lambda x: whole(np.trunc(_as_numeric(x))),
    "as.logical": lambda x: negation(negation(x)),
    "as.character": _on_text(str),
    "tolower": _on_text(str.lower),
    "toupper": _on_text(str.upper),
    "trimws": _on_text(str.strip),
    "substr": _on_text(lambda text, start, stop: text[max(start, 1) - 1 : stop]),
    "paste": _paste,
    "paste0": lambda *parts: _paste(*parts, sep=""),
    "LARGEST": _extreme(largest=True),
    "SMALLEST": _extreme(largest=False),
    "COLLAPSE_SMALLEST": lambda object, n, into: Collapsed(
        object, operator.index(n), vector(into).item()
    ),
}
