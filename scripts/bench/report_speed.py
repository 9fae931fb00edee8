"""The time, memory and page size of `sage-eval report` on two graded runs of real MATH-500 responses.

python scripts/bench/report_speed.py --data DIR
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from itertools import cycle
from pathlib import Path

import click

from eval_harness.files import read_rows
from eval_harness.store import Manifest, Run, Sample, new_run
from eval_harness.tasks.problems import Problem

SOURCE = "generations/chat_models_math500_llm_judged.jsonl.gz"
PROBLEMS = 500  # the source's 200, repeated


def write_graded_run(path: Path, responses: dict[Problem, list[str]], n: int) -> None:
    """The source has few responses a problem. A third of our copies get a random answer, as varied as real errors."""
    chance = random.Random(path.name)
    with new_run(path) as writer:
        for problem, texts in responses.items():
            for index in range(n):
                ending = f"\nAnswer: \\boxed{{{chance.randrange(100)}}}" if chance.random() < 1 / 3 else ""
                text = chance.choice(texts) + ending
                writer.add(Sample(problem.benchmark, problem.problem_id, index, text, len(text) // 3, "stop"))
        writer.describe(Manifest(n=n), responses)
    Run.open(path).verdicts()


def measure(*arguments: object) -> str:
    start = time.perf_counter()
    command = [sys.executable, "-m", "eval_harness", "report", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("the report failed")
    cpu = usage.ru_utime + usage.ru_stime
    return f"{time.perf_counter() - start:5.1f} s wall, {cpu:5.1f} s CPU, {usage.ru_maxrss / 1024:4.0f} MB of memory"


@click.command(help=__doc__)
@click.option("--data", required=True, type=click.Path(exists=True, path_type=Path), help="The folder of public data.")
@click.option("-n", default=128, help="Samples a problem in each run.")
@click.option("--keep", type=click.Path(path_type=Path), help="Write the runs and the page here, and leave them.")
def main(data: Path, n: int, keep: Path | None) -> None:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    source = defaultdict(list)
    for row in read_rows(data / SOURCE):
        source[row.text("problem"), row.text("gold")].append(row.text("response"))
    responses = {
        Problem("math500", str(number), problem, gold, "auto"): texts
        for number, ((problem, gold), texts) in zip(range(PROBLEMS), cycle(source.items()))
    }
    with tempfile.TemporaryDirectory() as scratch:
        folder = keep or Path(scratch)
        runs, page = [folder / "before", folder / "after"], folder / "report.html"
        for run in runs:
            write_graded_run(run, responses, n)
        megabytes = sum((run / "samples.jsonl").stat().st_size for run in runs) / 1e6
        print(f"{2 * n * len(responses):,} samples, {megabytes:.0f} MB")
        print("first report, with the page:", measure(*runs, "--html", page))
        print("again, patterns cached:     ", measure(*runs, "--html", page))
        print("terminal table only:        ", measure(*runs))
        print(f"the page: {page.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
