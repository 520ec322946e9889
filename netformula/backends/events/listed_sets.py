"""Events' sets written out row by row: whole, or the event with some sampled non-events."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...compilation import helper, jit
from ...data.events_schedules import ranges
from ...estimation.conditional_logit import ChoiceSets
from ...estimation.newton import Array
from ...estimation.progress import progress
from . import limits
from .candidates import Candidates
from .design import Design
from .statistic import columns_at


class Listed(NamedTuple):
    """The sets of some consecutive scored events."""

    events: slice  # among the scored events
    at: Candidates
    bounds: np.ndarray
    chosen: np.ndarray
    full_sizes: np.ndarray

    @property
    def inflation(self) -> Array:
        """How many non-events each listed one stands for."""
        return np.maximum(self.full_sizes - 1, 1) / np.maximum(np.diff(self.bounds) - 1, 1)

    def choice_sets(self, design: Design) -> ChoiceSets:
        *free, offset = design.estimated
        effects = design.effects
        return ChoiceSets(
            columns_at(free if effects is None else effects.features, self.at),
            self.bounds,
            self.chosen,
            offset=None if design.free.all() else columns_at([offset], self.at)[:, 0],
            context=None if effects is None else effects.means(self.at),
            inflation=None if self.at.whole_sets else self.inflation,
        )


def listed_sizes(design: Design, controls: int | None) -> np.ndarray:
    sizes = design.sizes[design.event_moments]
    return sizes if controls is None else np.minimum(sizes, min(controls, sizes.max()) + 1)


def listed_sets(
    design: Design, controls: int | None, seed: int = 0, with_event: bool = True
) -> Iterator[Listed]:
    """Every scored event's set, a chunk at a time. A seed always gives the same samples.

    Without ``with_event`` a sample is drawn with no regard to the event, and ``chosen`` is void.
    """
    timeline, moments = design.timeline, design.event_moments
    sizes = listed_sizes(design, controls)
    streams = None if controls is None else _streams(design, seed)
    with progress(description="Statistics", total=len(moments), unit="event") as bar:
        for part in limits.chunks(np.arange(len(moments)), sizes, len(design.columns)):
            full_sizes, bounds = design.sizes[moments[part]], np.append(0, sizes[part].cumsum())
            owner, place = ranges(np.zeros(len(part), np.int64), sizes[part])
            whole = np.array_equal(full_sizes, sizes[part])
            if streams is not None and not whole:
                room = np.empty(2 ** int(2 * sizes[part].max()).bit_length(), np.int64)
                _draw_distinct(streams[part], full_sizes, bounds, room, place)
            moment = moments[part][owner]
            senders, receivers = design.risk.members(timeline, moment, place)
            # An event that was not drawn takes the place of its sample's first pair.
            chosen = bounds[:-1].copy()
            if with_event:
                sender, receiver = design.pairs_of(timeline.row[moments[part]])
                drawn = np.flatnonzero((senders == sender[owner]) & (receivers == receiver[owner]))
                chosen[owner[drawn]] = drawn
                senders[chosen], receivers[chosen] = sender, receiver
            at = Candidates(timeline, moment, senders, receivers, whole)
            yield Listed(slice(part[0], part[-1] + 1), at, bounds, chosen, full_sizes)
            bar.update(len(part))


def _streams(design: Design, seed: int) -> np.ndarray:
    """A random state for each scored event, which does not depend on the order of tied rows."""
    events, scored = design.events, slice(design.first_row, None)
    states = np.random.default_rng(seed).integers(
        2**64, size=len(design.event_moments), dtype=np.uint64
    )
    same = np.diff(events.times[scored]) == 0
    tied = np.flatnonzero(np.append(same, False) | np.append(False, same))
    rows = tied + design.first_row
    states[tied[np.lexsort((*design.pairs_of(rows), events.times[rows]))]] = states[tied]
    return states


@helper
def _below(limit: int, stream: np.uint64, count: int) -> int:
    """The stream's count-th random number, from 0 to limit - 1 (SplitMix64)."""
    z = stream + np.uint64(count + 1) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((z ^ (z >> np.uint64(31))) % np.uint64(limit))  # type: ignore[return-value]


@jit
def _draw_distinct(
    streams: np.ndarray, sizes: np.ndarray, bounds: np.ndarray, taken: np.ndarray, out: np.ndarray
) -> None:
    """For each set a uniform sample of its places (Floyd's algorithm), with a random one first."""
    mask = len(taken) - 1
    for s in range(len(sizes)):
        first, count = bounds[s], bounds[s + 1] - bounds[s]
        for slot in range(len(taken)):
            taken[slot] = -1
        for draw in range(count):
            largest = sizes[s] - count + draw
            place = _below(largest + 1, streams[s], draw)
            slot = place & mask
            while taken[slot] >= 0:
                if taken[slot] == place:
                    place, slot = largest, largest & mask
                else:
                    slot = (slot + 1) & mask
            taken[slot] = out[first + draw] = place
        other = first + _below(count, streams[s], count)
        out[first], out[other] = out[other], out[first]
