"""A whole risk set as spells: evaluate each statistic only where and when it may change."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from ...compilation import jit
from ...data.events_schedules import ranges
from ...errors import DataError
from ...estimation.conditional_logit.spells import Changes, Grid, Loading, Spells
from ...estimation.progress import progress
from . import limits
from .candidates import Candidates
from .risk_sets import AllPairs, Pairs, RiskSet
from .shelf import Shelf
from .statistic import (
    ANY,
    Cells,
    Level,
    Statistic,
    actor_at,
    at_moments,
    at_times,
    constant,
    finite,
    of_actor,
    product,
    transformed,
)
from .timeline import Timeline

LEVELS = [Level.SENDER, Level.RECEIVER, Level.DYAD]
Runs = tuple[np.ndarray, np.ndarray, np.ndarray]
"""(moment, start, stop): runs of a level's places, in order of moment."""


class SpellSets:
    """The columns (the last being the offset) over a risk set, sized up but not yet computed."""

    def __init__(
        self,
        columns: Sequence[Statistic],
        timeline: Timeline,
        risk: RiskSet,
        cure: str = limits.SAMPLE,
    ) -> None:
        self.timeline, self.risk, self.n_columns = timeline, risk, len(columns) - 1
        self.statistics, self.loadings = _factored(columns, timeline)
        of_dyads = sum(statistic.level == Level.DYAD for statistic in self.statistics)
        what = f"A risk set of {risk.n_pairs:,} pairs"
        limits.require_room(
            what, risk.n_pairs * (110 + 24 * of_dyads), limits.MAX_MEMORY_BYTES, cure
        )
        self.senders, self.receivers = risk.pairs()
        self.keys = self.senders * risk.n_actors + self.receivers
        self.grid = Grid(self.senders, self.receivers, risk.n_actors)
        # A level's places are what an unrestricted cell stands for. Dyads have two, so that
        # both a row and a column are runs of places.
        lengths = np.diff(self.grid.line_start).reshape(2, -1)
        dyads = np.empty(2 * risk.n_pairs, np.uint32)
        dyads[: risk.n_pairs] = dyads[self.grid.twin] = np.arange(risk.n_pairs)
        places: list[np.ndarray] = [*map(np.flatnonzero, lengths), dyads]
        self.places = dict(zip(LEVELS, places, strict=True))
        self.streams = [*(_at_risk(risk, level) for level in LEVELS), *self.statistics]
        self._require_affordable(what, cure)

    def _require_affordable(self, what: str, cure: str) -> None:
        n_moments, n_pairs = len(self.timeline), self.risk.n_pairs
        if (total := n_moments * self.n_columns**2 / 4) > limits.MAX_VISITS:
            raise DataError(
                f"{self.n_columns:,} columns at {n_moments:,} moments would take {total:.0e} "
                f"updates for each step of the fit, and the limit is {limits.MAX_VISITS:.0e}. "
                "Use fewer columns: degree terms can stand in for a column per actor."
            )
        if 12 * n_moments * n_pairs * len(self.streams) <= limits.MAX_STORED_BYTES:
            return
        cause = (
            " Decay, recency, scaling, four-cycles and your own terms change every pair at every"
            " event; plain counts and windows do not. "
        )
        what = f"{what} at {n_moments:,} moments"
        cells, visits = self.work
        n_bytes = 12 * cells * n_moments
        limits.require_room(what, n_bytes, limits.MAX_STORED_BYTES, cause.lstrip() + cure)
        if (total := visits * n_moments) > limits.MAX_VISITS:
            raise DataError(
                f"{what} would take {total:.0e} updates for each step of the fit, and the limit is "
                f"{limits.MAX_VISITS:.0e}.{cause}{cure}"
            )

    @cached_property
    def work(self) -> tuple[float, float]:
        """For an average moment: the cells that are stored, and the dyads that a pass visits."""
        if len(self.timeline) < 2:
            return 0.0, 0.0
        probe = np.unique(np.linspace(1, len(self.timeline) - 1, 500).astype(np.int64))
        n_pairs, cells, visits = self.risk.n_pairs, 0, np.zeros(len(probe))
        for stream in self.streams:
            moment, start, stop = self._runs(stream, probe)
            cells += (stop - start).sum()
            line = 1 if stream.level == Level.DYAD else n_pairs / len(self.places[stream.level])
            visits += np.bincount(np.searchsorted(probe, moment), (stop - start) * line, len(probe))
        for loading in self.loadings:
            if loading.statistic and isinstance(loading.size, np.ndarray):
                visits[loading.size[probe] != loading.size[probe - 1]] = n_pairs
        return cells / len(probe), float(np.minimum(visits, n_pairs).mean())

    def drop_constants(self) -> None:
        """Leave out what is the same for a whole set, which costs digits and decides no choice."""
        self.loadings = [loading for loading in self.loadings if loading.statistic]

    def values(self, at: Candidates) -> np.ndarray:
        """Some candidates' columns, as the spells have them."""
        values = np.zeros((len(at), self.n_columns + 1))
        for column, number, size in self.loadings:
            factor = size[at.moment] if isinstance(size, np.ndarray) else size
            values[:, column] += factor * (self.statistics[number - 1](at) if number else 1.0)
        return values

    def computed(self) -> Spells:
        shelf: Shelf[Changes] = Shelf()
        with progress(description="Statistics", total=len(self.timeline), unit="event") as bar:
            for changes in self._changes():
                shelf.append(changes, sum(array.nbytes for array in changes))
                bar.update(changes.starts.shape[1] - 1)
        levels = [LEVELS.index(statistic.level) for statistic in self.statistics]
        return Spells(self.grid, levels, shelf, self.loadings, self.n_columns, len(self.timeline))

    def _changes(self) -> Iterator[Changes]:
        sizes = [
            self.risk.n_pairs if s.level == Level.DYAD else self.risk.n_actors for s in self.streams
        ]
        current = [np.zeros(size) for size in sizes]
        step = int(np.clip(4 * limits.CHUNK // self.risk.n_actors, 256, 2**16))
        for first in range(0, len(self.timeline), step):
            moments = np.arange(first, min(first + step, len(self.timeline)))
            runs = [self._runs(stream, moments) for stream in self.streams]
            cells = sum(
                np.bincount(m - first, stop - start, len(moments)) for m, start, stop in runs
            )
            for part in limits.chunks(moments, np.asarray(cells)):
                edges = np.append(part, part[-1] + 1)
                found = [
                    self._evaluated(*each, edges)
                    for each in zip(self.streams, runs, current, strict=True)
                ]
                starts, indices, values = zip(*found, strict=True)
                offsets = np.cumsum([0, *map(len, indices[:-1])])
                yield Changes(
                    np.stack(starts) + offsets[:, None],
                    np.concatenate(indices),
                    np.concatenate(values),
                )

    def _evaluated(
        self, statistic: Statistic, runs: Runs, current: np.ndarray, edges: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The cells that do change at the moments ``edges[:-1]``: (starts, indices, values)."""
        part = slice(*np.searchsorted(runs[0], edges[[0, -1]]))
        moments, start, stop = (column[part] for column in runs)
        touched, size = _distinct(moments), self._size(statistic.level)
        places = self.places[statistic.level]
        if len(touched) > 1 and 2 * (stop - start).sum() > len(touched) * size:
            # Most cells change, but the counts within them, as in log1p(decayed count), do not.
            every = places[:size].astype(np.uint32)
            moment, index = touched.repeat(size), np.tile(every, len(touched))
            sender, receiver = (
                np.tile(x, len(touched)) for x in self._ends(statistic.level, every)
            )
            at = Candidates(self.timeline, moment, sender, receiver, period=size)
            values = np.require(statistic(at), float, "W")
        else:
            owner, place = ranges(start, stop)
            moment, index = moments[owner], places[place].astype(np.uint32)
            values = np.empty(len(moment))
            for first in range(0, len(moment), limits.CHUNK):
                chunk = slice(first, first + limits.CHUNK)
                pair = self._ends(statistic.level, index[chunk])
                values[chunk] = statistic(Candidates(self.timeline, moment[chunk], *pair))
        kept = _keep_changes(current, moment, index, finite(values, statistic.name))
        return np.searchsorted(moment[:kept], edges), index[:kept], values[:kept]

    def _size(self, level: Level) -> int:
        return self.risk.n_pairs if level == Level.DYAD else len(self.places[level])

    def _ends(self, level: Level, index: np.ndarray) -> Pairs:
        if level == Level.DYAD:
            return self.senders[index], self.receivers[index]
        return (index.astype(np.int64),) * 2

    def _runs(self, statistic: Statistic, moments: np.ndarray) -> Runs:
        level = statistic.level
        cells = [
            Cells(moments[moments == 0]),
            *statistic.changes(self.timeline, moments[moments > 0]),
        ]
        everything = _distinct(np.concatenate([c.moment for c in cells if _is_everything(c)]))
        size = self._size(level)
        parts = [(everything, np.zeros_like(everything), np.full_like(everything, size))]
        parts += [self._partial_runs(level, c) for c in cells if not _is_everything(c)]
        moment, start, stop = map(np.concatenate, zip(*parts, strict=True))
        needed = stop > start
        if len(everything):
            needed[len(everything) :] &= np.equal(*_lookup(everything, moment[len(everything) :]))
        order = np.flatnonzero(needed)[np.argsort(moment[needed], kind="stable")]
        return moment[order], start[order], stop[order]

    def _partial_runs(self, level: Level, cells: Cells) -> Runs:
        moment, sender, receiver = cells
        n = self.risk.n_actors
        if level == Level.DYAD and not isinstance(sender, int) and not isinstance(receiver, int):
            keys, wanted = self.keys, self.timeline.history.dyad_keys(sender, receiver)
            return moment, *_lookup(keys, wanted)
        # Tied events would otherwise list one actor's line many times over.
        actor = sender if np.ndim(sender) else receiver
        moment, actor = np.divmod(_distinct(moment * n + actor), n)
        if level != Level.DYAD:
            return moment, *_lookup(self.places[level], actor)
        line = actor if np.ndim(sender) else actor + n
        return moment, self.grid.line_start[line], self.grid.line_start[line + 1]


def _distinct(numbers: np.ndarray) -> np.ndarray:
    """``np.unique``, but much faster for numbers that are nearly in order."""
    numbers = np.sort(numbers, kind="stable")
    first = np.ones(len(numbers), bool)
    first[1:] = numbers[1:] != numbers[:-1]
    return numbers[first]


def _lookup(known: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    start = np.searchsorted(known, wanted)
    return start, start + (known.take(start, mode="clip") == wanted)


def _is_everything(cells: Cells) -> bool:
    return cells.sender is ANY and cells.receiver is ANY


@jit
def _keep_changes(
    current: np.ndarray, moment: np.ndarray, index: np.ndarray, values: np.ndarray
) -> int:
    """Move the cells whose value is new to the front, and count them."""
    kept = 0
    for cell in range(len(index)):
        if values[cell] != current[index[cell]]:
            current[index[cell]] = values[cell]
            moment[kept], index[kept], values[kept] = moment[cell], index[cell], values[cell]
            kept += 1
    return kept


def _at_risk(risk: RiskSet, level: Level) -> Statistic:
    """1 for the senders, receivers or dyads that are at risk."""
    spans, n = risk.spans, risk.n_actors
    if not spans.timed or isinstance(risk, AllPairs) == (level == Level.DYAD):
        return replace(constant(1), level=level, changes=lambda timeline, moments: [])

    def compute(at: Candidates) -> np.ndarray:
        return risk.contains(at) if level == Level.DYAD else risk.covers(actor_at(level, at), at)

    def switching(times: np.ndarray, after: bool) -> Statistic:
        order = np.argsort(times)

        def cells(moment: np.ndarray, which: np.ndarray) -> list[Cells]:
            keys = spans.keys[order[which]]
            return [
                Cells(moment, *np.divmod(keys, n))
                if level == Level.DYAD
                else of_actor(level, moment, keys)
            ]

        return Statistic(level, compute, at_times(times[order], cells, after))

    return transformed(np.minimum, switching(spans.entry, False), switching(spans.exit, True))


def _factored(
    columns: Sequence[Statistic], timeline: Timeline
) -> tuple[list[Statistic], list[Loading]]:
    """Statistics of senders, receivers and dyads, in that order, and how they make the columns."""
    everywhen = at_moments(timeline, np.arange(len(timeline)))
    statistics: dict[tuple[int, ...], Statistic] = {}
    terms = []
    for number, column in enumerate(columns):
        for factors in column.products():
            size = product([constant(1), *(f for f in factors if not f.level)])(everywhen)
            varying = [factor for factor in factors if factor.level]
            key = tuple(sorted(id(factor.compute) for factor in varying))
            if varying:
                statistics.setdefault(key, product(varying).named(column.name))
            terms.append((number, key, size[0] if np.ptp(finite(size, column.name)) == 0 else size))

    # Second moments about zero would lose the variance of a statistic that is far from zero.
    observed = timeline.observed(
        np.flatnonzero(timeline.scored)[:: 1 + len(timeline) // 1000].copy()
    )
    for key, statistic in statistics.items():
        if all(np.ndim(size) == 0 for _, used, size in terms if used == key):
            values = finite(statistic(Candidates(timeline, *observed)), statistic.name)
            if abs(centre := values[0]) > 100 * values.std():
                statistics[key] = (statistic + constant(-centre)).named(statistic.name)
                terms += [
                    (number, (), size * centre) for number, used, size in terms if used == key
                ]

    order = sorted(statistics, key=lambda key: statistics[key].level)
    numbers = {key: k for k, key in enumerate([(), *order])}
    loadings = [Loading(column, numbers[key], size) for column, key, size in terms]
    return [statistics[key] for key in order], loadings
