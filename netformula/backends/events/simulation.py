"""Draw a history, one event at a time, from a model with given coefficients."""

import numpy as np

from ...data.events import Events
from ...errors import DataError, NetformulaError
from ...estimation.progress import progress
from . import limits
from .candidates import Candidates
from .design import Design
from .history import History
from .risk_sets import Listing, make_risk_set
from .statistic import columns_at
from .timeline import Timeline

# Recency is refreshed whenever 1 + the time since the last event has grown by this share.
_RECENCY_STEP = 0.1


def simulate(design: Design, params: np.ndarray, n_events: int, rng: np.random.Generator) -> Events:
    """What the model does not describe is taken from the observed events, in turn."""
    events, risk = design.events, design.risk
    size = len(events.roster.receivers) if risk.by_sender else risk.n_pairs
    if size * n_events > limits.MAX_VISITS / 5 or max(size, n_events) > 10**7:
        raise DataError(
            f"Each simulated event weighs all {size:,} alternatives, and the limits are 10 million "
            f"an event, {limits.MAX_VISITS / 5:.0e} in all, and 10 million events. Ask for fewer "
            'events, or narrow the risk set with risk_set="active".'
        )
    laps, source = np.divmod(np.arange(n_events), events.n_events)
    run = _Run(design, params, History.empty(events, source), rng)
    history = run.history
    if not design.timed:
        span = np.ptp(events.times)
        history.times[:] = events.times[source] + laps * (span + (span / events.n_events or 1))
    receivers = (
        make_risk_set(events, design.options.risk_set, "receiver")
        if design.options.process == "sender"
        else None
    )
    for row in progress(range(n_events), "Simulating", unit="event"):
        if design.timed:
            timeline, at, weights = run.wait()
        else:
            timeline = Timeline.at_events(history, np.array([row]), exact=design.exact)
            timeline.chooser = events.senders[source[[row]]].astype(np.int64)
            at, weights, _ = run.rates(timeline)
            if not len(at) or (risk.spans.timed and not risk.contains(at).all()):
                raise DataError(
                    f"Nothing is at risk at simulated event {row:,}. Ask for fewer events."
                )
        pick = np.searchsorted(weights, rng.random() * weights[-1], side="right")
        sender, receiver = at.sender[pick], at.receiver[pick]
        if receivers is not None:
            timeline.chooser = np.array([sender])
            others = receivers.listed(timeline, np.arange(1))[2]
            if not len(others):
                raise DataError(f"The sender of simulated event {row:,} has no one to send to.")
            receiver = rng.choice(others)
        history.append(run.now if design.timed else history.times[row], sender, receiver)
    simulated = events.resembling(source, history.times, history.senders, history.receivers)
    if design.timed:
        simulated.start = run.start
    return simulated


class _Run:
    def __init__(
        self, design: Design, params: np.ndarray, history: History, rng: np.random.Generator
    ) -> None:
        self.design, self.params, self.history, self.rng = design, params, history, rng
        self.start = design.start if design.events.start is None else design.events.start
        self.now = self.start = min(self.start, design.events.times[0])
        self._splits = np.append(np.unique(design.splits()), np.inf)
        self._ages = {
            age for memory in design.context.memories for age in memory.window or () if age
        }
        self._listed: Listing | None = None

    def rates(self, timeline: Timeline) -> tuple[Candidates, np.ndarray, float]:
        """The moment's set, its cumulated weights, and the log of its total rate."""
        risk = self.design.risk
        if self._listed is None or risk.spans.timed or risk.by_sender:
            self._listed = risk.listed(timeline, np.arange(1))
        at = Candidates(timeline, *self._listed, whole_sets=True)
        if not len(at):
            return at, np.empty(0), -np.inf
        utilities = columns_at(self.design.columns, at) @ self.params
        largest = utilities.max()
        weights = np.exp(utilities - largest).cumsum()
        return at, weights, largest + np.log(weights[-1])

    def wait(self) -> tuple[Timeline, Candidates, np.ndarray]:
        """Move ``now`` to the next event, through every change of the rates on the way."""
        began, needed = self.now, self.rng.exponential()
        while np.isfinite(self.now):
            until = self._next_change(began)
            time = until if np.isfinite(until) else self.now + max(1, abs(self.now))
            timeline = Timeline.ahead(
                self.history, time, self.now, (self.now + time) / 2, exact=True
            )
            at, weights, log_rate = self.rates(timeline)
            with np.errstate(over="ignore"):
                happens = self.now + needed * np.exp(-log_rate)
            if happens < until:
                if happens <= began:
                    raise NetformulaError(
                        f"The simulated process explodes: after {self.history.size:,} events the "
                        "next follows in no time. Raw counts with positive coefficients do that. "
                        'Use log1p(), scaling="prop" or a half_life.'
                    )
                self.now = happens
                return timeline, at, weights
            if np.isfinite(until):
                needed -= (until - self.now) * np.exp(log_rate)
            self.now = until
        raise NetformulaError(
            f"After {self.history.size:,} simulated events no other can happen: nothing is at risk "
            "any longer, or every rate is zero. Ask for fewer events."
        )

    def _next_change(self, last_event: float) -> float:
        now, times = self.now, self.history.times
        changes = [self._splits[np.searchsorted(self._splits, now, side="right")]]
        for age in self._ages:
            near = np.searchsorted(times, now - age)
            expiries = times[max(near - 1, 0) : near + 3] + age
            changes += list(expiries[expiries > now][:1])
        if self.design.context.reads_clock:
            changes.append(
                max(now + _RECENCY_STEP * (1 + now - last_event), np.nextafter(now, np.inf))
            )
        return min(changes)
