"""Networks from the literature."""

from netformula.data.network import Network
from netformula.datasets.bundled import bundled_network


def sampson() -> Network:
    """Liking among 18 novices in a monastery, at any of three times (``samplike`` in R).

    Directed, with 88 ties. ``group``, ``group3`` and ``group4`` are divisions into factions, and
    ``cloisterville`` says who had attended that minor seminary.

    Sampson, S. F. (1968). A novitiate in a period of change. PhD thesis, Cornell University.
    """
    return bundled_network("sampson_edges", "sampson_nodes", directed=True)


def sampson_waves() -> list[Network]:
    """The three times of `sampson`, in order (``samplk1`` to ``samplk3`` in R)."""
    return [
        bundled_network(f"sampson_wave{wave}", "sampson_wave_nodes", directed=True)
        for wave in (1, 2, 3)
    ]


def florentine_marriage() -> Network:
    """Marriages among 16 families of Renaissance Florence (``flomarriage`` in R).

    Undirected, with 20 ties. The attributes are ``wealth``, ``priorates`` (seats on the civic
    council) and ``totalties``. The covariate ``business`` is `florentine_business`.

    Collected by John Padgett. Breiger, R. L. and Pattison, P. E. (1986). Cumulated social roles.
    Social Networks 8, 215-256.
    """
    return _florentine("marriage").with_covariates({"business": _florentine("business")})


def florentine_business() -> Network:
    """Business ties among the families of `florentine_marriage` (``flobusiness`` in R).

    Undirected, with 15 ties. The covariate ``marriage`` is `florentine_marriage`.
    """
    return _florentine("business").with_covariates({"marriage": _florentine("marriage")})


def kapferer() -> Network:
    """Sociational ties among 39 workers in a Zambian tailor shop. Undirected, with 158 ties.

    Kapferer, B. (1972). Strategy and transaction in an African factory. Manchester University
    Press.
    """
    return bundled_network("kapferer_edges", "kapferer_nodes", directed=False)


def davis() -> Network:
    """Which of 18 women attended which of 14 events. Two-mode, with 89 ties; from networkx.

    Davis, A., Gardner, B. B. and Gardner, M. R. (1941). Deep South. University of Chicago Press.
    """
    return _from_networkx("davis_southern_women_graph")


def karate() -> Network:
    """Friendships among 34 members of a karate club, and the ``club`` of each after it split.

    Undirected, with 78 ties; from networkx.

    Zachary, W. W. (1977). An information flow model for conflict and fission in small groups.
    Journal of Anthropological Research 33, 452-473.
    """
    return _from_networkx("karate_club_graph")


def les_miserables() -> Network:
    """Which of the novel's 77 characters meet. Undirected, with 254 ties; from networkx.

    Knuth, D. E. (1993). The Stanford GraphBase. ACM Press.
    """
    return _from_networkx("les_miserables_graph")


def _florentine(relation: str) -> Network:
    return bundled_network(f"florentine_{relation}", "florentine_nodes", directed=False)


def _from_networkx(generator: str) -> Network:
    import networkx as nx

    return Network.from_networkx(getattr(nx, generator)())
