"""Linear models of a coefficient on what differs between networks, as in ergm.multi's N()."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from netformula.backends.ergm.terms.membership import LinearModel, Member
from netformula.data.columns import checked_column
from netformula.errors import DataError, FormulaError, listing
from netformula.formula import Attribute, Quoted, Scope, Term, as_text, select
from netformula.formula.syntax import Node
from netformula.formula.values import vector


class Predictors:
    """What is known of each member: ``columns``, shared attributes and the caller's vectors."""

    def __init__(
        self,
        members: Sequence[Member],
        columns: Mapping[str, Any],
        scope: Scope,
        names: list[Any] | None,
        n_given: int,
    ) -> None:
        self._members, self._columns, self.scope = members, columns, scope
        self._names, self._n_given = names, n_given
        self._places = np.array([member.place for member in members])
        self._known = set(columns)  # the names that have been read with a value for each member
        self.models: dict[str, LinearModel] = {}

    def row(self, member: Member) -> int:
        return int(member.place - self._places[0])

    def model(self, lm: Quoted | None, subset: Quoted | None, offset: Quoted | None) -> LinearModel:
        key = repr((lm, subset, offset))
        if key not in self.models:
            self.models[key] = self._model(lm, subset, offset)
        return self.models[key]

    def _model(
        self, lm: Quoted | None, subset: Quoted | None, offset: Quoted | None
    ) -> LinearModel:
        kept = np.arange(len(self._members))
        if subset is not None:
            chosen = vector(self._evaluate(subset.node, kept)).ravel()
            if chosen.dtype == bool:
                chosen = self._by_member(chosen, subset.node)
            keys = self._columns[".NetworkName"].tolist()
            kept = np.sort(np.array(select(keys, chosen, "network"), dtype=int))
            if not len(kept):
                raise FormulaError("subset leaves no network.")
        terms = replace(lm, node=_protected(lm.node)).terms() if lm and lm.text != "NULL" else []
        shifts = [term.arguments[0] for term in terms if term.name == "offset" and term.arguments]
        shifts += [offset.node] if offset else []
        names, values = self._design([term for term in terms if term.name != "offset"], kept)
        matrix, total = np.zeros((len(self._members), len(names))), np.zeros(len(self._members))
        matrix[kept] = values
        for node in shifts:
            shift = self._values(node, kept)
            if vector(shift).dtype == object:
                raise FormulaError(f"The offset {node} must be a number for each network.")
            total[kept] += vector(shift)
        return LinearModel(names, matrix, total if total.any() else None)

    def _design(self, terms: list[Term], kept: np.ndarray) -> tuple[list[str], np.ndarray]:
        """R's model matrix, under R's names."""
        intercept = not any(term.name == "0" for term in terms)
        products = [term.factors or (term,) for term in terms if term.name not in ("0", "1")]
        if not products:
            return ["1"] * intercept, np.ones((len(kept), int(intercept)))
        import patsy

        data, labels, wanted = {}, dict[str, str](), [patsy.INTERCEPT] * intercept
        keys: dict[str, str] = {}
        for factors in sorted(products, key=len):
            for factor in factors:
                key = keys.setdefault(str(factor), f"x{len(keys)}")
                node = Node(
                    "call" if factor.arguments else "name",
                    *(factor.name, factor.span, factor.arguments, factor.keywords),
                )
                if factor.arguments and factor.arguments[0].span == factor.span:
                    node = factor.arguments[0]  # as it was before `_protected`
                data[key], own = _coded(key, node, self._values(node, kept))
                labels |= own
            wanted.append(patsy.Term([patsy.LookupFactor(keys[str(f)]) for f in factors]))
        design = patsy.dmatrix(patsy.ModelDesc([], wanted), data, NA_action="raise")
        info, labels["Intercept"] = design.design_info, "1"
        order = np.concatenate([np.arange(design.shape[1])[info.term_slices[t]] for t in wanted])
        names = [":".join(labels[part] for part in info.column_names[k].split(":")) for k in order]
        return names, np.asarray(design)[:, order]

    def _values(self, node: Node, kept: np.ndarray) -> Any:
        """An expression's value for each kept member."""
        result = self._evaluate(node, kept)
        categorical = isinstance(getattr(result, "dtype", None), pd.CategoricalDtype)
        values = pd.Categorical(result) if categorical else np.atleast_1d(vector(result))
        if values.ndim == 2 and values.shape[1] == 1:
            values = values[:, 0]
        values = self._by_member(values, node)
        if values.ndim != 1 or len(values) not in (1, len(kept), len(self._members)):
            raise FormulaError(f"{node} must give one value for each of the {len(kept)} networks.")
        if len(values) != len(kept):
            values = values[kept * (len(values) > 1)]
        plain = vector(values)
        values = values if categorical else plain
        if (bad := pd.isna(plain) if plain.dtype == object else ~np.isfinite(plain)).any():
            where = listing(self._members[k].label for k in kept[bad])
            raise DataError(
                f"{node} is missing or infinite for {where}. Fill it in, or leave these out with "
                "subset=."
            )
        return values if categorical or plain.dtype != object else _checked_text(node, values)

    def _by_member(self, values: Any, node: Node) -> Any:
        """Values that were typed out may have an entry for a wave that is only history."""
        typed = self._known.isdisjoint(part.value for part in node.walk() if part.kind == "name")
        return self._own(values) if typed and len(values) == self._n_given else values

    def _own(self, values: Any) -> Any:
        """The members' entries, of one for each network given. A future wave takes the last."""
        return values.take(np.minimum(self._places, len(values) - 1), axis=0)

    def _evaluate(self, node: Node, kept: np.ndarray) -> Any:
        """As in R, it is over all the members, so that ``scale`` does not depend on the subset."""
        columns = dict(self._columns)
        names = {part.value for part in node.walk() if part.kind == "name"} - set(columns)
        tables = [member.network.nodes for member in self._members] if names else []
        for name in names:
            if any(name in tables[k] for k in kept) and f"${name}" not in str(node):
                columns[name] = self._shared(name, tables, kept)
            elif name in self.scope and self._is_per_network(value := self.scope[name]):
                columns[name] = self._own(self._by_name(name, value))
        self._known.update(columns)
        return Quoted(node, self.scope).evaluate(columns)

    def _is_per_network(self, value: Any) -> bool:
        if isinstance(value, pd.Series | pd.DataFrame):
            return True
        if isinstance(value, dict):
            return any(key in value for key in self._names or range(self._n_given))
        sized = isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim)
        return bool(sized) and len(value) == self._n_given

    def _by_name(self, name: str, value: Any) -> Any:
        """Named networks find their rows of a labelled table, whatever its order."""
        if isinstance(value, dict):
            keys = self._names or range(self._n_given)
            if lacking := [key for key in keys if key not in value]:
                raise DataError(
                    f"{name} has no entry for the networks {listing(map(repr, lacking))}."
                )
            value = [value[key] for key in keys]
        if not isinstance(value, pd.Series | pd.DataFrame):
            return vector(value)
        if self._names is not None and isinstance(value, pd.DataFrame):
            # Their names may still be in a column, as when a file was just read.
            for _, column in value.items():
                labelled = column.is_unique and pd.Index(self._names).isin(column).all()
                if labelled and value.index.equals(pd.RangeIndex(len(value))):
                    value = value.set_axis(pd.Index(column))
        if self._names is not None and value.index.is_unique:
            if (rows := value.index.get_indexer(pd.Index(self._names))).min() >= 0:
                return value.iloc[rows]
            if not value.index.equals(pd.RangeIndex(len(value))):
                lacking = [key for key, row in zip(self._names, rows, strict=True) if row < 0]
                raise DataError(
                    f"{name} has no row for the networks {listing(map(repr, lacking))}."
                )
        if len(value) != self._n_given:
            raise DataError(
                f"{name} has {len(value)} rows, but there are {self._n_given} networks."
            )
        return value

    def _shared(self, name: str, tables: list[pd.DataFrame], kept: np.ndarray) -> pd.Series:
        """Each member's one value of an attribute. Those that are not kept may lack it."""
        columns = {k: table[name] for k, table in enumerate(tables) if name in table}
        if lacking := [self._members[k].label for k in kept if k not in columns]:
            raise DataError(f"There is no attribute {name!r} in {listing(lacking)}.")
        shared = {k: column.iloc[:1] for k, column in columns.items() if len(column.unique()) == 1}
        if varied := [self._members[k].label for k in kept if k not in shared]:
            raise DataError(
                f"The attribute {name} varies within {listing(varied, most=3)}, so it does not "
                "describe a whole network. Give all its nodes one value, such as their mean."
            )
        return pd.concat(shared.values()).set_axis(list(shared)).reindex(range(len(tables)))


def _checked_text(node: Node, values: np.ndarray) -> np.ndarray:
    """Levels with one spelling each, and no column of numbers that a stray cell has made text."""
    column = checked_column(pd.Series(values, name=str(node), dtype=object), "networks")
    numeric = pd.to_numeric(column, errors="coerce").notna()
    if column.dtype.kind == "O" and numeric.mean() > 0.5 and str(node) != ".NetworkName":
        odd = f" but for {listing(map(repr, column[~numeric].unique()))}" * (not numeric.all())
        raise DataError(
            f"{node} holds numbers as text{odd}. Convert it with pandas.to_numeric, or if they are "
            f"labels write factor({node})."
        )
    return vector(column)


def _protected(node: Node) -> Node:
    """The formula with I() around each ``table$column``, which is not otherwise a term."""
    if node.is_operator("$", "[", "[["):
        return Node("call", "I", node.span, (node,), (None,))
    inner = tuple(map(_protected, node.arguments))
    return replace(node, arguments=inner) if node.kind == "operator" else node


def _coded(key: str, node: Node, values: Any) -> tuple[Any, dict[str, str]]:
    """A factor as patsy takes it, and R's name for each that patsy may give its columns."""
    if not isinstance(values, pd.Categorical) and values.dtype.kind in "iuf":
        return values.astype(float), {key: str(node)}
    attribute = Attribute(str(node), values)
    if len(attribute.levels) < 2:
        raise FormulaError(f"{node} is the same for all the networks. Leave it out.")
    names = {
        f"{key}[{contrast}{k}]": f"{node}{as_text(level)}"
        for k, level in enumerate(attribute.levels)
        for contrast in ("", "T.")
    }
    return pd.Categorical(attribute.codes()), names
