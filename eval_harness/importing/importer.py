"""Writes rows of samples into a new run, and refuses those that would give a wrong pass@k."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

from eval_harness.errors import UserError
from eval_harness.files import PROBLEM_ID
from eval_harness.importing.rows import Response, SampleRow, read_sample_rows
from eval_harness.runner.options import MAX_N
from eval_harness.store import Manifest, Run, Sample, new_run
from eval_harness.store.digests import source_digest
from eval_harness.tasks.problems import Problem, check_gradable

_SAMPLE_NUMBER = ("sample_idx", "sample_index", "sample_id")
_ANY_ID = ("id", "uid", "idx")  # These may number the rows rather than the problems.
_UNOPENED_SHARE = 0.1  # Not a half: most of a file may have been cut off before `</think>`.


def import_samples(
    files: str | Path | Sequence[str | Path],
    out: str | Path,
    *,
    model: str | None = None,
    benchmark: str | None = None,
    verifier: str | None = None,
    reasoning_open: bool | None = None,
    allow_copies: bool = False,
) -> Run:
    """Store the samples of `files` as the run `out`, which appears only if all of them are sound.

    `model` picks rows by their `model` column, or names the model where there is none. `reasoning_open` says that the
    prompts ended inside `<think>`; None reads that off the responses.
    """
    paths = [Path(files)] if isinstance(files, str | Path) else list(map(Path, files))
    if not paths or len({path.resolve() for path in paths}) < len(paths):
        raise UserError("give each file of samples once.")
    source = ", ".join(path.name for path in paths)
    check_gradable([], verifier)
    tally = _Tally()
    with new_run(Path(out)) as writer:
        for path in paths:
            for sample in tally.samples(path, model, benchmark):
                writer.add(sample)
        tally.check(source, model, allow_copies)
        problems = [problem for problem, _ in tally.problems.values()]
        check_gradable(problems, verifier)
        manifest = Manifest(
            model=model or next(iter(tally.models), None),
            n=max(tally.counts.values()),
            reasoning_open=tally.reasoning_open if reasoning_open is None else reasoning_open,
            verifier=verifier,
            verifier_digest=verifier and source_digest(verifier),
            imported_from=source,
            created=datetime.now(UTC).isoformat(timespec="seconds"),
        )
        writer.describe(manifest, problems)
    return Run.open(Path(out))


class _Tally:
    """What is remembered of the rows so far: never their responses."""

    def __init__(self) -> None:
        self.problems: dict[tuple[str, str], tuple[Problem, str]] = {}  # Each with the row that first gave it.
        self.counts: Counter[tuple[str, str]] = Counter()
        self.models: dict[str, None] = {}
        self._unopened = 0
        self._logged_lists: Counter[bool] = Counter()  # By whether they hold more than one text.
        self._doubtful_id: str | None = None

    @property
    def reasoning_open(self) -> bool:
        return self._unopened >= _UNOPENED_SHARE * self.counts.total()

    def samples(self, file: Path, model: str | None, benchmark: str | None) -> Iterator[Sample]:
        numbered: set[tuple[tuple[str, str], str]] = set()
        for row in read_sample_rows(file):
            if not self._is_chosen(row, model):
                continue
            key = self._add_problem(row.problem(file, benchmark), row)
            if (number := row.source.find(*_SAMPLE_NUMBER)) is not None:
                if (key, str(number)) in numbered:
                    raise UserError(
                        f"{row.source.where}: sample {number} of problem {key[1]!r} comes twice. "
                        "Remove the copy, or number the samples apart."
                    )
                numbered.add((key, str(number)))
            responses = row.responses()
            self._note_texts(row, responses)
            if self.counts[key] + len(responses) > MAX_N:
                raise UserError(f"{row.source.where}: problem {key[1]!r} has over {MAX_N:,} samples. Check the ids.")
            for response in responses:
                yield Sample(*key, self.counts[key], response.text, response.tokens, response.finish_reason)
                self.counts[key] += 1

    def check(self, source: str, model: str | None, allow_copies: bool) -> None:
        models = ", ".join(self.models)
        if not self.counts:
            raise UserError(f"{source} has no row of the model {model!r}. Give --model one of: {models}.")
        if model is None and len(self.models) > 1:
            raise UserError(f"{source} holds several models. Pick one with --model: {models}.")
        if self._logged_lists and not self._logged_lists[True] and not allow_copies:
            raise UserError(
                f"{source}: each problem has one text, repeated, as lm-eval gives when decoding is greedy, cached or "
                "seeded alike. Sample again, or add --allow-copies if the model really is that sure."
            )
        questions = [(problem.benchmark, problem.problem) for problem, _ in self.problems.values() if problem.problem]
        if self._doubtful_id and 0 < 2 * len(set(questions)) <= len(questions):
            raise UserError(
                f"{source}: {self._doubtful_id!r} differs between samples of one question. "
                "Add a 'problem_id' column, or remove that one."
            )

    def _is_chosen(self, row: SampleRow, model: str | None) -> bool:
        """Without a choice, a second model's rows are only read for their name, to list it in the refusal."""
        if (name := row.model) is None:
            return True
        self.models[name] = None
        return name == model if model else len(self.models) == 1

    def _add_problem(self, problem: Problem, row: SampleRow) -> tuple[str, str]:
        key = problem.benchmark, problem.problem_id
        first, where = self.problems.setdefault(key, (problem, row.source.where))
        if problem != first:
            what = "question" if problem.gold == first.gold else f"gold answer ({problem.gold!r}, not {first.gold!r})"
            raise UserError(
                f"{row.source.where}: problem {key[1]!r} has another {what} than in {where}. "
                "Give each problem its own id, or add a 'benchmark' column."
            )
        if row.source.column(*PROBLEM_ID) == row.source.column(*_ANY_ID):
            self._doubtful_id = row.source.column(*_ANY_ID)
        return key

    def _note_texts(self, row: SampleRow, responses: list[Response]) -> None:
        for response in responses:
            reasoning, closed, _ = response.text.partition("</think>")
            self._unopened += bool(closed) and "<think>" not in reasoning
        if row.from_lm_eval and len(responses) > 1:
            self._logged_lists[len(set(responses)) > 1] += 1
