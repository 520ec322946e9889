"""Compile with numba into a cache that cannot go stale.

numba notices a change to a function's own file, but not to a helper or a constant that it took
from another. So the name of each cache entry carries a digest of the function's module and of
every module with compiled code that this one imports from.
"""

import hashlib
import inspect
import os
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Annotated, Any, TypeVar, cast, get_origin

import numba
from numba import types

Function = TypeVar("Function", bound=Callable[..., Any])

CHECK_BOUNDS = os.environ.get("NETFORMULA_CHECK_BOUNDS") == "1"
OPTIONS: dict[str, Any] = {"error_model": "numpy", "boundscheck": CHECK_BOUNDS}

_compiled_modules = {__name__}


def holds_compiled_code(module: str) -> None:
    """Declare that a module's source ends up inside the compiled functions that import from it."""
    _compiled_modules.add(module)


@cache
def _digest(module: str) -> str:
    namespace = vars(sys.modules[module])
    origins = {
        value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", None)
        for value in namespace.values()
    }
    imported = sorted(_compiled_modules.intersection(origins) - {module})
    digest = hashlib.sha256(Path(namespace["__file__"]).read_bytes())
    digest.update(repr([CHECK_BOUNDS, *map(_digest, imported)]).encode())
    return digest.hexdigest()[:12]


def prepare_cache(function: Callable[..., Any]) -> bool:
    """Name a function's cache entry after its sources. Users' functions are not cached."""
    if not function.__module__.startswith("netformula."):
        return False
    holds_compiled_code(function.__module__)
    function.__qualname__ = f"{function.__name__}_{_digest(function.__module__)}"
    return True


def jit(function: Function) -> Function:
    """A function that Python calls: cached, and free of the interpreter lock."""
    compiler = numba.njit(
        cache=prepare_cache(function), nogil=True, no_cfunc_wrapper=True, **OPTIONS
    )
    return cast(Function, compiler(function))


def _widened(argument: Any) -> Any:
    argument = types.unliteral(argument)
    return types.int64 if isinstance(argument, types.Integer) and argument.signed else argument


def _internal(function: Function, inline: bool) -> Function:
    prepare_cache(function)
    # Counting references costs more than most of these functions, but numba needs it to return
    # an array.
    returned = function.__annotations__.get("return")
    dispatcher = numba.njit(
        forceinline=inline,
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
        _nrt=get_origin(returned) is Annotated,
        **OPTIONS,
    )(function)
    # Without this it is compiled again for each literal and each width of integer that it is given.
    typed_call = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, keywords: typed_call(
        tuple(map(_widened, args)), keywords
    )
    return cast(Function, dispatcher)


def helper(function: Function) -> Function:
    """A small function that only compiled code calls. It is inlined, and may not allocate."""
    return _internal(function, inline=True)


def subroutine(function: Function) -> Function:
    """A ``helper`` too large, or called from too many places, to inline."""
    return _internal(function, inline=False)
