"""Say why a Monte Carlo fit failed, and find a formula that does not."""

from __future__ import annotations

from contextvars import ContextVar
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from netformula.backends.ergm.mcmle import SearchFailed
from netformula.backends.ergm.sampler.ensemble import Ensemble
from netformula.errors import DegeneracyError, EstimationError, NetformulaError, listing
from netformula.formula.parser import read
from netformula.formula.syntax import Node

if TYPE_CHECKING:
    from netformula.backends.ergm.model import ERGM

# Counts that grow without a brake, and the damped terms that measure the same thing.
_DAMPED = {
    **dict.fromkeys(["triangle", "triangles", "ttriple", "ttriad", "transitive"], "gwesp()"),
    **dict.fromkeys(["localtriangle", "simmelian"], "gwesp()"),
    **dict.fromkeys(["ctriple", "ctriad"], "gwesp(type='ITP')"),
    **dict.fromkeys(["twopath", "m2star", "threetrail", "threepath", "cycle"], "gwdsp()"),
    **{f"{side}star": f"gw{side}degree()" for side in ("i", "o", "b1", "b2")},
    "kstar": "gwdegree()",
}
_IN_TWO_MODES = {"cycle": "gwb1dsp()"}
_DECAYS = (0.25, 0.0)
_MOST_TIES_TO_TRY = 3_000  # beyond, trial fits would keep the error waiting
_TRIAL_WORK = 8_000_000  # ties swept

_in_trial = ContextVar("in_trial", default=False)


def explain(model: ERGM, failure: SearchFailed, partial: Any) -> EstimationError:
    suspects = listing(np.array(model.exog_names)[failure.suspects])
    if failure.trouble == "boundary":
        return EstimationError(
            f"There is no finite, unique estimate for {suspects}. In networks simulated near the "
            "data these statistics do not vary, determine one another, or never pass their "
            "observed values. Remove one of them.",
            partial,
        )
    n_ties = sum(part.network.n_edges for part in model.parts)
    seen = {
        "runaway": f"a simulated network ran away to {failure.n_ties:,} ties, where the data have "
        f"{n_ties:,}",
        "late": "the chains keep near the data for a while, then leave for much denser networks",
        "outweighed": "the chains keep near the data, but a much denser network has far more "
        "weight, so the values in .partial.params are no maximum of the likelihood",
        "stuck": "the chains stay for long in networks of very different kinds, and do not mix",
        "decay": "the likelihood keeps rising with the decay, or is too flat in it to have a peak",
        "unfinished": "the simulated statistics never settled around the observed ones",
    }[failure.trouble]
    suggestion, cure = None, ""
    if not _in_trial.get():
        suggestion, cure = _cure(model, can_try=n_ties <= _MOST_TIES_TO_TRY)
    inspect = " The error's .partial.diagnostics().plot() shows the chains." * (partial is not None)
    error = DegeneracyError(
        f"The model looks degenerate: {seen}. The terms involved are {suspects}.{inspect} {cure}",
        partial,
    )
    error.suggestion = suggestion
    return error


def _cure(model: ERGM, can_try: bool) -> tuple[str | None, str]:
    tree = read(model.formula)
    swaps = _DAMPED | (_IN_TWO_MODES if model.parts[0].network.n_first else {})
    candidates = [str(_damped(tree, decay, swaps)) for decay in _DECAYS]
    candidates = [text for text in dict.fromkeys(candidates) if text != str(tree)]
    # Targets are of the old statistics.
    if candidates and (not can_try or model.parts[0].target is not None):
        return candidates[0], f"Try terms that are damped, with a fixed decay:\n    {candidates[0]}"
    for text in candidates:
        if _converges(model, text):
            return text, f"With damped terms and a fixed decay, a trial fit converged:\n    {text}"
    tried = f"A trial of {candidates[0]} did not converge soon either. " if candidates else ""
    return None, (
        f"{tried}Add the attributes that ties cluster by, as with nodematch and nodefactor, and "
        "bring in the dependent terms one at a time."
    )


class _Hurried(Ensemble):
    """Chains that give up early, since a slow fit is not one to recommend."""

    _work = 0.0

    def draw(
        self, theta: np.ndarray, n_draws: int, spacing: float, *rest: Any, **named: Any
    ) -> Any:
        self._work += self.n_chains * n_draws * spacing * self.sweep
        if self._work > _TRIAL_WORK:
            raise EstimationError("The trial took too long.")
        return super().draw(theta, n_draws, spacing, *rest, **named)


def _converges(model: ERGM, formula: str) -> bool:
    from netformula.backends.ergm.fitting import fit_monte_carlo

    token = _in_trial.set(True)
    try:
        trial = model.from_state(model.to_state() | {"formula": formula})
        fit_monte_carlo(trial, seed=0, precision=0.1, chains=_Hurried)
    except NetformulaError:
        return False
    finally:
        _in_trial.reset(token)
    return True


def _damped(node: Node, decay: float, swaps: dict[str, str]) -> Node:
    """A formula with its counts damped and its decays fixed at ``decay`` or less, at any depth."""
    if node.is_operator("~"):
        *left, right = node.arguments
        return replace(node, arguments=(*left, _damped(right, decay, swaps)))
    if node.is_operator("+", "("):
        terms = (_damped(term, decay, swaps) for term in node.arguments)
        return replace(node, arguments=tuple({str(term): term for term in terms}.values()))
    if node.kind not in ("name", "call") or node.value == "offset":
        return node
    if node.value in swaps and [*map(str, node.arguments[:1])] != ["1"]:
        node = read(swaps[node.value])
    if node.value.startswith(("gw", "dgw")):
        return _with_decay(node, decay)
    inner = (_damped(a, decay, swaps) if a.is_operator("~") else a for a in node.arguments)
    return replace(node, arguments=tuple(inner))


def _with_decay(node: Node, most: float) -> Node:
    arguments = list(zip(node.keywords, node.arguments, strict=True))
    given = {keyword: value for keyword, value in arguments if keyword in ("decay", "fixed")}
    unnamed = [value for keyword, value in arguments if keyword is None]
    given |= zip([name for name in ("decay", "fixed") if name not in given], unnamed, strict=False)
    typed = given["decay"].value if "decay" in given else None
    decay = min(typed, most) if isinstance(typed, int | float) else most
    others = [pair for pair in arguments if pair[1] not in given.values()]
    call = read(f"{node.value}({decay:g}, fixed=TRUE)")
    return replace(
        call,
        arguments=(*call.arguments, *(value for _, value in others)),
        keywords=(*call.keywords, *(keyword for keyword, _ in others)),
    )
