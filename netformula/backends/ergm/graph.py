"""The network as compiled code sees it, and the questions that a change statistic can ask of it.

Each node has a list of neighbours on each side, ``OUT`` and ``IN``. In an undirected network the
two are the same list. All lists live in one pool, so memory follows the number of ties. The pool
begins with a *home* for each list, one line of the processor's cache, which says where the list is
and holds it while it is short. Behind each list's room lie its tags, numbers that the sampler
keeps with the ties.
"""

import numpy as np

from netformula.backends.ergm.structs import Ints, Longs, Struct, count_bits, prefetch, window
from netformula.compilation import helper, subroutine

OUT, IN = 0, 1

# Up to here a bit matrix stays in the processor's cache. Beyond, a list's digest has a bit for each
# remainder by 32 among its nodes, which rules most others out without a scan.
_MOST_NODES_WITH_BITS = 4096
_LENGTH, _START, _ROOM, _DIGEST, _HEADER, _HOME = 0, 1, 2, 3, 4, 16
_HOME_ROOM = (_HOME - _HEADER) // 2


class Graph(Struct, forward=True):
    n_nodes: int
    n_first: int  # size of the first mode; 0 in a one-mode network
    directed: bool
    in_offset: int  # where the IN lists begin among the lists
    pool: Ints
    spare: Ints
    used: int
    row_words: int  # 0 without a bit matrix
    bits: Longs


def empty_graph(n_nodes: int, directed: bool, n_first: int, max_ties: int) -> Graph:
    """A graph with no ties, and room for ``max_ties`` of them."""
    n_lists = n_nodes * (2 if directed else 1)
    # Lists away from home get half as much again as they take when freshly packed. Pages that are
    # never touched cost no memory.
    pool = np.empty(_HOME * (n_lists + 2) + 12 * max_ties, np.int32)
    pool = pool[-pool.ctypes.data // pool.itemsize % _HOME :]
    homes = pool[: _HOME * n_lists].reshape(n_lists, _HOME)
    homes[:, :_HEADER] = 0, _HEADER, _HOME_ROOM, 0
    homes[:, _START] += _HOME * np.arange(n_lists, dtype=np.int32)
    row_words = -(-n_nodes // 64) if n_nodes <= _MOST_NODES_WITH_BITS else 0
    return Graph(
        n_nodes=n_nodes,
        n_first=n_first,
        directed=directed,
        in_offset=n_nodes if directed else 0,
        pool=pool,
        spare=np.empty(4 * max_ties + 4, np.int32),
        used=homes.size,
        row_words=row_words,
        bits=np.zeros(n_lists * row_words, np.int64),
    )


@helper
def degree(g: Graph, i: int, side: int) -> int:
    """The number of ties that i sends (``OUT``) or receives (``IN``)."""
    return g.pool[_HOME * (i + side * g.in_offset) + _LENGTH]


@helper
def neighbors(g: Graph, i: int, side: int) -> Ints:
    """The nodes that i sends to (``OUT``) or receives from (``IN``), in no order."""
    home = _HOME * (i + side * g.in_offset)
    return window(g.pool, g.pool[home + _START], g.pool[home + _LENGTH])


@helper
def prefetch_lists(g: Graph, i: int) -> None:
    """Say that i's neighbours will soon be asked for."""
    prefetch(g.pool, _HOME * i)
    prefetch(g.pool, _HOME * (i + g.in_offset))


@helper
def _digest(g: Graph, i: int, side: int) -> int:
    return g.pool[_HOME * (i + side * g.in_offset) + _DIGEST]


@helper
def _place(g: Graph, row: int, node: int) -> int:
    """Where in the pool a list holds a node, or -1."""
    start = g.pool[_HOME * row + _START]
    for place in range(start, start + g.pool[_HOME * row + _LENGTH]):
        if g.pool[place] == node:
            return place
    return -1


@helper
def is_neighbor(g: Graph, i: int, side: int, k: int) -> bool:
    """Whether k is among ``neighbors(g, i, side)``."""
    row = i + side * g.in_offset
    if g.row_words:
        return (g.bits[row * g.row_words + (k >> 6)] >> (k & 63)) & 1 == 1
    if not (_digest(g, i, side) >> (k & 31)) & 1:
        return False
    if degree(g, i, side) > 16 and degree(g, k, 1 - side) < degree(g, i, side):
        row, k = k + (1 - side) * g.in_offset, i
    return _place(g, row, k) >= 0


@helper
def has_edge(g: Graph, i: int, j: int) -> bool:
    return is_neighbor(g, i, OUT, j)


@helper
def shared_partners(g: Graph, i: int, i_side: int, j: int, j_side: int) -> int:
    """How many nodes are neighbours of both: ``(i, OUT, j, IN)`` counts the paths i -> k -> j."""
    count = 0
    if 0 < g.row_words <= 4:
        i_row = (i + i_side * g.in_offset) * g.row_words
        j_row = (j + j_side * g.in_offset) * g.row_words
        for word in range(g.row_words):
            count += count_bits(g.bits[i_row + word] & g.bits[j_row + word])
        return count
    if not g.row_words and not _digest(g, i, i_side) & _digest(g, j, j_side):
        return 0
    if degree(g, j, j_side) < degree(g, i, i_side):
        i, i_side, j, j_side = j, j_side, i, i_side
    for k in neighbors(g, i, i_side):
        count += is_neighbor(g, j, j_side, k)
    return count


@subroutine
def _repack(g: Graph) -> None:
    """Close the gaps that moved lists left in the pool, and leave each list room to grow."""
    pool, saved, end = g.pool, 0, _HOME * (g.n_nodes + g.in_offset)
    for home in range(0, end, _HOME):
        for place in range(pool[home + _START], pool[home + _START] + pool[home + _LENGTH]):
            g.spare[saved] = pool[place]
            g.spare[saved + 1] = pool[place + pool[home + _ROOM]]
            saved += 2
    saved, g.used = 0, end
    for home in range(0, end, _HOME):
        start, room = home + _HEADER, _HOME_ROOM
        if pool[home + _LENGTH] >= _HOME_ROOM:
            start, room = g.used, 2 * pool[home + _LENGTH]
            g.used += 2 * room
        pool[home + _START], pool[home + _ROOM] = start, room
        for place in range(start, start + pool[home + _LENGTH]):
            pool[place] = g.spare[saved]
            pool[place + room] = g.spare[saved + 1]
            saved += 2


@subroutine
def _widen(g: Graph, home: int) -> None:
    """Move a full list to the end of the pool, with twice the room."""
    pool, start, room = g.pool, g.pool[home + _START], g.pool[home + _ROOM]
    if g.used + 4 * room > len(pool):
        _repack(g)
        return
    for k in range(room):
        pool[g.used + k] = pool[start + k]
        pool[g.used + 2 * room + k] = pool[start + room + k]
    pool[home + _START], pool[home + _ROOM] = g.used, 2 * room
    g.used += 4 * room


@helper
def _append(g: Graph, row: int, node: int, tag: int) -> None:
    pool, home = g.pool, _HOME * row
    if pool[home + _LENGTH] == pool[home + _ROOM]:
        _widen(g, home)
    place = pool[home + _START] + pool[home + _LENGTH]
    pool[place] = node
    pool[place + pool[home + _ROOM]] = tag
    pool[home + _LENGTH] += 1
    if g.row_words:
        g.bits[row * g.row_words + (node >> 6)] ^= 1 << (node & 63)
    else:
        pool[home + _DIGEST] |= 1 << (node & 31)


@helper
def _drop(g: Graph, row: int, node: int) -> int:
    pool, home = g.pool, _HOME * row
    start, room = pool[home + _START], pool[home + _ROOM]
    pool[home + _LENGTH] -= 1
    last = start + pool[home + _LENGTH]
    # One pass without a branch finds the node and renews the digest.
    place = digest = 0
    for k in range(start, last + 1):
        found = pool[k] == node
        place |= k * found
        digest |= (1 - found) << (pool[k] & 31)
    pool[home + _DIGEST] = digest
    tag = pool[place + room]
    pool[place] = pool[last]
    pool[place + room] = pool[last + room]
    if g.row_words:
        g.bits[row * g.row_words + (node >> 6)] ^= 1 << (node & 63)
    return tag


@helper
def link(g: Graph, i: int, j: int, tag: int) -> None:
    """Add the absent tie i -> j."""
    _append(g, i, j, tag)
    _append(g, j + g.in_offset, i, tag)


@helper
def unlink(g: Graph, i: int, j: int) -> int:
    """Remove the present tie i -> j, and return its tag."""
    _drop(g, j + g.in_offset, i)
    return _drop(g, i, j)


@helper
def retag(g: Graph, i: int, j: int, tag: int) -> None:
    g.pool[_place(g, i, j) + g.pool[_HOME * i + _ROOM]] = tag
