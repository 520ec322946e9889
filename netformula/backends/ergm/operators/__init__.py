"""Operators: terms that are made of other terms. Importing a file registers its operators."""

# Some terms are built from operators, so their package must be the first to load.
from netformula.backends.ergm import terms  # noqa: F401
from netformula.backends.ergm.operators import (  # noqa: F401
    arithmetic,
    coefficients,
    filters,
    interactions,
    labels,
    subgraphs,
)
