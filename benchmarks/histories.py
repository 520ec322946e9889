"""Event logs of any size, with the repetition and the heavy tails of real ones."""

import numpy as np
import pandas as pd

DAY = 86_400


def _skewed(rng: np.random.Generator, n: int, count: int) -> np.ndarray:
    """Draws among n actors of log-normal activity."""
    weights = rng.lognormal(0, 1.5, n)
    return rng.choice(n, count, p=weights / weights.sum())


def log(
    n_events: int, n_senders: int, n_receivers: int | None = None, seed: int = 0, days: int = 61
) -> pd.DataFrame:
    """Half of the events repeat a recent one. With one mode, half of those reply to it."""
    rng = np.random.default_rng(seed)
    if n_receivers is None:
        senders, receivers = _skewed(rng, n_senders, 2 * n_events).reshape(2, -1)
        receivers = (receivers + (receivers == senders)) % n_senders
    else:
        senders, receivers = (_skewed(rng, n, n_events) for n in (n_senders, n_receivers))
    rows = np.arange(n_events)
    lags = rng.lognormal(4, 2, n_events).astype(int) + 1
    source = np.where((rng.random(n_events) < 0.5) & (lags <= rows), rows - lags, rows)
    while (source != source[source]).any():
        source = source[source]
    senders, receivers = senders[source], receivers[source]
    if n_receivers is None:
        replies = (source != rows) & (rng.random(n_events) < 0.5)
        senders, receivers = np.where(replies, [receivers, senders], [senders, receivers])
    times = np.sort(rng.uniform(0, days * DAY, n_events))
    return pd.DataFrame({"time": times, "sender": senders, "receiver": receivers})
