"""The formula language: R's syntax, read without ``eval``. It knows no model."""

from .attributes import Attribute, node_attribute, node_numbers
from .evaluation import Quoted
from .levels import select, sort_levels
from .registry import Registry
from .scope import Scope
from .syntax import as_text
from .terms import Formula, Term, parse, update

__all__ = [
    "Attribute",
    "Formula",
    "Quoted",
    "Registry",
    "Scope",
    "Term",
    "as_text",
    "node_attribute",
    "node_numbers",
    "parse",
    "select",
    "sort_levels",
    "update",
]
