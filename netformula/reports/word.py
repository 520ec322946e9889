"""Write a report as a Word document, with the rules of a journal's table."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import docx
from docx.enum.section import WD_ORIENT
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Inches, Pt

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
    font = _set_page(document.sections[0], grids.values())
    if title:
        document.add_paragraph().add_run(printable(title)).bold = True
    for name, value in facts.items():
        document.add_paragraph(printable(f"{name}: {value}"))
    for number, (heading, grid) in enumerate(grids.items()):
        # Word would join two tables that have no paragraph between them.
        if heading or number or facts:
            document.add_paragraph().add_run(printable(heading)).italic = True
        _add_table(document, grid, font)
    for note in notes:
        document.add_paragraph().add_run(printable(note)).font.size = Pt(9)
    with replacing(path) as file:
        document.save(file)


def _set_page(section: Any, grids: Iterable[Grid]) -> float:
    """Turn the page, and then choose smaller type, so that no number breaks across lines."""
    section.left_margin = section.right_margin = Inches(1)
    grids = list(grids)

    def fits(font: float) -> bool:
        room = section.page_width - Inches(2)
        return all(sum(_widths(grid, font)) <= room for grid in grids)

    if not fits(9):
        section.orientation = WD_ORIENT.LANDSCAPE
        section.page_width, section.page_height = section.page_height, section.page_width
    return next(filter(fits, (10, 9, 8, 7)), 6)


def _widths(grid: Grid, font: float) -> list[int]:
    """A digit is half as wide as the type is high, and a cell has two margins."""
    return [Pt(0.52 * font * (width + 0.5) + 11) for width in grid.widths]


def _add_table(document: Any, grid: Grid, font: float) -> None:
    rows = [grid.header, *grid.rows]
    table = document.add_table(len(rows), len(grid.header))
    widths = _widths(grid, font)
    # The widest column is text, which can wrap: it gives way if even the smallest type is too wide.
    excess = sum(widths) - sum(column.width for column in table.columns)
    widest = widths.index(max(widths))
    widths[widest] = max(widths[widest] - max(excess, 0), min(widths[widest], Inches(1)))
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
            cell.paragraphs[0].runs[0].font.size = Pt(font)
            if column >= grid.labels:
                cell.paragraphs[0].alignment = WD_ALIGN_PARAGRAPH.CENTER
            _draw_rules(cell, rules)


def _draw_rules(cell: Any, eighths_of_a_point: Mapping[str, int]) -> None:
    borders = OxmlElement("w:tcBorders")
    for side, size in eighths_of_a_point.items():
        if size:
            borders.append(OxmlElement(f"w:{side}", {qn("w:val"): "single", qn("w:sz"): str(size)}))
    cell._tc.get_or_add_tcPr().append(borders)
