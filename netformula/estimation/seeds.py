"""Turn a user's seed into an integer that can be recorded, and into random streams."""

import secrets

import numpy as np

from ..errors import NetformulaError

Seed = int | np.integer | np.random.Generator | np.random.SeedSequence | None


def resolve_seed(seed: Seed) -> int:
    """The integer that, given as ``seed``, repeats the run. None draws a fresh one."""
    if seed is None:
        return secrets.randbits(32)
    if isinstance(seed, np.random.Generator | np.random.SeedSequence):
        return int(np.random.default_rng(seed).integers(2**63))
    if isinstance(seed, int | np.integer) and not isinstance(seed, bool) and seed >= 0:
        return int(seed)
    raise NetformulaError(
        f"seed must be a whole number from 0 up, a numpy Generator or None, not {seed!r}."
    )


def generator(seed: Seed) -> np.random.Generator:
    """One random stream, for a result that records no seed."""
    return np.random.default_rng(resolve_seed(seed))
