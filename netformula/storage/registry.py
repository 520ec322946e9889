"""The only classes that a file can name."""

# The name in the file, which never changes, and where the class is now.
CLASSES = {
    "choice model": "netformula.backends.choice.model:ChoiceModel",
    "choice results": "netformula.backends.choice.results:LogitResults",
    "decomposed choice results": "netformula.backends.choice.results:DecomposedResults",
    "pooled choice results": "netformula.backends.choice.results:PooledResults",
    "ergm": "netformula.backends.ergm.model:ERGM",
    "ergm estimate": "netformula.backends.ergm.mcmle:Estimate",
    "ergm results": "netformula.backends.ergm.results:ERGMResults",
    "ergm sample": "netformula.backends.ergm.sampler.ensemble:Sample",
    "event model": "netformula.backends.events.model:EventModel",
    "event results": "netformula.backends.events.results:EventResults",
    "event model with context": "netformula.backends.events.context_model:ContextEventModel",
    "event results with context": "netformula.backends.events.context_model:ContextEventResults",
    "events": "netformula.data.events:Events",
    "imputation results": "netformula.results.imputations:ImputationResults",
    "network": "netformula.data.network:Network",
    "pooled ergm": "netformula.backends.ergm.multiple.pooled:PooledERGM",
    "pooled ergm results": "netformula.backends.ergm.multiple.results:PooledERGMResults",
    "temporal ergm": "netformula.backends.ergm.multiple.temporal:TemporalERGM",
    "temporal ergm results": "netformula.backends.ergm.multiple.results:TemporalERGMResults",
    "results": "netformula.results.results:Results",
}
