"""Titles, tables and notes as text, HTML, LaTeX, Markdown and Word. It knows no model."""

from netformula.reports.report import Report, Summarised

__all__ = ["Report", "Summarised"]
