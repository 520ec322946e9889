"""Waves of one network, matched by id, as the transitions that a temporal model is of."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from netformula.backends.ergm.multiple.group import Group
from netformula.backends.ergm.multiple.variables import OwnVariables
from netformula.backends.ergm.terms.membership import Member
from netformula.data.dyads import among, canonical
from netformula.data.ids import look_alikes, match_ids
from netformula.data.network import Network, as_network
from netformula.errors import DataError, listing, require_choice
from netformula.formula import Scope

IMPUTERS = ("previous", "next", "majority", "0", "1")


class Series(Group):
    """Each member is a wave, cut to the nodes that the ``order`` waves before it have too."""

    noun = "Wave"

    def __init__(self, data: Any, times: Any = None, na_impute: Any = None) -> None:
        super().__init__(data)
        if len(self.given) < 2:
            raise DataError("A temporal model needs at least two waves. For one, use nf.ergm.")
        self.times = _checked_times(times, len(self.given))
        self.imputers = _checked_imputers(na_impute)
        for place, (earlier, later) in enumerate(pairwise(self.given), start=1):
            _check_ids(earlier, later, f"{self.label(place - 1)} and {self.label(place)}")
        self._everyone = _everyone(self.given)
        self._filled: dict[int, Network] = {}
        self.order = 0
        self.look_further_back()

    def look_further_back(self) -> bool:
        if self.order + 1 == len(self.given):
            return False
        self.order += 1
        self.members = [self.member(k, self.given[k]) for k in range(self.order, len(self.given))]
        return True

    def member(self, place: int, wave: Network) -> Member:
        """A wave at some place, up to the one after the last, with the history before it."""
        history = [self.filled(place - lag) for lag in range(1, self.order + 1)]
        present = np.all([match_ids(wave.ids, other.ids) >= 0 for other in history], axis=0)
        kept = np.flatnonzero(present)
        first = kept < wave.n_first
        if len(kept) < 2 or (wave.n_first and first.all() == first.any()):
            raise DataError(
                f"{self.label(place)} has no pair of nodes in common with what came before. Nodes "
                f"are matched by id: it has {listing(wave.ids, 3)}, and {self.label(place - 1)} "
                f"has {listing(history[0].ids, 3)}."
            )
        # One order for all waves, so that the order in which later ones came makes no difference.
        kept = kept[np.lexsort((match_ids(wave.ids, self._everyone)[kept], ~first))]
        network = wave if np.array_equal(kept, np.arange(wave.n_nodes)) else wave._take(kept)
        earlier = tuple(_carried(other.ties, other, network) for other in history)
        return Member(network, self.label(place), place, earlier)

    def upcoming(self, like: Any = None) -> Member:
        """The wave after the last, with the nodes of ``like`` and the last one's ties."""
        last, place = self.given[-1], len(self.given)
        wave = last if like is None else as_network(like)
        if wave.kind != last.kind:
            raise DataError(f"like is a {wave.kind} network, but the waves are {last.kind}.")
        _check_ids(last, wave, f"{self.label(place - 1)} and like")
        member = self.member(place, wave)
        return replace(member, network=member.network.with_ties(member.earlier[0]))

    def filled(self, place: int) -> Network:
        """A wave as the next ones are conditioned on it: with no dyad unobserved."""
        if place not in self._filled:
            wave = self.given[place]
            for imputer in self.imputers:
                wave = self._imputed(wave, place, imputer) if len(wave.unobserved) else wave
            self._filled[place] = wave
        wave = self._filled[place]
        later = self.given[place + 1 : place + 1 + self.order] or [wave]
        if lacking := max(len(_carried(wave.unobserved, wave, other)) for other in later):
            raise DataError(
                f"{self.label(place)} has {lacking:,} unobserved dyads, and the next wave is "
                "modelled given this one. Say how to fill them in with na_impute=, one or a list "
                f'of {listing(map(repr, IMPUTERS))}, such as ["previous", "majority"].'
            )
        return wave

    def _imputed(self, wave: Network, place: int, imputer: str) -> Network:
        if imputer not in ("previous", "next"):
            dense = 2 * wave.n_edges > wave.n_dyads - len(wave.unobserved)
            tied = imputer == "1" or (imputer == "majority" and dense)
            return wave.with_ties(
                np.concatenate([wave.ties, wave.unobserved[: None if tied else 0]])
            )
        ties, unknown = wave.ties, wave.unobserved
        for other in self.given[:place][::-1] if imputer == "previous" else self.given[place + 1 :]:
            known = (match_ids(wave.ids, other.ids) >= 0)[unknown].all(axis=1)
            known &= ~among(unknown, _carried(other.unobserved, other, wave), wave.n_nodes)
            found = among(unknown, _carried(other.ties, other, wave), wave.n_nodes)
            ties, unknown = np.concatenate([ties, unknown[found]]), unknown[~known]
        return wave.with_ties(ties, unknown)

    def label(self, place: int) -> str:
        return super().label(place) if place < len(self.given) else f"Wave {place + 1}"

    def columns(self, members: Sequence[Member]) -> dict[str, Any]:
        """Waves that are yet to come follow at the last interval."""
        places = np.array([member.place for member in members])
        ahead = np.arange(1, places.max() + 1) * (self.times[-1] - self.times[-2])
        times = np.concatenate([self.times, self.times[-1] + ahead])
        return super().columns(members) | {
            ".NetworkID": places - self.order + 1,
            ".TimeID": places,
            ".Time": times[places],
            ".TimeDelta": times[places] - times[places - 1],
        }

    def own_variables(self, scope: Scope, member: Member) -> Mapping[str, Any]:
        return OwnVariables(scope, member, self.given, self.names, in_order_of=self.given[0])

    def notes(self) -> list[str]:
        """What was left out or filled in."""
        notes, first = [], self.members[0].place
        if first > 1:
            notes.append(f"The first {first} waves only serve as history.")
        changes = [
            f"{self.label(place)}: {joined} joined, {earlier.n_nodes - later.n_nodes + joined} left"
            for place, (earlier, later) in enumerate(pairwise(self.given), start=1)
            for joined in [int(np.sum(match_ids(later.ids, earlier.ids) < 0))]
            if joined or earlier.n_nodes != later.n_nodes
        ]
        if changes:
            notes.append(
                "Nodes are matched by id, and a transition covers those present throughout it "
                f"({'; '.join(changes[:6])}{'; ...' * (len(changes) > 6)})."
            )
        if filled := sum(len(wave.unobserved) for wave in self.given[:-1]) * bool(self.imputers):
            notes.append(
                f"Where a wave is the past of another, its unobserved dyads ({filled:,} in all) "
                f"are filled in by {listing(map(repr, self.imputers))}, and taken as known."
            )
        return notes


def _carried(dyads: np.ndarray, source: Network, target: Network) -> np.ndarray:
    """Dyads of one network at their positions in another, less those that it has no nodes for."""
    moved = match_ids(source.ids, target.ids)[dyads]
    return canonical(moved[(moved >= 0).all(axis=1)], target.n_nodes, target.directed)


def _everyone(waves: list[Network]) -> pd.Index:
    """All the ids, in the order in which they first appear."""
    seen = waves[0].ids
    for wave in waves:
        if (new := match_ids(wave.ids, seen) < 0).any():
            seen = seen.append(wave.ids[new])
    return seen


def _check_ids(earlier: Network, later: Network, both: str) -> None:
    places = match_ids(later.ids, earlier.ids)
    stayed = places >= 0
    moved = stayed & ((places < earlier.n_first) != (np.arange(later.n_nodes) < later.n_first))
    if moved.any():
        raise DataError(f"{both} put {listing(later.ids[moved])} in different modes.")
    joined, left = set(later.ids[~stayed]), set(earlier.ids.delete(places[stayed]))
    for group in look_alikes(sorted(joined | left, key=str)):
        if joined.intersection(group) and left.intersection(group):
            raise DataError(
                f"{both} have ids that differ only in case or spaces: "
                f"{' and '.join(map(repr, group))}. Spell each one way, or one node will be taken "
                "to have left and another to have joined."
            )


def _checked_times(times: Any, count: int) -> np.ndarray:
    if times is None:
        return np.arange(count, dtype=float)
    values = pd.Series(list(times) if np.ndim(times) == 1 else [])
    if len(values) == count and values.dtype.kind in "iuf":
        numbers = values.to_numpy(float)
        if np.isfinite(numbers).all() and (np.diff(numbers) > 0).all():
            return numbers
    raise DataError(f"times must be {count} increasing numbers, one for each wave, not {times!r}.")


def _checked_imputers(given: Any) -> list[str]:
    several = isinstance(given, list | tuple)
    imputers = [str(each) for each in (given if several else [] if given is None else [given])]
    for imputer in imputers:
        require_choice("na_impute", imputer, IMPUTERS)
    return imputers
