"""Reading a run."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pydantic import TypeAdapter, ValidationError

from eval_harness.errors import UserError
from eval_harness.store.digests import digest, source_digest
from eval_harness.store.layout import DERIVED, MANIFEST, PROBLEMS, SAMPLES
from eval_harness.store.manifest import Manifest
from eval_harness.store.samples import Sample, read_chunks
from eval_harness.tasks.problems import Problem

if TYPE_CHECKING:
    from pandas import DataFrame

    from eval_harness.grading import Grade

TRUST_VARIABLE = "SAGE_TRUST_VERIFIER"
_VERDICT_COLUMNS = {"answer": object, "verdict": object, "tokens": float, "characters": int, "finish_reason": object}


@dataclass(frozen=True)
class Run:
    """A run folder. It can be read while it is being written, and where it is read-only."""

    path: Path
    manifest: Manifest
    # Runs are passed around, and a manifest's verifier is code. Unless it is trusted, only its stored verdicts serve.
    trust_verifier: bool = False

    @classmethod
    def open(cls, path: Path | str, *, trust_verifier: bool = False) -> Self:
        path = Path(path)
        for file in (MANIFEST, PROBLEMS, SAMPLES):
            if not (path / file).is_file():
                raise UserError(
                    f"{path} is not a run: it has no {file}. "
                    "Name a folder that `sage-eval run`, `import` or `merge` wrote."
                )
        return cls(path, Manifest.read(path / MANIFEST), trust_verifier or os.environ.get(TRUST_VARIABLE) == "1")

    @property
    def name(self) -> str:
        return self.path.resolve().name if self.path.name in ("", "..") else self.path.name

    def problems(self) -> list[Problem]:
        """Every problem of the run, sampled yet or not. A shard lists those of the other shards too."""
        parse = TypeAdapter(Problem).validate_json
        try:
            return [parse(line) for line in (self.path / PROBLEMS).read_bytes().splitlines()]
        except ValidationError as error:
            raise UserError(f"{self.path / PROBLEMS} is damaged ({error.errors()[0]['msg']}). Restore it.") from error

    def samples(self) -> Iterator[Sample]:
        """Stream the samples, in the order in which they finished."""
        for chunk in read_chunks(self.path / SAMPLES):
            yield from chunk.samples()

    def derived(self, name: str, version: str, compute: Callable[[Sample, Problem], dict[str, Any]]) -> "DataFrame":
        """One row a sample, sorted by benchmark, problem_id and index, with the columns that `compute` gives.

        Rows are cached in the run's folder. Change `version` whenever the results of `compute` could change.
        """
        from eval_harness.store.derived import KEY, derive

        problems = {(problem.benchmark, problem.problem_id): problem for problem in self.problems()}

        def compute_row(sample: Sample) -> dict[str, Any]:
            problem = problems.get((sample.benchmark, sample.problem_id))
            if problem is None:
                raise UserError(f"{self.path / PROBLEMS} lacks {sample.benchmark} {sample.problem_id}. Restore it.")
            return compute(sample, problem)

        cache = self.path / DERIVED / f"{name}-{digest([str(version), (self.path / PROBLEMS).read_bytes()])}"
        table = derive(self.path / SAMPLES, cache, compute_row, label=f"{self.name}: {name}").to_pandas()
        for benchmark, problem_id, index in table.loc[table.duplicated(KEY), KEY].head(1).to_numpy():
            raise UserError(
                f"{self.path / SAMPLES} holds sample {index} of {benchmark} {problem_id} twice. "
                "Restore it; to join shards, use `sage-eval merge`."
            )
        return table.sort_values(KEY, ignore_index=True)

    def grade(self, sample: Sample, problem: Problem) -> "Grade":
        """Grade one sample the way this run does."""
        from eval_harness.grading import grade

        if self.manifest.verifier and not self.trust_verifier:
            raise UserError(
                f"{self.path} needs grading by {self.manifest.verifier}, which is code that its manifest names. "
                f"If you trust it, set {TRUST_VARIABLE}=1, or run the run's own command again."
            )
        return grade(
            problem.gold,
            sample.response,
            sample.finish_reason,
            kind=problem.kind,
            verifier=self.manifest.verifier,
            reasoning_open=self.manifest.reasoning_open,
        )

    def verdicts(self, grader: "Callable[[Sample, Problem], Grade] | None" = None) -> "DataFrame":
        """A row a sample: its key, answer, verdict, tokens (NaN if unknown), characters and finish_reason.

        `grader` takes the place of `grade` where the grades are known already.
        """
        from eval_harness.grading import GRADER_VERSION

        def compute(sample: Sample, problem: Problem) -> dict[str, Any]:
            grade = (grader or self.grade)(sample, problem)
            return {
                "answer": grade.answer,
                "verdict": str(grade.verdict),
                "tokens": sample.tokens,
                "characters": len(sample.response),
                "finish_reason": sample.finish_reason,
            }

        verifier = self.manifest.verifier
        # An edited verifier grades afresh. Where it is absent, as on a laptop, its cached verdicts still serve.
        verifier_digest = verifier and (source_digest(verifier) or self.manifest.verifier_digest)
        version = repr((GRADER_VERSION, verifier, verifier_digest, self.manifest.reasoning_open))
        table = self.derived("verdicts", version, compute)
        # With no samples, or with a column that is all None, the types cannot be inferred.
        table = table.reindex(columns=[*table.columns[:3], *_VERDICT_COLUMNS])
        return table.astype(_VERDICT_COLUMNS)
