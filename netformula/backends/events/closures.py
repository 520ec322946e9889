"""`nf.triadic_closures`: the events that close a two-path, as choices among friends of a friend."""

import re
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...data.events import WHAT, Events
from ...data.tables import rows as cited
from ...errors import DataError, FormulaError, NetformulaError, did_you_mean, require_choice
from ...estimation.arguments import require_count
from ...estimation.progress import progress
from ...estimation.seeds import Seed, generator
from ...formula import Scope
from . import limits
from .candidates import Candidates
from .design import Design, Options, require_events
from .history import History, Memory
from .statistic import finite
from .terms.growth import SIX_FEATURES
from .terms.relevent import parse_events
from .timeline import Timeline

LEADING = ["draw", "choice_id", "event", "time", "chooser", "intermediary", "alternative", "chosen"]


def triadic_closures(
    events: Events,
    terms: str | None = None,
    include_chooser: bool = False,
    standardize: bool = True,
    seed: Seed = None,
    *,
    draws: int = 1,
    intermediary: Hashable | None = None,
) -> pd.DataFrame:
    """A long choice table, for `nf.choice`, with a set for each event that closes a triangle.

    The first event from u to w is a closure if u has sent to some v who has sent to w. One such
    intermediary is drawn, and u is taken to choose w among those to whom v has sent and u has not.
    Events with the same time are read in the order of their rows.

    Parameters
    ----------
    events
        Directed `Events` among one kind of actor.
    terms
        Event terms, as for `nf.rem`. By default, the six features of Tomlinson and Benson:
        in_degree, shared_neighbors, reciprocal_weight, send_recency, receive_recency and
        reciprocal_recency.
    include_chooser
        Leave u in their own set where v has sent to u, as those authors do.
    standardize
        Give each feature a mean of 0 and a standard deviation of 1 over all rows.
    seed
        For the intermediaries.
    draws
        Draw the intermediaries this many times, and number the stacked tables in the column
        "draw". ``nf.choice(..., draws="draw")`` carries their spread into the standard errors.
    intermediary
        A column of the event table that names the intermediaries, where they are known. Events
        in which it is empty are not choices.
    """
    require_choice("include_chooser", include_chooser, [True, False])
    require_choice("standardize", standardize, [True, False])
    require_count("draws", draws)
    if draws > 1 and intermediary is not None:
        raise NetformulaError("Known intermediaries are not drawn: give draws= or intermediary=.")
    design, rng = closure_design(terms, events, Scope.of_caller(), include_chooser), generator(seed)
    if intermediary is None:
        closures = _drawn(design.history, draws, rng)
    else:
        closures = _known(design.history, events, intermediary)
    if not len(closures.rows):
        raise DataError(
            "No event closes a triangle: none is the first from u to w after events from u to some "
            "v and from v to w. Check that the times and the direction of the events are right."
        )
    timeline = Timeline.at_events(design.history, closures.rows, in_sequence=True)
    sizes, alternatives = _sets(design, timeline, closures.intermediaries, include_chooser)
    features = _features(design, timeline, sizes, alternatives)
    for column in features if standardize else ():
        # A constant column becomes zeros, and not its own rounding error.
        column -= column.mean() if np.ptp(column) else column[0]
        column /= column.std(ddof=min(1, len(column) - 1)) or 1.0
    table = _labels(events, closures, sizes, alternatives)
    return pd.DataFrame(table | dict(zip(design.names, features, strict=True)), copy=False)


def closure_design(
    terms: str | None, events: Events, scope: Scope, include_chooser: bool = False
) -> Design:
    """The columns of some event terms, for choices among receivers."""
    require_events(events)
    if events.kind != "directed":
        raise DataError(
            f"Triadic closures need directed events among one kind of actor, not {events.kind} "
            "ones: someone has to choose, along a path from u through v to w."
        )
    text = SIX_FEATURES if terms is None else terms
    if isinstance(text, list | tuple) and all(isinstance(term, str) for term in text):
        text = " + ".join(text)
    parsed = parse_events(text).terms
    for term in parsed:
        if term.name == "offset":
            raise term.error("The table has no offsets. Write offset() in nf.choice's formula.")
        if include_chooser and re.search(r"\b(tie|dyad|CovEvent)\(", str(term)):
            raise term.error(
                "A covariate of pairs has no value for the chooser with themself. Use "
                "include_chooser=False."
            )
    design = Design(parsed, events, scope, Options(process="receiver"))
    if taken := [name for name in design.names if name in LEADING]:
        raise FormulaError(f"The table has a column {taken[0]!r} of its own. Rename the function.")
    return design


class Closures(NamedTuple):
    rows: np.ndarray
    intermediaries: np.ndarray  # draws by closures


def _have_met(at: Candidates) -> np.ndarray:
    return np.isfinite(at.elapsed("dyad", at.dyad, Memory()))


def _drawn(history: History, draws: int, rng: np.random.Generator) -> Closures:
    """Every closure, with intermediaries drawn uniformly from those that it has."""
    partners = history.partners
    rows = np.sort(partners.first_row[: partners.start[history.incoming]]).astype(np.int64)
    limits.require_room(
        f"{draws:,} draws", 16 * draws * len(rows), limits.MAX_MEMORY_BYTES, "Ask for fewer."
    )
    timeline = Timeline.at_events(history, rows, in_sequence=True)
    moments, choosers, chosen = timeline.observed(np.arange(len(rows)))
    # Walk the shorter of the chooser's receivers and the chosen one's senders.
    sides = np.stack([choosers, chosen + history.incoming])
    lengths = np.stack([history.list_lengths(side, rows) for side in sides])
    backwards = lengths[1] < lengths[0]
    lists = np.where(backwards, sides[1], sides[0])
    closing, picks = [], []
    for part in limits.chunks(moments, lengths.min(axis=0)):
        owner, third = history.listed(lists[part], rows[part])
        moment, third = part[owner], third.astype(np.int64)
        senders = np.where(backwards[moment], choosers[moment], third)
        receivers = np.where(backwards[moment], third, chosen[moment])
        between = _have_met(Candidates(timeline, moment, senders, receivers))
        found, first, count = np.unique(moment[between], return_index=True, return_counts=True)
        closing.append(rows[found])
        picks.append(third[between][first + rng.integers(count, size=(draws, len(count)))])
    return Closures(np.concatenate(closing), np.hstack(picks))


def _known(history: History, events: Events, name: Hashable) -> Closures:
    if not isinstance(name, Hashable) or name not in events.column_names:
        raise DataError(
            f"intermediary must name a column of the {WHAT}, and there is none called "
            f"{name if isinstance(name, Hashable) else 'that'!r}."
            + did_you_mean(name, events.column_names)
        )
    column = events.table[name].set_axis(events.row_labels)
    rows = np.flatnonzero(column.notna() & (column.astype(str).str.strip() != ""))
    if not len(rows):
        raise DataError(f"Column {name!r} of the {WHAT} is empty, so no event is a known closure.")
    third = events.roster.positions(column.iloc[rows], column.iloc[rows], WHAT)[0].astype(np.int64)
    timeline = Timeline.at_events(history, rows, in_sequence=True)
    moment, choosers, chosen = timeline.observed(np.arange(len(rows)))
    for problem, pair, needed in [
        ("the sender had already sent to the receiver", (choosers, chosen), False),
        ("the sender had not yet sent to that actor", (choosers, third), True),
        ("that actor had not yet sent to the receiver", (third, chosen), True),
    ]:
        if (wrong := _have_met(Candidates(timeline, moment, *pair)) != needed).any():
            raise DataError(
                f"Column {name!r} names an intermediary in {cited(column.index[rows[wrong]])} of "
                f"the {WHAT}, but {problem}. Leave it empty for events that close no triangle."
            )
    return Closures(rows, third[None])


def _sets(
    design: Design, timeline: Timeline, intermediaries: np.ndarray, include_chooser: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The size of each draw's sets, and all their members."""
    history, rows = design.history, timeline.row
    moments, choosers, _ = timeline.observed(np.arange(len(rows)))
    sizes, members, n_rows = np.zeros(intermediaries.shape, np.int64), [], 0
    for draw, third in enumerate(intermediaries):
        for part in limits.chunks(moments, history.list_lengths(third, rows)):
            owner, other = history.listed(third[part], rows[part])
            at = Candidates(timeline, part[owner], choosers[part][owner], other.astype(np.int64))
            kept = ~_have_met(at) & (include_chooser | (at.sender != at.receiver))
            if design.risk.spans.timed:
                kept &= design.risk.contains(at)
            sizes[draw, part] = np.bincount(owner[kept], minlength=len(part))
            members.append(other[kept])
            n_rows += len(members[-1])
            if 8 * n_rows * (len(design.columns) + len(LEADING)) > limits.MAX_MEMORY_BYTES:
                raise DataError(
                    f"The table passes the limit of {limits.MAX_MEMORY_BYTES / limits.GB:g} GB, "
                    f"with {n_rows:,} rows for the first {np.count_nonzero(sizes):,} of its "
                    f"{sizes.size:,} sets. Use fewer draws or terms, or an earlier part of the "
                    "history, or leave out actors who send to everyone."
                )
    return sizes, np.concatenate(members)


def _features(
    design: Design, timeline: Timeline, sizes: np.ndarray, alternatives: np.ndarray
) -> np.ndarray:
    """A row for each column of the design."""
    moments, choosers, _ = timeline.observed(np.arange(len(timeline)))
    features, done = np.empty((len(design.columns), len(alternatives))), 0
    with progress(description="Features", total=len(alternatives), unit="row") as bar:
        for own in sizes:
            for part in limits.chunks(moments, own, len(design.columns)):
                moment = np.repeat(part, own[part])
                block = slice(done, done := done + len(moment))
                others = alternatives[block].astype(np.int64)
                at = Candidates(timeline, moment, choosers[moment], others, whole_sets=True)
                for row, column in zip(features, design.columns, strict=True):
                    row[block] = finite(column(at), column.name)
                bar.update(len(moment))
    return features


def _labels(
    events: Events, closures: Closures, sizes: np.ndarray, alternatives: np.ndarray
) -> dict[str, Any]:
    """The columns that say whose choice a row belongs to, and what it offers."""
    draw, choice = np.indices(sizes.shape).reshape(2, -1)
    rows, repeats = closures.rows[choice], sizes.ravel()
    per_set = {
        "draw": draw,
        "choice_id": choice,
        "event": rows,
        "time": events.table[events.columns.time].array[rows],
        "chooser": events.ids[events.senders[rows]],
        "intermediary": events.ids[closures.intermediaries.ravel()],
    }
    if len(sizes) == 1:
        del per_set["draw"]
    return {name: values.repeat(repeats) for name, values in per_set.items()} | {
        "alternative": events.ids[alternatives],
        "chosen": (alternatives == events.receivers[rows].repeat(repeats)).astype(np.int64),
    }
