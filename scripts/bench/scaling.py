"""CPU time and peak memory of grade, patterns, import and report, on an input and on one ten times as large.

    python scripts/bench/scaling.py --data DIR

The rows are real MATH-500 responses, repeated. Every second one ends in a random answer, so that remembered verdicts
do not flatter the larger input. The report is the run's first, so it grades every sample.
"""

import os
import random
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

import click

from eval_harness.files import read_rows, write_jsonl

SOURCE = "generations/chat_models_math500_llm_judged.jsonl.gz"
PROBLEMS = 500  # the source's 200, repeated


def rows(data: Path, n: int) -> Iterator[dict[str, object]]:
    source, chance = defaultdict(list), random.Random(0)
    for row in read_rows(data / SOURCE):
        source[row.text("problem"), row.text("gold")].append(row.text("response"))
    for number, ((_, gold), texts) in zip(range(PROBLEMS), cycle(source.items())):
        for index in range(n):
            ending = f"\nAnswer: \\boxed{{{chance.randrange(100)}}}" if index % 2 else ""
            yield {"problem_id": number, "gold": gold, "response": chance.choice(texts) + ending}


def measure(*arguments: object) -> None:
    """CPU time includes the grader's algebra process, and memory is that of the largest process."""
    process = subprocess.Popen([sys.executable, "-m", "eval_harness", *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments[0]} failed")
    click.echo(f"  {arguments[0]:<9} {usage.ru_utime + usage.ru_stime:6.1f} s CPU {usage.ru_maxrss / 1024:5.0f} MiB")


@click.command(help=__doc__)
@click.option("--data", required=True, type=click.Path(exists=True, path_type=Path), help="The folder of public data.")
@click.option("-n", default=16, help="Samples a problem in the smaller input.")
def main(data: Path, n: int) -> None:
    for samples in (n, 10 * n):
        with tempfile.TemporaryDirectory() as scratch:
            file, run = Path(scratch, "rows.jsonl"), Path(scratch, "run")
            write_jsonl(file, rows(data, samples))
            click.echo(f"{PROBLEMS * samples:,} rows, {file.stat().st_size / 1e6:.0f} MB")
            measure("grade", file, "--out", Path(scratch, "graded.jsonl"))
            measure("patterns", file, "--out", Path(scratch, "labelled.jsonl"))
            measure("import", file, "--out", run)
            measure("report", run, "--html", Path(scratch, "report.html"))


if __name__ == "__main__":
    main()
