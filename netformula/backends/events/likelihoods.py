"""Choose the form of the likelihood that suits a model, and build it."""

from functools import partial

import numpy as np

from ...data.events_schedules import ranges
from ...estimation.conditional_logit.spells import SpellLogit
from ...estimation.conditional_logit.timing import Points, Rows, TimedSample, TimedSpells
from ...estimation.newton import Array
from . import limits
from .candidates import Candidates
from .chunked_logit import ChunkedLogit
from .design import Design
from .listed_sets import listed_sets, listed_sizes
from .shelf import Shelf
from .spell_sets import SpellSets
from .statistic import columns_at

Likelihood = SpellLogit | ChunkedLogit | TimedSpells | TimedSample
"""Each is called with the free coefficients, and has ``scores``, ``sender_scores``, ``worst_case``
and ``worst_case_scores``."""

# From so many dyads visited at each moment, a sampled fit costs less than the steps that it saves.
_PILOT_VISITS = 1_500
_PILOT_CONTROLS = 20


def is_sampled(design: Design) -> bool:
    controls = design.options.controls
    return controls is not None and (design.timed or controls + 1 < int(design.sizes.max()))


class Builder:
    """Refuses a model that is too large, and builds its likelihood when that is needed."""

    def __init__(self, design: Design) -> None:
        self._design, self._spells = design, None
        controls = design.options.controls
        if controls is None and design.options.process != "receiver":
            self._spells = SpellSets(design.estimated, design.timeline, design.risk)
            return
        width = len(design.estimated) - len(design.effects.columns if design.effects else ())
        n_rows = (
            len(design.event_moments) * (controls + 1)
            if design.timed and controls
            else listed_sizes(design, controls).sum()
        )
        limits.require_room(
            f"{n_rows:,} rows of statistics",
            8 * n_rows * (width + 1),
            limits.MAX_STORED_BYTES,
            limits.fewer_rows(controls),
        )

    def likelihood(self, seed: int) -> Likelihood:
        if self._spells is not None:
            return _from_spells(self._design, self._spells)
        return _from_rows(self._design, self._design.options.controls, seed)

    def pilot(self) -> Likelihood | None:
        """A sampled likelihood to start from, where a pass over the whole set costs much more."""
        spells = self._spells
        if spells is None or spells.risk.n_pairs < _PILOT_VISITS or spells.work[1] < _PILOT_VISITS:
            return None
        return _from_rows(self._design, _PILOT_CONTROLS, 0)


def _from_rows(design: Design, controls: int | None, seed: int) -> ChunkedLogit | TimedSample:
    if design.timed and controls:
        return _timed_sample(design, controls, seed)
    return ChunkedLogit.of(design, controls, seed)


def _from_spells(design: Design, sets: SpellSets) -> SpellLogit | TimedSpells:
    if not design.timed:
        sets.drop_constants()
    spells, chosen = sets.computed(), design.chosen(sets.values)
    if not design.timed:
        return SpellLogit(spells, chosen)
    waits = moment_waits(design)
    own = partial(_own_rows, design)
    return TimedSpells(spells, durations(design), waits, chosen, waits[design.event_moments], own)


def durations(design: Design) -> Array:
    """How long each moment lasts, if anything is at risk in it."""
    return np.where(design.sizes > 0, design.timeline.duration, 0.0)  # type: ignore[arg-type]


def moment_waits(design: Design) -> np.ndarray:
    """The wait that each moment is part of. What follows the last event joins the last wait."""
    seen = design.timeline.seen
    waits = np.cumsum(np.diff(seen, prepend=seen[0]) > 0)
    return np.minimum(waits, waits[design.event_moments[-1]])


def _own_rows(design: Design) -> Rows:
    """Each event's own pair, through the moments of its wait in which it was at risk."""
    timeline, lengths = design.timeline, durations(design)
    lasting, seen = np.flatnonzero(lengths), timeline.seen[design.event_moments]
    event, place = ranges(
        *(np.searchsorted(timeline.seen[lasting], seen, s) for s in ("left", "right"))
    )
    order = np.argsort(place, kind="stable")
    event, moment = event[order], lasting[place[order]]
    at = Candidates(timeline, moment, *design.pairs_of(event + design.first_row))
    # Tied events of one pair share its time at risk.
    cells = np.column_stack([moment, at.sender, at.receiver])
    _, cell, repeats = np.unique(cells, axis=0, return_inverse=True, return_counts=True)
    lengths = lengths[moment] * design.risk.contains(at) / repeats[cell]
    return Rows(event, columns_at(design.estimated, at), lengths)


def _timed_sample(design: Design, controls: int, seed: int) -> TimedSample:
    timeline, lengths, waits = design.timeline, durations(design), moment_waits(design)
    rng = np.random.default_rng(seed)
    rate = controls * len(design.event_moments) / lengths.sum()
    counts = rng.poisson(rate * lengths) + timeline.scored
    shelf: Shelf[Points] = Shelf()
    for part in limits.chunks(np.arange(len(timeline)), counts, len(design.columns)):
        moment = np.repeat(part, counts[part])
        is_event = timeline.scored[moment] & (np.diff(moment, prepend=-1) > 0)
        senders, receivers = design.risk.members(
            timeline, moment, rng.integers(design.sizes[moment])
        )
        senders[is_event], receivers[is_event] = design.pairs_of(timeline.row[moment[is_event]])
        columns = columns_at(design.estimated, Candidates(timeline, moment, senders, receivers))
        rows = Rows(waits[moment], columns, design.sizes[moment] / rate)
        shelf.append(Points(rows, is_event, senders), columns.nbytes + 25 * len(moment))
    return TimedSample(
        shelf, design.events.n_actors, waits[design.event_moments], partial(_own_rows, design)
    )


def starting_values(design: Design) -> Array:
    """Zeros, but for the baseline that fits the number of events."""
    start = np.zeros(design.free.sum())
    if design.has_baseline:
        start[0] = np.log(len(design.event_moments) / (durations(design) @ design.sizes))
    return start


def within_set_variances(design: Design, likelihood: Likelihood, seed: int) -> Array:
    """Each free column's plain variance within an event's whole set, averaged over the events."""
    width, scored = design.free.sum(), design.timeline.scored
    total = np.zeros(width)
    if isinstance(likelihood, SpellLogit | TimedSpells):
        for batch in likelihood.spells.batches(np.zeros(width), offset=0.0):
            total += np.diag(batch.spread(1.0 * scored[batch.steps]))
    else:
        for listed in listed_sets(design, design.options.controls, seed, with_event=False):
            values, sizes = columns_at(design.estimated[:-1], listed.at), np.diff(listed.bounds)
            means = np.add.reduceat(values, listed.bounds[:-1]) / sizes[:, None]
            squares = np.add.reduceat(
                (values - means.repeat(sizes, axis=0)) ** 2, listed.bounds[:-1]
            )
            total += (1 - 1 / listed.full_sizes) / np.maximum(sizes - 1, 1) @ squares
    return np.maximum(total, 0) / scored.sum()
