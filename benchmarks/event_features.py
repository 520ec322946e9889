"""Every feature of event models, on a small log and a larger one."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import netformula as nf
from benchmarks.harness import measure
from benchmarks.histories import DAY, log

SIZES = [(20, 1_000), (100, 10_000)]
BASE = "log1p(inertia) + log1p(reciprocity) + log1p(indegreeReceiver) + log1p(otp) + same('team')"
SHIFTS = "psABBA + psABAY + psABBY + psABXA + psABXB"
FITS: dict[str, tuple[str, dict[str, Any]]] = {
    "ordinal": (BASE, {}),
    "exact": (BASE, {"timing": "exact"}),
    "window": (BASE, {"window": "7d"}),
    "window, exact": (BASE, {"window": "7d", "timing": "exact"}),
    "half-life": (BASE, {"half_life": "7d"}),
    "half-life, raw counts": ("inertia + reciprocity + otp", {"half_life": "7d"}),
    "standardised": ("inertia('std') + reciprocity('std') + otp(scaling='std')", {}),
    "proportions": ("inertia('prop') + reciprocity('prop') + indegreeReceiver('prop')", {}),
    "shifts and ranks": (f"{SHIFTS} + rrankSend + rrankReceive", {}),
    "recency": ("recencyContinue + recencySendSender + recencyReceiveReceiver", {}),
    "text attributes": ("log1p(inertia) + send('team') + receive('team')", {}),
    "active pairs": (BASE, {"risk_set": "active"}),
    "20 controls": (BASE, {"controls": 20, "half_life": "7d"}),
    "20 controls, exact": (BASE, {"controls": 20, "half_life": "7d", "timing": "exact"}),
    "20 controls, four-cycles": ("log1p(inertia) + log1p(four_cycle)", {"controls": 20}),
    "senders": ("log1p(outdegreeSender) + psABB", {"process": "sender", "timing": "exact"}),
    "receivers": (BASE, {"process": "receiver"}),
}


def features(n: int, count: int, folder: Path) -> dict[str, Callable[[], Any]]:
    table = log(count, n, seed=n)
    table["time"] = pd.to_datetime(table["time"].round() + 20_000 * DAY, unit="s")
    text = table.astype(str)
    actors = pd.DataFrame({"id": range(n), "team": np.array(list("abcde"))[np.arange(n) % 5]})
    events = nf.Events(table, actors=actors, time_unit="h")
    fit = nf.rem(BASE, events).fit()
    timed = nf.rem(BASE, events, timing="exact", window="7d").fit()
    return {
        "read a table of text": lambda: nf.Events(text, actors=actors),
        **{
            f"fit: {name}": lambda f=formula, o=options: nf.rem(f, events, **o).fit(seed=1)
            for name, (formula, options) in FITS.items()
        },
        "clustered errors": lambda: nf.rem(BASE, events).fit(cluster="sender"),
        "statistics of one event": lambda: fit.model.statistics(count // 2),
        "to_frame, 20 controls": lambda: nf.rem(BASE, events, controls=20).to_frame(1),
        "predict": fit.predict,
        "gof": lambda: fit.gof(seed=1),
        "simulate 1,000": lambda: fit.simulate(1000, seed=1),
        "simulate 1,000, exact": lambda: timed.simulate(1000, seed=1),
        "save and load": lambda: (fit.save(folder / "fit.nf"), nf.load(folder / "fit.nf").model),
    }


def main() -> None:
    columns = {}
    with tempfile.TemporaryDirectory() as folder:
        for n, count in SIZES:
            calls = features(n, count, Path(folder))
            # The first size is run twice, so that no time includes loading compiled code.
            repeat = 1 if columns else 2
            columns[f"{n} actors, {count:,} events"] = {
                name: measure(call, repeat).seconds for name, call in calls.items()
            }
    print(f"\nEvent features (CPU seconds)\n{pd.DataFrame(columns).round(3).to_string()}")
