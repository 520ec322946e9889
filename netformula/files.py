"""Write a file so that a failure leaves the old one whole, and blame one that cannot be read."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from netformula.errors import DataError, NetformulaError


@contextmanager
def reading(problem: str, cure: str) -> Iterator[None]:
    """A malformed file can make any library raise anything, and the cause is always the same."""
    try:
        yield
    except NetformulaError:
        raise
    except Exception as error:
        raise DataError(f"{problem} ({type(error).__name__}: {error!s:.200}). {cure}") from error


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A new file that takes the place of ``path`` once it is complete."""
    target = Path(path).expanduser().resolve()
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".netformula-") as folder:
        draft = Path(folder) / target.name
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
