"""A study's page and figures: the plane over its controls, and the course of training."""

import base64
import re
from itertools import cycle
from pathlib import Path

import jinja2
import matplotlib
from matplotlib.figure import Figure

from eval_harness.report.figures import COLOURS, STYLE, WIDTH
from sage_ext.study.standing import Standing, envelope

FAR_BELOW = 20  # points under every control. To draw such a method would squeeze the others together
TEMPLATES = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True)


def write_page(standing: Standing, out: Path) -> None:
    images = {}
    with matplotlib.rc_context(STYLE):
        for name, figure in (("plane", _plane(standing)), ("training", _training(standing))):
            for suffix in ("pdf", "png"):
                figure.savefig(out / f"{name}.{suffix}", dpi=170)
            images[name] = base64.b64encode((out / f"{name}.png").read_bytes()).decode()
    standing.points.to_csv(out / "points.csv", index=False)
    page = TEMPLATES.get_template("study.html.j2").render(rows=standing.table(), note=standing.note(), images=images)
    (out / "study.html").write_text(page, encoding="utf-8")


def _plane(standing: Standing) -> Figure:
    figure = Figure(figsize=(WIDTH * 0.75, 4.4))
    axes = figure.subplots(subplot_kw={"xlabel": "pass@1 (%)", "ylabel": f"pass@{standing.k} (%)"})
    points = standing.points
    means = points.groupby(["method", "control", "variant"], sort=False)[["pass@1", "pass@k"]].mean().reset_index()
    controls = means[means["control"]]
    x, y = envelope(controls["pass@1"], controls["pass@k"])
    axes.plot(
        [controls["pass@1"].min(), *x],
        [y[0], *y],
        color="#d5d9de",
        linewidth=6,
        solid_capstyle="round",
        label="envelope",
        zorder=1,
    )

    greys, colours = cycle(["#9aa3ad", COLOURS[0]]), zip(cycle(COLOURS[1:]), cycle("osD^vP"))
    for method, variants in means.groupby("method", sort=False):
        control = variants["control"].iloc[0]
        colour, marker = (next(greys), "o") if control else next(colours)
        line = variants.sort_values("pass@1")
        if variants["pass@k"].max() < controls["pass@k"].min() - FAR_BELOW:
            axes.plot([], [], " ", label=f"{method}: far below")
            continue
        label = f"{method} (control)" if control else method
        axes.plot(line["pass@1"], line["pass@k"], marker=marker, color=colour, linewidth=1, label=label)
        seeds = points[points["method"] == method]
        axes.scatter(seeds["pass@1"], seeds["pass@k"], color=colour, s=7, alpha=0.45, linewidths=0)
    figure.legend(loc="outside right center")
    return figure


def _training(standing: Standing) -> Figure:
    """Means over seeds. OpenRLHF's own evaluation, if the study asked for it, gives pass@k."""
    curves = standing.curves
    panels = {"entropy": "sage/entropy", "reward": "rollout/reward_mean", "KL to the reference": "kl"}
    for column in curves:
        if match := re.fullmatch(r"eval_(.*)_pass(?!1$)(\d+)", str(column)):
            panels[f"{match[1]}, pass@{match[2]}"] = match[0]
    figure = Figure(figsize=(WIDTH, 2.7 * -(-len(panels) // 2)))
    styles = [(colour, dash) for dash in ("-", "--", ":") for colour in COLOURS]
    for number, (title, column) in enumerate(panels.items(), start=1):
        axes = figure.add_subplot(-(-len(panels) // 2), 2, number, title=title, xlabel="step")
        for (name, steps), (colour, dash) in zip(curves.groupby("variant", sort=False), cycle(styles)):
            series = steps.groupby("step")[column].mean().dropna()
            if series.any():  # without a KL penalty there is no reference, and OpenRLHF logs 0
                axes.plot(series, color=colour, linestyle=dash, linewidth=1, label=name if number == 1 else None)
    figure.legend(loc="outside right center")
    return figure
