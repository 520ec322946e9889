"""Models that are fitted to target statistics, with no observed network."""

from dataclasses import replace
from typing import Any

import numpy as np

from netformula.backends.ergm.evaluation import Evaluator, stack
from netformula.backends.ergm.fitting import fit_monte_carlo, results_at
from netformula.backends.ergm.model import ERGM
from netformula.backends.ergm.multiple.group import is_several
from netformula.backends.ergm.part import Part, is_certain
from netformula.backends.ergm.postfit.draws import Draws
from netformula.backends.ergm.postfit.simulation import named_values
from netformula.backends.ergm.regression import Regression
from netformula.backends.ergm.results import ERGMResults
from netformula.errors import EstimationError, FormulaError, NetformulaError, listing
from netformula.estimation.identification import checked_maximum
from netformula.estimation.newton import Evaluation
from netformula.formula import Scope


class TargetERGM(ERGM):
    """The network gives the nodes, and whatever the constraints hold fixed.

    The part's own network is a draw from the fit of the dyad-independent terms: a start for chains.
    """

    def __init__(
        self,
        formula: str,
        data: Any,
        scope: Scope,
        *arguments: Any,
        target_stats: Any,
        **options: Any,
    ) -> None:
        if is_several(data):
            raise NetformulaError("target_stats goes with one network, which gives the nodes.")
        super().__init__(formula, data, scope, *arguments, **options)
        (part,) = self.parts
        if not part.is_complete:
            raise NetformulaError(
                "With target_stats no network is observed, so none can have unobserved dyads or "
                "be misreported. Pass net.with_ties([]), and no misreport=."
            )
        if any(statistic.curve for statistic in part.statistics):
            raise FormulaError(
                "target_stats needs one fixed statistic for each coefficient. Fix each decay, as "
                "in gwesp(0.5, fixed=TRUE)."
            )
        self.target_stats = self._checked(target_stats, part)
        self._origin, self._information = _independent_fit(self, part, self.target_stats)
        start = part.network
        if not part.space.conserved:
            draws = Draws(part, self._origin, np.random.SeedSequence(0))
            (start,) = draws.measured(1, lambda ties, _: part.network.with_ties(ties))
        self.parts = [replace(part, network=start, target=self.target_stats)]
        self.notes.append(
            "Fitted to target statistics. The standard errors are those that one network with "
            "these statistics would give, and leave out any error in the targets."
        )

    def _checked(self, target_stats: Any, part: Part) -> np.ndarray:
        """A target for each statistic. Those of offsets are not used."""
        names = np.array(self.exog_names)
        target = named_values(self, target_stats, "target_stats", np.zeros(len(names)))
        lower, upper = stack(part.statistics, "lower"), stack(part.statistics, "upper")
        outside = ~self.offsets & ~(np.isfinite(target) & (lower <= target) & (target <= upper))
        if outside.any():
            pairs = zip(names[outside], target[outside], strict=True)
            raise NetformulaError(
                f"No network has {listing(f'{name} = {value:g}' for name, value in pairs)}."
            )
        return np.where(self.offsets, 0, target)

    @property
    def facts(self) -> dict[str, object]:
        net = self.network
        return super().facts | {"Network": f"{net.kind}, {net.n_nodes:,} nodes, none observed"}

    def _fit(self, method: str, seed: int, precision: float) -> ERGMResults:
        if method == "mple":
            raise NetformulaError('A pseudo-likelihood needs a network. Use method="auto".')
        if method == "mcmle":
            fit = fit_monte_carlo(self, seed, precision, self._origin)
        else:
            free = ~self.offsets & np.isfinite(self._origin)
            fit = results_at(self, self._origin, free, self._information, method="exact")
        fit._llf, fit._llnull = (np.nan, 0.0), np.nan  # of no data
        return fit

    def to_state(self) -> dict[str, Any]:
        named = zip(self.exog_names, self.target_stats, strict=True)
        return super().to_state() | {"target_stats": {name: float(x) for name, x in named}}


def _independent_fit(model: ERGM, part: Part, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where the dyad-independent terms alone meet their targets, and the information there."""
    theta, free, names = model.start, part.independent & ~model.offsets, np.array(model.exog_names)
    if part.space.conserved:
        return theta, np.empty((0, 0))
    regression = Regression([part])
    _, least, most = _range(part, regression, theta)
    slack = 1e-12 * (most - least)
    if (outside := free & ((target < least - slack) | (target > most + slack))).any():
        k = int(np.argmax(outside))
        raise NetformulaError(
            f"On these nodes {names[k]} lies from {least[k]:g} to {most[k]:g}, so its target "
            f"cannot be {target[k]:g}."
        )
    theta[free & (least < most) & (target <= least + slack)] = -np.inf
    theta[free & (least < most) & (target >= most - slack)] = np.inf
    free = free & np.isfinite(theta)
    wanted = (target - _range(part, regression, theta)[0])[free]

    def objective(params: np.ndarray) -> Evaluation:
        point = theta.copy()
        point[free] = params
        value, mean, covariance = _log_normaliser(regression, point)
        return wanted @ params - value, wanted - mean[free], covariance[np.ix_(free, free)]

    try:
        maximum = checked_maximum(objective, list(names[free]), where="over the dyads")
    except EstimationError as error:
        raise EstimationError(
            f"No model meets the targets of {listing(names[free])} together. Check that they "
            f"agree: ties within groups, for one, cannot outnumber all ties. ({error})"
        ) from None
    theta[free] = maximum.params
    return theta, maximum.information


def _range(part: Part, regression: Regression, theta: np.ndarray) -> np.ndarray:
    """The statistics with only the ties that are certain; the least they can be, and the most."""
    ends = np.tile(Evaluator(part.statistics, part.network).values, (3, 1))
    for _, rows, log_odds, jacobian in regression.rows(theta):
        changes, certain = rows.changes @ jacobian, is_certain(log_odds)
        ends += (rows.counts * (certain & (log_odds > 0)) - rows.ties) @ changes
        ends[1:] += (rows.counts * ~certain) @ [np.minimum(changes, 0), np.maximum(changes, 0)]
    return ends


def _log_normaliser(regression: Regression, theta: np.ndarray) -> Evaluation:
    """Of the dyads that are left to chance, with their statistics' mean and covariance."""
    value, mean, covariance = 0.0, np.zeros(len(theta)), np.zeros((len(theta),) * 2)
    for _, rows, log_odds, jacobian in regression.rows(theta):
        counts, changes = rows.counts * ~is_certain(log_odds), rows.changes @ jacobian
        softplus = np.logaddexp(0, log_odds)
        ties = counts * np.exp(log_odds - softplus)
        value, mean = value + counts @ softplus, mean + ties @ changes
        covariance += (changes.T * (ties * np.exp(-softplus))) @ changes
    return value, mean, covariance
