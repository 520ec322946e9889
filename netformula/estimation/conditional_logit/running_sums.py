"""The normaliser of a changing table of dyads, with its first and second moments, step by step.

A dyad's weight is ``a[sender] * b[receiver] * c[dyad]``, each factor the exponential of its own
level's statistics. So a change to a dyad costs one update, and a change to an actor costs one
scan of that actor's row or column with no exponential in it.

The running sums add and subtract. Their rounding error is tracked, and they are summed afresh
before it matters, so weights may span any number of orders of magnitude.
"""

from typing import Any, NamedTuple

import numba
import numpy as np

from ...compilation import OPTIONS, helper, prepare_cache
from .vectorised import exponentiate, weighted_dot

SENDER, RECEIVER, DYAD = range(3)
_ALL_LEVELS = 7

# The sums are renewed when their error may exceed 1e4 roundings of their present size.
_TOLERATED = 1e8
_LARGEST_EXPONENT = 100.0
_SMALLEST_TOTAL = 1e-100
# What updating one dyad costs, in entries of a scan.
UPDATE_COST = 6


class Table(NamedTuple):
    """The dyads, listed once by row and once more by column, and all that changes with them.

    *Lines* are the rows followed by the columns, and the entries below ``len(twin)`` are the
    dyads. Statistics are numbered from 1 in order of level; number 0 is the constant, whose place
    holds 1 for what is at risk and 0 for what is not.
    """

    line_start: np.ndarray
    partner: np.ndarray  # by entry: the line that crosses there
    twin: np.ndarray  # by dyad: its entry in its column
    first_statistic: np.ndarray  # by level, and the end
    line_values: np.ndarray  # statistics by lines
    line_weights: np.ndarray
    dyad_values: np.ndarray  # the constant and the dyads' statistics, by entries
    dyad_weights: np.ndarray
    theta: np.ndarray
    shifts: np.ndarray  # by level: what is taken off the exponents
    sums: np.ndarray  # the lower triangle of the weighted sum of z z'
    row_sums: np.ndarray  # the weighted sum of z in each row, if it has room for them
    errors: np.ndarray  # for each diagonal sum, the sum of the squares of what was rounded
    status: np.ndarray
    # Working space for one line.
    gathered: np.ndarray
    line_sums: np.ndarray
    place: np.ndarray
    own: np.ndarray
    first: np.ndarray


# What `status` holds.
_STARTED, _COLUMNS_STALE = range(2)
# What of the dyads has yet to be copied from the rows to the columns.
_WEIGHTS, _VALUES_TOO = 1.0, 2.0

# numba optimises a helper again in each caller above it. Pasting the upper ones into `advance`
# before they are typed saves a quarter of the time to compile.
_pasted = numba.njit(inline="always")


def _entry_point(function: Any) -> Any:
    """``jit`` without counting references, as for the helpers that are pasted in."""
    options = {"nogil": True, "no_cfunc_wrapper": True, "_nrt": False, **OPTIONS}
    return numba.njit(cache=prepare_cache(function), **options)(function)


@helper
def _exponent(table: Table, level: int, index: int) -> float:
    values = table.dyad_values if level == DYAD else table.line_values
    skipped = table.first_statistic[DYAD] - 1 if level == DYAD else 0
    exponent = 0.0 if values[0, index] else -np.inf
    for k in range(table.first_statistic[level], table.first_statistic[level + 1]):
        exponent += table.theta[k] * values[k - skipped, index]
    return exponent


@helper
def _reweigh(table: Table, level: int) -> None:
    """Compute a level's weights from its statistics, the largest becoming 1."""
    n = len(table.line_weights) // 2
    left, right = (0, len(table.twin)) if level == DYAD else (level * n, level * n + n)
    weights = (table.dyad_weights if level == DYAD else table.line_weights)[left:right]
    values = table.dyad_values if level == DYAD else table.line_values
    skipped = table.first_statistic[DYAD] - 1 if level == DYAD else 0
    present = values[0, left:right]
    for index in range(len(weights)):
        weights[index] = 0.0 if present[index] else -np.inf
    for k in range(table.first_statistic[level], table.first_statistic[level + 1]):
        column, coefficient = values[k - skipped, left:right], table.theta[k]
        for index in range(len(weights)):
            weights[index] += coefficient * column[index]
    largest = -1e300
    for index in range(len(weights)):
        largest = max(largest, weights[index])
    exponentiate(weights, largest)
    table.shifts[level] = largest
    if level == DYAD:
        table.status[_COLUMNS_STALE] = max(table.status[_COLUMNS_STALE], _WEIGHTS)


@helper
def _copy_to_columns(table: Table) -> None:
    for dyad in range(len(table.twin)):
        table.dyad_weights[table.twin[dyad]] = table.dyad_weights[dyad]
    if table.status[_COLUMNS_STALE] == _VALUES_TOO:
        for k in range(len(table.dyad_values)):
            for dyad in range(len(table.twin)):
                table.dyad_values[k, table.twin[dyad]] = table.dyad_values[k, dyad]
    table.status[_COLUMNS_STALE] = 0


@helper
def _scan(table: Table, line: int) -> None:
    """Sum z z' along a line, less its own weight.

    Entry (k, l) of the sum is ``own[k] * own[l] * line_sums[place[k], place[l]]``.
    """
    left, right = table.line_start[line], table.line_start[line + 1]
    level = RECEIVER if 2 * line >= len(table.line_weights) else SENDER
    if level == RECEIVER and table.status[_COLUMNS_STALE]:
        _copy_to_columns(table)
    partners, dyad_weights = table.partner[left:right], table.dyad_weights[left:right]
    size, gathered = right - left, table.gathered
    weights = gathered[-1, :size]
    for entry in range(size):
        weights[entry] = dyad_weights[entry] * table.line_weights[partners[entry]]
    used = 1
    for k in range(1, len(table.own)):
        if table.first_statistic[level] <= k < table.first_statistic[level + 1]:
            table.own[k], table.place[k] = table.line_values[k, line], 0
            continue
        table.own[k], table.place[k] = 1.0, used
        target = gathered[used, :size]
        if k < table.first_statistic[DYAD]:
            source = table.line_values[k]
            for entry in range(size):
                target[entry] = source[partners[entry]]
        else:
            source = table.dyad_values[k - table.first_statistic[DYAD] + 1, left:right]
            for entry in range(size):
                target[entry] = source[entry]
        used += 1
    for k in range(used):
        for j in range(k + 1):
            product = weighted_dot(weights, gathered[k, :size], gathered[j, :size])
            table.line_sums[k, j] = table.line_sums[j, k] = product
    for k in range(len(table.own)):
        table.first[k] = table.own[k] * table.line_sums[0, table.place[k]]


@helper
def _add_line(table: Table, weight: float) -> None:
    for k in range(len(table.own)):
        factor = weight * table.own[k]
        for j in range(k + 1):
            table.sums[k, j] += (
                factor * table.own[j] * table.line_sums[table.place[k], table.place[j]]
            )


@_pasted
def _sum_afresh(table: Table) -> None:
    width = len(table.own)
    for k in range(width):
        table.errors[k] = 0.0
        for j in range(width):
            table.sums[k, j] = 0.0
    for row in range(len(table.line_weights) // 2):
        weight = table.line_weights[row]
        if weight:
            _scan(table, row)
            _add_line(table, weight)
        if len(table.row_sums):
            for k in range(width):
                table.row_sums[row, k] = weight * table.first[k] if weight else 0.0


@helper
def _add_dyad(table: Table, dyad: int, weight: float) -> None:
    row, column = table.partner[table.twin[dyad]], table.partner[dyad]
    rest = table.line_weights[row] * table.line_weights[column]
    own, skipped = table.own, table.first_statistic[DYAD] - 1
    for k in range(1, skipped + 1):
        own[k] = table.line_values[k, row] + table.line_values[k, column]
    for k in range(skipped + 1, len(own)):
        own[k] = table.dyad_values[k - skipped, dyad]
    for k in range(len(own)):
        table.first[k] = rest * own[k]
        factor = weight * table.first[k]
        for j in range(k + 1):
            table.sums[k, j] += factor * own[j]


@helper
def _update_rows(table: Table, level: int, index: int, k: int, gain: float, step: float) -> None:
    if level == RECEIVER:
        left = table.line_start[index]
        for entry in range(table.line_start[index + 1] - left):
            sums, weight = table.row_sums[table.partner[left + entry]], table.gathered[-1, entry]
            for j in range(len(sums)):
                sums[j] += gain * weight * table.own[j] * table.gathered[table.place[j], entry]
            sums[k] += step * weight
    else:
        sums = table.row_sums[table.partner[table.twin[index]] if level == DYAD else index]
        for j in range(len(sums)):
            sums[j] += gain * table.first[j]
        sums[k] += step * table.first[0]


@_pasted
def _change(table: Table, level: int, k: int, index: int, value: float, summing: bool) -> bool:
    """Set one statistic, and its weight. False if the weight would be out of range."""
    values = table.dyad_values if level == DYAD else table.line_values
    weights = table.dyad_weights if level == DYAD else table.line_weights
    held = k - table.first_statistic[DYAD] + 1 if level == DYAD and k else k
    old = values[held, index]
    values[held, index] = value
    exponent = _exponent(table, level, index) - table.shifts[level]
    weight = np.exp(exponent)
    if summing and exponent < _LARGEST_EXPONENT:
        # First reweigh the old statistics, then move statistic k to its new value.
        values[held, index] = old
        gain, distance = weight - weights[index], value - old if k else 0.0
        for j in range(len(table.own)):
            table.errors[j] += table.sums[j, j] ** 2
        if level == DYAD:
            _add_dyad(table, index, gain)
        else:
            _scan(table, index)
            _add_line(table, gain)
        table.errors[k] += table.sums[k, k] ** 2
        step = weight * distance
        for j in range(len(table.own)):
            table.sums[max(j, k), min(j, k)] += step * table.first[j]
        table.sums[k, k] += step * (table.first[k] + distance * table.first[0])
        if len(table.row_sums):
            _update_rows(table, level, index, k, gain, step)
        values[held, index] = value
    weights[index] = weight
    if level == DYAD:
        values[held, table.twin[index]], weights[table.twin[index]] = value, weight
    return exponent < _LARGEST_EXPONENT


@helper
def _overwrite(table: Table, level: int, k: int, indices: np.ndarray, values: np.ndarray) -> None:
    """Set many values of one statistic, and leave the weights stale."""
    if level == DYAD:
        row = table.dyad_values[k - table.first_statistic[DYAD] + 1 if k else 0]
        for change in range(len(indices)):
            row[indices[change]] = values[change]
        table.status[_COLUMNS_STALE] = _VALUES_TOO
    else:
        row = table.line_values[k, level * (len(table.line_weights) // 2) :]
        for change in range(len(indices)):
            row[indices[change]] = values[change]


@helper
def _level_of(table: Table, k: int) -> int:
    return (k >= table.first_statistic[RECEIVER]) + (k >= table.first_statistic[DYAD])


@helper
def _is_precise(table: Table, units: np.ndarray) -> bool:
    total = table.sums[0, 0]
    precise = total > _SMALLEST_TOTAL
    for k in range(len(units)):
        size = max(table.sums[k, k], total * units[k] ** 2) if k else total
        precise &= table.errors[k] <= _TOLERATED * size**2 and table.errors[k] < np.inf
    return precise


@_pasted
def _step(
    table: Table,
    theta: np.ndarray,
    units: np.ndarray,
    starts: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    m: int,
) -> None:
    n, n_dyads = len(table.line_weights) // 2, len(table.twin)
    stale = 0 if table.status[_STARTED] else _ALL_LEVELS  # a bit for each level
    table.status[_STARTED] = 1
    for k in range(1, len(theta)):
        if theta[k] != table.theta[k]:
            table.theta[k] = theta[k]
            stale |= 1 << _level_of(table, k)
    work = 0
    for stream in range(len(starts)):
        level = stream if stream < 3 else _level_of(table, stream - 2)
        cost = UPDATE_COST + (0 if level == DYAD else n_dyads // n)
        work += cost * (starts[stream, m + 1] - starts[stream, m])
    summing = not stale and work <= n_dyads + UPDATE_COST * n
    for stream in range(len(starts)):
        k = max(stream - 2, 0)
        level = stream if stream < 3 else _level_of(table, k)
        left, right = starts[stream, m], starts[stream, m + 1]
        if not summing and UPDATE_COST * (right - left) > (n_dyads if level == DYAD else n):
            _overwrite(table, level, k, indices[left:right], values[left:right])
            stale |= 1 << level
            continue
        for change in range(left, right):
            index = indices[change] + (n if level == RECEIVER else 0)
            if not _change(table, level, k, index, values[change], summing):
                stale, summing = stale | 1 << level, False
    for attempt in range(2):
        if summing or attempt:
            if _is_precise(table, units):
                return
            stale = _ALL_LEVELS
        for level in range(3):
            if stale & 1 << level:
                _reweigh(table, level)
        _sum_afresh(table)


@_entry_point
def advance(
    table: Table,
    theta: np.ndarray,
    units: np.ndarray,
    starts: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    first_step: int,
    log_totals: np.ndarray,
    means: np.ndarray,
    covariances: np.ndarray,
    row_moments: np.ndarray,
) -> None:
    """Apply each step's changes, and record its log normaliser and the moments of z.

    Stream s has its changes for step m at ``starts[s, m]:starts[s, m + 1]``. Streams 0 to 2 say
    which senders, receivers and dyads are at risk, and stream k + 2 is statistic k. ``theta`` has
    one row, or one for each step. So has ``units``: the size below which a statistic's rounding
    error need not shrink with it.
    """
    width = len(table.own)
    for m in range(len(log_totals)):
        now = min(m, len(theta) - 1)
        _step(table, theta[now], units[now], starts, indices, values, first_step + m)
        total = table.sums[0, 0]
        usable = total > 1e-280
        shift = table.shifts[SENDER] + table.shifts[RECEIVER] + table.shifts[DYAD]
        log_totals[m] = np.log(total) + shift if usable else np.nan
        scale = 1 / total if usable else 0.0
        for k in range(width):
            means[m, k] = table.sums[k, 0] * scale
            for j in range(k + 1):
                covariance = table.sums[k, j] * scale - means[m, k] * means[m, j] if j else 0.0
                covariances[m, k, j] = covariances[m, j, k] = covariance
            for row in range(len(table.row_sums)):
                row_moments[m, row, k] = table.row_sums[row, k] * scale
