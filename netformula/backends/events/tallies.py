"""Compiled look-ups in a list of events: totals by key, ranks, two-paths and four-cycles.

A tally keeps, for each key (an actor or a dyad), the total weight of the rows ``[low, high)``. Both
ends move forwards or backwards at the cost of the rows that they pass, so questions may come in
any order, and are cheapest in order of time. A row is first read when ``high`` passes it, so a
simulation can append events as it goes.

Decay is lazy. Time is cut into eras of ``ERA`` half-lives, and a total is reported as of the
start of the present era: it then changes only when one of its own events comes or goes, or when
an era ends. The caller multiplies by what has faded since the era began.
"""

from typing import NamedTuple

import numpy as np

from ...compilation import helper, jit, subroutine

Index = int | np.integer

ERA = 32
_FADE = np.append(2.0 ** (-ERA * np.arange(32.0)), 0.0)


class Tally(NamedTuple):
    # By row.
    keys: np.ndarray
    counted: np.ndarray
    weights: np.ndarray  # as of the start of the row's own era
    eras: np.ndarray
    previous: np.ndarray  # the latest earlier row with the same key
    running: np.ndarray  # the total of the key's rows up to this one
    # By key.
    head: np.ndarray  # the latest row below `high`, or -1
    tail: np.ndarray  # the latest row below `low`, or -1
    total: np.ndarray
    era: np.ndarray
    # (low, high)
    ends: np.ndarray


class Partners(NamedTuple):
    """Lists of the dyads that ever have an event, each in order of their first events."""

    start: np.ndarray
    actor: np.ndarray
    dyad: np.ndarray
    first_row: np.ndarray


@helper
def _fade(eras: int) -> float:
    return _FADE[min(np.uint64(eras), np.uint64(len(_FADE) - 1))]


@helper
def _carried(tally: Tally, earlier: int, row: int) -> float:
    if earlier < 0:
        return 0.0
    return tally.running[earlier] * _fade(tally.eras[row] - tally.eras[earlier])


@helper
def _move(tally: Tally, low: Index, high: int) -> int:
    """Make the totals those of the rows [low, high), and return the present era."""
    ends = tally.ends
    while ends[0] != low or ends[1] != high:
        # The order keeps low <= high on the way.
        end = 1 if ends[1] < high or ends[0] == low else 0
        forward = ends[end] < (high if end else low)
        row = ends[end] if forward else ends[end] - 1
        ends[end] += 1 if forward else -1
        if not tally.counted[row]:
            continue
        key = tally.keys[row]
        if end and forward:
            tally.previous[row] = tally.head[key]
            tally.running[row] = tally.weights[row] + _carried(tally, tally.head[key], row)
        (tally.head if end else tally.tail)[key] = row if forward else tally.previous[row]
        head, tail = tally.head[key], tally.tail[key]
        tally.total[key] = 0.0
        if head != tail:
            tally.total[key] = max(tally.running[head] - _carried(tally, tail, head), 0.0)
            tally.era[key] = tally.eras[head]
    return tally.eras[max(high - 1, 0)]


@jit
def move(tally: Tally, low: Index, high: int) -> int:
    return _move(tally, low, high)


@helper
def _total(tally: Tally, key: Index, era: int, unique: bool) -> float:
    if unique:
        return 1.0 if tally.total[key] > 0 else 0.0
    return tally.total[key] * _fade(era - tally.era[key])


@jit
def read(
    tally: Tally,
    low: np.ndarray,
    high: np.ndarray,
    moment: np.ndarray,
    keys: np.ndarray,
    totals: np.ndarray,
    latest: np.ndarray,
) -> None:
    """Each key's total and latest row at its moment. A key of -1 has neither."""
    era, now = 0, -1
    for query in range(len(keys)):
        if moment[query] != now:
            now = moment[query]
            era = move(tally, low[now], high[now])
        key = keys[query]
        totals[query] = _total(tally, key, era, False) if key >= 0 else 0.0
        latest[query] = tally.head[key] if key >= 0 else -1


@helper
def _list_end(partners: Partners, line: int, high: int) -> int:
    """Where a list's dyads with an event below row `high` end."""
    left, right = partners.start[line], partners.start[line + 1]
    while left < right:
        middle = (left + right) // 2
        if partners.first_row[middle] < high:
            left = middle + 1
        else:
            right = middle
    return left


@jit
def list_ends(partners: Partners, lines: np.ndarray, high: np.ndarray, out: np.ndarray) -> None:
    for query in range(len(lines)):
        out[query] = _list_end(partners, lines[query], high[query])


@jit
def ranks(
    tally: Tally,
    partners: Partners,
    times: np.ndarray,
    high: np.ndarray,
    moment: np.ndarray,
    lines: np.ndarray,
    dyads: np.ndarray,
    out: np.ndarray,
) -> None:
    """1 + how many dyads of the list had an event after this dyad's latest; inf if it had none."""
    now = -1
    for query in range(len(lines)):
        if moment[query] != now:
            now = moment[query]
            move(tally, np.int64(0), high[now])
        out[query] = np.inf
        if dyads[query] < 0 or tally.head[dyads[query]] < 0:
            continue
        time, rank = times[tally.head[dyads[query]]], 1
        for entry in range(partners.start[lines[query]], partners.start[lines[query] + 1]):
            row = tally.head[partners.dyad[entry]]
            rank += row >= 0 and times[row] > time
        out[query] = rank


@subroutine
def _mark(partners: Partners, line: int, high: int, marks: np.ndarray, on: bool) -> None:
    """Note at each actor of a list the dyad that puts it there, or take the notes off again.

    Weights are looked up only where two lists meet: in a long history that is a cache miss each.
    """
    for entry in range(partners.start[line], _list_end(partners, line, high)):
        marks[np.uint32(partners.actor[entry])] = partners.dyad[entry] if on else -1


@jit
def two_paths(
    tally: Tally,
    partners: Partners,
    low: np.ndarray,
    high: np.ndarray,
    moment: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    unique: bool,
    marks: np.ndarray,
    out: np.ndarray,
) -> None:
    """The sum, over the actors on both of two lists, of the smaller of their two weights."""
    era, now, marked = 0, -1, -1
    for query in range(len(out)):
        one, other = first[query], second[query]
        if moment[query] != now or (marked != one and marked != other):
            if marked >= 0:
                _mark(partners, marked, high[now], marks, False)
            now = moment[query]
            era = move(tally, low[now], high[now])
            # Mark the list that the next question asks about again, or else the shorter one.
            after, start = min(query + 1, len(out) - 1), partners.start
            if (first[after] == one) != (second[after] == other):
                marked = one if first[after] == one else other
            else:
                shorter = start[one + 1] - start[one] <= start[other + 1] - start[other]
                marked = one if shorter else other
            _mark(partners, marked, high[now], marks, True)
        line = other if marked == one else one
        paths = 0.0
        for entry in range(partners.start[line], _list_end(partners, line, high[now])):
            mark = marks[np.uint32(partners.actor[entry])]
            if mark >= 0:
                own = _total(tally, np.uint32(partners.dyad[entry]), era, unique)
                paths += min(own, _total(tally, np.uint32(mark), era, unique))
        out[query] = paths


@jit
def moved_paths(
    tally: Tally,
    partners: Partners,
    low: np.ndarray,
    high: np.ndarray,
    moment: np.ndarray,
    dyads: np.ndarray,
    earlier: np.ndarray,
    lines: np.ndarray,
    unique: bool,
    owners: np.ndarray,
    actors: np.ndarray,
) -> int:
    """List the two-paths whose weaker leg may have moved, and count them.

    One leg is a dyad, whose weight was ``earlier``; the other is any dyad on its line. If both
    legs changed, the path is listed for at least one of them.
    """
    count = 0
    for query in range(len(lines)):
        limit = high[moment[query]]
        era = move(tally, low[moment[query]], limit)
        old = (1.0 if earlier[query] > 0 else 0.0) if unique else earlier[query]
        new = _total(tally, dyads[query], era, unique)
        if old == new:
            continue
        for entry in range(partners.start[lines[query]], _list_end(partners, lines[query], limit)):
            other = _total(tally, np.uint32(partners.dyad[entry]), era, unique)
            owners[count], actors[count] = query, partners.actor[entry]
            count += (other > old) | (other >= new)
    return count


@jit
def common_neighbors(
    tally: Tally,
    partners: Partners,
    incoming: int,
    forgets_nothing: bool,
    low: np.ndarray,
    high: np.ndarray,
    moment: np.ndarray,
    senders: np.ndarray,
    receivers: np.ndarray,
    marks: np.ndarray,
    out: np.ndarray,
) -> None:
    """How many actors have had an event, in either direction, with both ends of each pair."""
    # Marks are numbered by the query that made them, so they never need to be wiped.
    of_sender, counted, current = marks[0], marks[1], 0
    for query in range(len(out)):
        now, sender = moment[query], senders[query]
        if query == 0 or now != moment[query - 1] or sender != senders[query - 1]:
            current = query + 1
            if not forgets_nothing:
                move(tally, low[now], high[now])
            for line in (sender, sender + incoming):
                for entry in range(partners.start[line], _list_end(partners, line, high[now])):
                    if forgets_nothing or tally.total[partners.dyad[entry]] > 0:
                        of_sender[partners.actor[entry]] = current
        count = 0
        for line in (receivers[query], receivers[query] + incoming):
            entries = slice(partners.start[line], _list_end(partners, line, high[now]))
            actors, dyads = partners.actor[entries], partners.dyad[entries]
            for entry in range(len(actors)):
                actor = np.uint32(actors[entry])
                shared = (of_sender[actor] == current) & (counted[actor] <= query)
                if not forgets_nothing:
                    shared &= tally.total[np.uint32(dyads[entry])] > 0
                counted[actor] = query + 1 if shared else counted[actor]
                count += shared
        out[query] = count


@helper
def _reach(partners: Partners, line: int, shift: int, high: int) -> int:
    """The work of walking two steps from a list."""
    work = 0
    for entry in range(partners.start[line], _list_end(partners, line, high)):
        onward = partners.actor[entry] + shift
        work += partners.start[onward + 1] - partners.start[onward]
    return work


@jit
def three_paths(
    tally: Tally,
    partners: Partners,
    low: np.ndarray,
    high: np.ndarray,
    moment: np.ndarray,
    senders: np.ndarray,
    receivers: np.ndarray,
    incoming: int,
    unique: bool,
    marks: np.ndarray,
    out: np.ndarray,
) -> None:
    """The sum of w(u, b) w(v, b) w(v, a) over v other than u and b other than a.

    Actor i's list of senders is list ``i + incoming``.
    """
    for query in range(len(out)):
        limit = high[moment[query]]
        era = move(tally, low[moment[query]], limit)
        # The sum is symmetric in its two ends, so walk from the cheaper one.
        near, far, near_shift, far_shift = senders[query], receivers[query], 0, incoming
        if _reach(partners, far + incoming, 0, limit) < _reach(partners, near, incoming, limit):
            near, far, near_shift, far_shift = far, near, incoming, 0
        _mark(partners, far + far_shift, limit, marks, True)
        marks[near] = -1
        paths, line = 0.0, near + near_shift
        for entry in range(partners.start[line], _list_end(partners, line, limit)):
            weight = _total(tally, partners.dyad[entry], era, unique)
            if weight == 0 or partners.actor[entry] == far:
                continue
            onward = partners.actor[entry] + far_shift
            for step in range(partners.start[onward], _list_end(partners, onward, limit)):
                mark = marks[partners.actor[step]]
                if mark >= 0:
                    last = _total(tally, mark, era, unique)
                    paths += weight * last * _total(tally, partners.dyad[step], era, unique)
        _mark(partners, far + far_shift, limit, marks, False)
        out[query] = paths
