"""Which coefficients of several fits are shown, under what labels and in what order."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from netformula.errors import NetformulaError, did_you_mean, listing
from netformula.results.results import Results

Names = str | Iterable[str] | None


def listed(items: Any) -> list[Any]:
    """An argument that is None, one item or several."""
    if isinstance(items, Iterable) and not isinstance(items, str):
        return list(items)
    return [] if items is None else [items]


class Selection(NamedTuple):
    """``estimates`` has a frame for each fit, with a row for each of the ``labels`` that it has."""

    labels: list[str]
    estimates: dict[str, pd.DataFrame]
    hidden: list[str]


def select(
    fits: Mapping[str, Results],
    rename: Mapping[str, str] | None,
    order: Names,
    keep: Names,
    drop: Names,
    alpha: float,
    odds_ratios: bool,
) -> Selection:
    names = list(dict.fromkeys(name for fit in fits.values() for name in fit.params.index))
    if not isinstance(rename, Mapping | None):
        raise NetformulaError('rename must map names to labels, as in {"mutual": "Reciprocity"}.')
    rename = {name: str(label) for name, label in (rename or {}).items()}
    if unknown := [name for name in rename if name not in names]:
        raise _unknown(unknown[0], "rename", names)
    label_of = {name: rename.get(name, name) for name in names}

    kept = names if keep is None else matching(keep, "keep", label_of)
    dropped = matching(drop, "drop", label_of)
    ordered = dict.fromkeys([*matching(order, "order", label_of), *kept])
    shown = [name for name in ordered if name in kept and name not in dropped]
    if not shown:
        raise NetformulaError("No coefficient is left to show.")

    estimates = {}
    for title, fit in fits.items():
        frame = _estimates(fit, alpha, odds_ratios)
        frame = frame[frame.index.isin(shown)].rename(index=label_of)
        if frame.index.has_duplicates:
            raise NetformulaError(
                f"rename gives two coefficients of {title} the label "
                f"{frame.index[frame.index.duplicated()][0]!r}."
            )
        estimates[title] = frame
    labels = list(dict.fromkeys(label_of[name] for name in shown))
    return Selection(labels, estimates, [label_of[name] for name in names if name not in shown])


def _estimates(fit: Results, alpha: float, odds_ratios: bool) -> pd.DataFrame:
    lower, upper = fit.conf_int(alpha).T.to_numpy()
    frame = pd.DataFrame({"estimate": fit.params, "lower": lower, "upper": upper})
    if odds_ratios:
        frame = fit.odds_ratios(alpha).rename(columns={"odds_ratio": "estimate"})
    se = fit.bse * (frame["estimate"] if odds_ratios else np.float64(1))
    return frame.assign(se=se, pvalue=fit._starred_pvalues, status=fit.status)


def matching(wanted: Names, argument: str, label_of: Mapping[str, str]) -> list[str]:
    """Coefficients by name or label, or else by their term, as in "nodefactor.Race"."""
    found = []
    for item in listed(wanted):
        matches = [name for name, label in label_of.items() if item in (name, label)]
        matches = matches or of_term(item, label_of)
        if not matches:
            raise _unknown(item, argument, list(label_of))
        found += matches
    return found


def of_term(term: str, names: Iterable[str]) -> list[str]:
    """The coefficients that a term gives, as "gwesp" gives "gwesp.fixed.0.5"."""
    return [name for name in names if name.startswith((f"{term}.", f"{term}["))]


def _unknown(name: str, argument: str, names: list[str]) -> NetformulaError:
    return NetformulaError(
        f"{argument} names {name!r}, which no fit has.{did_you_mean(name, names)} "
        f"The coefficients are {listing(names, 20)}."
    )
