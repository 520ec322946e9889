"""How far perceived networks lie from a reference: in ties, and in a model's statistics."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from netformula.data.dyads import among
from netformula.data.network import Network
from netformula.errors import DataError, NetformulaError, require_choice


def tie_errors(seen: Network, truth: Network, per_dyad: int) -> dict[str, float]:
    """A row of `CognitiveStructure.accuracy`. A wrong dyad counts ``per_dyad`` times."""
    sizes = {"edges": seen.n_edges, "triangles": _triangles(seen)}
    seen, truth = _on_shared_dyads(seen, truth)
    both = int(among(seen.ties, truth.ties, seen.n_nodes).sum())
    invented, missed = seen.n_edges - both, truth.n_edges - both
    absent = truth.n_dyads - len(truth.unobserved) - truth.n_edges
    return sizes | {
        "false_positives": invented * per_dyad,
        "false_negatives": missed * per_dyad,
        "jaccard": _share(both, both + invented + missed),
        "false_positive_rate": _share(invented, absent),
        "false_negative_rate": _share(missed, truth.n_edges),
    }


def statistic_errors(
    statistics: Callable[[Network], pd.Series], slices: Iterable[Network], truth: Network
) -> pd.DataFrame:
    whole, rows = statistics(truth), []
    for network in slices:
        seen, masked = _on_shared_dyads(network, truth)
        reference = whole if masked.n_edges == truth.n_edges else statistics(masked)
        rows.append(statistics(seen) - reference)
    return pd.DataFrame(rows)


def covering_set(errors: pd.DataFrame, coverage: Any, norm: str) -> dict[str, Any]:
    """Arguments of `nf.robust` for the least sets of one shape that hold shares of the rows."""
    require_choice("norm", norm, ["l2", "box"])
    shares = np.atleast_1d(coverage)
    if shares.dtype.kind not in "iuf" or not (shares.size and ((shares > 0) & (shares <= 1)).all()):
        raise NetformulaError(
            "coverage is a share of the perceivers, above 0 and at most 1, or several such: "
            f"not {coverage!r}."
        )
    sizes = np.sqrt((errors**2).mean())
    sizes = sizes[sizes > 0]
    if sizes.empty:
        raise DataError("Every slice has the network's statistics, so no tolerance is needed.")
    distances = np.linalg.norm(errors[sizes.index] / sizes, 2 if norm == "l2" else np.inf, axis=1)
    levels = np.unique(np.quantile(distances, shares.ravel(), method="inverted_cdf"))
    # Rounded up, so that the set still holds its perceivers and report[tolerance] can be typed.
    levels = np.unique(np.ceil(levels * 100) / 100).tolist()
    tolerance = levels if np.ndim(coverage) else levels[0]
    return {"tolerance": tolerance, "terms": sizes.to_dict(), "unit": "absolute", "norm": norm}


def _on_shared_dyads(seen: Network, truth: Network) -> tuple[Network, Network]:
    return seen.with_unobserved(truth.unobserved), truth.with_unobserved(seen.unobserved)


def _share(count: int, total: int) -> float:
    return count / total if total else np.nan


def _triangles(network: Network) -> int:
    """With direction these are the transitive and the cyclic triples, as in the term."""
    ties = network.adjacency()
    paths = ties @ ties
    transitive, cyclic = int((paths * ties).sum()), int((paths * ties.T).sum()) // 3
    return transitive + cyclic if network.directed else transitive // 6
