"""`sage-eval run`."""

import json
import shlex
from pathlib import Path
from typing import Any

import click


def _engine_args(ctx: click.Context, param: click.Parameter, pairs: tuple[str, ...]) -> dict[str, Any]:
    parsed = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not equals:
            raise click.BadParameter(f"write NAME=VALUE, not {pair!r}")
        try:
            parsed[name.replace("-", "_")] = json.loads({"True": "true", "False": "false"}.get(value, value))
        except ValueError:
            parsed[name.replace("-", "_")] = value
    return parsed


@click.command("run")
@click.option(
    "--model", required=True, metavar="NAME|DIR", help="A Hub name, a checkpoint or adapter, or a served name."
)
@click.option("--tasks", required=True, multiple=True, metavar="a,b|FILE", help="Tasks, groups, FILE or NAME=FILE.")
@click.option("-n", required=True, type=int, metavar="N", help="Samples a problem.")
@click.option("--out", required=True, type=click.Path(path_type=Path), metavar="RUN", help="The run's folder.")
@click.option("--prompt", metavar="PRESET", help="A prompt preset.  [default: by the model's chat template]")
@click.option("--limit", type=int, metavar="P", help="Only the first P problems of each task.")
@click.option("--verifier", metavar="PATH", help="Your own verify(gold, response), as pkg.module:name or file.py:name.")
@click.option("--stop-after-correct", type=int, metavar="R", help="Stop a problem at its R-th success, without bias.")
@click.option("--max-tokens", type=int, metavar="T", help="Tokens a sample.  [default: what the context leaves]")
@click.option("--temperature", default=0.6, help="0 is greedy.")
@click.option("--top-p", default=0.95, help="1 is off.")
@click.option("--top-k", default=0, help="0 is off.")
@click.option("--min-p", default=0.0, help="0 is off.")
@click.option("--stop", multiple=True, metavar="TEXT", help="A stop string, beside the preset's. May be repeated.")
@click.option("--seed", default=0, help="Each sample's own seed derives from it.")
@click.option("--workers", default=1, help="Copies of the model, on Ray.")
@click.option("--ray-address", metavar="auto|HOST:PORT", help="Your Ray cluster.  [default: a private local Ray]")
@click.option("--shard", metavar="i/N", help="Sample only part i of N, counted from 0. See `sage-eval merge`.")
@click.option("--backend", type=click.Choice(["auto", "vllm", "hf", "openai"]), default="auto")
@click.option("--revision", help="A Hub branch, tag or commit.")
@click.option("--lora", metavar="NAME|DIR", help="A LoRA adapter for the model.")
@click.option("--tokenizer", metavar="NAME|DIR", help="[default: the model's own]")
@click.option("--trust-remote-code", is_flag=True, help="Run the code that comes with the model.")
@click.option("--dtype", type=click.Choice(["auto", "float32", "bfloat16", "float16"]), default="auto")
@click.option("--context-length", type=int, help="[default: the model's own]")
@click.option("--concurrency", type=int, help="Samples in flight on each worker.  [default: by backend]")
@click.option("--device", help="hf: a torch device.  [default: cuda if there is one]")
@click.option("--tensor-parallel", default=1, help="vllm: GPUs for each copy of the model.")
@click.option(
    "--engine-arg", "engine_args", multiple=True, metavar="NAME=VALUE", callback=_engine_args,
    help="vllm: any other engine argument. May be repeated.",
)  # fmt: skip
@click.option("--base-url", metavar="URL", help="openai: the server, such as http://localhost:8000/v1.")
@click.option("--api-key-env", default="OPENAI_API_KEY", metavar="NAME", help="openai: the variable with the key.")
@click.option("--timeout", default=7200.0, help="openai: seconds for one attempt at one sample.")
@click.option("--retries", default=8, help="openai: further attempts at a failed request.")
def command(**options: Any) -> None:
    """Sample a model N times a problem, and grade the samples.

    Samples are stored as they finish. The same command resumes a run, and a larger -n extends it.
    """
    from eval_harness.runner import evaluate

    run = evaluate(**options)
    verdicts = run.verdicts()["verdict"]
    tally = "".join(f", {count:,} {verdict}" for verdict, count in verdicts.value_counts().items())
    click.echo(f"{run.path}: {len(verdicts):,} samples{tally}.")
    if run.manifest.shard:
        click.echo(f"Shard {run.manifest.shard} is finished. Join the shards with: sage-eval merge SHARD... --out RUN")
    else:
        click.echo(f"For pass@k: sage-eval report {shlex.quote(str(run.path))}")
