"""A table of finished text, laid out for each format. Whatever a cell holds stays text."""

import html
import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from netformula.errors import NetformulaError

LATEX = {
    **{sign: "\\" + sign for sign in "&%$#_{}"},
    **{sign: "{" + sign + "}" for sign in "[]*"},  # After a line's end they would be arguments.
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    "'": r"\textquotesingle{}",
    '"': r"\texttt{\char34}",
    "\n": " ",
    "\r": " ",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
}
# In points: a digit at each size, and the text of LaTeX's article and of a page with inch margins.
LATEX_SIZES = {"normalsize": 5.0, "small": 4.6, "footnotesize": 4.25, "scriptsize": 4.0}
NARROW_TEXT, WIDE_TEXT = 345, 470


class Number(str):
    """A formatted number with its stars or brackets, as opposed to a user's text."""


@dataclass(frozen=True)
class Grid:
    """Rows of cells under a header. The first ``labels`` columns are flush left, the rest centred
    on their decimal points. A rule is drawn above each row whose number is in ``rules``."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1
    rules: Sequence[int] = ()

    def __post_init__(self) -> None:
        # A label may be any value, but every format takes text.
        rows = [[x if isinstance(x, str) else str(x) for x in row] for row in self.rows]
        object.__setattr__(self, "rows", rows)

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, digits: int = 3) -> "Grid":
        shown = not (isinstance(frame.index, pd.RangeIndex) and frame.index.name is None)
        levels = [frame.index.get_level_values(i) for i in range(frame.index.nlevels * shown)]
        columns = [[str(label) for label in level] for level in levels]
        columns += [[cell(value, digits) for value in column] for _, column in frame.items()]
        header = ["" if level.name is None else str(level.name) for level in levels]
        header += [" ".join(map(str, c)) if isinstance(c, tuple) else str(c) for c in frame.columns]
        return cls(header, list(zip(*columns, strict=True)), max(len(levels), 1))

    def text(self) -> str:
        lines = ["  ".join(row).rstrip() for row in self._padded(printable)]
        rule = "-" * max(map(_width, lines))
        body = [f"{rule}\n{line}" if i in self.rules else line for i, line in enumerate(lines[1:])]
        return "\n".join([rule, lines[0], rule, *body, rule])

    def markdown(self) -> str:
        header, *rows = self._padded(escape_markdown)
        marks = [
            ":" + "-" * max(len(name) - 2, 1) + ("-" if i < self.labels else ":")
            for i, name in enumerate(header)
        ]
        return "\n".join(f"| {' | '.join(row)} |" for row in [header, marks, *rows])

    def html(self) -> str:
        def line(row: Sequence[str], tag: str, style: str) -> str:
            cells = (
                f'<{tag} style="text-align:{"left" if i < self.labels else "right"};'
                f'white-space:pre;{style}">{escape_html(text)}</{tag}>'
                for i, text in enumerate(row)
            )
            return f"<tr>{''.join(cells)}</tr>"

        columns = [_on_points(column, "\u2007") for column in zip(*self.rows, strict=True)]
        body = [
            line(row, "td", "border-top:1px solid" if i in (0, *self.rules) else "")
            for i, row in enumerate(zip(*columns, strict=True))
        ]
        style = "border-collapse:collapse;border-top:2px solid;border-bottom:2px solid"
        return "\n".join(
            [
                f'<table cellpadding="4" style="{style};font-variant-numeric:tabular-nums">',
                f"<thead>{line(self.header, 'th', '')}</thead>",
                "<tbody>",
                *body,
                "</tbody></table>",
            ]
        )

    def latex(self, largest: str = "normalsize") -> str:
        """A tabular with the rules of the booktabs package, in smaller type if it is wide."""
        header, *rows = (
            " & ".join(map(escape_latex, row)) + r" \\" for row in [self.header, *self.rows]
        )
        body = [f"\\midrule\n{row}" if i in self.rules else row for i, row in enumerate(rows)]
        spec = "l" * self.labels + "c" * (len(self.header) - self.labels)
        opening = [rf"\begin{{tabular}}{{{spec}}}", r"\toprule", header, r"\midrule"]
        tabular = "\n".join([*opening, *body, r"\bottomrule", r"\end{tabular}"])
        letters, columns = sum(self.widths), len(self.header)
        if letters * LATEX_SIZES[largest] + 12 * columns <= NARROW_TEXT:
            return tabular
        # LaTeX would let the last columns run off the page.
        room = min((WIDE_TEXT - 6 * columns) / letters, LATEX_SIZES[largest])
        fitting = (size for size, digit in LATEX_SIZES.items() if digit <= room)
        style = rf"\{next(fitting, 'tiny')}\setlength{{\tabcolsep}}{{3pt}}"
        return f"\\makebox[\\linewidth]{{{style}%\n{tabular}}}"

    @property
    def widths(self) -> list[int]:
        """How many letters wide each column is."""
        return [max(map(_width, column)) for column in zip(self.header, *self.rows, strict=True)]

    def _padded(self, escape: Callable[[str], str]) -> list[list[str]]:
        columns = []
        for i, name in enumerate(self.header):
            cells = [row[i] for row in self.rows]
            texts = [escape(text) for text in [name, *_on_points(cells, " ")]]
            width = max(map(_width, texts))
            flush_left = i < self.labels or not any(isinstance(c, Number) for c in cells)
            gaps = [" " * (width - _width(text)) for text in texts]
            columns.append(
                [t + gap if flush_left else gap + t for t, gap in zip(texts, gaps, strict=True)]
            )
        return [list(row) for row in zip(*columns, strict=True)]


def number(value: float, digits: int = 3) -> Number:
    """Fixed decimals, or an exponent where they would hide the value. NaN is blank."""
    if not isinstance(digits, int) or not 0 <= digits <= 17:
        raise NetformulaError(f"digits must be a whole number from 0 to 17, not {digits!r}.")
    if math.isnan(value):
        return Number("")
    if math.isfinite(value) and value and not 10.0**-digits / 2 <= abs(value) < 1e9:
        return Number(f"{value:.{max(digits - 1, 1)}e}")
    return Number(f"{value + 0.0:.{digits}f}")


def p_value(value: float, digits: int = 3) -> Number:
    digits = max(digits, 3)
    least = 10.0**-digits
    return Number(f"<{least:.{digits}f}") if value < least else number(value, digits)


def cell(value: object, digits: int = 3) -> str:
    if isinstance(value, float | np.floating):
        return number(float(value), digits)
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        return Number(value)
    if isinstance(value, str):
        return value
    return "" if value is None or value is pd.NA else str(value)


def escape_html(text: str) -> str:
    # Notebooks would typeset what lies between two dollar signs in one element.
    return html.escape(text).replace("$", "<span>$</span>")


def escape_latex(text: str) -> str:
    if isinstance(text, Number) and text:
        text = re.sub(r"e([-+]\d+)", lambda m: rf"{{\times}}10^{{{int(m[1])}}}", text)
        text = re.sub(r"(\*+|(?<=[\d}])[.+]$)", r"^{\1}", text.replace(" .", "."))
        text = text.replace("†", r"^{\dagger}")
        text = re.sub(r",(?=\d)", "{,}", text)
        return "$" + text.replace("inf", r"\infty").replace("^{.}", r"^{\cdot}") + "$"
    escaped = "".join(LATEX.get(sign, sign) for sign in printable(text))
    return re.sub(r"([-,])(?=\1)", r"\1{}", escaped)  # Two of these would join into one sign.


def escape_markdown(text: str) -> str:
    if isinstance(text, Number):
        return re.sub(r"([*<\[\]])", r"\\\1", text)
    return re.sub(r"([\\`*_\[\]<>|&~$^@#])", r"\\\1", printable(text))


def printable(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f]", " ", text)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(
        0 if unicodedata.combining(sign) else 1 + (unicodedata.east_asian_width(sign) in "WF")
        for sign in text
    )


def _on_points(cells: Sequence[str], space: str) -> list[str]:
    """Pad numbers on the right, so that their decimal points line up when flush right."""

    def tail(text: str) -> int:
        whole = re.match(r"[(<]?-?(\d+|inf)", text)
        return len(text) - whole.end() if whole else 0

    aligned = [isinstance(text, Number) and text != "" and "[" not in text for text in cells]
    longest = max((tail(t) for t, on in zip(cells, aligned, strict=True) if on), default=0)
    return [
        Number(text + space * (longest - tail(text))) if on else text
        for text, on in zip(cells, aligned, strict=True)
    ]
