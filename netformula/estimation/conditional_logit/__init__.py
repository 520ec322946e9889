"""The conditional logit: one likelihood, over any way of summing the sets' moments."""

from .choice_sets import ChoiceSets
from .likelihood import ConditionalLogit, Moments

__all__ = ["ChoiceSets", "ConditionalLogit", "Moments"]
