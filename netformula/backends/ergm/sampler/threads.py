"""Run compiled work on threads, so that the main one can show progress and obey Ctrl-C."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import Any, TypeVar

import numpy as np

Result = TypeVar("Result")


def run_on_threads(
    tasks: Sequence[Callable[[np.ndarray], Result]], bar: Any = None
) -> list[Result]:
    """Each task's result. A task is given a flag, and must return soon once ``flag[0]`` is set."""
    stop = np.zeros(1, dtype=np.int64)
    with ThreadPoolExecutor(min(len(tasks), os.cpu_count() or 1)) as pool:
        try:
            pending = set(futures := [pool.submit(task, stop) for task in tasks])
            while pending:
                finished, pending = wait(pending, timeout=0.2, return_when=FIRST_EXCEPTION)
                for future in finished:
                    future.result()
                if bar is not None:
                    bar.update(0)
        finally:
            stop[0] = 1
    return [future.result() for future in futures]
