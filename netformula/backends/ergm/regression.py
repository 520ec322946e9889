"""The exact likelihood of a dyad-independent model, and the pseudo-likelihood of any."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from netformula.backends.ergm.design import Design, Rows
from netformula.backends.ergm.part import Part, is_certain
from netformula.errors import DataError
from netformula.estimation.identification import checked_maximum
from netformula.estimation.newton import Evaluation, Maximum, Objective


def dyad_terms(
    log_odds: np.ndarray, rows: Rows, misreport: tuple[float, float] | None
) -> tuple[float, np.ndarray, np.ndarray]:
    """The log-likelihood of the rows, and each one's score and information for its log-odds."""
    shrunk = np.exp(-np.abs(log_odds))
    likelier = 1 / (1 + shrunk)
    variance, non_ties, positive = shrunk * likelier**2, rows.counts - rows.ties, log_odds > 0
    tie = np.where(positive, likelier, shrunk * likelier)
    none = np.where(positive, shrunk * likelier, likelier)
    if misreport is None:
        surprising = np.where(positive, non_ties, rows.ties)
        value = -rows.counts @ np.log1p(shrunk) - surprising @ np.abs(log_odds)
        return value, rows.ties * none - non_ties * tie, rows.counts * variance
    false_positive, false_negative = misreport
    reported = np.maximum((1 - false_negative) * tie + false_positive * none, 1e-300)
    denied = np.maximum(false_negative * tie + (1 - false_positive) * none, 1e-300)
    slope = (1 - false_positive - false_negative) * variance
    return (
        rows.ties @ np.log(reported) + non_ties @ np.log(denied),
        slope * (rows.ties / reported - non_ties / denied),
        rows.counts * slope**2 / (reported * denied),
    )


class Regression:
    """Logistic regression over the parts' designs. The other arguments are those of `Design`."""

    def __init__(self, parts: Sequence[Part], *, pseudo: bool = False, sampled: bool = False):
        self.parts, self.pseudo, self._sampled = parts, pseudo, sampled
        self._built: tuple[bytes, list[Design]] | None = None

    def designs(self, theta: np.ndarray) -> list[Design]:
        decays = theta[self.parts[0].shapes].tobytes() if self.pseudo else b""
        if self._built is None or self._built[0] != decays:
            options = {"pseudo": self.pseudo, "sampled": self._sampled}
            self._built = decays, [Design(part, theta, **options) for part in self.parts]
        return self._built[1]

    def rows(self, theta: np.ndarray) -> Iterator[tuple[Part, Rows, np.ndarray, np.ndarray]]:
        """Each block of rows with its log-odds, and the Jacobian of its columns' weights."""
        for part, design in zip(self.parts, self.designs(theta), strict=True):
            eta, jacobian = part.eta(theta)[design.columns], part.jacobian(theta)[design.columns]
            for rows in design:
                yield part, rows, rows.changes @ eta + rows.offsets, jacobian

    def evaluate(self, theta: np.ndarray) -> Evaluation:
        """The log-likelihood, its gradient and the expected information."""
        value, gradient, information = 0.0, np.zeros(len(theta)), np.zeros((len(theta),) * 2)
        for part, rows, log_odds, jacobian in self.rows(theta):
            added, scores, weights = dyad_terms(log_odds, rows, part.misreport)
            value += added
            gradient += scores @ rows.changes @ jacobian
            information += jacobian.T @ ((rows.changes.T * weights) @ rows.changes @ jacobian)
        return value, gradient, information

    def objective(self, theta: np.ndarray, free: np.ndarray) -> Objective:
        """`evaluate` as a function of the ``free`` coefficients, with the others as in theta."""
        lower, upper = self.parts[0].bounds

        def objective(params: np.ndarray) -> Evaluation:
            point = theta.copy()
            point[free] = params
            if ((point < lower) | (point > upper)).any():
                return -np.inf, params, np.eye(len(params))
            value, gradient, information = self.evaluate(point)
            return value, gradient[free], information[np.ix_(free, free)]

        return objective

    def with_infinite(self, theta: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        """Theta, with the limit of each candidate whose dyads are all empty or all tied."""
        theta = theta.copy()
        while True:
            # For dyads that raise and that lower each statistic: how many are empty, and tied.
            tally = np.zeros((2, 2, len(theta)))
            for part, rows, log_odds, jacobian in self.rows(theta):
                outcomes = np.array([rows.counts - rows.ties, rows.ties])
                if part.misreport is None:
                    _require_possible(log_odds, outcomes)
                outcomes *= ~is_certain(log_odds)
                wide = sparse.issparse(rows.changes)
                changes = rows.changes @ (sparse.csr_array(jacobian) if wide else jacobian)
                tally += [outcomes @ (changes > 0), outcomes @ (changes < 0)]
            (raises, lowers), (empty, tied) = tally.sum(axis=1) > 0, tally.sum(axis=0) > 0
            found = candidates & np.isfinite(theta) & (raises != lowers) & (empty != tied)
            if not found.any():
                return theta
            theta[found] = np.where(raises == tied, np.inf, -np.inf)[found]

    def maximum(self, theta: np.ndarray, free: np.ndarray, names: Sequence[str]) -> Maximum:
        """The maximum over the ``free`` coefficients, or an error that says why there is none."""
        chosen = [name for name, is_free in zip(names, free, strict=True) if is_free]
        return checked_maximum(
            self.objective(theta, free), chosen, theta[free], where="over the observed dyads"
        )


def _require_possible(log_odds: np.ndarray, outcomes: np.ndarray) -> None:
    certain = is_certain(log_odds)
    if (
        impossible := outcomes[0, certain & (log_odds > 0)].sum()
        + outcomes[1, certain & (log_odds < 0)].sum()
    ):
        raise DataError(
            f"An infinite offset rules out the observed state of {impossible:,.0f} dyads. Change "
            "the offset or the data."
        )
