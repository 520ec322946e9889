"""Write a file so that a failure leaves the old one whole."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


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
