"""Tables as terminal text, Markdown, LaTeX and CSV. In each, a name stays text whatever it holds."""

import re
from collections.abc import Callable

import pandas as pd
from tabulate import tabulate

from eval_harness.report.grids import Cell, Grid

LEGEND = (
    "Brackets are 95% intervals over problems, and differences are paired. {}: the interval leaves out zero.\n"
    "†: it does not, but on these very problems the difference is more than sampling noise (p < 0.05)."
)

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}"}
_LATEX |= {"†": r"\dag{}"}
_LATEX |= {character: "\\" + character for character in "&%$#_{}"}


def one_line(text: str) -> str:
    """Without the control characters that would move a terminal's cursor or break a table's row."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def as_text(lead: list[str], grids: list[Grid]) -> str:
    def write(cell: Cell) -> str:
        return f"{cell.text}{'*' * abs(cell.direction)}{'†' * cell.only_here} {cell.interval}"

    tables = [f"{one_line(grid.title)}\n{_tabulate(grid, 'simple', one_line, write)}" for grid in grids]
    return "\n\n".join(["\n".join(map(one_line, lead)), *tables, LEGEND.format("*")])


def as_markdown(lead: list[str], grids: list[Grid]) -> str:
    def escape(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&#$~])", r"\\\1", one_line(text))

    def write(cell: Cell) -> str:
        value = f"**{cell.text}**" if cell.direction else cell.text + "†" * cell.only_here
        return f"{value} {cell.interval}"

    tables = [f"**{escape(grid.title)}**\n\n{_tabulate(grid, 'github', escape, write)}" for grid in grids]
    return "\n\n".join([*map(escape, lead), *tables, LEGEND.format("Bold")])


def as_latex(lead: list[str], grids: list[Grid]) -> str:
    """Floats for `booktabs`. The findings and cautions come first, as comments."""

    def escape(text: str) -> str:
        return one_line(text).translate(str.maketrans(_LATEX))

    def write(cell: Cell) -> str:
        value = rf"\mathbf{{{cell.text}}}" if cell.direction else cell.text + r"^\dagger" * cell.only_here
        return f"${value}$" + (rf" {{\scriptsize${cell.interval}$}}" if cell.interval else "")

    def table(grid: Grid) -> str:
        rows = [["", *map(escape, grid.header)], *([escape(label), *map(write, cells)] for label, cells in grid.rows)]
        header, *body = (" & ".join(row) + r" \\" for row in rows)
        opening = [
            r"\begin{table}",
            r"\centering\small",
            rf"\caption{{{escape(grid.title)}. {escape(LEGEND.format('Bold'))}}}",
            rf"\begin{{tabular}}{{l{'r' * len(grid.header)}}}",
        ]
        return "\n".join(
            [*opening, r"\toprule", header, r"\midrule", *body, r"\bottomrule", r"\end{tabular}", r"\end{table}"]
        )

    return "\n\n".join(["\n".join(f"% {one_line(line)}" for line in lead), *map(table, grids)])


def as_csv(table: pd.DataFrame) -> str:
    """A name that a spreadsheet would run as a formula gets a leading apostrophe."""
    names = {
        name: table[name].map(one_line).str.replace(r"^(?=\s*[=+\-@])", "'", regex=True)
        for name in ("run", "benchmark")
    }
    return table.assign(**names).round(10).to_csv(index=False, lineterminator="\n")


def _tabulate(grid: Grid, style: str, escape: Callable[[str], str], write: Callable[[Cell], str]) -> str:
    rows = [[escape(label), *map(write, cells)] for label, cells in grid.rows]
    return tabulate(rows, ["", *map(escape, grid.header)], style, disable_numparse=True)
