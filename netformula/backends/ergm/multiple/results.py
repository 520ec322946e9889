"""Fitted models of several networks, and of waves."""

from __future__ import annotations

from typing import TYPE_CHECKING

from netformula.backends.ergm.results import ERGMResults

if TYPE_CHECKING:
    from netformula.backends.ergm.multiple.pooled import PooledERGM
    from netformula.backends.ergm.multiple.temporal import TemporalERGM


class PooledERGMResults(ERGMResults):
    title = "Pooled exponential-family random graph model"
    model: PooledERGM


class TemporalERGMResults(PooledERGMResults):
    title = "Temporal exponential-family random graph model"
    method_labels = {"exact": "CMLE", "mcmle": "MCMC-CMLE", "mple": "CMPLE"}
    model: TemporalERGM
