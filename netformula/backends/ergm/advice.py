"""Say why a Monte Carlo fit failed, and what to try instead."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from netformula.backends.ergm.mcmle import SearchFailed
from netformula.errors import DegeneracyError, EstimationError, listing

if TYPE_CHECKING:
    from netformula.backends.ergm.model import ERGM

# Counts that grow without a brake, and the damped terms that measure the same thing.
_DAMPED = {
    "triangle": "gwesp",
    "ttriple": "gwesp",
    "kstar": "gwdegree",
    "istar": "gwidegree",
    "ostar": "gwodegree",
    "b1star": "gwb1degree",
    "b2star": "gwb2degree",
    "twopath": "gwdsp",
}


def explain(model: ERGM, failure: SearchFailed, partial: Any) -> EstimationError:
    suspects = listing(np.array(model.exog_names)[failure.suspects])
    if failure.trouble == "boundary":
        return EstimationError(
            f"There is no finite, unique estimate for {suspects}. In networks simulated near the "
            "data these statistics do not vary, determine one another, or never pass their "
            "observed values. Remove one of them.",
            partial,
        )
    seen = {
        "runaway": f"a simulated network ran away to {failure.n_ties:,} ties, where the data have "
        f"{sum(part.network.n_edges for part in model.parts):,}",
        "stuck": "the chains stay for long in networks of very different kinds, and do not mix",
        "decay": "the likelihood keeps rising with the decay",
        "unfinished": "the simulated statistics never settled around the observed ones",
    }[failure.trouble]
    return DegeneracyError(
        f"The model looks degenerate: {seen}. The terms involved are {suspects}. {_cure(model)}",
        partial,
    )


def _cure(model: ERGM) -> str:
    if (model.parts[0].shapes & ~model.offsets).any():
        return "Fix the decay, as in gwesp(0.5, fixed=TRUE)."
    swaps = [
        f"{_DAMPED[name]}(0.25, fixed=TRUE) in place of {term}"
        for term in model.terms
        for name in _DAMPED
        if term.name.startswith(name)
    ]
    if swaps:
        return f"Try {' and '.join(swaps)}."
    return "Try a smaller decay, and add the attributes that ties cluster by, as with nodematch."
