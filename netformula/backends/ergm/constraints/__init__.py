"""Constraints on the networks that a model ranges over, in R's spelling."""

from netformula.backends.ergm.constraints import degrees, dyads  # noqa: F401
from netformula.backends.ergm.constraints.registry import CONSTRAINTS, sample_space

__all__ = ["CONSTRAINTS", "sample_space"]
