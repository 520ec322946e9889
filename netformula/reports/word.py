"""Write a report as a Word document, with the rules of a journal's table."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import docx
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Pt

from netformula.files import replacing
from netformula.reports.grid import Grid, Number, printable


def write_document(
    path: str | os.PathLike[str],
    title: str,
    facts: Mapping[str, str],
    grids: Mapping[str, Grid],
    notes: Sequence[str],
) -> None:
    document = docx.Document()
    document.core_properties.author = document.core_properties.comments = ""
    normal: Any = document.styles["Normal"]
    normal.font.name, normal.font.size = "Times New Roman", Pt(10)
    normal.paragraph_format.space_before = normal.paragraph_format.space_after = Pt(1)
    if title:
        document.add_paragraph().add_run(printable(title)).bold = True
    for name, value in facts.items():
        document.add_paragraph(printable(f"{name}: {value}"))
    for number, (heading, grid) in enumerate(grids.items()):
        # Word would join two tables that have no paragraph between them.
        if heading or number or facts:
            document.add_paragraph().add_run(printable(heading)).italic = True
        _add_table(document, grid)
    for note in notes:
        document.add_paragraph().add_run(printable(note)).font.size = Pt(9)
    with replacing(path) as file:
        document.save(file)


def _add_table(document: Any, grid: Grid) -> None:
    rows = [grid.header, *grid.rows]
    table = document.add_table(len(rows), len(grid.header))
    lengths = [max(map(len, column)) + 3 for column in zip(*rows, strict=True)]
    page = sum(column.width for column in table.columns)
    widths = [min(page * length // sum(lengths), Pt(7) * length) for length in lengths]
    for column, width in zip(table.columns, widths, strict=True):
        column.width = width
    table.rows[0]._tr.get_or_add_trPr().append(OxmlElement("w:tblHeader"))
    for number, (row, texts) in enumerate(zip(table.rows, rows, strict=True)):
        rules = {"top": 12 if number == 0 else 4 * (number - 1 in (0, *grid.rules))}
        rules["bottom"] = 12 * (number == len(rows) - 1)
        for column, (cell, text) in enumerate(zip(row.cells, texts, strict=True)):
            cell.width = widths[column]
            shown = text.replace("-", "\u2212").replace("inf", "\u221e")
            cell.text = shown if isinstance(text, Number) else printable(text)
            if column >= grid.labels:
                cell.paragraphs[0].alignment = WD_ALIGN_PARAGRAPH.CENTER
            _draw_rules(cell, rules)


def _draw_rules(cell: Any, eighths_of_a_point: Mapping[str, int]) -> None:
    borders = OxmlElement("w:tcBorders")
    for side, size in eighths_of_a_point.items():
        if size:
            borders.append(OxmlElement(f"w:{side}", {qn("w:val"): "single", qn("w:sz"): str(size)}))
    cell._tc.get_or_add_tcPr().append(borders)
