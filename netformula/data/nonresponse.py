"""The dyads that go unobserved when some nodes do not answer."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from netformula.data.dyads import between
from netformula.errors import DataError, require_choice

if TYPE_CHECKING:
    from netformula.data.network import Network


def respondents(attributes: pd.DataFrame) -> np.ndarray | None:
    column = attributes.get("respondent")
    if column is not None and column.dtype != bool:
        raise DataError(
            "The nodes have a column 'respondent' that is not True or False, and that name is "
            "kept for who answered the survey. Rename or convert it in the node table."
        )
    return None if column is None else column.to_numpy()


def silent_nodes(network: Network, ids: Any) -> np.ndarray:
    """A mask of these nodes and of the earlier non-respondents."""
    earlier = network.respondents()
    silent = np.zeros(network.n_nodes, dtype=bool) if earlier is None else ~earlier
    silent[network.positions(ids)] = True
    return silent


def lost_dyads(network: Network, silent: np.ndarray, partners_report: bool) -> np.ndarray:
    require_choice("partners_report", partners_report, [False, True])
    if partners_report and network.kind != "undirected":
        raise DataError("partners_report is for undirected networks with one mode.")
    everyone, quiet = np.arange(network.n_nodes), np.flatnonzero(silent)
    if not network.n_first:
        return between(quiet, quiet if partners_report else everyone)
    first, second = np.split(everyone, [network.n_first])
    lost = [between(first[silent[first]], second), between(first, second[silent[second]])]
    return np.concatenate(lost)
