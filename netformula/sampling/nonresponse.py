"""Whether a fit reproduces how often respondents and non-respondents are tied."""

from typing import Any

import numpy as np
import pandas as pd

from netformula.backends.ergm.postfit.simulation import draws_by_part, simulating
from netformula.backends.ergm.results import ERGMResults
from netformula.data.dyads import among, canonical
from netformula.data.network import Network
from netformula.errors import DataError, NetformulaError
from netformula.estimation.arguments import require_count
from netformula.estimation.seeds import Seed, generator
from netformula.sampling.studies import require_one_network

_STATUS = ["respondent", "non-respondent"]


def tie_rates(fit: Any, nsim: int = 400, seed: Seed = None) -> pd.DataFrame:
    """The percentage of dyads that are tied, by whether each end responded: observed and fitted.

    ``lower`` and ``upper`` bound the middle 95% of ``nsim`` networks simulated from the fit. A row
    covers its observed ``dyads``, as they would be reported, or if it has none, all its dyads. An
    observed rate outside the bounds calls for a term such as ``nodeifactor("respondent")``.
    """
    if not isinstance(fit, ERGMResults):
        raise NetformulaError(f"tie_rates takes a random graph fit, not {type(fit).__name__}.")
    require_one_network(fit.model, "tie_rates")
    require_count("nsim", nsim, least=40)
    fit._require_convergence("simulate from")
    part = fit.model.parts[0]
    network, respondents = part.network, part.network.respondents()
    if respondents is None:
        raise DataError(
            "The nodes have no attribute 'respondent'. net.with_nonrespondents(ids) adds it and "
            "marks what they would report as unobserved; with_nodes(respondent=...) only adds it."
        )

    def tally(dyads: np.ndarray) -> np.ndarray:
        silent = ~respondents[dyads]
        if network.kind == "undirected":
            silent = np.sort(silent)
        return np.bincount(silent @ [2, 1], minlength=4)

    sizes = _block_sizes(network, respondents)
    observed = sizes - tally(network.unobserved)

    def count(ties: np.ndarray, _: np.ndarray) -> np.ndarray:
        ties = canonical(ties, network.n_nodes, network.directed)
        hidden = among(ties, network.unobserved, network.n_nodes)
        return tally(ties) - (observed > 0) * tally(ties[hidden])

    with simulating(fit.model, fit, nsim) as bar:
        (draws,) = draws_by_part([part], fit.theta, seed, nsim, guarded=True, bar=bar)
        counts = np.array(draws.measured(nsim, count))
    if part.misreport:
        rng, (false_positive, false_negative) = generator(seed), part.misreport
        true = counts * (observed > 0)
        counts += rng.binomial(observed - true, false_positive) - rng.binomial(true, false_negative)
    rates = 100 * counts / np.where(observed, observed, np.maximum(sizes, 1))
    table = pd.DataFrame(
        {
            "dyads": observed,
            "observed": 100 * tally(network.ties) / np.where(observed, observed, np.nan),
            "fitted": rates.mean(axis=0),
            "lower": np.quantile(rates, 0.025, axis=0),
            "upper": np.quantile(rates, 0.975, axis=0),
        },
        pd.MultiIndex.from_product([_STATUS, _STATUS], names=["source", "target"]),
    )
    return table[sizes > 0]


def _block_sizes(network: Network, respondents: np.ndarray) -> np.ndarray:
    if network.n_first:
        modes = np.split(~respondents, [network.n_first])
        return np.outer(*(np.bincount(mode, minlength=2) for mode in modes)).ravel()
    counts = np.bincount(~respondents, minlength=2)
    pairs = np.outer(counts, counts) - np.diag(counts)
    return (pairs if network.directed else np.triu(pairs) // (1 + np.eye(2, dtype=int))).ravel()
