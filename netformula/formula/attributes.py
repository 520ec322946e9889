"""Read node attributes as a term names them: a name, several, ``~expr`` or a callable."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd

from netformula.data.columns import PLAIN
from netformula.data.ids import match_ids
from netformula.errors import DataError, FormulaError, did_you_mean, listing

from .evaluation import Quoted
from .levels import select, sort_levels
from .syntax import as_text
from .values import AsIs, Collapsed, Extreme, Function, numbers, vector

Rows = slice | np.ndarray | None


@dataclass(frozen=True, eq=False)
class Attribute:
    """One value for each node that was read, and the name that statistics give it.

    Where several networks share a model, ``pooled`` holds the values of all, and sets the levels.
    """

    name: str
    values: Any  # an array or a pandas Categorical
    pooled: "Attribute | None" = None

    @cached_property
    def levels(self) -> list[Any]:
        return self.pooled.levels if self.pooled else sort_levels(self.values)

    def select(self, selection: Any = None) -> list[Any]:
        """The levels that R's ``levels=selection`` keeps."""
        values = (self.pooled or self).values
        return [self.levels[k] for k in select(self.levels, selection, values=values)]

    def codes(self, levels: list[Any] | None = None) -> np.ndarray:
        """Each node's position among the levels, or -1 where its level is not one of them."""
        places = {level: k for k, level in enumerate(self.levels if levels is None else levels)}
        found = map(places.get, vector(self.values).tolist(), repeat(-1))
        return np.fromiter(found, np.int64, len(self.values))


def node_attribute(
    nodes: pd.DataFrame, spec: Any, rows: Rows = None, *, ids: Any = None
) -> Attribute:
    """A categorical attribute of the nodes at ``rows``. Several are pasted together with dots.

    ``ids`` names the nodes (by default the index does). A callable is given the table.
    """
    if isinstance(spec, Collapsed):
        return collapse(node_attribute(nodes, spec.attribute, rows, ids=ids), spec)
    name, columns = _read(nodes, spec, rows, ids)
    if len(columns) == 1:
        return Attribute(name, columns[0].values)
    arrays = [vector(column.values) for column in columns]
    if {array.dtype.kind for array in arrays} in ({"b", "i"}, {"b", "f"}, {"b", "i", "f"}):
        arrays = [numbers(array) if array.dtype == bool else array for array in arrays]  # as in R
    parts = zip(*arrays, strict=True)
    return Attribute(name, vector([".".join(map(as_text, row)) for row in parts]))


def node_numbers(
    nodes: pd.DataFrame, spec: Any, rows: Rows = None, *, ids: Any = None, hint: str = ""
) -> list[Attribute]:
    """Numeric attributes, one for each column that ``spec`` names. ``hint`` is a cure for text."""
    attributes = []
    for column in _read(nodes, spec, rows, ids)[1]:
        values = vector(column.values)
        if values.dtype == object:
            # One stray cell turns a column into text, and it is the one to show.
            levels = sorted(column.levels, key=lambda level: bool(PLAIN.fullmatch(str(level))))
            raise DataError(
                f"The attribute {column.name} is not numeric: it holds"
                f" {listing(map(repr, levels), most=3)}. {hint}".rstrip()
            )
        if (infinite := np.isinf(numbers(values))).any():
            where = _nodes_at(nodes, rows, ids, infinite)
            raise DataError(f"The attribute {column.name} is infinite for {where}.")
        attributes.append(Attribute(column.name, numbers(values)))
    return attributes


def _read(nodes: pd.DataFrame, spec: Any, rows: Rows, ids: Any) -> tuple[str, list[Attribute]]:
    positions = np.arange(len(nodes))[slice(None) if rows is None else rows]

    def by_id(value: Any) -> Any:
        return matched_by_id(value, nodes.index if ids is None else ids, positions)

    def require_complete(name: str, values: Any) -> None:
        if (absent := np.asarray(pd.isna(values))).any():
            raise DataError(
                f"The attribute {name} is missing for {_nodes_at(nodes, rows, ids, absent)}."
                " Fill in the values, give them a level of their own, or leave these nodes out."
            )

    if isinstance(spec, Quoted):
        used = [column for column in nodes.columns if column in spec.names()]
        if not spec.names() & {"is.na", "na.rm"}:
            for column in used:
                require_complete(column, nodes[column].iloc[positions])
        # R evaluates over all nodes. That gives nothing where the other nodes have no values.
        others = nodes[used].drop(index=nodes.index[positions])
        table = nodes.iloc[positions] if len(others) and others.isna().all().any() else nodes
        name = spec.left.text.strip('"') if spec.left else spec.text
        spec = replace(spec, scope=spec.scope.converting(by_id))
        labelled = _columns(name, spec.substitute({".": nodes, ".nw": nodes}).evaluate(table))
    elif callable(spec):
        name = spec.name if isinstance(spec, Function) else getattr(spec, "__name__", "function")
        result = spec(nodes)
        labelled = _columns(
            name, result.loc[nodes.index] if _has_rows(result, nodes) else by_id(result)
        )
    elif isinstance(spec, AsIs):
        name = getattr(spec.value, "name", None) or "values"
        labelled = _columns(name, by_id(spec.value))
    else:
        names = _column_names(nodes, spec)
        name = ".".join(names)
        labelled = [pair for each in names for pair in _columns(each, nodes[each])]

    columns = []
    for label, values in labelled:
        if len(values) == 1:
            values = values[np.zeros(len(nodes), dtype=int)]
        if len(values) not in (len(nodes), len(positions)):
            raise FormulaError(f"{label} gives {len(values)} values for {len(positions)} nodes.")
        values = values[positions] if len(values) == len(nodes) else values
        require_complete(label, values)
        columns.append(
            Attribute(label, values if isinstance(values, pd.Categorical) else vector(values))
        )
    return name, columns


def _has_rows(result: Any, nodes: pd.DataFrame) -> bool:
    """Whether a function's result still has the table's index, in whatever order."""
    if not isinstance(result, pd.Series | pd.DataFrame) or result.index.name != nodes.index.name:
        return False
    return len(result) == len(nodes) and bool(nodes.index.isin(result.index).all())


def matched_by_id(value: Any, ids: Any, needed: Rows = None) -> Any:
    """A Series, DataFrame or dict that is labelled with the ids, in their order; else the value.

    If it covers only the nodes at ``needed``, so does the result.
    """
    if isinstance(value, dict) and value and all(map(pd.api.types.is_scalar, value.values())):
        table = pd.Series(value)
    elif isinstance(value, pd.Series | pd.DataFrame):
        table = value
        if table.index.name is None and table.index.equals(pd.RangeIndex(len(table))):
            return value
    else:
        return value
    if not table.index.is_unique or table.index.inferred_type not in ("string", "integer"):
        return value
    ids, needed = pd.Index(ids), slice(None) if needed is None else needed
    places = match_ids(ids, table.index)
    for rows in places, places[needed]:
        if (rows >= 0).all():
            return table.iloc[rows]
    # Whole numbers may be what is left of a table's row numbers, but text is meant as ids.
    if table.index.inferred_type == "string" and (places >= 0).any():
        lacking = listing(ids[needed][places[needed] < 0])
        raise DataError(f"These values are labelled with ids, but have none for {lacking}.")
    return value


def _column_names(nodes: pd.DataFrame, spec: Any) -> list[str]:
    names = [spec] if isinstance(spec, str) else spec
    if not (
        isinstance(names, list | np.ndarray)
        and len(names)
        and all(isinstance(name, str) for name in names)
    ):
        raise FormulaError(
            'Give an attribute by its name ("age"), as an expression (~log(age)) or as a function.'
        )
    for name in names:
        if name not in nodes.columns:
            raise FormulaError(
                f"There is no attribute {name!r}.{did_you_mean(name, nodes.columns)}"
                f" The attributes are {listing(nodes.columns, most=20) or 'none'}."
            )
    return list(names)


def _columns(name: str, result: Any) -> list[tuple[str, Any]]:
    if isinstance(result, pd.DataFrame) and result.shape[1]:
        named = all(isinstance(label, str) and label for label in result.columns)
        return [
            (str(label) if named else f"{name}.{k}", _columns(name, column)[0][1])
            for k, (label, column) in enumerate(result.items(), start=1)
        ]
    if isinstance(getattr(result, "dtype", None), pd.CategoricalDtype):
        return [(name, pd.Categorical(result))]
    try:
        array = vector(result)
    except (ValueError, OverflowError) as error:
        raise FormulaError(f"{name} does not give one value for each node.") from error
    plain = array.dtype != object or all(map(pd.api.types.is_scalar, array.flat))
    if not plain or not array.size or array.ndim > 2:
        raise FormulaError(f"{name} does not give one value for each node.")
    if array.ndim == 2 and array.shape[1] > 1:
        return [(f"{name}.{k}", column) for k, column in enumerate(array.T, start=1)]
    return [(name, array.ravel())]


def collapse(attribute: Attribute, spec: Collapsed) -> Attribute:
    """The attribute with its rarest levels merged."""
    everyone = (attribute.pooled or attribute).values
    rare = select(attribute.levels, Extreme(False, spec.count), values=everyone)
    values = vector(attribute.values).astype(object)
    values[np.isin(attribute.codes(), rare)] = spec.into
    if vector(values).dtype == object:
        values = np.array([as_text(value) for value in values])
    return Attribute(attribute.name, vector(values))


def _nodes_at(nodes: pd.DataFrame, rows: Rows, ids: Any, mask: np.ndarray) -> str:
    labels = np.asarray(nodes.index if ids is None else ids, dtype=object)
    return listing(labels[slice(None) if rows is None else rows][mask])
