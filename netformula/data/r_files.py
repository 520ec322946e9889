"""Pick parts out of an R file. Converting all of it is slow, and fails on some objects."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd


class Reader:
    """The items that it takes and gives are rdata's parsed ``RObject``."""

    def __init__(self, path: Path) -> None:
        import rdata

        with warnings.catch_warnings(action="ignore"):
            self._parsed = rdata.parser.parse_data(path.read_bytes())
        encoding = self._parsed.extra.encoding or "utf-8"
        self._converter = rdata.conversion.SimpleConverter(default_encoding=encoding)
        self._texts: dict[bytes | None, Any] = {}

    def objects(self) -> dict[Any, Any]:
        """A workspace's items by name. The one item of an .rds file has the name None."""
        root = self._parsed.object
        return self._pairs(root) if root.info.type.name == "LIST" else {None: root}

    def convert(self, item: Any) -> Any:
        with warnings.catch_warnings(action="ignore"):  # About every class that it does not know.
            return self._converter.convert(item)

    def classes(self, item: Any) -> list[str]:
        return self._labels(item, "class")

    def names(self, item: Any) -> list[str]:
        return self._labels(item, "names")

    def fields(self, item: Any) -> dict[str, Any]:
        """The items of a named list."""
        return dict(zip(self.names(item), item.value or (), strict=True))

    def table(self, items: list[Any]) -> pd.DataFrame:
        """A row for each named list."""
        rows = [{k: self._cell(x) for k, x in self.fields(item).items()} for item in items]
        return pd.DataFrame(rows, index=range(len(rows)))

    def _cell(self, item: Any) -> Any:
        if item.attributes is None and isinstance(item.value, np.ndarray):
            return plain(item.value)
        return plain(self.convert(item))

    def _labels(self, item: Any, attribute: str) -> list[str]:
        labels = self._pairs(item.attributes).get(attribute)
        return [] if labels is None else [self._text(label) for label in labels.value]

    def _pairs(self, entry: Any) -> dict[str, Any]:
        found = {}
        while entry is not None and entry.info.type.name == "LIST":
            symbol = entry.tag.referenced_object or entry.tag
            found[self._text(symbol.value)], entry = entry.value
        return found

    def _text(self, item: Any) -> str:
        if item.value not in self._texts:
            self._texts[item.value] = str(self.convert(item))
        return self._texts[item.value]


def is_list(item: Any) -> bool:
    return item.info.type.name == "VEC"


def plain(value: Any) -> Any:
    """R's vector of length one as a scalar, with None for NA."""
    if value is None or isinstance(value, Mapping | list):
        return value or None
    items = (value.ravel() if isinstance(value, np.ndarray) else np.asarray(value)).tolist()
    return items[0] if len(items) == 1 else tuple(items) or None
