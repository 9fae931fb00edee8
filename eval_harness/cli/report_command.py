"""`sage-eval report`."""

import gc
from contextlib import nullcontext
from pathlib import Path

import click


def _parse_ks(_context: click.Context, _option: click.Parameter, text: str | None) -> list[int] | None:
    try:
        return [int(k) for k in text.split(",")] if text else None
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a list of whole numbers such as 1,8,64.") from None


@click.command("report")
@click.argument("runs", nargs=-1, required=True, metavar="[NAME=]RUN...")
@click.option(
    "-k", "--k", "ks", callback=_parse_ks, metavar="K,K...", help="The k of the tables.  [default: 1,2,4...n]"
)
@click.option("--headline-k", type=int, help="The k that the finding gives beside k = 1.  [default: the largest]")
@click.option("-n", type=int, help="Use only the first N samples of each problem.")
@click.option("--csv", is_flag=True, help="Print every estimate: run,benchmark,metric,k,value,low,high.")
@click.option("--markdown", is_flag=True, help="Print the tables as Markdown.")
@click.option("--latex", is_flag=True, help="Print the tables as LaTeX.")
@click.option("--html", type=click.Path(path_type=Path), metavar="FILE", help="Also write the page, one offline file.")
@click.option("--figures", type=click.Path(path_type=Path), metavar="DIR", help="Also write figures as PDF and SVG.")
@click.option("--patterns/--no-patterns", default=True, help="Look for reasoning patterns.")
@click.option("--pattern-samples", type=int, help="Samples of each problem to classify.  [default: 4,000 a run]")
@click.option("--taxonomy", type=click.Path(path_type=Path), metavar="FILE", help="Your own patterns.")
@click.option("--judge", metavar="NAME|DIR", help="Find patterns with this language model, not the offline rules.")
@click.option("--base-url", metavar="URL", help="The judge's OpenAI-compatible server.")
def command(
    runs: tuple[str, ...],
    ks: list[int] | None,
    headline_k: int | None,
    n: int | None,
    csv: bool,
    markdown: bool,
    latex: bool,
    html: Path | None,
    figures: Path | None,
    patterns: bool,
    pattern_samples: int | None,
    taxonomy: Path | None,
    judge: str | None,
    base_url: str | None,
) -> None:
    """Compare runs with the first, problem by problem.

    NAME=RUN names a row. Runs given the same NAME are training seeds of one method.
    """
    if csv + markdown + latex > 1:
        raise click.UsageError("choose one of --csv, --markdown and --latex.")
    if base_url and not judge:
        raise click.UsageError("--base-url is the judge's server. Name its model with --judge.")

    gc.set_threshold(50_000)  # at the default of 700, a seventh of a report's time goes to looking for garbage

    from eval_harness.patterns import load_taxonomy, open_classifier
    from eval_harness.report import compare
    from eval_harness.report.formats import one_line
    from eval_harness.sampling.settings import BackendSettings

    model = BackendSettings(model=judge, base_url=base_url) if judge else None
    with open_classifier(load_taxonomy(taxonomy), model) if patterns else nullcontext(False) as classifier:
        report = compare(runs, ks, headline_k=headline_k, n=n, patterns=classifier, pattern_samples=pattern_samples)
    tables = report.csv() if csv else report.markdown() if markdown else report.latex() if latex else report.text()
    # Two writes: on a full disk, an unbuffered Python cuts the first short without a word, and fails on the second.
    click.echo(tables.removesuffix("\n"), nl=False)
    click.echo()
    if csv or markdown or latex:  # that output usually goes to a file, unread
        for caution in report.cautions:
            click.echo(f"Caution: {one_line(caution)}", err=True)
    if html:
        click.echo(f"Wrote {report.write_html(html)}", err=True)
    if figures:
        click.echo(f"Wrote {len(report.write_figures(figures))} files to {figures}", err=True)
