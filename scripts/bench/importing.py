"""CPU time and peak memory of `sage-eval import` as its input grows, and the time to load training data.

python scripts/bench/importing.py [--data DIR]
"""

import argparse
import os
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from eval_harness.files import write_jsonl
from eval_harness.tasks.problems import load_problems

PROBLEMS = 100
RESPONSE = "Let me check that again.\n" * 800  # 20 kB


def measure_import(samples: int) -> str:
    with TemporaryDirectory() as folder:
        file = Path(folder, "samples.jsonl")
        write_jsonl(file, ({"problem_id": i % PROBLEMS, "gold": 1, "response": RESPONSE} for i in range(samples)))
        command = [sys.executable, "-m", "eval_harness", "import", str(file), "--out", f"{folder}/run"]
        start = time.perf_counter()
        _, status, usage = os.wait4(os.posix_spawn(sys.executable, command, os.environ), 0)
        if status:
            sys.exit("the import failed")
        return (
            f"{samples:,} samples, {file.stat().st_size / 1e6:.0f} MB: {usage.ru_utime + usage.ru_stime:.1f} s CPU, "
            f"{time.perf_counter() - start:.1f} s wall, {usage.ru_maxrss / 1024:.0f} MiB"
        )


def measure_load(file: Path) -> str:
    start = time.process_time()
    count = len(load_problems(file))
    return f"{file.name}: {count:,} problems in {time.process_time() - start:.2f} s CPU"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with benchmarks/train/*.parquet")
    data = parser.parse_args().data
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    for samples in (PROBLEMS, 5_000, 50_000):
        print(measure_import(samples), flush=True)
    for file in sorted(data.glob("benchmarks/train/*.parquet")) if data else []:
        print(measure_load(file))


if __name__ == "__main__":
    main()
