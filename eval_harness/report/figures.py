"""The report's figures. They are built without pyplot, so they need no display and leave no global state."""

import io
import math
from collections.abc import Iterator

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullLocator, StrMethodFormatter

from eval_harness.report.formats import one_line
from eval_harness.report.results import Number, Results

# Grey for the baseline, then Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#55606e", "#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
DASHES = ("-", "--", ":", "-.")
WIDTH = 9.6  # inches
MOST_POINTS = 128  # of one curve; more would only make the file larger

STYLE: dict = {
    "axes.axisbelow": True,
    "axes.edgecolor": "#9aa3ad",
    "axes.grid": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10.5,
    "figure.constrained_layout.use": True,
    "font.size": 9.5,
    "grid.color": "#e8ebee",
    "legend.frameon": False,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.hashsalt": "sage",  # the same report gives the same bytes
    "text.parse_math": False,
    "text.usetex": False,
    "xtick.color": "#55606e",
    "ytick.color": "#55606e",
}
_NO_DATE = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}


def render(results: Results, file_format: str) -> dict[str, bytes]:
    """Each figure's name and its file's content, as pdf, svg or png."""
    files = {}
    with matplotlib.rc_context(STYLE):
        for name, figure in _figures(results):
            file = io.BytesIO()
            figure.savefig(file, format=file_format, dpi=170, metadata=_NO_DATE[file_format])
            files[name] = file.getvalue()
    return files


def _figures(results: Results) -> Iterator[tuple[str, Figure]]:
    yield "pass_at_k", _overall(results)
    if len(results.benchmarks) > 1:
        yield "benchmarks", _by_benchmark(results, "pass@k")
        if results.challengers:
            yield "benchmark_differences", _by_benchmark(results, "delta_pass@k")
    yield "budget", _budget(results)
    if results.patterns:
        yield "patterns", _patterns(results)


def _overall(results: Results) -> Figure:
    metrics = ["pass@k", "delta_pass@k"] if results.challengers else ["pass@k"]
    figure, panels = _new_figure(results, 1, len(metrics), height=3.7)
    for axes, metric in zip(panels, metrics, strict=True):
        _draw_pass_at_k(axes, results, results.overall, metric)
    panels[0].set_title(one_line(results.describe(results.overall)))
    for axes in panels[1:]:
        axes.set_title(f"Paired difference from {one_line(results.baseline)}")
    return figure


def _by_benchmark(results: Results, metric: str) -> Figure:
    benchmarks = list(results.lineup.benchmarks)
    columns = 2 if len(benchmarks) in (2, 4) else 3
    rows = math.ceil(len(benchmarks) / columns)
    figure, panels = _new_figure(results, rows, columns, height=2.6 * rows + 0.4)
    for axes, benchmark in zip(panels, benchmarks, strict=False):
        _draw_pass_at_k(axes, results, benchmark, metric)
        axes.set_title(one_line(results.describe(benchmark)))
    for axes in panels[len(benchmarks) :]:
        axes.remove()
    return figure


def _draw_pass_at_k(axes: Axes, results: Results, benchmark: str, metric: str) -> None:
    curves = [results.curve(run, benchmark, metric) for run in results.lineup.names]
    side_by_side = max(map(len, curves)) == 1  # with one sample a problem there is no curve
    for position, curve in enumerate(curves):
        if curve:
            _draw_band(axes, position, {position: curve[1]} if side_by_side else _thinned(curve))
    if metric == "pass@k":
        axes.set_ylabel("pass@k, %")
    else:
        axes.axhline(0, color=COLOURS[0], linewidth=1.2, zorder=1.5)
        axes.set_ylabel("change in pass@k, points")
    if side_by_side:
        axes.set(xlim=(-1, len(curves)), xticks=[], xlabel="k = 1")
    else:
        _doubling_axis(axes, "samples, k")


def _thinned(curve: dict[int | None, Number]) -> dict[float, Number]:
    return {k: curve[k] for k in np.geomspace(1, len(curve), MOST_POINTS).round().astype(int)}


def _budget(results: Results) -> Figure:
    unit, benchmark = results.length_unit, results.overall
    figure, (cut, *spent) = _new_figure(results, 1, min(results.lineup.common_n(benchmark), 2), height=3.4)
    for position, run in enumerate(results.lineup.names):
        metrics = {budget: f"accuracy_within_{unit}:{budget}" for budget in results.budgets}
        _draw_band(cut, position, {at: results.curve(run, benchmark, metric)[None] for at, metric in metrics.items()})
        length = max(results.curve(run, benchmark, unit)[None].value, 1)
        curve = _thinned(results.curve(run, benchmark, "pass@k"))
        for axes in spent:
            _draw_band(axes, position, {k * length: number for k, number in curve.items()})
    cut.set(title="One sample, cut off at a budget", ylabel="pass@1, %")
    _doubling_axis(cut, f"{unit} allowed a sample")
    for axes in spent:
        axes.set(title="A budget spent on k samples", ylabel="pass@k, %")
        _doubling_axis(axes, f"k × mean {unit} a sample")
    return figure


def _patterns(results: Results) -> Figure:
    names, runs = [pattern.name for pattern in results.patterns], results.lineup.names
    prefixes = ["pattern", "delta_pattern"] if results.challengers else ["pattern"]
    height = 1.3 + len(names) * max(0.3, 0.11 * len(runs))
    figure, panels = _new_figure(results, 1, len(prefixes), height)
    for axes, prefix in zip(panels, prefixes, strict=True):
        for position, run in enumerate(runs):
            found = [results.get(run, results.overall, f"{prefix}:{name}") for name in names]
            if all(found):
                value, low, high = 100 * np.array(found).T
                heights = np.arange(len(names)) + 0.7 * ((position + 0.5) / len(runs) - 0.5)
                colour = COLOURS[position % len(COLOURS)]
                axes.hlines(heights, low, high, color=colour, linewidth=1.4)
                axes.plot(value, heights, "o", color=colour, markersize=4.5)
        axes.set_yticks(range(len(names)), names if prefix == "pattern" else [""] * len(names))
        axes.set_ylim(len(names) - 0.5, -0.5)
        axes.tick_params(axis="y", length=0)
        axes.grid(visible=False, axis="y")
        for row in range(0, len(names), 2):
            axes.axhspan(row - 0.5, row + 0.5, color="#f5f6f8", linewidth=0, zorder=0)
    panels[0].set(title="Samples with the pattern", xlabel="%")
    for axes in panels[1:]:
        axes.axvline(0, color=COLOURS[0], linewidth=1.2, zorder=1.5)
        axes.set(title=f"Paired difference from {one_line(results.baseline)}", xlabel="points")
    return figure


def _new_figure(results: Results, rows: int, columns: int, height: float) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(WIDTH if columns > 1 else 0.65 * WIDTH, height))
    panels = list(figure.subplots(rows, columns, squeeze=False).flat)
    labels = [one_line(name) for name in results.lineup.names]
    lines = [Line2D([], [], **_line_style(position)) for position in range(len(labels))]
    fitting = max(int(12 * figure.get_figwidth()) // (max(map(len, labels)) + 8), 1)
    figure.legend(lines, labels, loc="outside lower center", ncols=fitting)
    return figure, panels


def _line_style(position: int) -> dict:
    lap, colour = divmod(position, len(COLOURS))
    return {"color": COLOURS[colour], "linestyle": DASHES[lap % len(DASHES)], "linewidth": 1.9}


def _draw_band(axes: Axes, position: int, points: dict[float, Number]) -> None:
    style, xs = _line_style(position), list(points)
    value, low, high = 100 * np.array(list(points.values())).T
    if len(xs) == 1:
        axes.vlines(xs, low, high, color=style["color"], alpha=0.3, linewidth=7)
    axes.fill_between(xs, low, high, color=style["color"], alpha=0.13, linewidth=0)
    axes.plot(xs, value, marker="o" if len(xs) <= 16 else "", markersize=3.5, **style)


def _doubling_axis(axes: Axes, label: str) -> None:
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_locator(LogLocator(base=2, numticks=8))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    axes.set_xlabel(label)
