"""From the text of constraints to a sample space."""

from netformula.backends.ergm.part import Space
from netformula.backends.ergm.terms import Context
from netformula.errors import FormulaError
from netformula.formula import Registry, parse

CONSTRAINTS = Registry("constraint")


def sample_space(text: str | None, context: Context) -> Space:
    """What is left when all the constraints hold."""
    if text is None:
        return Space()
    if not isinstance(text, str):
        raise FormulaError(f'constraints must be text, such as "bd(maxout=5)", not {text!r}.')
    network = context.network
    scope = context.scope.with_covariates(network.covariates)
    spaces = [CONSTRAINTS.build(term, context, scope, network.kind) for term in parse(text).terms]
    return sum(spaces, Space())


@CONSTRAINTS.term(".", aliases=["sparse", "triadic", "strat"])
def unconstrained(context: Context, *hints: object, **named_hints: object) -> Space:
    """No constraint. R's hints to its sampler change no result, and ours finds its own."""
    return Space()
