"""Look for dense networks that outweigh the data, which a chain may take long to find.

No network is more probable than 1, so if one is exp(gain) times as probable as the data, the
log-likelihood is below -gain. Once that is less than a coin for each dyad gives, the estimate is
not the maximum that the chains near the data make it seem.
"""

from dataclasses import replace

import numpy as np
from scipy.special import entr

from netformula.backends.ergm.mcmle import Estimate, SearchFailed
from netformula.backends.ergm.part import Part, is_fixed
from netformula.backends.ergm.sampler.chains import Runaway
from netformula.backends.ergm.sampler.ensemble import Ensemble
from netformula.backends.ergm.sampler.proposal import independent_log_odds
from netformula.data.dyads import among, between, canonical

_CLIQUES = (8, 16, 32, 64, 128, 256)
_PARTS = 3  # the largest, which give way first
_FAR = 10.0  # standard deviations; the fit's own chains reach what is nearer
_PIECES, _DRAWS = 40, 50  # of the long run, and of each chain in a piece
_WORK = 10_000_000  # ties swept


def check_far_modes(ensemble: Ensemble, estimate: Estimate) -> None:
    """Raise if long chains leave, or if they must in the end."""
    largest = max(ensemble.parts, key=lambda part: part.network.n_nodes)
    if largest.space.conserved or largest.independent.all():
        return
    parts = sorted(ensemble.completed_parts(), key=lambda part: -part.network.n_nodes)[:_PARTS]
    share = max(_outweighed(part, estimate) for part in parts)
    if share > 0.5:
        _run_long(ensemble, estimate)
    if share > 1:
        raise SearchFailed("outweighed", estimate, parts[0].dependent_coefficients & estimate.free)


def _outweighed(part: Part, estimate: Estimate) -> float:
    """The most that a clique of hubs adds to the data's log-weight, as a share of their entropy."""
    network, theta = part.network, estimate.theta
    density = network.n_edges / max(network.n_dyads, 1)
    entropy = max(network.n_dyads * (entr(density) + entr(1 - density)), 1)
    data, eta = part.log_weights(theta, network.ties)
    own, far = len(part.independent), _FAR * np.diag(estimate.spread) ** 0.5
    share, earlier = 0.0, None
    for size in _CLIQUES:
        if not len(added := _clique(part, size)):
            continue
        change = part.log_weights(theta, np.vstack([network.ties, added]))[0].values - data.values
        gain = change @ eta
        if (abs(change[:own] @ part.jacobian(theta))[estimate.free] > far).any():
            share = max(share, gain / entropy)
        # A larger clique does better only if each tie gains, or the dependent terms gather force.
        pull = (change * eta)[:own][~part.independent].sum() / len(added)
        gathering = earlier is None or pull > max(1.3 * earlier, 0)
        if share > 1 or size >= network.n_nodes or not (gain > 0 or gathering):
            break
        earlier = pull
    return share


def _clique(part: Part, size: int) -> np.ndarray:
    """The free dyads that the ``size`` nodes of highest degree lack; so many from each mode."""
    network, n_nodes = part.network, part.network.n_nodes
    hubs = np.argsort(-np.bincount(network.ties.ravel(), minlength=n_nodes), kind="stable")
    tails = hubs[hubs < (network.n_first or n_nodes)][:size]
    dyads = canonical(
        between(tails, hubs[hubs >= network.n_first][:size]), n_nodes, network.directed
    )
    dyads = dyads[~among(dyads, network.ties, n_nodes)]
    if not part.space.offsets:
        return dyads
    bare = Part(network, [], part.space).blank_evaluator(np.empty(0))
    return dyads[~is_fixed(independent_log_odds(bare, np.ones(len(bare.values)), dyads))]


def _run_long(ensemble: Ensemble, estimate: Estimate) -> None:
    """A departure shows as a spread far beyond that of the fit's own sample."""
    work = ensemble.n_chains * _PIECES * _DRAWS * ensemble.sweep
    spacing = max(_WORK // work, estimate.wide_spacing)
    suspects = ensemble.parts[0].dependent_coefficients & estimate.free
    centre = estimate.sample.free.mean(axis=(0, 1))[estimate.free]
    sample = None
    for _ in range(_PIECES):
        try:
            more = ensemble.draw(estimate.theta, _DRAWS, spacing)
        except Runaway as runaway:
            raise SearchFailed("runaway", estimate, suspects, runaway.n_ties) from None
        sample = more if sample is None else sample.extended(more)
        squares = np.mean((sample.free[..., estimate.free] - centre) ** 2, axis=(0, 1))
        if (squares > 4 * np.diag(estimate.spread)).any():
            raise SearchFailed("late", replace(estimate, sample=sample, spacing=spacing), suspects)
