"""Tasks small enough for a CPU, and the tiny base model that is pre-trained for each."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from eval_harness.errors import UserError
from eval_harness.files import write_jsonl
from eval_harness.plugins import load_object

BUILT_IN = ("countdown", "routes")
WATCHED = 64  # test problems that are also evaluated during training, for the plots alone
Example = tuple[str, str]  # a problem and a correct answer


@dataclass(frozen=True)
class ToyTask:
    words: list[str]  # the vocabulary: one token each
    example: Callable[[random.Random], Example]  # draws from the pre-training data
    train: list[str]  # problems for RL
    tests: dict[str, list[str]]  # unseen problems, by benchmark
    verifier: str  # gets the problem as its gold answer
    routes: tuple[str, ...] = ()  # first words of an answer, whose use the report counts
    pretraining_steps: int = 900


def load_task(name: str, development: bool) -> ToyTask:
    """A built-in task, or `pkg.module:function`. With `development`, its tests are other problems, for tuning."""
    if ":" not in name and name not in BUILT_IN:
        raise UserError(f"there is no task {name!r}. Give {', '.join(BUILT_IN)}, or pkg.module:function.")
    return load_object(name if ":" in name else f"sage_ext.study.{name}:task")(development)


def materialise(task: ToyTask, folder: Path) -> dict[str, Any]:
    """Write a task's problems, and its base model unless it is there. Gives the study's fields that name them."""
    watched = [each for problems in task.tests.values() for each in problems[: WATCHED // len(task.tests)]]
    parts = {"train": task.train, "validation": watched} | task.tests
    files = {folder / f"{stem}.jsonl": problems for stem, problems in parts.items()}
    folder.mkdir(exist_ok=True)
    for path, problems in files.items():
        write_jsonl(path, ({"problem": problem, "answer": problem} for problem in problems))
    model = folder / "base"
    if not model.exists():
        from sage_ext.study.pretraining import pretrain

        pretrain(task, folder / "unfinished")
        (folder / "unfinished").rename(model)
    train, validation, *tests = map(str, files)
    return {
        "model": str(model),
        "train": train,
        "validation": validation,
        "tests": tests,
        "verifier": task.verifier,
        "prompt": "raw",
    }
