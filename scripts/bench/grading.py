"""The grader beside math-verify, and against hostile responses. docs/grading.md holds the results.

python scripts/bench/grading.py speed --data DIR      responses a second, each grader alone on one core
python scripts/bench/grading.py audit --data DIR      a seeded sample of the responses that the two disagree on
python scripts/bench/grading.py bounds                start-up, deadline, threads, and growth with length
"""

import json
import logging
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import click

from eval_harness.files import read_rows, write_jsonl
from eval_harness.grading import Verdict, grade, workers

HOSTILE_UNITS = [
    *(
        "\\boxed{",
        "\\boxed{1}",
        "\\boxed{1} or ",
        "{",
        "(",
        "\\(",
        "\\[",
        "$",
        "$$ ",
        "\\frac{",
        "\\begin{a}",
        "\\text{",
    ),
    *("9", "1,", "1.", "9^", "-", " ", "\n", "*", "a", "a ", "A, ", "= 1 ", "?", "<", "<answer>", "<answer>1</answer>"),
    *("<think>", "</think>", "The answer is ", "Answer: 1\n", "#### ", "\nQuestion:", "So, 1 ", "Ann is a knight "),
]
HOSTILE_FRAMES = ["%s", "\\boxed{%s}", "<answer>%s</answer>", "Answer: %s", "\\boxed{1}%s"]
SLOW_ANSWERS = [r"\binom{10^{30}}{10^{15}}", "9^{9^{9^{9}}}", "1E999999999", "(10^{9})!"]

data_option = click.option("--data", type=click.Path(exists=True, path_type=Path), required=True)
cache_option = click.option("--peer-verdicts", type=click.Path(path_type=Path), help="Keeps math-verify's verdicts.")


def generations(data: Path) -> list[dict[str, Any]]:
    files = sorted((data / "generations").glob("*.jsonl.gz"))
    return [row.data | {"file": file.name, "row": i} for file in files for i, row in enumerate(read_rows(file), 1)]


def ours(rows: list[dict[str, Any]]) -> list[Verdict]:
    verdicts = [grade(row["gold"], row["response"], row.get("finish_reason")).verdict for row in rows]
    workers.stop_workers()  # a child's CPU time is counted once it has ended
    return verdicts


def peer(rows: list[dict[str, Any]]) -> list[bool]:
    from math_verify import parse, verify

    logging.disable(logging.CRITICAL)
    return [verify(parse(f"\\boxed{{{row['gold']}}}"), parse(row["response"])) for row in rows]


def timed(work: Callable[..., Any], *args: Any) -> tuple[Any, float, float]:
    """The result, the wall time, and the CPU time of this process and its children."""
    wall, cpu = time.perf_counter(), time.process_time() + sum(os.times()[2:4])
    result = work(*args)
    return result, time.perf_counter() - wall, time.process_time() + sum(os.times()[2:4]) - cpu


@click.group(help=__doc__)
def main() -> None:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


@main.command()
@data_option
@cache_option
def speed(data: Path, peer_verdicts: Path | None) -> None:
    rows = generations(data)
    verdicts, our_wall, our_cpu = timed(ours, rows)  # first, while nothing is imported or cached
    accepted, peer_wall, peer_cpu = timed(peer, rows)
    if peer_verdicts:
        peer_verdicts.write_text(json.dumps(accepted))
    for name, wall, cpu in (("ours", our_wall, our_cpu), ("math-verify", peer_wall, peer_cpu)):
        print(f"{name:12} {wall:7.1f} s wall {cpu:7.1f} s CPU {len(rows) / cpu:7,.0f} responses a CPU second")
    print(f"{len(rows):,} responses: {peer_cpu / our_cpu:.1f}x by CPU time, {peer_wall / our_wall:.1f}x by wall time")
    print(dict(Counter(map(str, verdicts))))


@main.command()
@data_option
@cache_option
@click.option("--seed", default=0)
@click.option("--size", default=100)
@click.option("--out", type=click.Path(path_type=Path), default="disagreements.jsonl")
def audit(data: Path, peer_verdicts: Path | None, seed: int, size: int, out: Path) -> None:
    rows = generations(data)
    accepted = json.loads(peer_verdicts.read_text()) if peer_verdicts and peer_verdicts.exists() else peer(rows)
    graded = [row | {"verdict": v, "math_verify": a} for row, v, a in zip(rows, ours(rows), accepted, strict=True)]
    for (verdict, theirs), count in sorted(Counter((row["verdict"], row["math_verify"]) for row in graded).items()):
        print(f"ours {verdict:10} math-verify {theirs!s:6} {count:7,}")
    disputed = [row for row in graded if (row["verdict"] == Verdict.correct) != row["math_verify"]]
    write_jsonl(out, random.Random(seed).sample(disputed, size))
    print(f"{len(disputed):,} disagreements; {size} of them are in {out}")


@main.command()
def bounds() -> None:
    with tempfile.TemporaryDirectory() as folder:
        rows = Path(folder, "rows.jsonl")
        write_jsonl(rows, ({"gold": str(n), "response": f"So \\boxed{{{n}.0}}."} for n in range(10)))
        command = [sys.executable, "-m", "eval_harness", "grade", str(rows), "--out", f"{rows}.out"]
        print("ten plain rows: {1:.2f} s wall, {2:.2f} s CPU".format(*timed(subprocess.check_output, command)))

    for answer in SLOW_ANSWERS:
        workers.stop_workers()
        result, wall, _ = timed(grade, "5", f"\\boxed{{{answer}}}")
        print(f"no worker yet, {answer}: {result.verdict} after {wall:.2f} s")

    cases = [(f"(x + {n})^2", f"\\boxed{{x^2 + {2 * n}x + {n * n + n % 2}}}") for n in range(1, 257)]
    cases[::64] = [("5", f"\\boxed{{{SLOW_ANSWERS[0]}}}")] * 4
    verdicts = {}
    for count in (1, 64):
        workers.stop_workers()
        with ThreadPoolExecutor(count) as threads:
            calls = list(threads.map(lambda case: timed(grade, *case), cases))
        verdicts[count] = [call[0].verdict for call in calls]
        print(f"{count} threads, {len(cases)} formulas: longest call {max(call[1] for call in calls):.2f} s")
    print(f"same verdicts: {verdicts[1] == verdicts[64]}")

    workers.stop_workers()  # or the first call to end one is charged for its whole life
    for length in (1_000, 10_000, 100_000, 1_000_000):
        times = {
            (gold, frame, unit): timed(grade, gold, frame % (unit * (length // len(unit))))[2]
            for gold in ("5", "Ann is a knight")
            for frame in HOSTILE_FRAMES
            for unit in HOSTILE_UNITS
        }
        worst = max(times, key=times.__getitem__)
        mean = sum(times.values()) / len(times)
        print(
            f"{length:9,} characters, {len(times)} responses: mean {mean:.4f} s CPU, worst {times[worst]:.3f} {worst}"
        )


if __name__ == "__main__":
    main()
