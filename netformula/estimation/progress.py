"""A progress bar that only a person who is kept waiting sees."""

import sys
import warnings
from collections.abc import Iterable
from typing import Any

DELAY_SECONDS = 2.0


def progress(
    iterable: Iterable[Any] | None = None,
    description: str = "",
    *,
    total: float | None = None,
    unit: str = "step",
) -> Any:
    """A tqdm bar, to iterate over or to ``update()`` inside a ``with`` block.

    It appears after two seconds, in a terminal or a notebook, and is cleared at the end.
    """
    with warnings.catch_warnings():
        # Without ipywidgets a notebook gets the text bar, which needs no warning.
        warnings.filterwarnings("ignore", message="IProgress not found")
        from tqdm.auto import tqdm

    # A notebook's stream is not a terminal, but someone is watching it.
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    return tqdm(
        iterable,
        desc=description,
        total=total,
        unit=unit,
        delay=DELAY_SECONDS,
        leave=False,
        disable=False if in_notebook else None,
    )
