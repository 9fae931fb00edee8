"""`sage-eval merge`."""

from pathlib import Path

import click


@click.command("merge")
@click.argument("shards", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--out", required=True, type=click.Path(path_type=Path), metavar="RUN", help="A new folder for the run.")
def command(shards: tuple[Path, ...], out: Path) -> None:
    """Join the shards of a run.

    SHARDS are the folders of all N shards, each made with `sage-eval run --shard i/N`. They are left as they are.
    """
    from eval_harness.runner import merge

    merge(shards, out)
    click.echo(f"Merged {len(shards)} shards into {out}.")
