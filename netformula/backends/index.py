"""One table of the terms of every kind of model."""

import pandas as pd

from netformula.backends.ergm.constraints import CONSTRAINTS
from netformula.backends.ergm.terms import TERMS
from netformula.backends.events.terms import EVENT_TERMS

REGISTRIES = {"ergm": TERMS, "constraint": CONSTRAINTS, "rem": EVENT_TERMS}


def terms(search: str | None = None) -> pd.DataFrame:
    """All terms by name, or those whose row holds the text ``search``, in any case.

    ``model`` is "ergm" (also for `tergm`), "constraint" (for its ``constraints=``) or "rem".
    """
    tables = {model: registry.table(search) for model, registry in REGISTRIES.items()}
    return pd.concat(tables, names=["model"]).reset_index("model")
