"""Every method that follows a fit, on every kind of network and model."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import netformula as nf

MONKS, FAMILIES = nf.datasets.sampson(), nf.datasets.florentine_marriage()
WAVES = nf.datasets.sampson_waves()

KINDS = {
    "independent": lambda: nf.ergm("edges + nodecov('wealth')", FAMILIES),
    "undirected": lambda: nf.ergm("edges + gwesp", FAMILIES),
    "directed": lambda: nf.ergm("edges + mutual", MONKS),
    "two-mode": lambda: nf.ergm("edges + gwb2degree(1)", nf.datasets.davis()),
    "bounded": lambda: nf.ergm("edges + mutual", MONKS, "bd(maxout=6)"),
    "fixed edges": lambda: nf.ergm("edges + mutual", MONKS, "edges"),
    "offset": lambda: nf.ergm("edges + offset(mutual) + nodematch('group')", MONKS, offset=1),
    "curved": lambda: nf.ergm("edges + gwesp(0.25, fixed=FALSE)", nf.datasets.karate()),
    "partly observed": lambda: nf.ergm("edges + mutual", MONKS.with_nonrespondents(MONKS.ids[:3])),
    "misreported": lambda: nf.ergm("edges + mutual", MONKS, misreport=(0.01, 0.05)),
    "pooled": lambda: nf.ergm("edges + mutual", dict(zip("abc", WAVES, strict=True))),
    "temporal": lambda: nf.tergm("Form(~edges + mutual) + Persist(~edges)", WAVES),
    "targets": lambda: nf.ergm("edges + mutual", MONKS.with_ties([]), target_stats=[60, 15]),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_method(kind, tmp_path):
    model = KINDS[kind]()
    model.fit(seed=1, precision=0.1).save(tmp_path / "fit.nf")
    fit = nf.load(tmp_path / "fit.nf")
    networks = [part.network for part in model.parts]

    draw = fit.simulate(seed=1)[0]
    drawn = [*draw.values()] if isinstance(draw, dict) else draw if len(networks) > 1 else [draw]
    for simulated, network in zip(drawn, networks, strict=True):
        pd.testing.assert_frame_equal(simulated.nodes, network.nodes)
        assert simulated.kind == network.kind and not len(simulated.unobserved)

    gof = fit.gof(seed=1, nsim=40)
    own = gof.tables["model"].loc[fit.status.to_numpy() == "free"]
    assert (own["pvalue"] > 0.2).all() and "Model statistics" in gof._repr_html_()
    for name in {"degree", "idegree", "b1degree"} & set(gof.tables):
        nodes = sum(network.n_first or network.n_nodes for network in networks)
        np.testing.assert_allclose(gof.tables[name][["observed", "mean"]].sum(), nodes)

    diagnostics = fit.diagnostics()
    assert diagnostics.ok, diagnostics.verdict
    assert diagnostics.verdict in " ".join(str(diagnostics).split())

    predicted = fit.predict(seed=1, nsim=20)
    assert len(predicted) == sum(network.n_dyads for network in networks)
    assert predicted["probability"].between(0, 1).all()
    chosen = predicted.iloc[::-7].reset_index(drop=True)
    pd.testing.assert_frame_equal(fit.predict(chosen, seed=1, nsim=20), chosen)

    if kind == "fixed edges":
        with pytest.raises(nf.NetformulaError, match="fix the number of ties"):
            fit.get_margeff()
    else:
        effects = fit.get_margeff(seed=1, nsim=3)
        assert len(effects.margeff) and (effects.margeff_se > 0).all()
        assert (effects.margeff / fit.params[effects.margeff.index]).between(0, 0.25).all()
        assert "dy/dx" in effects._repr_html_()

    ratios = fit.odds_ratios()["odds_ratio"].dropna()
    assert not ratios.index.str.endswith("decay").any()
    np.testing.assert_allclose(np.log(ratios), fit.params[ratios.index])
    assert fit.model.update().exog_names == model.exog_names
    assert str(nf.table([fit]))

    # Bare axes are quick to make, and nothing is rendered.
    ax = plt.subplots()[1]
    assert gof.plot(ax=[ax] * 7) is diagnostics.plot(ax=[ax] * 9) is fit.plot(ax=ax).figure
    plt.close("all")
