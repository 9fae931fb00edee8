"""`sage-eval grade`."""

from pathlib import Path

import click

from eval_harness.grading import DEADLINE, KINDS, Verdict, grade_file


@click.command("grade")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--out", required=True, type=click.Path(path_type=Path), help="The JSON Lines file to write.")
@click.option(
    "--kind", type=click.Choice(KINDS), default="auto", help="The kind of answer; auto reads it off the gold."
)
@click.option("--verifier", metavar="PATH", help="Your own verify(gold, response), as pkg.module:name or file.py:name.")
@click.option("--reasoning-open", is_flag=True, help="The prompt ended inside <think>.")
@click.option("--deadline", type=click.FloatRange(0.2, 3600), default=DEADLINE, help="Seconds allowed for one answer.")
def command(file: Path, out: Path, kind: str, verifier: str | None, reasoning_open: bool, deadline: float) -> None:
    """Grade a file of responses.

    FILE has the columns gold and response, and may have finish_reason. Its rows are written in order, with the
    extracted answer and a verdict: correct, wrong, no_answer, truncated or timeout.
    """
    counts = grade_file(file, out, kind=kind, verifier=verifier, reasoning_open=reasoning_open, deadline=deadline)
    tally = ", ".join(f"{counts[verdict]:,} {verdict}" for verdict in Verdict)
    click.echo(f"{counts.total():,} rows: {tally}. Wrote {out}.")
