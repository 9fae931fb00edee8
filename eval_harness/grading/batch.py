"""Grade a file of responses, a row at a time."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from eval_harness import files
from eval_harness.errors import UserError
from eval_harness.grading.grader import DEADLINE, Verdict, grade
from eval_harness.plugins import load_object


def grade_file(
    source: str | Path,
    out: str | Path,
    *,
    kind: str = "auto",
    verifier: str | None = None,
    reasoning_open: bool = False,
    deadline: float = DEADLINE,
) -> Counter[Verdict]:
    """Write the rows of `source` to `out`, in order, with `answer` and `verdict`. Returns the count of each verdict."""
    files.check_output(Path(out), Path(source), "verdict")
    if verifier is not None:
        load_object(verifier)  # a misspelt path is not the first row's fault
    counts: Counter[Verdict] = Counter()

    def graded() -> Iterator[dict[str, Any]]:
        for row in files.read_rows(source):
            gold, response, reason = row.filled(*files.GOLD), row.text(*files.RESPONSE), row.find("finish_reason")
            try:
                result = grade(
                    gold,
                    response,
                    str(reason) if reason else None,
                    kind=kind,
                    verifier=verifier,
                    reasoning_open=reasoning_open,
                    deadline=deadline,
                )
            except UserError as error:
                raise UserError(f"{row.where}: {error}") from error
            counts[result.verdict] += 1
            yield _kept_columns(row) | {"answer": result.answer, "verdict": result.verdict}

    files.write_jsonl(out, graded())
    return counts


def _kept_columns(row: files.Row) -> dict[str, Any]:
    """The row, with any `answer` or `verdict` of its own moved out of the way of ours."""
    data = dict(row.data)
    for column in ("answer", "verdict"):
        if column in data:
            name = "gold" if column == row.column(*files.GOLD) else f"input_{column}"
            while name in data:
                name = f"input_{name}"
            data[name] = data.pop(column)
    return data
