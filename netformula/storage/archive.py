"""The file: an uncompressed zip archive of one JSON document and the raw arrays."""

import json
import os
import zipfile
from collections.abc import Mapping
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from netformula.errors import DataError
from netformula.files import replacing
from netformula.storage.decoding import Decoder, reading
from netformula.storage.encoding import Encoder

FORMAT = 1
MANIFEST = "netformula.json"


@cache
def installed_version() -> str:
    """Reading the package's metadata takes longer than saving a small fit."""
    return version("netformula")


def save(value: Any, path: str | os.PathLike[str]) -> None:
    """Write a stored object. The old file at ``path`` stays whole until the new one is."""
    encoder = Encoder()
    root = encoder.encode(value)
    manifest = {"format": FORMAT, "version": installed_version(), "root": root}
    manifest |= {"arrays": len(encoder.arrays), "objects": encoder.objects}
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        # A bare ZipInfo has a fixed date, so the same fit always gives the same bytes.
        archive.writestr(zipfile.ZipInfo(MANIFEST), json.dumps(manifest, allow_nan=False))
        for number, array in enumerate(encoder.arrays):
            archive.writestr(zipfile.ZipInfo(f"arrays/{number}"), array.tobytes())


def load(
    path: str | os.PathLike[str],
    *,
    formula: str | None = None,
    variables: Mapping[str, Any] | None = None,
) -> Any:
    """Read what ``fit.save(path)`` wrote.

    No code is run from the file. Estimates, summaries and tables need none. To simulate or predict
    from a model that used your own functions, give them again by name in ``variables``; for a
    choice model with Python expressions, repeat its ``formula``.
    """
    name = os.fspath(path)
    with Path(path).expanduser().open("rb") as file, reading(name):
        if not zipfile.is_zipfile(file):
            file.seek(0)
            raise DataError(
                f"{name} is cut off: its end is missing. Copy or save it again."
                if b"PK\x03\x04".startswith(file.read(4))
                else f"{name} was not written by fit.save. For a network file use nf.read_network."
            )
        with zipfile.ZipFile(file) as archive:
            size = os.fstat(file.fileno()).st_size
            _check_members(archive, name, size)
            manifest = json.loads(archive.read(MANIFEST))
            if manifest["format"] != FORMAT:
                raise DataError(
                    f"{name} has format {manifest['format']!r:.20}, from netformula "
                    f"{manifest.get('version')!s:.20}, and this version reads format {FORMAT}. "
                    "Upgrade netformula."
                )
            arrays = [archive.read(f"arrays/{number}") for number in range(manifest["arrays"])]
        decoder = Decoder(name, size, arrays, manifest["objects"], formula, dict(variables or {}))
        if manifest["root"][0] != "object":
            raise ValueError("it holds no object")
        return decoder.read(manifest["root"])


def _check_members(archive: zipfile.ZipFile, name: str, size: int) -> None:
    if MANIFEST not in archive.namelist():
        raise DataError(f"{name} is a zip archive, but it was not written by fit.save.")
    members = archive.infolist()
    # Reading then takes no more memory than the file is long.
    if any(member.compress_type != zipfile.ZIP_STORED for member in members) or size < sum(
        max(member.file_size, member.compress_size) for member in members
    ):
        raise DataError(f"{name} is damaged or was repacked: fit.save does not compress.")
