"""Problems with a checkable answer, for evaluation and for training alike."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from eval_harness.errors import UserError
from eval_harness.files import PROBLEM_ID, Row, read_rows
from eval_harness.grading import grade
from eval_harness.plugins import load_object
from eval_harness.tasks.fields import gold_of, question_of


@dataclass(frozen=True)
class Problem:
    benchmark: str
    problem_id: str
    problem: str
    gold: str
    kind: str = "auto"


def load_problems(file: str | Path) -> list[Problem]:
    """Every row of `file`, in order. The benchmark is the row's `benchmark` column, or else the file's name."""
    return problems_from(read_rows(file), file_stem(file))


def problems_from(rows: Iterable[Row], benchmark: str) -> list[Problem]:
    """One problem a row. Where there is no id column, the id is the row's position from 0."""
    problems = []
    first_seen: dict[tuple[str, str], str] = {}
    for position, row in enumerate(rows):
        name = row.filled("benchmark") if row.column("benchmark") else benchmark
        problem_id = row.filled(*PROBLEM_ID) if row.column(*PROBLEM_ID) else str(position)
        if earlier := first_seen.get((name, problem_id)):
            raise UserError(f"{row.where}: the id {problem_id!r} is also that of {earlier}. Give each its own id.")
        first_seen[name, problem_id] = row.where
        problems.append(Problem(name, problem_id, question_of(row), *gold_of(row)))
    return problems


def check_gradable(problems: Iterable[Problem], verifier: str | None) -> None:
    """Find a bad gold answer or a misspelt verifier now, and not after the sampling."""
    if verifier is not None:
        load_object(verifier)
        return
    for problem in problems:
        try:
            grade(problem.gold, "", kind=problem.kind)
        except UserError as error:
            raise UserError(f"{problem.benchmark}, problem {problem.problem_id}: {error}") from error


def file_stem(file: str | Path) -> str:
    """`amc23` for `data/amc23.jsonl.gz`."""
    path = Path(file)
    return Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem
