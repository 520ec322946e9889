"""Run independent tasks through joblib, with the same results on any of its back ends."""

from collections.abc import Callable, Iterable
from numbers import Integral
from typing import TypeVar

import numpy as np

from netformula.errors import NetformulaError
from netformula.estimation.progress import progress
from netformula.estimation.seeds import Seed, resolve_seed

Item = TypeVar("Item")
Result = TypeVar("Result")


def task_seeds(seed: Seed, count: int) -> list[int]:
    """Independent seeds. The one at each place does not depend on how many there are."""
    children = np.random.SeedSequence(resolve_seed(seed)).spawn(count)
    return [int(child.generate_state(1, np.uint64)[0] >> np.uint64(1)) for child in children]


def run_tasks(
    task: Callable[[Item, int], Result],
    items: Iterable[Item],
    seed: Seed,
    n_jobs: int | None = None,
    description: str = "",
    unit: str = "fit",
) -> list[Result]:
    """``task(item, its own seed)`` for each item, in order. All three are pickled to the workers.

    ``n_jobs`` is joblib's: None is one process, or whatever ``joblib.parallel_config`` has set,
    such as a Dask cluster. An exception stops the run, so a task returns the failures it expects.
    """
    from joblib import Parallel, delayed

    whole = isinstance(n_jobs, Integral) and not isinstance(n_jobs, bool)
    if n_jobs is not None and not (whole and n_jobs):
        raise NetformulaError(
            f"n_jobs must be a number of processes, -1 for one per core, or None, not {n_jobs!r}."
        )
    items = list(items)
    calls = map(delayed(task), items, task_seeds(seed, len(items)))
    finished = Parallel(n_jobs, return_as="generator")(calls)
    return list(progress(finished, description, total=len(items), unit=unit))
