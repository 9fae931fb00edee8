"""The texts behind the pattern benchmarks, and their split into development and held-out sets."""

import gzip
import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

DEVELOPMENT_PERCENT = 25
DEVELOPMENT_TRACES = 18
WORKED_SOLUTIONS = ("olympiadbench", "aime2024", "math500")


@dataclass(frozen=True)
class Text:
    file: str
    row: int
    problem: str
    text: str

    @cached_property
    def problem_key(self) -> str:
        return digest(re.sub(r"[^a-z0-9]", "", self.problem.lower()))

    @property
    def held_out(self) -> bool:
        """Split by problem, so that no answer to a held-out problem is seen in development."""
        return int(self.problem_key, 16) % 100 >= DEVELOPMENT_PERCENT


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def rows(path: Path) -> Iterator[dict[str, Any]]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        yield from map(json.loads, lines)


def generations(data: Path) -> Iterator[Text]:
    for path in sorted(data.glob("generations/*.jsonl.gz")):
        for number, row in enumerate(rows(path), 1):
            yield Text(f"generations/{path.name}", number, row["problem"], row["response"])


def worked_solutions(data: Path) -> Iterator[Text]:
    for file in (f"benchmarks/{name}.jsonl" for name in WORKED_SOLUTIONS):
        for number, row in enumerate(rows(data / file), 1):
            solution = row["solution"][0] if isinstance(row["solution"], list) else row["solution"]
            yield Text(file, number, row.get("problem") or row["question"], solution)


def training_solutions(data: Path) -> Iterator[Text]:
    file = "benchmarks/train/math_train.parquet"
    for number, row in enumerate(pq.read_table(data / file)["reward_model"].to_pylist(), 1):
        yield Text(file, number, row["ground_truth"]["question"], row["ground_truth"]["solution"])


def labelled_traces(data: Path, held_out: bool) -> list[list[dict[str, Any]]]:
    """DeepSeek-R1 traces, as lists of sentences labelled by the authors of arXiv 2509.14662."""
    traces = defaultdict(list)
    for row in rows(data / "patterns/schoenfeld_r1_sat.jsonl"):
        traces[row["trace_id"]].append(row)
    order = sorted(traces, key=digest)
    return [traces[name] for name in (order[DEVELOPMENT_TRACES:] if held_out else order[:DEVELOPMENT_TRACES])]
