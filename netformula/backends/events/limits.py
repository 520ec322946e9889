"""The sizes past which a model is refused, and the chunks that keep a job within memory."""

import numpy as np

from ...errors import DataError

GB = 10**9
# How many candidates are evaluated at once.
CHUNK = 2**19
# What a model keeps in memory between Newton steps. The rest goes to a temporary file.
KEPT_BYTES = 0.6 * GB
MAX_STORED_BYTES = 20 * GB
MAX_MEMORY_BYTES = 4 * GB
# Dyads visited in one evaluation of the likelihood, at some 10 ns each.
MAX_VISITS = 10**10

SAMPLE = 'Sample the non-events with controls=20, or narrow the risk set with risk_set="active".'


def fewer_rows(controls: int | None) -> str:
    return SAMPLE if controls is None else "Use fewer controls."


def require_room(what: str, n_bytes: float, limit: float, cure: str) -> None:
    if n_bytes > limit:
        size = f"{n_bytes / GB:,.{2 if n_bytes < 2 * limit else 0}f}"
        raise DataError(
            f"{what} would need about {size} GB, and the limit is {limit / GB:g} GB. " + cure
        )


def chunks(moments: np.ndarray, sizes: np.ndarray, width: int = 1) -> list[np.ndarray]:
    """Consecutive parts, each with about a chunk of candidates or else one large set.

    Chunks are smaller if each candidate has a great ``width`` of columns.
    """
    size = max(1, CHUNK * 8 // max(width, 8))
    return np.split(moments, np.flatnonzero(np.diff(np.cumsum(sizes) // size)) + 1)
