"""The report's tables, laid out once for the terminal, Markdown, LaTeX and the page."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from eval_harness.report.measures import COVER_THRESHOLDS
from eval_harness.report.results import Number, Results


class Cell(NamedTuple):
    text: str
    interval: str = ""
    direction: int = 0  # the sign of a difference whose interval leaves out zero
    only_here: bool = False  # its interval holds zero, yet it is more than sampling noise on these problems


class Grid(NamedTuple):
    title: str
    header: list[str]
    rows: list[tuple[str, list[Cell]]]


class _Column(NamedTuple):
    title: str
    metric: str
    k: int | None = None
    scale: int = 100
    digits: int = 1


_BLANK = Cell("-")


def accuracy(results: Results, benchmark: str) -> Grid:
    n = results.lineup.common_n(benchmark)
    columns = [_Column(f"pass@{k}", "pass@k", k) for k in results.shown_ks] + [_Column(f"maj@{n}", "maj@k", n)]
    return _by_run(results, benchmark, "Accuracy, %", columns)


def reliability(results: Results, benchmark: str) -> Grid:
    n = results.lineup.common_n(benchmark)
    columns = [
        *(_Column(f"Cover@{tau}, %", f"cover@{tau}", n) for tau in COVER_THRESHOLDS),
        _Column("distinct answers", "distinct_answers", n, scale=1, digits=2),
        _Column("entropy, nats", "answer_entropy", n, scale=1, digits=2),
    ]
    return _by_run(results, benchmark, f"Reliability and diversity at n = {n}", columns)


def samples(results: Results, benchmark: str) -> Grid:
    columns = [
        _Column(results.length_unit, results.length_unit, scale=1, digits=0),
        _Column("truncated, %", "truncated"),
        _Column("unanswered, %", "no_answer"),
        _Column("timed out, %", "timeout"),
    ]
    return _by_run(results, benchmark, "Samples", columns)


def seeds(results: Results, benchmark: str) -> Grid:
    lines = [(run, run, "seed_sd_pass@k") for run in results.lineup.names]
    lines += [(_versus(results, run), run, "seed_delta_pass@k") for run in results.challengers]
    rows = [
        (label, [_cell(results, run, benchmark, _Column("", metric, k)) for k in results.shown_ks])
        for label, run, metric in lines
    ]
    title = "Between training seeds: standard deviation, and differences with intervals over seeds, points"
    return _grid(results, benchmark, title, [f"pass@{k}" for k in results.shown_ks], rows)


def support(results: Results, benchmark: str) -> Grid:
    n = results.lineup.common_n(benchmark)
    counts = [_Column(name, name, scale=1) for name in ("kept", "lost", "gained")]
    columns = counts + [_Column(f"{name.upper()}, %", name) for name in ("srr", "ndr", "sds", "nscr")]

    def rows() -> Iterator[tuple[str, list[Cell]]]:
        # The null needs two disjoint sets of k samples, so at a k above n / 2 it is shown one step down.
        for k in sorted({results.headline_k, min(results.headline_k, n // 2)} - {0}, reverse=True):
            lines = [(f"{run}, k = {k}", run, "") for run in results.challengers]
            lines += [(f"{results.baseline} against itself, k = {k}", run, "null_") for run in results.challengers[:1]]
            for label, run, prefix in lines:
                yield (
                    label,
                    [_cell(results, run, benchmark, c._replace(metric=prefix + c.metric, k=k)) for c in columns],
                )

    title = f"Problems solved, against {results.baseline}"
    return _grid(results, benchmark, title, [column.title for column in columns], list(rows()), pooled=True)


def patterns(results: Results, benchmark: str) -> Grid:
    lines = [(pattern.name, f"pattern:{pattern.name}") for pattern in results.patterns]
    lines += [("two correct samples differ in patterns", "pattern_diversity")]
    columns = [(run, run, "") for run in results.lineup.names]
    columns += [(_versus(results, run), run, "delta_") for run in results.challengers]
    rows = [
        (label, [_cell(results, run, benchmark, _Column("", prefix + metric)) for _, run, prefix in columns])
        for label, metric in lines
    ]
    title = "Samples with each pattern, %"
    if results.pattern_samples < max(draws.n for draws in results.lineup.draws(benchmark)):
        title += f" of the first {results.pattern_samples} a problem"
    return _grid(results, benchmark, title, [title for title, *_ in columns], rows)


def pattern_accuracy(results: Results, benchmark: str) -> Grid:
    columns = [(run, run, "accuracy_given") for run in results.lineup.names]
    columns += [(f"lift, {run}", run, "accuracy_lift") for run in results.lineup.names]
    rows = [
        (name, [_cell(results, run, benchmark, _Column("", f"{metric}:{name}")) for _, run, metric in columns])
        for name in (pattern.name for pattern in results.patterns)
    ]
    return _grid(results, benchmark, "Accuracy given the pattern, %", [title for title, *_ in columns], rows)


def printed(results: Results) -> list[Grid]:
    """What the terminal, Markdown and LaTeX show. The page and the CSV have the rest."""
    grids = [accuracy(results, benchmark) for benchmark in results.benchmarks]
    grids += [lay_out(results, results.overall) for lay_out in (seeds, support, samples, patterns)]
    return [grid for grid in grids if grid.rows]


def _by_run(results: Results, benchmark: str, title: str, columns: list[_Column]) -> Grid:
    lines = [(run, run, "") for run in results.lineup.names]
    lines += [(_versus(results, run), run, "delta_") for run in results.challengers]
    rows = [
        (label, [_cell(results, run, benchmark, column._replace(metric=prefix + column.metric)) for column in columns])
        for label, run, prefix in lines
    ]
    return _grid(results, benchmark, title, [column.title for column in columns], rows)


def _versus(results: Results, run: str) -> str:
    return f"{run} - {results.baseline}"


def _grid(
    results: Results,
    benchmark: str,
    title: str,
    header: list[str],
    rows: list[tuple[str, list[Cell]]],
    pooled: bool = False,
) -> Grid:
    """Leave out the rows and columns that hold nothing."""
    used = [at for at in range(len(header)) if any(cells[at] != _BLANK for _, cells in rows)]
    rows = [(label, [cells[at] for at in used]) for label, cells in rows if set(cells) != {_BLANK}]
    return Grid(f"{title} ({results.describe(benchmark, pooled)})", [header[at] for at in used], rows)


def _cell(results: Results, run: str, benchmark: str, column: _Column) -> Cell:
    number = results.get(run, benchmark, column.metric, column.k)
    if number is None:
        return _BLANK
    signed = any(word in column.metric for word in ("delta_", "accuracy_lift", "nscr"))
    value, low, high = Number(*(column.scale * part for part in number))
    return Cell(
        f"{value:{'+' * signed}z.{column.digits}f}",
        "" if math.isnan(low) else f"[{low:.{column.digits}f}, {high:.{column.digits}f}]",
        int(math.copysign(1, value)) if signed and number.detectable else 0,
        not number.detectable and results.beyond_noise(run, benchmark, column.metric, column.k),
    )
