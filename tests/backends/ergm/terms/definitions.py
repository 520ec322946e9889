"""Every term's statistic, counted from its definition on a small adjacency matrix.

Nothing here is shared with the package. A case is ``(formula, kinds, count)``, where the kinds are
u(ndirected), d(irected) and b (two-mode), and ``count(y)`` takes the 8 x 8 matrix of ties, which
is symmetric unless the network is directed. ``y.kind`` tells which.
"""

from itertools import combinations, permutations, product
from math import comb, exp, log

import networkx as nx
import numpy as np

N, N_FIRST = 8, 4
NODES, FIRST, SECOND = range(N), range(N_FIRST), range(N_FIRST, N)
G = np.array(list("abacaaba"))
H = np.array(list("uuuvuvuu"))
X = np.array([1.0, 4.0, 2.5, 4.0, -1.0, 7.0, 2.0, 3.0])
_draws = np.random.default_rng(0).normal(size=(N, N))
W = _draws + _draws.T
NEAR = (W > -1).astype(int) - np.diag(np.diag(W > -1))
V = _draws  # not symmetric
ACROSS = np.add.outer(np.arange(N) < N_FIRST, 0 * np.arange(N)) != (np.arange(N) < N_FIRST)
TRIADS = "003 012 102 021D 021U 021C 111D 111U 030T 030C 201 120D 120U 120C 210 300".split()  # noqa: SIM905


class Ties(np.ndarray):
    kind = None

    def __array_finalize__(self, source):
        self.kind = getattr(source, "kind", None)


def ties_of(matrix, kind):
    y = np.array(matrix, dtype=int).view(Ties)
    y.kind = kind
    return y


def dyads(y):
    if y.kind == "b":
        return list(product(FIRST, SECOND))
    return list((permutations if y.kind == "d" else combinations)(range(len(y)), 2))


def over_ties(value):
    return lambda y: sum(y[i, j] * np.array(value(i, j), dtype=float) for i, j in dyads(y))


def within(y, labels=H, level=None):
    """Only the ties inside a level."""
    same = labels[:, None] == labels
    return y * (same if level is None else same & (labels == level))


def sent(y, nodes=NODES):
    return [int(y[i].sum()) for i in nodes if i < len(y)]


def of(level, nodes=NODES, labels=G):
    return [i for i in nodes if labels[i] == level]


def geometric(counts, decay=0.7):
    return sum(exp(decay) * (1 - (1 - exp(-decay)) ** int(k)) for k in counts)


def partners(y, which, kind="OTP", pairs=None):
    y = y if y.kind == "d" else ties_of(y, "u")
    both = y * y.T
    table = {"OTP": y @ y, "ITP": (y @ y).T, "OSP": y @ y.T, "ISP": y.T @ y, "RTP": both @ both}
    keep = {"e": (1,), "n": (0,), "d": (0, 1)}[which]
    return [int(table[kind][i, j]) for i, j in pairs or dyads(y) if y[i, j] in keep]


def triples(y, count):
    return sum(count(i, j, k) for i, j, k in permutations(range(len(y)), 3))


def transitive_triples(y):
    return triples(y, lambda i, j, k: y[i, j] * y[j, k] * y[i, k])


def cyclic_triples(y):
    return triples(y, lambda i, j, k: y[i, j] * y[j, k] * y[k, i]) / 3


def triangles(y):
    return transitive_triples(y) + cyclic_triples(y) if y.kind == "d" else cyclic_triples(y) / 2


def stars(y, k, nodes=NODES):
    return sum(comb(d, k) for d in sent(y, nodes))


def triangle_percent(y):
    closed = triangles(y)
    return 100 * closed / (stars(y, 2) - 2 * closed) if closed else 0


def census(y):
    if y.kind == "d":
        counts = nx.triadic_census(nx.DiGraph(np.asarray(y)))
        return [counts[name] for name in TRIADS]
    sizes = [y[i, j] + y[j, k] + y[i, k] for i, j, k in combinations(NODES, 3)]
    return [sizes.count(size) for size in range(4)]


def cycles(y, k, directed):
    graph = nx.DiGraph(np.asarray(y)) if directed else nx.Graph(np.asarray(y | y.T))
    return sum(len(cycle) == k for cycle in nx.simple_cycles(graph, length_bound=k))


def three_trails(y):
    if y.kind != "d":
        return sum(y[i, j] * (y[i].sum() - 1) * (y[j].sum() - 1) for i, j in dyads(y))
    counts = np.zeros(4)
    for j, k in np.argwhere(y):
        for i, m in product(NODES, NODES):
            for place, (first, last) in enumerate(product([(i, j), (j, i)], [(k, m), (m, k)])):
                counts[place] += y[first] * y[last] * (len({first, (j, k), last}) == 3)
    return counts


def end_degrees(y):
    return np.array([(y[i].sum(), y[j].sum()) for i, j in np.argwhere(y)], float).reshape(-1, 2)


def degree_correlation(y):
    ends = end_degrees(y)
    return np.corrcoef(ends.T)[0, 1] if len(ends) and ends.std() else 0


def value_range(y, nodes=NODES):
    return sum(np.ptp(X[np.flatnonzero(y[i])]) for i in nodes if y[i].any())


def distinct(y, nodes=NODES, levels="abc"):
    return sum(len(set(G[np.flatnonzero(y[i])]) & set(levels)) for i in nodes)


def matched_pairs(y, ends, centres, alpha):
    shared = [sum(y[i, k] * y[j, k] for k in centres) for i, j in combinations(ends, 2)]
    return sum(count**alpha for count in shared if count)


def matched_ties(y, ends, centres, beta):
    others = [sum(y[j, k] for j in ends if j != i) for i in ends for k in centres if y[i, k]]
    return sum(count**beta for count in others if count) / 2


def two_stars(y, centres, ends, low, high):
    return sum(
        y[c, i] * y[c, j]
        for c in centres
        for i, j in combinations(ends, 2)
        if sorted([H[i], H[j]]) == [low, high]
    )


def subgraph(y, nodes):
    return y[np.ix_(nodes, nodes)]


def edges(y):
    return sum(y[dyad] for dyad in dyads(y))


def undirected(matrix):
    return ties_of(matrix, "u")


def gwesp(y):
    return geometric(partners(y, "e"))


def basics(y):
    return np.array([edges(y), triangles(y)], dtype=float)


def double(x, n):
    return [x[0], 2 * x[0]]


VARIABLES = {"double": double, "across": NEAR * ACROSS}
ALL = "udb"
HH = [("u", "u"), ("u", "v"), ("v", "v")]

# fmt: off
CASES = [
    ("edges", ALL, edges),
    ("density", ALL, lambda y: edges(y) / len(dyads(y))),
    ("meandeg", ALL, lambda y: np.mean(sent(y))),
    ("nodecov('x')", ALL, over_ties(lambda i, j: X[i] + X[j])),
    ("nodecov(~cbind(x, x^2))", "u", over_ties(lambda i, j: [X[i] + X[j], X[i]**2 + X[j]**2])),
    ("nodeocov('x')", "d", over_ties(lambda i, j: X[i])),
    ("nodeicov('x')", "d", over_ties(lambda i, j: X[j])),
    ("b1cov('x')", "b", over_ties(lambda i, j: X[i])),
    ("b2cov('x')", "b", over_ties(lambda i, j: X[j])),
    ("nodefactor('g')", ALL, over_ties(lambda i, j: [[G[i], G[j]].count(a) for a in "bc"])),
    ("nodeofactor('g')", "d", over_ties(lambda i, j: [G[i] == a for a in "bc"])),
    ("nodeifactor('g', levels=c(3, 1))", "d", over_ties(lambda i, j: [G[j] == a for a in "ca"])),
    ("b1factor('g')", "b", over_ties(lambda i, j: [G[i] == a for a in "bc"])),
    ("b2factor('g')", "b", over_ties(lambda i, j: G[j] == "b")),
    ("sender", "d", lambda y: sent(y)[1:]),
    ("receiver(nodes=c(3, 1))", "d", lambda y: sent(y.T, [2, 0])),
    ("sociality", "ub", lambda y: sent(y)[1:]),
    ("sociality('h', nodes=TRUE)", "ub", lambda y: sent(within(y))),
    ("b1sociality", "b", lambda y: sent(y, FIRST)[1:]),
    ("b2sociality", "b", lambda y: sent(y, SECOND)[1:]),
    ("nodematch('g')", ALL, lambda y: edges(within(y, G))),
    ("nodematch('g', levels=2)", ALL, lambda y: edges(within(y, G, "b"))),
    ("nodematch('h', diff=TRUE)", ALL, lambda y: [edges(within(y, H, a)) for a in "uv"]),
    ("nodemix('h')", "u", over_ties(lambda i, j: [H[i] != H[j], H[i] == H[j] == "v"])),
    ("nodemix('h')", "db", over_ties(lambda i, j: [H[i] + H[j] == a for a in ("vu", "uv", "vv")])),
    ("mm(h ~ .)", "db", over_ties(lambda i, j: H[i] == "v")),
    ("mm(h ~ x > 2, levels2=2)", "db", over_ties(lambda i, j: H[i] == "v" and X[j] <= 2)),
    ("mm(h ~ x > 2, levels2=2)", "u",
     over_ties(lambda i, j: sum(H[a] == "v" and X[b] <= 2 for a, b in [(i, j), (j, i)]))),
    ("attrcov('h', matrix(c(1, 2, 2, 5), 2))", ALL,
     over_ties(lambda i, j: [1, 2, 5][[H[i], H[j]].count("v")])),
    ("absdiff('x', pow=1.5)", ALL, over_ties(lambda i, j: abs(X[i] - X[j]) ** 1.5)),
    ("absdiffcat('x', levels=I(c(3, 2)))", ALL,
     over_ties(lambda i, j: [abs(X[i] - X[j]) == d for d in (3, 2)])),
    ("smalldiff('x', 2)", ALL, over_ties(lambda i, j: abs(X[i] - X[j]) <= 2)),
    ("diff('x', 3)", ALL, over_ties(lambda i, j: (X[i] - X[j]) ** 3)),
    ("diff('x', 0, 'h-t', 'posonly')", ALL, over_ties(lambda i, j: X[j] > X[i])),
    ("edgecov('w')", ALL, over_ties(lambda i, j: W[i, j])),
    ("edgecov(v)", "d", over_ties(lambda i, j: V[i, j])),
    ("dyadcov('w')", "ub", over_ties(lambda i, j: W[i, j])),
    ("dyadcov('w')", "d",
     lambda y: [np.triu(W * part).sum() for part in (y * y.T, y * (1 - y.T), y.T * (1 - y))]),
    ("hamming(across)", ALL, lambda y: sum(y[d] != (NEAR * ACROSS)[d] for d in dyads(y))),
    ("hamming(near, w)", "ud", lambda y: sum(W[d] * (y[d] != NEAR[d]) for d in dyads(y))),

    ("mutual", "d", lambda y: (y * y.T).sum() / 2),
    ("mutual('h', diff=TRUE)", "d", lambda y: [within(y * y.T, H, a).sum() / 2 for a in "uv"]),
    ("mutual(by='g', levels=-1)", "d", lambda y: [sum(sent(y * y.T, of(a))) for a in "bc"]),
    ("asymmetric", "d", lambda y: (y != y.T).sum() / 2),
    ("asymmetric('h')", "d", lambda y: within(y != y.T).sum() / 2),

    ("isolates", ALL, lambda y: sent(y + y.T).count(0)),
    ("isolatededges", "ub", lambda y: (end_degrees(y) == 1).all(axis=1).sum() / 2),
    ("concurrentties", "ub", lambda y: sum(max(d - 1, 0) for d in sent(y))),
    ("concurrentties('h')", "u",
     lambda y: [sum(max(d - 1, 0) for d in sent(y, of(a, labels=H))) for a in "uv"]),
    ("altkstar(1.5, TRUE)", "ub",
     lambda y: sum(stars(y, k) * (-1 / 1.5) ** (k - 2) for k in range(2, N))),
    ("twopath", "ub", lambda y: stars(y, 2)),
    ("twopath", "d", lambda y: triples(y, lambda i, j, k: y[i, j] * y[j, k])),
    ("m2star", "d", lambda y: triples(y, lambda i, j, k: y[i, j] * y[j, k])),
    ("threetrail", ALL, three_trails),
    ("degcrossprod", "ub", lambda y: end_degrees(y).prod(axis=1).mean() / 2 if y.any() else 0),
    ("degcor", "ub", degree_correlation),
    ("degcent", "ub", lambda y: np.var(sent(y))),
    ("odegcent", "d", lambda y: np.var(sent(y))),
    ("idegcent", "d", lambda y: np.var(sent(y.T))),

    ("triangle", ALL, triangles),
    ("triangle('h', diff=TRUE)", "ud", lambda y: [triangles(within(y, H, a)) for a in "uv"]),
    ("ttriple", "d", transitive_triples),
    ("ttriple('g', diff=TRUE, levels=1)", "d", lambda y: transitive_triples(within(y, G, "a"))),
    ("ctriple", "d", cyclic_triples),
    ("ctriple('h')", "d", lambda y: cyclic_triples(within(y))),
    ("localtriangle(near)", "ud", lambda y: triangles(y * NEAR)),
    ("transitive", "d", transitive_triples),
    ("intransitive", "d", lambda y: triples(y, lambda i, j, k: y[i, j] * y[j, k] * (1 - y[i, k]))),
    ("opentriad", "ub", lambda y: census(y)[2]),
    ("tripercent", "ub", triangle_percent),
    ("tripercent('h', diff=TRUE)", "u",
     lambda y: [triangle_percent(within(y, H, a)) for a in "uv"]),
    ("transitiveties", ALL, lambda y: np.count_nonzero(partners(y, "e"))),
    ("transitiveties('g', levels=1)", "ud",
     lambda y: np.count_nonzero(partners(within(y, G, "a"), "e"))),
    ("cyclicalties", ALL, lambda y: np.count_nonzero(partners(y, "e", "ITP"))),
    ("triadcensus", ALL, lambda y: census(y)[1:]),
    ("triadcensus(0)", ALL, lambda y: census(y)[0]),
    ("balance", "d", lambda y: census(y)[2] + census(y)[15]),
    ("balance", "ub", lambda y: census(y)[1] + census(y)[3]),
    ("simmelian", "d", lambda y: census(y)[15]),
    ("nearsimmelian", "d", lambda y: census(y)[14]),
    ("simmelianties", "d", lambda y: np.count_nonzero(partners(y * y.T, "e"))),
    ("cycle(2:5)", "d", lambda y: [cycles(y, k, True) for k in range(2, 6)]),
    ("cycle(c(6, 3, 4))", "ub", lambda y: [cycles(y, k, False) for k in (6, 3, 4)]),
    ("cycle(3:4, semi=TRUE)", "d", lambda y: [cycles(y, k, False) for k in (3, 4)]),

    ("nodecovrange('x')", "ub", value_range),
    ("nodecovrange('x')", "d", lambda y: value_range(y) + value_range(y.T)),
    ("nodeocovrange('x')", "d", value_range),
    ("nodeicovrange('x')", "d", lambda y: value_range(y.T)),
    ("b1covrange('x')", "b", lambda y: value_range(y, FIRST)),
    ("b2covrange('x')", "b", lambda y: value_range(y, SECOND)),
    ("nodefactordistinct('g')", ALL, lambda y: distinct(y + y.T)),
    ("nodeofactordistinct('g', levels=-2)", "d", lambda y: distinct(y, levels="ac")),
    ("nodeifactordistinct('g')", "d", lambda y: distinct(y.T)),
    ("b1factordistinct('g')", "b", lambda y: distinct(y, FIRST)),
    ("b2factordistinct('g')", "b", lambda y: distinct(y, SECOND)),
    ("coincidence", "b", lambda y: partners(y, "d", pairs=list(combinations(SECOND, 2)))),

    ("offset(triangle)", "u", triangles),
    ("nodecov('x'):nodematch('h', diff=TRUE):edgecov(w)", ALL,
     over_ties(lambda i, j: [(X[i] + X[j]) * W[i, j] * (H[i] == H[j] == a) for a in "uv"])),
    ("F(~edges + gwesp(0.7), ~nodematch('h'))", "ud",
     lambda y: [edges(within(y)), gwesp(within(y))]),
    ("F(~edges, ~!nodematch('h'))", ALL, lambda y: edges(y - within(y))),
    ("F(~isolates, ~absdiff('x') > 2)", ALL,
     lambda y: sent((y + y.T) * (abs(X[:, None] - X) > 2)).count(0)),
    ("F(~Symmetrize(~F(~triangle, ~edgecov(near))), ~absdiff('x') < 5)", "d",
     lambda y: triangles(undirected((y | y.T) * NEAR * (abs(X[:, None] - X) < 5)))),
    ("NodematchFilter(~edges + triangle, 'h')", "ud", lambda y: basics(within(y))),
    ("S(~edges + triangle, ~x > 1)", "ud", lambda y: basics(subgraph(y, np.flatnonzero(X > 1)))),
    ("S(~nodecov('x'), ~h == 'u')", "ud",
     over_ties(lambda i, j: (X[i] + X[j]) * (H[i] == H[j] == "u"))),
    ("S(~b1star(2), (x > 2.5) ~ (x <= 2.5))", "ud",
     lambda y: stars(y * (X <= 2.5), 2, np.flatnonzero(X > 2.5))),
    ("S(~b2star(2), 1:3 ~ 6:8)", "b", lambda y: stars(y * (np.arange(N) < 3), 2, [5, 6, 7])),
    ("Symmetrize(~edges + triangle)", "d", lambda y: basics(undirected(y | y.T))),
    ("Symmetrize(~gwesp(0.7), 'strong')", "d", lambda y: gwesp(undirected(y & y.T))),
    ("Symmetrize(~edges + triangle, 'upper')", "d",
     lambda y: basics(undirected(np.triu(y) + np.triu(y).T))),
    ("Symmetrize(~edges, 'lower')", "d", lambda y: np.tril(y).sum()),
    ("Sum(list(2 ~ edges, -1 ~ triangle), 's')", "ud", lambda y: basics(y) @ [2, -1]),
    ("Sum('mean' ~ nodefactor('g'), 's')", ALL,
     over_ties(lambda i, j: (2 - [G[i], G[j]].count("a")) / 2)),
    ("Sum(list(~degcor, ~isolates), 's')", "u",
     lambda y: degree_correlation(y) + sent(y).count(0)),
    ("Prod(list(2 ~ edges, ~triangle), 'p')", "ud", lambda y: edges(y) ** 2 * triangles(y)),
    ("Log(~edges + triangle, log0=-3)", "ud", lambda y: [log(s) if s else -3 for s in basics(y)]),
    ("Log(~gwesp(0.7), log0=-3)", "ud", lambda y: log(gwesp(y)) if gwesp(y) else -3),
    ("Exp(~isolates + meandeg)", "u", lambda y: np.exp([sent(y).count(0), np.mean(sent(y))])),
    ("Label(~edges + triangle, 'a')", "u", basics),
    ("I('edges + triangle')", "u", basics),
    ("Passthrough(~edges + triangle)", "u", basics),
    ("Offset(~edges + triangle, 0.5, 2)", "u", basics),
    ("Curve(~edges + triangle, 'a', double, 'linear')", "u", basics),
    ("For(~kstar(k), k=2:3)", "u", lambda y: [stars(y, 2), stars(y, 3)]),
]
# fmt: on


def degree_cases(prefix, kinds, turn, nodes):
    def degrees(y, among=nodes):
        return np.array(sent(turn(y), among))

    def by_level(count):
        return lambda y: np.ravel([count(degrees(y, of(a, nodes, H))) for a in "uv"])

    def tally(d):
        return [(d == k).sum() for k in (0, 2, 3)]

    def ranges(d):
        return [((d >= 0) & (d < 2)).sum(), (d >= 3).sum()]

    star = f"{prefix or 'k'}star"
    cases = [
        (f"{prefix}degree(c(0, 2, 3))", lambda y: tally(degrees(y))),
        (f"{prefix}degree(c(0, 2, 3), 'h')", by_level(tally)),
        (f"{prefix}degrange(c(0, 3), c(2, Inf))", lambda y: ranges(degrees(y))),
        (f"{prefix}degrange(c(0, 3), c(2, Inf), 'h', TRUE)", lambda y: ranges(degrees(within(y)))),
        (f"gw{prefix}degree(0.7)", lambda y: geometric(degrees(y))),
        (f"gw{prefix}degree(0.7, attr='h')", by_level(geometric)),
        (f"{star}(1:3)", lambda y: [stars(turn(y), k, nodes) for k in (1, 2, 3)]),
        (f"{star}(2, 'g', levels=1)", lambda y: stars(turn(within(y, G, "a")), 2, nodes)),
    ]
    if kinds != "b":
        cases += [
            (f"{prefix}degree1.5", lambda y: (degrees(y) ** 1.5).sum()),
            (f"{prefix}degree(c(0, 2, 3), 'h', TRUE)", lambda y: tally(degrees(within(y)))),
        ]
    if kinds != "d":
        cases += [
            (f"{prefix}concurrent", lambda y: (degrees(y) > 1).sum()),
            (f"{prefix}concurrent('h')", by_level(lambda d: (d > 1).sum())),
        ]
    for formula, count in cases:
        yield formula, "u" if formula.startswith("gwdegree") else kinds, count


def partner_cases(which, kinds, kind):
    def counts(y):
        return partners(y, which, kind)

    yield f"{which}sp(0:3, '{kind}')", kinds, lambda y: [counts(y).count(k) for k in range(4)]
    yield f"gw{which}sp(0.7, type='{kind}')", kinds, lambda y: geometric(counts(y))


def mode_cases(b, own, other, by_other):
    def shared(y):
        return partners(y, "d", pairs=list(combinations(own, 2)))

    def groups(nodes):
        return [of(a, nodes, H) for a in "uv"]

    def mixed_stars(y, centres, ends):
        return sum(comb(int(y[c, ends].sum()), 2) for c in centres)

    yield f"{b}mindegree(c(0, 2))", "b", lambda y: [4, sum(d >= 2 for d in sent(y, own))]
    yield f"{b}dsp(0:2)", "b", lambda y: [shared(y).count(k) for k in range(3)]
    yield f"gw{b}dsp(0.7)", "b", lambda y: geometric(shared(y))
    for option, count in (
        ("alpha=1", lambda y, ends, centres: matched_pairs(y, ends, centres, 1)),
        ("alpha=0.5", lambda y, ends, centres: matched_pairs(y, ends, centres, 0.5)),
        ("beta=0.3", lambda y, ends, centres: matched_ties(y, ends, centres, 0.3)),
        ("beta=0", lambda y, ends, centres: matched_ties(y, ends, centres, 0)),
    ):
        yield (
            f"{b}nodematch('h', {option})",
            "b",
            lambda y, count=count: sum(count(y, ends, other) for ends in groups(own)),
        )
        yield (
            f"{b}nodematch('h', TRUE, {option}, {by_other}='h')",
            "b",
            lambda y, count=count: [count(y, e, c) for e in groups(own) for c in groups(other)],
        )
    yield (
        f"{b}starmix(2, 'h', diff=FALSE)",
        "b",
        lambda y: [sum(mixed_stars(y, c, e) for e in groups(other)) for c in groups(own)],
    )
    yield (
        f"{b}starmix(2, 'h')",
        "b",
        lambda y: np.ravel(
            [[mixed_stars(y, c, e) for e in groups(other)] for c in groups(own)],
            "F" if b == "b1" else "C",
        ),
    )
    yield (
        f"{b}twostar('h', 'h')",
        "b",
        lambda y: [two_stars(y, c, other, *pair) for pair in HH for c in groups(own)],
    )


CASES += degree_cases("", "ub", lambda y: y, NODES)
CASES += degree_cases("o", "d", lambda y: y, NODES)
CASES += degree_cases("i", "d", lambda y: y.T, NODES)
CASES += degree_cases("b1", "b", lambda y: y, FIRST)
CASES += degree_cases("b2", "b", lambda y: y, SECOND)
CASES += mode_cases("b1", FIRST, SECOND, "byb2attr")
CASES += mode_cases("b2", SECOND, FIRST, "byb1attr")
for _which in "edn":
    CASES += partner_cases(_which, ALL, "OTP")
    for _kind in ("ITP", "OSP", "ISP", "RTP"):
        CASES += partner_cases(_which, "d", _kind)
