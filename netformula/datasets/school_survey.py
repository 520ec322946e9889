"""A simulated friendship survey with non-respondents, and the model that it was drawn from."""

from typing import NamedTuple

import pandas as pd

from netformula.data.network import Network
from netformula.datasets.bundled import bundled_network

_FORMULA = """edges
+ nodeifactor("grade") + nodeifactor("sex") + nodeifactor("respondent", levels=1)
+ Label(~nodemix("sex", levels2=2:3):nodematch("grade"), c("M.same.F", "F.same.M"), "replace")
+ Label(~nodemix("sex", levels2=TRUE):diff("grade", pow=0, dir="h-t", sign.action="posonly"),
        c("F.older.F", "M.older.F", "F.older.M", "M.older.M"), "replace")
+ Label(~nodemix("sex", levels2=TRUE):diff("grade", pow=0, dir="t-h", sign.action="posonly"),
        c("F.younger.F", "M.younger.F", "F.younger.M", "M.younger.M"), "replace")
+ mutual + ttriple(c("sex", "grade")) + ctriple(c("sex", "grade")) + idegree(0)"""

_PARAMS = {
    "edges": -2.2,
    "nodeifactor.grade.8": -0.178,
    "nodeifactor.grade.9": -0.420,
    "nodeifactor.grade.10": -0.339,
    "nodeifactor.grade.11": 0.256,
    "nodeifactor.grade.12": 0.243,
    "nodeifactor.sex.M": 0.779,
    "nodeifactor.respondent.FALSE": -0.322,
    "M.same.F": -0.453,
    "F.same.M": 0.308,
    "F.older.F": -1.406,
    "M.older.F": -1.017,
    "F.older.M": -1.412,
    "M.older.M": -1.444,
    "F.younger.F": -1.873,
    "M.younger.F": -1.660,
    "F.younger.M": -2.129,
    "M.younger.M": -2.788,
    "mutual": 2.5,
    "ttriple.sex.grade": 0.4,
    "ctriple.sex.grade": -0.8,
    "idegree0": 2.0,
}


class TrueModel(NamedTuple):
    formula: str
    constraints: str
    params: pd.Series


def school(complete: bool = False) -> Network:
    """Simulated friendships among 89 students, of whom 70 responded. No one in it is real.

    Directed, and drawn from `school_model`. The attributes are ``grade``, ``sex`` and
    ``respondent``. What the others would have reported is unobserved, unless ``complete``.
    """
    network = bundled_network("school_edges", "school_nodes", directed=True)
    silent = network.ids[~network.nodes["respondent"]]
    return network if complete else network.with_nonrespondents(silent)


def school_model() -> TrueModel:
    """The ``formula``, ``constraints`` and ``params`` that `school` was drawn from.

    ``M.older.F`` counts ties from a boy to a girl in a higher grade. Each student names at most
    five of each sex. The terms, and the coefficients of popularity and mixing, are those of the
    Add Health school in the source below. The coefficient of edges is lower, and the last four
    are milder, so that the chains mix well and a fit takes seconds.

    Handcock, M. S. and Gile, K. J. (2009). Modeling networks from partially-observed network data.
    Slides, MURI-UCI, 24 April 2009.
    """
    return TrueModel(_FORMULA, 'bd(attribs="sex", maxout=5)', pd.Series(_PARAMS))
