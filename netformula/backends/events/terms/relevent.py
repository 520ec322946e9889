"""The names that the R package relevent gives to the same effects."""

import re
from typing import Any

from ....formula import Formula, parse
from ..statistic import Statistic, constant
from . import counts, covariates, recency, shifts, triads  # noqa: F401  (the terms that are renamed)
from .attributes import average
from .context import EVENT_TERMS, Context

SAME_AS = {
    "NIDSnd": 'indegreeSender(scaling="prop")',
    "NIDRec": 'indegreeReceiver(scaling="prop")',
    "NODSnd": 'outdegreeSender(scaling="prop")',
    "NODRec": 'outdegreeReceiver(scaling="prop")',
    "NTDegSnd": 'totaldegreeSender(scaling="prop")',
    "NTDegRec": 'totaldegreeReceiver(scaling="prop")',
    "FrPSndSnd": 'inertia(scaling="prop")',
    "FrRecSnd": 'reciprocity(scaling="prop")',
}
ALIASES = {
    "RSndSnd": "rrankSend",
    "RRecSnd": "rrankReceive",
    "OTPSnd": "otp",
    "ITPSnd": "itp",
    "OSPSnd": "osp",
    "ISPSnd": "isp",
    "CovSnd": "send",
    "CovRec": "receive",
    "CovEvent": "tie",
    **{
        f"PSAB{dash}{shift}": f"psAB{shift}"
        for shift in ("BA", "BY", "XA", "XB", "XY", "AY")
        for dash in "-_"
    },
}


def parse_events(formula: Any) -> Formula:
    """``parse``, with ``PSAB-BA`` as one name where the formula language sees a subtraction."""
    if isinstance(formula, str):
        formula = re.sub(r"(?<![\w.\"'`])PSAB-(?=[ABXY]{2}\b)", "PSAB_", formula)
    return parse(formula)


def _register_proportion(name: str, text: str) -> None:
    @EVENT_TERMS.term(
        name,
        kinds=EVENT_TERMS.entries[text.partition("(")[0]].kinds,
        meaning=f"relevent's name for {text}.",
    )
    def term(context: Context) -> list[Statistic]:
        (statistic,) = EVENT_TERMS.build(
            parse(text).terms[0], context, context.scope, context.events.kind
        )
        return [statistic.named(name)]


@EVENT_TERMS.term("CovInt")
def covariate_sum(context: Context, variable: Any, *, levels: Any = None) -> list[Statistic]:
    """The sum of the two actors' values: twice average()."""
    means = average(context, variable, levels=levels)
    return [(mean * constant(2)).named(mean.name.replace("average", "CovInt", 1)) for mean in means]


def _register_dummies(name: str, of: str, whom: str) -> None:
    @EVENT_TERMS.term(
        name,
        kinds=EVENT_TERMS.entries[of].kinds,
        meaning=f"A column for each {whom} but the first.",
    )
    def term(context: Context) -> list[Statistic]:
        return EVENT_TERMS.entries[of].function(context, str(context.events.actor_id), levels=-1)


for _name, _text in SAME_AS.items():
    _register_proportion(_name, _text)
for _alias, _name in ALIASES.items():
    EVENT_TERMS.alias(_alias, _name)
_register_dummies("FESnd", "send", "sender")
_register_dummies("FERec", "receive", "receiver")
_register_dummies("FEInt", "CovInt", "actor")
