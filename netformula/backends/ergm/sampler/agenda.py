"""The partners that one node has yet to consider in a sweep, to be taken in ascending order.

Bits mark the partners, and a second level of bits marks the words in use, so that little time goes
to the many nodes that are not on the agenda.
"""

import numpy as np

from netformula.backends.ergm.structs import Ints, Longs, Struct, count_bits
from netformula.compilation import helper


class Agenda(Struct, forward=True):
    marks: Ints  # by node: the sum of what was noted of it
    nodes: Longs
    words: Longs


def empty_agenda(n_nodes: int) -> Agenda:
    marks, nodes, words = (np.zeros((n_nodes >> k) + 1, np.int64) for k in (0, 6, 12))
    return Agenda(marks=marks, nodes=nodes, words=words)


@helper
def note(a: Agenda, j: int, mark: int, wanted: bool) -> None:
    """Add to a partner's mark if it is ``wanted``. A branch would guess wrong half the time."""
    bit = 1 * wanted
    a.marks[j] += mark & -bit
    a.nodes[j >> 6] |= bit << (j & 63)
    a.words[j >> 12] |= bit << ((j >> 6) & 63)


@helper
def _lowest(word: int) -> int:
    return count_bits(~word & (word - 1))


@helper
def take(a: Agenda, least: int) -> tuple[int, int]:
    """Remove the first partner, known to be ``least`` or more. Returns it and its mark; or -1."""
    for block in range(least >> 12, len(a.words)):
        if a.words[block]:
            word = block << 6 | _lowest(a.words[block])
            j = word << 6 | _lowest(a.nodes[word])
            a.nodes[word] &= a.nodes[word] - 1
            a.words[block] &= a.words[block] - (a.nodes[word] == 0)
            mark, a.marks[j] = a.marks[j], 0
            return j, mark
    return -1, 0
