"""The terms of event models. Importing a family's module registers its terms."""

from . import attributes, counts, covariates, growth, recency, relevent, shifts, triads
from .context import EVENT_TERMS, Context

__all__ = [
    "EVENT_TERMS",
    "Context",
    "attributes",
    "counts",
    "covariates",
    "growth",
    "recency",
    "relevent",
    "shifts",
    "triads",
]
