"""`sage-eval import`."""

from pathlib import Path
from typing import Any

import click


@click.command("import")
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--out", required=True, type=click.Path(path_type=Path), help="The run folder to make.")
@click.option("--model", metavar="NAME", help="Take this model's rows; or its name, where the rows give none.")
@click.option(
    "--benchmark", metavar="NAME", help="The benchmark of every row. By default the row's, or the file's name."
)
@click.option("--verifier", metavar="PATH", help="Your own verify(gold, response), as pkg.module:name or file.py:name.")
@click.option(
    "--reasoning-open/--no-reasoning-open",
    default=None,
    help="Whether the prompts ended inside <think>. By default this is read off the responses.",
)
@click.option("--allow-copies", is_flag=True, help="Accept an lm-eval log in which each problem has one text n times.")
def command(files: tuple[Path, ...], out: Path, **options: Any) -> None:
    """Make a run from other tools' samples.

    FILES are lm-eval --log_samples files, or rows with problem_id, gold and response (one, or a list). benchmark,
    problem, model and finish_reason are used where they are given.
    """
    from eval_harness.importing import import_samples

    run = import_samples(files, out, **options)
    click.echo(f"Wrote {out}: {len(run.problems()):,} problems, n = {run.manifest.n:,} at most.")
    if run.manifest.reasoning_open:
        click.echo("The responses are read as starting inside <think>.")
