"""Compile a user's change statistic into a kernel like those of the built-in terms."""

import inspect
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import types
from numba.core.errors import NumbaError, UnsupportedBytecodeError
from numba.extending import intrinsic, overload_method

from netformula.backends.ergm import graph
from netformula.backends.ergm.graph import IN, OUT, Graph
from netformula.backends.ergm.statistic import kernel
from netformula.backends.ergm.structs import Floats, Longs, Matrix, Struct, numba_type
from netformula.compilation import helper
from netformula.errors import FormulaError

_GRAPH = numba_type(Graph)
_INLINED: dict[str, Any] = {
    "forceinline": True,
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}


@helper
def _node(g: Graph, i: int) -> int:
    if i < 0 or i >= g.n_nodes:
        raise IndexError
    return i


# What ``g`` offers, under networkx's names.
METHODS: dict[str, Callable[..., Any]] = {
    "has_edge": lambda g, i, j: graph.has_edge(g, _node(g, i), _node(g, j)),
    "neighbors": lambda g, i: graph.neighbors(g, _node(g, i), OUT),
    "successors": lambda g, i: graph.neighbors(g, _node(g, i), OUT),
    "predecessors": lambda g, i: graph.neighbors(g, _node(g, i), IN),
    "out_degree": lambda g, i: graph.degree(g, _node(g, i), OUT),
    "in_degree": lambda g, i: graph.degree(g, _node(g, i), IN),
    "degree": lambda g, i: (
        graph.degree(g, _node(g, i), OUT) + g.directed * graph.degree(g, _node(g, i), IN)
    ),
    "shared_partners": lambda g, i, j: graph.shared_partners(g, _node(g, i), OUT, _node(g, j), IN),
}


def _offer(name: str, method: Callable[..., Any]) -> None:
    def typed(g: Any, *nodes: Any) -> Any:
        return method if g == _GRAPH else None

    typed.__signature__ = inspect.signature(method)  # type: ignore[attr-defined]
    overload_method(type(_GRAPH), name, jit_options=_INLINED)(typed)


for _name, _method in METHODS.items():
    _offer(_name, _method)


@intrinsic
def _fields(typing_context: Any, struct: Any) -> Any:
    """A struct's fields as a tuple."""
    result = types.Tuple([field.type for field in struct.fields.values()])

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = [
            context.get_getattr(struct, name)(context, builder, struct, arguments[0], name)
            for name in struct.fields
        ]
        return context.make_tuple(builder, result, values)

    return result(struct), generate


class Compiled(NamedTuple):
    change: kernel
    arguments: type[Struct]
    size: int  # the number of statistics


def takes_graph(function: Callable[..., Any]) -> bool:
    return next(iter(inspect.signature(function).parameters)) == "g"


def compiled(function: Callable[..., Any], values: list[Any]) -> tuple[kernel, Struct, int]:
    """The kernel, its parameters and the number of statistics, for these arguments.

    Where the function raises, the changes are NaN.
    """
    change, arguments, size = _compile(function, tuple(map(_kind, values)), _outside(function))
    return change, arguments(**{f"a{k}": value for k, value in enumerate(values)}), size


def _kind(value: Any) -> Any:
    if not isinstance(value, np.ndarray):
        return type(value)
    return Matrix if value.ndim == 2 else Longs if value.dtype.kind == "i" else Floats


def _outside(function: Callable[..., Any]) -> str:
    """numba freezes the variables that a function reads, and in a notebook they change."""
    import joblib

    codes, names = [function.__code__], set()
    for code in codes:
        codes += filter(inspect.iscode, code.co_consts)
        names |= set(code.co_names)
    read = [function.__globals__.get(name) for name in sorted(names)]
    read += [cell.cell_contents for cell in function.__closure__ or ()]
    frozen = int | float | str | tuple | np.generic | np.ndarray
    return joblib.hash([value if isinstance(value, frozen) else id(value) for value in read])


@lru_cache(maxsize=64)
def _compile(function: Callable[..., Any], kinds: tuple[Any, ...], outside: str) -> Compiled:
    fields = {f"a{k}": kind for k, kind in enumerate(kinds)}
    arguments: Any = type("Arguments", (Struct,), {"__annotations__": fields})
    skipped = 0 if takes_graph(function) else 1
    signature = (_GRAPH, types.int64, types.int64, *map(numba_type, kinds))[skipped:]
    try:
        own = numba.njit(signature, boundscheck=True, **_INLINED)(function)
    except (NumbaError, UnsupportedBytecodeError) as error:
        raise FormulaError(_explained(function, error)) from None
    returned = own.nopython_signatures[0].return_type
    several = isinstance(returned, types.BaseTuple)
    parts = list(returned) if several else [returned]
    if not parts or not all(
        isinstance(x, types.Integer | types.Float | types.Boolean) for x in parts
    ):
        raise FormulaError(
            f"{function.__name__} must return a number, or a tuple of numbers, on every path."
        )

    def change(g: Graph, i: int, j: int, p: arguments, out: Floats) -> None:
        try:
            _store(own(*((g, i, j)[skipped:] + _fields(p))), out)
        except Exception:
            for k in range(len(out)):
                out[k] = np.nan

    change.__module__ = "__main__"  # so that it stays out of the package's cache
    return Compiled(kernel(change), arguments, len(parts))


@intrinsic
def _store(typing_context: Any, result: Any, out: Any) -> Any:
    """Write a number, or a tuple of numbers of any types, at the start of an array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        several = isinstance(result, types.BaseTuple)
        data = context.make_array(out)(context, builder, arguments[1]).data
        for k, kind in enumerate(result if several else [result]):
            value = builder.extract_value(arguments[0], k) if several else arguments[0]
            place = builder.gep(data, [context.get_constant(types.int64, k)])
            builder.store(context.cast(builder, value, kind, types.float64), place)
        return context.get_dummy_value()

    return types.void(result, out), generate


def _explained(function: Callable[..., Any], error: Exception) -> str:
    lines = re.sub(r"\x1b\[[\d;]*m", "", str(error)).splitlines()
    lines = [line for line in lines if line.strip() and not line.startswith("Failed in")]
    places = re.findall(r"line (\d+):", "\n".join(lines))
    cause = re.sub(r"Graph_\w+", "g", "".join(lines[:1]).strip())
    if "Resolution failure" in cause:
        cause = "A method is given the wrong number or kind of arguments."
    place = f" at line {places[-1]}" if places else ""
    return (
        f"{function.__name__} cannot be compiled{place}: {cause}\n"
        "A term may use numbers, loops, arrays, math and numpy, functions marked with numba.njit, "
        f"and g.{', g.'.join(METHODS)}."
    )
