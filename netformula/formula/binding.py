"""Match a call's arguments to a Python function's parameters, by R's rules."""

import inspect
from collections.abc import Sequence
from inspect import Parameter

from netformula.errors import FormulaError, did_you_mean

from .syntax import Node, as_text


def r_name(parameter: str) -> str:
    """``sign_action`` is R's ``sign.action``, and ``from_`` its ``from``."""
    return parameter.rstrip("_").replace("_", ".")


def signature_text(name: str, parameters: Sequence[Parameter]) -> str:
    """A signature as it is typed in a formula."""

    def show(parameter: Parameter) -> str:
        if parameter.kind in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD):
            return "..."
        typed = parameter.name.rstrip("_")
        if parameter.default is inspect.Parameter.empty:
            return typed
        default = parameter.default
        return f'{typed}="{default}"' if isinstance(default, str) else f"{typed}={as_text(default)}"

    shown = dict.fromkeys(map(show, parameters))
    return f"{name}({', '.join(shown)})" if shown else name


def bind(
    name: str,
    parameters: Sequence[Parameter],
    arguments: Sequence[Node],
    keywords: Sequence[str | None],
) -> tuple[dict[str, Node], list[Node]]:
    """Exact names first, then unique prefixes, then positions.

    Returns the arguments by parameter, and those that are left for ``*args``.
    """

    def usage() -> str:
        return f" The form is {signature_text(name, parameters)}."

    kinds = {parameter.kind for parameter in parameters}
    named = {
        r_name(parameter.name): parameter
        for parameter in parameters
        if parameter.kind not in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
    }
    pairs = list(zip(keywords, arguments, strict=True))
    given = [(keyword, node) for keyword, node in pairs if keyword is not None]
    bound: dict[str, Node] = {}
    for keyword, node in sorted(given, key=lambda pair: r_name(pair[0]) not in named):
        spelled = r_name(keyword)
        if spelled in named:
            targets = [named[spelled].name]
        elif Parameter.VAR_KEYWORD in kinds:
            targets = [keyword]
        else:
            targets = [p.name for key, p in named.items() if spelled and key.startswith(spelled)]
            targets = [target for target in targets if target not in bound] or targets[:1]
        if not targets:
            nearest = did_you_mean(keyword, (p.name.rstrip("_") for p in named.values()))
            raise node.span.error(f"{name} has no argument {keyword!r}.{nearest}{usage()}")
        if len(targets) > 1:
            raise node.span.error(f"{keyword!r} could mean {' or '.join(targets)}. Spell it out.")
        if targets[0] in bound:
            raise node.span.error(f"The argument {targets[0].rstrip('_')} is given twice.")
        bound[targets[0]] = node
    unnamed = [node for keyword, node in pairs if keyword is None]
    for parameter in named.values():
        if unnamed and parameter.name not in bound and parameter.kind != Parameter.KEYWORD_ONLY:
            bound[parameter.name] = unnamed.pop(0)
    if unnamed and Parameter.VAR_POSITIONAL not in kinds:
        raise unnamed[0].span.error(f"{name} is given too many arguments.{usage()}")
    for parameter in named.values():
        if parameter.name not in bound and parameter.default is Parameter.empty:
            raise FormulaError(f"{name} needs the argument {parameter.name.rstrip('_')}.{usage()}")
    return bound, unnamed


def split_positional(
    parameters: Sequence[Parameter], values: dict[str, object], rest: Sequence[object]
) -> list[object]:
    """Where ``*args`` is in use, move the values before it out of ``values`` and put it last."""
    leading = [p.name for p in parameters if p.kind == Parameter.POSITIONAL_OR_KEYWORD]
    return [*(values.pop(name) for name in leading), *rest] if rest else []
