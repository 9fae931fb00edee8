"""Problems, prompts and the lm-eval tasks built on them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from eval_harness.errors import UserError

if TYPE_CHECKING:
    from eval_harness.tasks.task import PassAtKTask


def load_tasks(
    specs: Sequence[str], *, prompt: str, n: int, limit: int | None = None, verifier: str | None = None
) -> "list[PassAtKTask]":
    """One lm-eval task a benchmark, with its first `limit` problems. `catalog.load_benchmarks` explains `specs`."""
    from eval_harness.tasks.catalog import load_benchmarks

    if limit is not None and limit < 1:
        raise UserError(f"the limit is {limit}. Give 1 or more.")
    benchmarks = load_benchmarks(specs)  # A bad file is named before lm-eval's slow import.

    from eval_harness.tasks.task import PassAtKTask

    metadata = {"prompt": prompt, "n": n, "verifier": verifier}
    return [
        PassAtKTask({"task": name, "metadata": metadata}, problems[:limit]) for name, problems in benchmarks.items()
    ]
