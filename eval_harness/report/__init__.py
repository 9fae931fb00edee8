"""Compare runs: paired statistics as tables, figures and one page. See docs/reports.md."""

from eval_harness.report.comparison import compare
from eval_harness.report.report import Report

__all__ = ["Report", "compare"]
