"""Evaluate a statistic of the same pairs at many moments, computing it only where it changes."""

from collections.abc import Callable, Iterable

import numpy as np

from ...compilation import jit
from ...data.events_schedules import ranges
from .candidates import Candidates


def carried_forward(
    compute: Callable[[Candidates], np.ndarray],
    changes: Callable[..., Iterable[tuple]],
    at: Candidates,
) -> np.ndarray:
    """``compute(at)`` for candidates with a ``period``, given a statistic's ``changes``."""
    timeline, period = at.timeline, at.period
    moments, senders, receivers = at.moment[::period], at.sender[:period], at.receiver[:period]
    fresh = np.zeros((len(moments), period), bool)
    fresh[0] = True
    for moment, sender, receiver in changes(timeline, np.arange(moments[0], moments[-1]) + 1):
        row = np.searchsorted(moments, moment)
        if np.ndim(sender) and np.ndim(receiver):
            keys_of = timeline.history.dyad_keys
            keys, wanted = keys_of(senders, receivers), keys_of(sender, receiver)
        elif np.ndim(sender) or np.ndim(receiver):
            keys, wanted = (senders, sender) if np.ndim(sender) else (receivers, receiver)
        else:
            fresh[row] = True
            continue
        order = np.argsort(keys, kind="stable")
        owner, place = ranges(*(np.searchsorted(keys[order], wanted, s) for s in ("left", "right")))
        fresh[row[owner], order[place]] = True
    cells, values = np.flatnonzero(fresh), np.empty(len(at))
    values[cells] = compute(
        Candidates(timeline, at.moment[cells], at.sender[cells], at.receiver[cells])
    )
    _fill(values[period:], values[:-period], fresh.ravel()[period:])
    return values


@jit
def _fill(values: np.ndarray, earlier: np.ndarray, fresh: np.ndarray) -> None:
    for cell in range(len(values)):
        if not fresh[cell]:
            values[cell] = earlier[cell]
