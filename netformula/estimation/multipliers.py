"""From `nf.robust`'s ``by_actor`` to a multiplier of each observation's tolerance."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..data.ids import locate, unique_ids
from ..errors import DataError, NetformulaError, listing
from .newton import Array


def multipliers(by_actor: Any, actors: Any, known: pd.Index) -> Array:
    """Each observation's multiplier, from a dict or Series by actor. Those left out have 1."""
    if not isinstance(by_actor, Mapping | pd.Series) or not len(by_actor):
        raise NetformulaError(
            "by_actor must name a column of multipliers, or be a dict or Series of them by actor, "
            f"as in {{'Ann': 2}}, not {by_actor!r:.80}."
        )
    given = pd.Series(by_actor)
    given = given[given.notna().to_numpy() | given.index.notna()]  # a table's empty rows
    values = np.ones(len(known))
    named = unique_ids(given.index, "argument by_actor")
    values[locate(named, known, "argument by_actor", "the actors")] = checked_multipliers(given)
    return values[locate(actors, known, "data")]


def checked_multipliers(given: pd.Series) -> Array:
    values = pd.to_numeric(given.astype(object), errors="coerce").to_numpy(float, na_value=np.nan)
    if (bad := ~(np.isfinite(values) & (values >= 0))).any():
        raise DataError(
            "The multipliers in by_actor must be numbers from 0 up, but there are "
            f"{listing(f'{value!r} at {label!r}' for label, value in given[bad].items())}. "
            'Decimal commas need read_csv(..., decimal=",").'
        )
    return values
