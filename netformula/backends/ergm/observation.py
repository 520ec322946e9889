"""What the data say of the true network, where dyads are unobserved or misreported."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from netformula.backends.ergm.dyad_values import listed_statistic
from netformula.backends.ergm.evaluation import Evaluator
from netformula.backends.ergm.part import FIXED, Part, Space, is_fixed
from netformula.data.network import Network
from netformula.errors import DataError
from netformula.formula import parse

_HELD_COUNTS = {"edges", *(f"{side}degrees" for side in ("", "node", "o", "i", "b1", "b2"))}


def checked_rates(misreport: Any, *networks: Network) -> tuple[float, float] | None:
    """The false-positive and false-negative rates, or None if no tie is misreported."""
    if misreport is None:
        return None
    try:
        false_positive, false_negative = map(float, misreport)
    except (TypeError, ValueError):
        false_positive = false_negative = np.nan
    if not (false_positive >= 0 and false_negative >= 0 and false_positive + false_negative < 1):
        raise DataError(
            "misreport must be (false_positive_rate, false_negative_rate): two numbers from 0 up "
            f"that sum to less than 1, not {misreport!r}."
        )
    observed = sum(network.n_dyads - len(network.unobserved) for network in networks)
    density = sum(network.n_edges for network in networks) / max(observed, 1)
    if false_positive and false_positive >= density:
        raise DataError(
            f"A false-positive rate of {false_positive:g} would alone give the observed density of "
            f"{density:.3g}, leaving no true ties. It is the share of all untied dyads that are "
            "reported as ties, not the share of reported ties that are false."
        )
    if false_negative and 1 - false_negative <= density:
        raise DataError(
            f"With a false-negative rate of {false_negative:g}, even a complete network would be "
            f"reported with less than the observed density of {density:.3g}. Lower the rate."
        )
    return (false_positive, false_negative) if false_positive or false_negative else None


def describe_observation(
    networks: Sequence[Network], misreport: tuple[float, float] | None
) -> list[str]:
    """Lines for a summary: how much is unknown, and what is assumed of it."""
    notes = []
    if unobserved := sum(len(network.unobserved) for network in networks):
        dyads = sum(network.n_dyads for network in networks)
        notes.append(
            f"{unobserved:,} of {dyads:,} dyads ({unobserved / dyads:.1%}) are unobserved"
            f"{_nonresponse(networks)}. The dyads are assumed missing at random: whether one was "
            "observed may depend on the observed data, but not on the unobserved ties."
        )
    if misreport:
        notes.append(
            f"The coefficients are of the true network. Each absent tie is assumed to be reported "
            f"with probability {misreport[0]:g}, and each present one missed with probability "
            f"{misreport[1]:g}, independently."
        )
    return notes


def _nonresponse(networks: Sequence[Network]) -> str:
    answered = networks[0].nodes.get("respondent")
    if len(networks) > 1 or answered is None or answered.dtype != bool or answered.all():
        return ""
    return f", and {(~answered).sum():,} of {len(answered):,} nodes did not respond"


def checked_constraints(parts: Sequence[Part], constraints: str | None) -> list[str]:
    """Lines for a summary on what constraints assume of the dyads that are not known."""
    if constraints is None or all(part.is_complete for part in parts):
        return []
    notes = []
    if held := _HELD_COUNTS.intersection(term.name for term in parse(constraints).terms):
        if parts[0].misreport:
            raise DataError(
                f"The constraint {min(held)} holds true counts at the reported ones, which under "
                "misreport= they need not equal. Leave out one of the two."
            )
        notes.append("The counts that the constraints hold are those of the observed dyads.")
    if any(map(_fixes_unobserved, parts)):
        notes.append("Unobserved dyads that the constraints fix are taken to have no tie.")
    if parts[0].misreport and parts[0].space.offsets:
        notes.append("Dyads that the constraints fix are taken to be reported correctly.")
    return notes


def _fixes_unobserved(part: Part) -> bool:
    offsets = Evaluator(part.space.offsets, part.network, ties=part.network.ties[:0])
    return bool(is_fixed(offsets.changes(part.network.unobserved)).any())


def given_data(part: Part) -> Part:
    """The part whose distribution is that of the true network, given what was reported."""
    network = part.network
    false_positive, false_negative = part.misreport or (0.0, 0.0)
    # A report multiplies a tie's odds by its likelihood ratio; one that cannot be wrong fixes it.
    reported = np.log((1 - false_negative) / false_positive) if false_positive else FIXED
    denied = np.log(false_negative / (1 - false_positive)) if false_negative else FIXED
    doubtful = network.ties if reported != denied else network.ties[:0]
    dyads = np.concatenate([network.unobserved, doubtful])
    values = np.repeat([0.0, reported], [len(network.unobserved), len(doubtful)])
    evidence = listed_statistic(["evidence"], dyads, network.n_nodes, values, default=denied)
    return part.within(Space(offsets=(evidence,)))
