"""The conditional logit on a table of dyads whose statistics hold for spells of many steps.

Only the changes are stored. The model's columns are linear in the table's statistics, with
loadings that may differ at each step, so decaying or standardising a column changes no cell.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from ..newton import Array
from .likelihood import ConditionalLogit, Moments
from .running_sums import DYAD, Table, advance

# How many numbers a batch of per-step matrices may hold, and how many are kept between passes.
_BATCH = 2**18
_KEPT = 2**24
# How many dyads compiled code may visit before Python can notice Ctrl-C.
_UNINTERRUPTED = 10**8


class Changes(NamedTuple):
    """The changes of some consecutive steps, in the streams that ``running_sums.advance`` reads."""

    starts: np.ndarray
    indices: np.ndarray
    values: np.ndarray


class Loading(NamedTuple):
    """A column holds ``size`` (one number, or one per step) times a statistic of the table."""

    column: int
    statistic: int
    size: Array | float


class Grid:
    """The dyads that can be at risk, sorted by sender and then receiver, as rows and columns."""

    def __init__(self, senders: np.ndarray, receivers: np.ndarray, n_actors: int) -> None:
        self.n_actors, self.n_dyads = n_actors, len(senders)
        by_column = np.argsort(receivers, kind="stable")
        lengths = [np.bincount(ends, minlength=n_actors) for ends in (senders, receivers)]
        self.line_start = np.concatenate([[0], *lengths]).cumsum()
        self.partner = np.concatenate(
            [receivers + n_actors, senders[by_column]], dtype=np.uint32, casting="unsafe"
        )
        self.twin = np.empty(self.n_dyads, np.uint32)
        self.twin[by_column] = np.arange(self.n_dyads, 2 * self.n_dyads)

    def table(self, levels: Sequence[int], by_row: bool) -> Table:
        """A table with nothing at risk, for statistics of these levels."""
        width, entries = len(levels) + 1, 2 * self.n_dyads
        first_statistic = 1 + np.searchsorted(levels, np.arange(4))
        return Table(
            self.line_start,
            self.partner,
            self.twin,
            first_statistic,
            line_values=np.zeros((first_statistic[DYAD], 2 * self.n_actors)),
            line_weights=np.zeros(2 * self.n_actors),
            dyad_values=np.zeros((width - first_statistic[DYAD] + 1, entries)),
            dyad_weights=np.zeros(entries),
            theta=np.zeros(width),
            shifts=np.zeros(3),
            sums=np.zeros((width, width)),
            row_sums=np.zeros((self.n_actors if by_row else 0, width)),
            errors=np.zeros(width),
            status=np.zeros(2),
            gathered=np.ones((width + 1, np.diff(self.line_start).max())),
            line_sums=np.zeros((width, width)),
            place=np.zeros(width, np.uint64),
            own=np.ones(width),
            first=np.zeros(width),
        )


class Batch(NamedTuple):
    """The sets of some consecutive steps."""

    steps: slice
    log_totals: Array
    means: Array
    covariances: Array  # of the table's statistics
    loads: Array  # statistics by columns: one matrix, or one for each step
    row_shares: Array  # steps by senders: the probability of each sender's row
    row_sums: Array  # and the sum of probability times column over the row

    def spread(self, weights: Array) -> np.ndarray:
        """The sum of the columns' covariances, with a weight for each step."""
        if len(self.loads) == 1:
            return self.loads[0].T @ np.tensordot(weights, self.covariances, 1) @ self.loads[0]
        weighted = weights[:, None, None] * self.loads
        return np.tensordot(weighted, self.covariances @ self.loads, ((0, 1), (0, 1)))

    def variances(self) -> Array:
        """Steps by columns."""
        return (self.loads * (self.covariances @ self.loads)).sum(axis=1)


class Spells:
    """A set at each step. The last of ``n_columns + 1`` columns is an offset."""

    def __init__(
        self,
        grid: Grid,
        levels: Sequence[int],
        changes: Iterable[Changes],
        loadings: Sequence[Loading],
        n_columns: int,
        n_steps: int,
    ) -> None:
        self.grid, self.levels, self.changes, self.loadings = grid, levels, changes, loadings
        self.n_columns, self.n_steps = n_columns, n_steps

    def batches(
        self, theta: Array, by_sender: bool = False, offset: float = 1.0
    ) -> Iterator[Batch]:
        """Every step's set at these coefficients. An empty one has a log normaliser of NaN."""
        table = self.grid.table(self.levels, by_sender)
        width, n_rows = table.row_sums.shape[1], len(table.row_sums)
        longest = max(1, _BATCH // (width * max(width, self.n_columns, n_rows)))
        longest = min(longest, max(4, _UNINTERRUPTED // self.grid.n_dyads))
        done = 0
        for changes in self.changes:
            count = changes.starts.shape[1] - 1
            for first in range(0, count, longest):
                size = min(longest, count - first)
                steps = slice(done + first, done + first + size)
                matrix = self._matrix(steps, width)
                coefficients = np.append(theta, offset) @ matrix
                log_totals, means = np.empty(size), np.empty((size, width))
                moments, rows = np.empty((size, width, width)), np.empty((size, n_rows, width))
                units = 1 / np.maximum(np.abs(matrix).max(axis=1), 1e-30)
                found = log_totals, means, moments, rows
                advance(table, coefficients, units, *changes, first, *found)
                loads = matrix[:, :-1].transpose(0, 2, 1).copy()
                yield Batch(
                    steps,
                    log_totals + coefficients[:, 0],
                    means @ loads[0] if len(loads) == 1 else (means[:, None] @ loads)[:, 0],
                    moments,
                    loads,
                    rows[:, :, 0],
                    rows @ loads if by_sender else rows,
                )
            done += count

    def _matrix(self, steps: slice, width: int) -> Array:
        varies = any(np.ndim(loading.size) for loading in self.loadings)
        matrix = np.zeros((steps.stop - steps.start if varies else 1, self.n_columns + 1, width))
        for column, statistic, size in self.loadings:
            matrix[:, column, statistic] += size[steps] if isinstance(size, np.ndarray) else size
        return matrix

    def sender_sums(self, theta: Array, durations: Array | None = None) -> Array:
        """What each sender's events are expected to add to the score.

        Each step has one event, whose columns are centred in its set; or, given ``durations``, as
        many events as its rates lead one to expect.
        """
        total = np.zeros((self.grid.n_actors, self.n_columns))
        for batch in self.batches(theta, by_sender=True):
            if durations is None:
                total += batch.row_sums.sum(axis=0) - batch.row_shares.T @ batch.means
            else:
                weights = exposures(batch.log_totals, durations[batch.steps])
                total += np.tensordot(weights, batch.row_sums, 1)
        return total


def sums_by(groups: np.ndarray, rows: Array, count: int) -> Array:
    return np.column_stack([np.bincount(groups, column, count) for column in rows.T])


def exposures(log_rates: Array, durations: Array) -> Array:
    """Rate times duration, where a duration of 0 stands for a step with nothing at risk."""
    return np.where(durations > 0, np.exp(log_rates) * durations, 0.0)


class SetMoments:
    """Each step's log normaliser and mean, from one pass."""

    def __init__(self, spells: Spells, theta: Array) -> None:
        self._spells, self._theta = spells, theta
        self._keeps = spells.n_steps * (len(spells.levels) + 1) ** 2 <= _KEPT
        self._kept = []
        self.log_totals = np.empty(spells.n_steps)
        self.means = np.empty((spells.n_steps, spells.n_columns))
        for batch in spells.batches(theta):
            self.log_totals[batch.steps], self.means[batch.steps] = batch.log_totals, batch.means
            if self._keeps:
                self._kept.append(batch)

    def spread(self, weights: Array) -> Array:
        """The sum of the steps' covariances, with a weight for each."""
        batches = self._kept if self._keeps else self._spells.batches(self._theta)
        return reduce(np.add, (batch.spread(weights[batch.steps]) for batch in batches))


class SpellLogit(ConditionalLogit):
    """One event at each step. ``chosen`` holds its columns, the offset last."""

    def __init__(self, spells: Spells, chosen: Array) -> None:
        self.spells, self.chosen = spells, chosen
        self.weights = np.ones(len(chosen))

    def moments(self, theta: Array) -> Moments:
        sets = SetMoments(self.spells, theta)
        log_probability = self.chosen @ np.append(theta, 1.0) - sets.log_totals
        return Moments(log_probability, self.chosen[:, :-1] - sets.means, sets.spread)

    def sender_scores(self, theta: Array, senders: np.ndarray) -> Array:
        """Each sender's observed less expected centred columns, given each event's sender."""
        observed = sums_by(senders, self.scores(theta), self.spells.grid.n_actors)
        return observed - self.spells.sender_sums(theta)
