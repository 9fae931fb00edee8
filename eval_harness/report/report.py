"""A finished comparison, in every form in which it can be read or saved."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from eval_harness.drafts import replacing
from eval_harness.errors import UserError
from eval_harness.report import formats, grids
from eval_harness.report.findings import findings
from eval_harness.report.problems import problem_table
from eval_harness.report.results import Results

FIGURE_FORMATS = ("pdf", "svg", "png")


@dataclass(frozen=True, repr=False)
class Report:
    results: Results

    @property
    def findings(self) -> list[str]:
        return [f"{subject}: {sentence}" for subject, sentence in findings(self.results)]

    @property
    def cautions(self) -> list[str]:
        """Each way in which the runs are unlike or incomplete. Show these wherever the numbers go."""
        return self.results.lineup.cautions

    def table(self) -> pd.DataFrame:
        """Every estimate: run, benchmark, metric, k, value, low, high. Shares run from 0 to 1."""
        table = self.results.estimates
        unasked = table["metric"].str.endswith("pass@k") & ~table["k"].isin(self.results.table_ks)
        return table[~unasked].reset_index(drop=True)

    def problems(self) -> pd.DataFrame:
        """A row for each run and problem: run, benchmark, problem_id, samples, correct, change, rare."""
        return problem_table(self.results.lineup)

    def text(self) -> str:
        return formats.as_text(self._lead(), grids.printed(self.results))

    def markdown(self) -> str:
        return formats.as_markdown(self._lead(), grids.printed(self.results))

    def latex(self) -> str:
        return formats.as_latex(self._lead(), grids.printed(self.results))

    def csv(self) -> str:
        return formats.as_csv(self.table())

    def write_html(self, path: Path | str) -> Path:
        """Write the page: one file that needs no network. An earlier page is replaced, and no other file."""
        from eval_harness.report.page import render_page

        path = Path(path)
        if path.exists() and not (path.is_file() and path.suffix.lower() in (".html", ".htm")):
            raise UserError(f"{path} exists and is not an .html file. Choose another name for the page.")
        return _write(path, render_page(self.results).encode(errors="replace"))

    def write_figures(self, folder: Path | str, file_formats: Sequence[str] = ("pdf", "svg")) -> list[Path]:
        """Write each figure as FOLDER/NAME.FORMAT."""
        from eval_harness.report.figures import render

        if unknown := set(file_formats) - set(FIGURE_FORMATS):
            raise UserError(f"cannot draw figures as {min(unknown)}. Choose from: {', '.join(FIGURE_FORMATS)}.")
        return [
            _write(Path(folder) / f"{name}.{file_format}", content)
            for file_format in file_formats
            for name, content in render(self.results, file_format).items()
        ]

    def __repr__(self) -> str:
        return self.text()

    def _lead(self) -> list[str]:
        return [*self.findings, *(f"Caution: {caution}" for caution in self.cautions)]


def _write(path: Path, content: bytes) -> Path:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            draft.write_bytes(content)
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}. Make room, or choose another place.") from error
    return path
