"""What a fit returns, and the summaries, tables and files made from it."""

from netformula.reports.report import Report
from netformula.results.results import Results

__all__ = ["Report", "Results"]
