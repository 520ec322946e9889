"""The network as compiled code sees it, and the questions that a change statistic can ask of it.

Each node has a list of neighbours on each side, ``OUT`` and ``IN``. In an undirected network the
two are the same list. All lists live in one pool, so memory follows the number of ties.
"""

import numpy as np

from netformula.backends.ergm.structs import Ints, Longs, Struct, count_bits, window
from netformula.compilation import helper, subroutine

OUT, IN = 0, 1

# Up to here a bit matrix stays in the processor's cache; beyond, scanning a list is as quick.
_MOST_NODES_WITH_BITS = 4096
_LEAST_ROOM = 4


class Graph(Struct, forward=True):
    n_nodes: int
    n_first: int  # size of the first mode; 0 in a one-mode network
    directed: bool
    in_offset: int  # where the IN lists begin among the lists
    lengths: Ints
    starts: Ints
    room: Ints
    pool: Ints
    tags: Ints  # beside each OUT entry, a number that the sampler keeps with the tie
    spare: Ints
    used: int
    row_words: int  # 0 without a bit matrix
    bits: Longs


def empty_graph(n_nodes: int, directed: bool, n_first: int, max_ties: int) -> Graph:
    """A graph with no ties, and room for ``max_ties`` of them."""
    n_lists = n_nodes * (2 if directed else 1)
    # Twice what a freshly packed pool takes; pages that are never touched cost no memory.
    size = 2 * (4 * max_ties + _LEAST_ROOM * n_lists) + 4 * _LEAST_ROOM
    row_words = -(-n_nodes // 64) if n_nodes <= _MOST_NODES_WITH_BITS else 0
    return Graph(
        n_nodes=n_nodes,
        n_first=n_first,
        directed=directed,
        in_offset=n_nodes if directed else 0,
        lengths=np.zeros(n_lists, np.int32),
        starts=np.arange(n_lists, dtype=np.int32) * _LEAST_ROOM,
        room=np.full(n_lists, _LEAST_ROOM, np.int32),
        pool=np.empty(size, np.int32),
        tags=np.empty(size, np.int32),
        spare=np.empty(4 * max_ties + 4, np.int32),
        used=n_lists * _LEAST_ROOM,
        row_words=row_words,
        bits=np.zeros(n_lists * row_words, np.int64),
    )


@helper
def degree(g: Graph, i: int, side: int) -> int:
    """The number of ties that i sends (``OUT``) or receives (``IN``)."""
    return g.lengths[i + side * g.in_offset]


@helper
def neighbors(g: Graph, i: int, side: int) -> Ints:
    """The nodes that i sends to (``OUT``) or receives from (``IN``), in no order."""
    row = i + side * g.in_offset
    return window(g.pool, g.starts[row], g.lengths[row])


@helper
def _place(g: Graph, row: int, node: int) -> int:
    """Where in the pool a list holds a node, or -1."""
    start = g.starts[row]
    for place in range(start, start + g.lengths[row]):
        if g.pool[place] == node:
            return place
    return -1


@helper
def is_neighbor(g: Graph, i: int, side: int, k: int) -> bool:
    """Whether k is among ``neighbors(g, i, side)``."""
    row = i + side * g.in_offset
    if g.row_words:
        return (g.bits[row * g.row_words + (k >> 6)] >> (k & 63)) & 1 == 1
    mirror = k + (1 - side) * g.in_offset
    if g.lengths[row] > 16 and g.lengths[mirror] < g.lengths[row]:
        row, k = mirror, i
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
    if degree(g, j, j_side) < degree(g, i, i_side):
        i, i_side, j, j_side = j, j_side, i, i_side
    for k in neighbors(g, i, i_side):
        count += is_neighbor(g, j, j_side, k)
    return count


@subroutine
def _repack(g: Graph) -> None:
    """Close the gaps that moved lists left in the pool."""
    saved = 0
    for row in range(len(g.lengths)):
        for place in range(g.starts[row], g.starts[row] + g.lengths[row]):
            g.spare[saved] = g.pool[place]
            g.spare[saved + 1] = g.tags[place]
            saved += 2
    saved = g.used = 0
    for row in range(len(g.lengths)):
        g.starts[row] = g.used
        g.room[row] = 2 * g.lengths[row] + _LEAST_ROOM
        for place in range(g.used, g.used + g.lengths[row]):
            g.pool[place] = g.spare[saved]
            g.tags[place] = g.spare[saved + 1]
            saved += 2
        g.used += g.room[row]


@subroutine
def _widen(g: Graph, row: int) -> None:
    """Move a full list to the end of the pool, with twice the room."""
    length = g.lengths[row]
    if g.used + 2 * length > len(g.pool):
        _repack(g)
        return
    for k in range(length):
        g.pool[g.used + k] = g.pool[g.starts[row] + k]
        g.tags[g.used + k] = g.tags[g.starts[row] + k]
    g.starts[row] = g.used
    g.room[row] = 2 * length
    g.used += 2 * length


@helper
def _append(g: Graph, row: int, node: int, tag: int) -> None:
    if g.lengths[row] == g.room[row]:
        _widen(g, row)
    place = g.starts[row] + g.lengths[row]
    g.pool[place] = node
    g.tags[place] = tag
    g.lengths[row] += 1
    if g.row_words:
        g.bits[row * g.row_words + (node >> 6)] ^= 1 << (node & 63)


@helper
def _drop(g: Graph, row: int, node: int) -> int:
    place = _place(g, row, node)
    tag = g.tags[place]
    g.lengths[row] -= 1
    last = g.starts[row] + g.lengths[row]
    g.pool[place] = g.pool[last]
    g.tags[place] = g.tags[last]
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
    g.tags[_place(g, i, j)] = tag
