"""The report as one HTML file that needs no network."""

import base64
import hashlib
import re
from importlib.metadata import version

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from eval_harness.report import figures, grids
from eval_harness.report.browser import cards
from eval_harness.report.findings import findings
from eval_harness.report.problems import RARE_OUT_OF, problem_table
from eval_harness.report.results import Results

MOST_LISTED = 500  # problems in one list


def render_page(results: Results) -> str:
    loader = PackageLoader(__package__)
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    style, script = (loader.get_source(environment, name)[0] for name in ("page.css", "page.js"))
    problems = problem_table(results.lineup)
    shown = cards(results.lineup, problems, [pattern.name for pattern in results.patterns])
    return environment.get_template("page.html.j2").render(
        results=results,
        findings=[(subject, re.split(r"(\[.*?\])", sentence)) for subject, sentence in findings(results)],
        grids=grids,
        figures={name: _base64(svg) for name, svg in figures.render(results, "svg").items()},
        colours={name: figures.COLOURS[at % len(figures.COLOURS)] for at, name in enumerate(results.lineup.names)},
        problems={name: table.to_dict("records") for name, table in problems.groupby("run")},
        cards=shown,
        anchors={card.key: f"problem-{number}" for number, card in enumerate(shown)},
        rare_possible=problems["samples"].max() >= RARE_OUT_OF,
        most_listed=MOST_LISTED,
        style=Markup(style),
        script=Markup(script),
        script_hash=_base64(hashlib.sha256(script.encode()).digest()),
        version=version("sage-rlvr"),
    )


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
