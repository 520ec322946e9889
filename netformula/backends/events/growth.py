"""`nf.simulate_growth`: a network that grows by random events and by chosen triadic closures."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ...data.events import Events
from ...data.events_schedules import ranges
from ...data.tables import checked_table
from ...errors import DataError, NetformulaError
from ...estimation.arguments import coefficient_vector, is_number, require_count
from ...estimation.progress import progress
from ...estimation.seeds import Seed, generator
from ...formula import Scope
from ..choice.context import effect_names
from . import limits
from .candidates import Candidates
from .closures import closure_design
from .design import Design
from .history import History
from .statistic import columns_at
from .tallies import Partners
from .timeline import Timeline

MEAN_GAP = 5


def simulate_growth(
    params: Any,
    terms: str | None = None,
    *,
    actors: int | pd.DataFrame = 1000,
    n_events: int = 20_000,
    closure_rate: float = 0.1,
    covariates: Mapping[str, Any] | None = None,
    seed: Seed = None,
) -> Events:
    """Grow a network from no ties, with closures chosen by a linear context logit.

    Each event comes a Poisson(5) time after the last, from a random sender u. With probability
    ``closure_rate``, u picks at random one of their past receivers, v, and chooses by the model
    among those to whom v has sent and u has not. Any other event goes to a random receiver.

    The column "intermediary" of the events holds v, so the choices are
    ``nf.triadic_closures(events, terms, standardize=False, intermediary="intermediary")``.

    Parameters
    ----------
    params
        Coefficients of the unstandardised terms, as in the ``params`` of a fit. By name, context
        effects such as "in_degree:mean(send_recency)" are zero unless given. In order, they follow
        the terms' own coefficients row by row, or are left out.
    terms
        Event terms, as for `nf.triadic_closures`. By default, its six features.
    actors, covariates
        How many actors there are, or a table of them with the column "id"; and values for pairs,
        as for `nf.Events`.
    """
    require_count("n_events", n_events)
    if not (is_number(closure_rate) and 0 <= closure_rate <= 1):
        raise NetformulaError(f"closure_rate must be from 0 to 1, not {closure_rate!r}.")
    if not isinstance(actors, pd.DataFrame):
        require_count("actors", actors, 3)
    n_actors = len(actors) if isinstance(actors, pd.DataFrame) else actors
    limits.require_room(
        f"{n_events:,} events among {n_actors:,} actors",
        500 * (n_events + n_actors),
        limits.MAX_MEMORY_BYTES,
        "Ask for fewer.",
    )
    rng, actors = generator(seed), _actor_table(actors)
    ids = pd.Index(actors["id"].drop_duplicates())
    senders = rng.integers(len(ids), size=n_events)
    table = pd.DataFrame(
        {
            "time": rng.poisson(MEAN_GAP, n_events).cumsum(),
            "sender": ids[senders],
            "receiver": ids[(senders + rng.integers(1, len(ids), n_events)) % len(ids)],
        }
    )
    random = Events(table, actors=actors, covariates=covariates)
    design = closure_design(terms, random, Scope.of_caller())
    attempts = rng.random(n_events) < closure_rate
    receivers, third = _grow(design, *_coefficients(params, design.names), attempts, rng)
    known = pd.Series(random.ids[third]).convert_dtypes().where(third >= 0)
    table = table.assign(receiver=random.ids[receivers], intermediary=known)
    return Events(table, actors=actors, covariates=covariates)


def _actor_table(actors: int | pd.DataFrame) -> pd.DataFrame:
    if not isinstance(actors, pd.DataFrame):
        return pd.DataFrame({"id": range(actors)})
    actors = checked_table(actors, {"actors": "id"}, "actor table")
    if actors["id"].nunique() < 3 or {"entry", "exit"} & set(actors):
        raise DataError(
            "A growing network needs at least three actors, all present throughout: the actor "
            "table may have no column 'entry' or 'exit'."
        )
    return actors


def _coefficients(params: Any, names: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Theta and A."""
    effects, width = effect_names(names, names), len(names)
    vector = coefficient_vector(params, names + effects, dict.fromkeys(effects, 0.0))
    return vector[:width], vector[width:].reshape(width, width)


def _grow(
    design: Design,
    theta: np.ndarray,
    effects: np.ndarray,
    attempts: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Each event's receiver, and its intermediary or -1."""
    history = _GrowingHistory(design.events)
    third = np.full(len(attempts), -1)
    pairs = zip(history.senders.tolist(), history.receivers.tolist(), strict=True)
    for row, (sender, receiver) in enumerate(
        progress(pairs, "Growing", total=len(attempts), unit="event")
    ):
        if attempts[row] and (friends := history.sent[sender]):
            friend = list(friends)[rng.integers(len(friends))]
            if others := [j for j in history.sent[friend] if j not in friends and j != sender]:
                timeline = Timeline.at_events(history, np.array([row]), in_sequence=True)
                moment = np.zeros(len(others), np.int64)
                at = Candidates(timeline, moment, moment + sender, np.array(others), True)
                x = columns_at(design.columns, at)
                utilities = x @ (theta + effects @ x.mean(axis=0)) + rng.gumbel(size=len(x))
                receiver, third[row] = others[utilities.argmax()], friend
        history.settle(row, sender, receiver)
    return history.receivers, third


class _GrowingHistory(History):
    """A history whose receivers are settled row by row, each in constant time.

    A dyad's number is its first row. The lists of partners have spare places, which belong to a
    dyad whose first row never comes.
    """

    def __init__(self, events: Events) -> None:
        super().__init__(events)
        self.receivers = self.receivers.copy()
        self.sent: list[dict[int, int]] = [{} for _ in range(self.n_actors)]
        self._dyads = np.zeros(self.size, np.int32), pd.RangeIndex(self.size + 1)
        self._filled = np.zeros(2 * self.n_actors, np.int64)
        self.partners = self._spacious_lists()

    def dyads(self, senders: np.ndarray, receivers: np.ndarray) -> np.ndarray:
        pairs = zip(senders.tolist(), receivers.tolist(), strict=True)
        return np.array([self.sent[i].get(j, -1) for i, j in pairs], np.int64)

    def settle(self, row: int, sender: int, receiver: int) -> None:
        self.receivers[row] = receiver
        first = self._dyads[0][row] = self.sent[sender].setdefault(receiver, row)
        if first == row:
            self._list(sender, receiver, row)
            self._list(receiver + self.n_actors, sender, row)

    def _list(self, line: int, actor: int, row: int) -> None:
        lists = self.partners
        if lists.start[line] + self._filled[line] == lists.start[line + 1]:
            wider = self._spacious_lists()
            old, new = (
                ranges(p.start[:-1], p.start[:-1] + self._filled)[1] for p in (lists, wider)
            )
            for source, target in zip(lists[1:], wider[1:], strict=True):
                target[new] = source[old]
            lists = self.partners = wider
        place = lists.start[line] + self._filled[line]
        lists.actor[place], lists.dyad[place], lists.first_row[place] = actor, row, row
        self._filled[line] += 1

    def _spacious_lists(self) -> Partners:
        start = np.append(0, (2 * self._filled + 8).cumsum())
        spare = (np.full(start[-1], value, np.int32) for value in (0, self.size, self.size))
        return Partners(start, *spare)
