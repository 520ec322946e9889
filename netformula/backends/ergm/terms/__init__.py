"""The terms of random graph models, a file a family. Importing a file registers its terms."""

from netformula.backends.ergm import operators  # noqa: F401
from netformula.backends.ergm.terms import (  # noqa: F401
    covariates,
    degrees,
    differences,
    diversity,
    mixing,
    nodal,
    partners,
    paths,
    ratios,
    reciprocity,
    several,
    temporal,
    triads,
    two_mode,
)
from netformula.backends.ergm.terms.context import TERMS, Context

__all__ = ["TERMS", "Context"]
