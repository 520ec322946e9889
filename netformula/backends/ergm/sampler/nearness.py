"""Find the *near* dyads of a node: those that would close a triad or return a tie.

Whether a dyad is near never depends on its own tie.
"""

from netformula.backends.ergm.graph import IN, OUT, neighbors, prefetch_lists
from netformula.backends.ergm.sampler.agenda import note
from netformula.backends.ergm.sampler.state import Chain, ties_of
from netformula.backends.ergm.structs import prefetch
from netformula.compilation import helper, subroutine

# What a partner's mark on the agenda adds up. The bits from PATH_BIT up count its two-paths.
TIED, RETURNS, DRAWN, PATH_BIT = 1, 2, 4, 3
MOST_CACHED_NODES = 8_000


@helper
def note_paths(c: Chain, middle: int, after: int, sign: int) -> None:
    """Count a path through ``middle`` for or against each of its neighbours beyond ``after``."""
    for side in range(1 + c.graph.directed):
        for j in neighbors(c.graph, middle, side):
            note(c.agenda, j, sign << PATH_BIT, j > after)


@helper
def note_near(c: Chain, i: int, most_degree: int) -> None:
    """Put on the agenda the ties and near dyads whose tail is i, and maybe i itself.

    Paths are followed through the nodes with fewer than ``most_degree`` ties besides that from i.
    """
    g, agenda, after = c.graph, c.agenda, -1 if c.graph.directed else i
    for j in neighbors(g, i, OUT):
        note(agenda, j, TIED, j > after)
        if ties_of(c, j) - 1 < most_degree:
            note_paths(c, j, after, 1)
    if g.directed and c.mix.reciprocal:
        for j in neighbors(g, i, IN):
            note(agenda, j, RETURNS, True)
            if ties_of(c, j) - (agenda.marks[j] & TIED) < most_degree:
                note_paths(c, j, after, 1)


@helper
def prefetch_node(c: Chain, node: int) -> None:
    prefetch_lists(c.graph, node)
    prefetch(c.proposal.strata, node)
    prefetch(c.agenda.marks, node)


@subroutine
def look_ahead(c: Chain, i: int) -> None:
    """Fetch what the next nodes will need. On a large network, waiting for memory is most work."""
    g = c.graph
    for side in range((1 + g.directed) * (i + 2 < g.n_nodes)):
        for middle in neighbors(g, i + 2, side):
            prefetch_node(c, middle)
        for middle in neighbors(g, i + 1, side):
            for j in neighbors(g, middle, OUT)[:8]:
                prefetch_node(c, j)
