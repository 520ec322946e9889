"""Results made from given numbers, or from a logistic regression that statsmodels fitted."""

from types import SimpleNamespace

import numpy as np
import pandas as pd

import netformula as nf

AWKWARD = "<b>&_%~\\{"


def made(params, se=0.1, **options):
    model = SimpleNamespace(formula=" + ".join(params), exog_names=list(params), endog_names="edge")
    cov = np.eye(len(params)) * np.square(se)
    defaults = {"nobs": 1000, "method": "MLE", "llf": -100.0, "llnull": -200.0}
    return nf.Results(model, pd.Series(params), cov, **(defaults | options))


def with_every_status(**options):
    params = {
        "edges": -2.0,
        "rare": -np.inf,
        "set": 1.0,
        "idle": np.nan,
        "lost": 0.0,
        AWKWARD: 0.25,
    }
    status = {"set": "offset", "idle": "constrained", "lost": "zero"}
    return made(params, status=status, **options)


def regression(columns):
    """The same estimates as statsmodels' results and as ours."""
    from statsmodels.discrete.discrete_model import Logit

    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.normal(size=(200, 3)), columns=["a", "b.1", "c"])
    theirs = Logit((rng.logistic(size=200) < x["a"]).astype(int), x[columns]).fit(disp=False)
    model = SimpleNamespace(formula="y", exog_names=columns, endog_names="y")
    options = {"nobs": 200, "method": "MLE", "llf": theirs.llf}
    return theirs, nf.Results(model, theirs.params, theirs.cov_params(), **options)
