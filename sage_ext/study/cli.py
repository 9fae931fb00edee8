"""`sage-study`."""

from pathlib import Path

import click

from eval_harness.errors import command_exit_codes
from sage_ext.hooks.release import installed_package


@click.group(context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
def main() -> None:
    """Train several methods with several seeds, evaluate them, and compare them."""


@main.command()
@click.argument("study", metavar="NAME|FILE")
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path), metavar="DIR")
@click.option("--jobs", default=1, type=click.IntRange(min=1), help="Runs at a time.")
def run(study: str, out: Path, jobs: int) -> None:
    """Run a built-in study or a study file. The same command resumes it."""
    with command_exit_codes():
        installed_package()  # says what to install before an import fails
        from sage_ext.study.runner import run_study

        outcome = run_study(study, out, jobs_at_once=jobs)
        click.echo(
            f"{outcome.text()}\n\nThe report is in {out / ('study.html' if outcome.standing else 'report.html')}"
        )
