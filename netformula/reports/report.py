"""A summary that prints as text, shows in a notebook and goes into a paper."""

import os
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping

import pandas as pd

from netformula.files import replacing
from netformula.reports.grid import Grid, cell, escape_html, escape_latex, escape_markdown

Path = str | os.PathLike[str]


class Report:
    """A title, some facts, tables and notes.

    ``tables`` is a DataFrame, or maps headings to DataFrames; a heading may be empty. Floats are
    shown to ``digits`` decimals. Each ``to_...`` method returns the text and, given a path, also
    writes it there.
    """

    def __init__(
        self,
        title: str,
        tables: pd.DataFrame | Grid | Mapping[str, pd.DataFrame | Grid],
        notes: Iterable[str] = (),
        facts: Mapping[str, object] | None = None,
        digits: int = 3,
    ) -> None:
        named = tables if isinstance(tables, Mapping) else {"": tables}
        self.title = title
        self.notes = list(notes)
        self.facts = {name: cell(value, digits) for name, value in (facts or {}).items()}
        self._grids = {
            heading: table if isinstance(table, Grid) else Grid.from_frame(table, digits)
            for heading, table in named.items()
        }

    def to_text(self, path: Path | None = None) -> str:
        width = max(map(len, self.facts), default=0) + 2
        facts = [
            _wrap(f"{name + ':':{width}}{value}", " " * width) for name, value in self.facts.items()
        ]
        tables = [_lines([heading, grid.text()]) for heading, grid in self._grids.items()]
        body = _lines([_lines(tables, "\n\n"), *map(_wrap, self.notes)])
        return written(_lines([self.title, _lines(facts), body], "\n\n"), path)

    def to_html(self, path: Path | None = None) -> str:
        parts = [f"<p><strong>{escape_html(self.title)}</strong></p>"] if self.title else []
        if self.facts:
            left = 'style="text-align:left"'
            rows = (
                f"<tr><th {left}>{escape_html(name)}</th><td {left}>{escape_html(value)}</td></tr>"
                for name, value in self.facts.items()
            )
            parts.append(f"<table>{''.join(rows)}</table>")
        for heading, grid in self._grids.items():
            parts += [f"<p><em>{escape_html(heading)}</em></p>" if heading else "", grid.html()]
        if self.notes:
            parts.append(f"<p><small>{'<br>'.join(map(escape_html, self.notes))}</small></p>")
        # Character references read the same whatever encoding the page declares.
        text = _lines(["<div>", *parts, "</div>"]).encode("ascii", "xmlcharrefreplace").decode()
        return written(text, path)

    def to_latex(self, path: Path | None = None) -> str:
        """LaTeX that needs the booktabs package."""
        parts = [rf"\textbf{{{escape_latex(self.title)}}}"] if self.title else []
        if self.facts:
            rows = [
                rf"{escape_latex(name)} & \raggedright {escape_latex(value)} \tabularnewline"
                for name, value in self.facts.items()
            ]
            parts.append(_lines([r"\begin{tabular}{lp{0.6\linewidth}}", *rows, r"\end{tabular}"]))
        for heading, grid in self._grids.items():
            parts += [rf"\emph{{{escape_latex(heading)}}}"] * bool(heading)
            parts.append(grid.latex("footnotesize"))
        parts.append(self._latex_notes())
        body = _lines(parts, "\n\\par\\medskip\n")
        opening = r"\begin{center}\footnotesize\setlength{\tabcolsep}{3pt}"
        return written(_lines([opening, body, r"\end{center}"]), path)

    def to_markdown(self, path: Path | None = None) -> str:
        parts = [f"**{escape_markdown(self.title)}**"] if self.title else []
        parts.append(_lines(escape_markdown(f"- {k}: {v}") for k, v in self.facts.items()))
        for heading, grid in self._grids.items():
            parts += [f"*{escape_markdown(heading)}*" if heading else "", grid.markdown()]
        return written(_lines([*parts, *map(escape_markdown, self.notes)], "\n\n"), path)

    def to_docx(self, path: Path) -> None:
        """Write a Word document."""
        from netformula.reports.word import write_document

        write_document(path, self.title, self.facts, self._grids, self.notes)

    # statsmodels' names for the same.
    def as_text(self) -> str:
        return self.to_text()

    def as_html(self) -> str:
        return self.to_html()

    def as_latex(self) -> str:
        return self.to_latex()

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return self.to_html()

    def _latex_notes(self) -> str:
        notes = "\\par\n".join(map(escape_latex, self.notes))
        return f"{{\\footnotesize {notes}\\par}}" if notes else ""


def _lines(parts: Iterable[str], between: str = "\n") -> str:
    return between.join(part for part in parts if part)


def _wrap(text: str, indent: str = "") -> str:
    return textwrap.fill(
        text, 100, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )


def written(text: str, path: Path | None) -> str:
    if path is not None:
        with replacing(path) as file:
            file.write(f"{text}\n".encode())
    return text


class Summarised(ABC):
    """An object that prints, and shows in a notebook, as its summary."""

    @abstractmethod
    def summary(self) -> Report: ...

    def __repr__(self) -> str:
        return self.summary().to_text()

    def _repr_html_(self) -> str:
        return self.summary().to_html()
