"""`sage-eval patterns`."""

from pathlib import Path
from typing import Any

import click

from eval_harness.errors import UserError

FILE = click.Path(path_type=Path)


@click.command("patterns")
@click.argument("file", type=FILE)
@click.option("--out", required=True, type=FILE, help="The JSON Lines file to write.")
@click.option("--taxonomy", type=FILE, help="Your own patterns, as a YAML file.")
@click.option("--evidence", is_flag=True, help="Also write each hit's span in the response.")
@click.option("--judge", metavar="NAME|DIR", help="Classify with this language model, not with the offline rules.")
@click.option("--backend", type=click.Choice(["auto", "vllm", "hf", "openai"]), help="Where the judge runs.")
@click.option("--base-url", metavar="URL", help="The judge's OpenAI-compatible server.")
@click.option("--tensor-parallel", type=click.IntRange(1), help="GPUs for the judge under vLLM.")
@click.option("--concurrency", type=click.IntRange(1), help="Questions to the judge in flight.")
@click.option("--cache", type=FILE, help="The judge's saved replies.  [default: ~/.cache/sage-rlvr/judge.sqlite]")
@click.option("--chunk-characters", type=int, help="The most text in one question to the judge.  [default: 8000]")
@click.option("--max-tokens", type=int, help="The most tokens in the judge's reply.  [default: 2048]")
def command(file: Path, out: Path, taxonomy: Path | None, evidence: bool, judge: str | None, **options: Any) -> None:
    """Find the reasoning patterns in a file of responses.

    FILE has a response column. Its rows are written in order, each with the names of its patterns.
    """
    from eval_harness.patterns import label_file, load_taxonomy, open_classifier
    from eval_harness.sampling.settings import BackendSettings

    given = {name: value for name, value in options.items() if value is not None}
    if given and not judge:
        raise UserError(f"--{min(given).replace('_', '-')} is a setting of the judge. Name a model with --judge.")
    backend = {name: given.pop(name) for name in list(given) if name in BackendSettings.model_fields}
    model = BackendSettings(model=judge, **backend) if judge else None
    with open_classifier(load_taxonomy(taxonomy), model, **given) as classifier:
        tally = label_file(file, out, classifier, evidence=evidence)
    width = max(map(len, classifier.taxonomy.names))
    for name in classifier.taxonomy.names:
        click.echo(f"{name:<{width}} {tally.patterns[name]:>9,} {tally.patterns[name] / tally.rows:>7.1%}")
    click.echo(f"Wrote {out}. Rows: {tally.rows:,}.")
