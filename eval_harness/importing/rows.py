"""Other tools' samples: lm-eval's `--log_samples` files, and plain rows with one response or a list of them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from eval_harness.errors import UserError
from eval_harness.files import PROBLEM, PROBLEM_ID, RESPONSE, Row, as_text, read_rows
from eval_harness.tasks.catalog import LM_EVAL_PREFIX
from eval_harness.tasks.fields import gold_of, question_of
from eval_harness.tasks.problems import Problem, file_stem

_TOKENS = ("response_tokens", "completion_tokens", "num_tokens", "tokens")
_FAILED = ("error", "abort", "aborted", "cancelled", "failed")
_LM_EVAL_LOG = re.compile(rf"samples_(?:{LM_EVAL_PREFIX})?(.+)_\d{{4}}-\d\d-\d\dT[\d.-]+")
_PRINTED_LIST = re.compile(r"""\[['"].*['"]\]""", re.DOTALL)
_PROBLEM_FIELDS = {field.name for field in fields(Problem)}


class Response(NamedTuple):
    text: str
    tokens: int | None
    finish_reason: str | None


@dataclass(frozen=True)
class SampleRow:
    source: Row

    @property
    def from_lm_eval(self) -> bool:
        return {"doc", "resps"} <= self.source.data.keys()

    @property
    def model(self) -> str | None:
        return self.source.filled("model", "model_name") if self.source.column("model", "model_name") else None

    def problem(self, file: Path, benchmark: str | None) -> Problem:
        """The problem of this row. Without `benchmark`, the row or else the file's name gives that."""
        problem = self._logged_problem(file) if self.from_lm_eval else self._plain_problem(file)
        return replace(problem, benchmark=benchmark) if benchmark else problem

    def responses(self) -> list[Response]:
        texts = self._logged_texts() if self.from_lm_eval else self._plain_texts()
        if not texts:
            raise UserError(f"{self.source.where}: the list of responses is empty. Fill it in or remove the row.")
        counts = map(self._token_count, self._per_sample(len(texts), *_TOKENS))
        reasons = map(self._finish_reason, self._per_sample(len(texts), "finish_reason", "finish_reasons"))
        texts = [as_text(text, f"{self.source.where}: a response") for text in texts]
        return list(map(Response, texts, counts, reasons))

    def _token_count(self, value: Any) -> int | None:
        if isinstance(value, list):  # The tokens themselves.
            return len(value)
        text = _optional(value)
        if text and not text.removesuffix(".0").isdecimal():
            raise UserError(f"{self.source.where}: {text!r} is not a count of tokens. Write it in digits alone.")
        return int(float(text)) if text else None

    def _finish_reason(self, value: Any) -> str | None:
        reason = _optional(value.get("type") if isinstance(value, dict) else value)  # SGLang gives an object.
        if reason in _FAILED:
            raise UserError(
                f"{self.source.where}: finish_reason {reason!r} marks a failed request, which must not be scored "
                "as a wrong answer. Sample it again or remove it."
            )
        return reason

    def _plain_problem(self, file: Path) -> Problem:
        row = self.source
        question = question_of(row) if row.find(*PROBLEM) else ""
        if question and not row.column(*PROBLEM_ID):
            problem_id = sha256(question.encode(errors="replace")).hexdigest()[:12]
        else:
            problem_id = row.filled(*PROBLEM_ID)
        benchmark = row.filled("benchmark") if row.column("benchmark") else file_stem(file)
        return Problem(benchmark, problem_id, question, *gold_of(row))

    def _logged_problem(self, file: Path) -> Problem:
        doc = Row(self.source.data["doc"], self.source.where)
        if doc.data.keys() == _PROBLEM_FIELDS:
            return Problem(**doc.data)
        task = _LM_EVAL_LOG.fullmatch(file_stem(file))
        # The document's own id comes first, as that is the one that `sage-eval run` gives it.
        problem_id = (doc if doc.column(*PROBLEM_ID) else self.source).filled(*PROBLEM_ID)
        question = doc.find(*PROBLEM)
        gold = gold_of(Row({"target": self.source.find("target")}, self.source.where))
        return Problem(task[1] if task else file_stem(file), problem_id, str(question or "").strip(), *gold)

    def _plain_texts(self) -> list[Any]:
        if isinstance(texts := self.source.find(*RESPONSE), list):
            return texts
        text = self.source.text(*RESPONSE)
        if self.source.delimiter and _PRINTED_LIST.fullmatch(text):
            raise UserError(
                f"{self.source.where}: the response is a printed list. Write one sample a row, or use JSONL."
            )
        return [text]

    def _logged_texts(self) -> list[Any]:
        match self.source.data["resps"]:
            case [[*texts]] if not any(isinstance(text, list) for text in texts):
                return texts
        raise UserError(
            f"{self.source.where}: this log holds likelihoods, not samples. Give that of a generative task."
        )

    def _per_sample(self, count: int, *names: str) -> list[Any]:
        """A column that runs beside the responses, if there is one."""
        value = self.source.find(*names)
        if isinstance(value, list) and len(value) == count:
            return value
        if value is None or count == 1:
            return [value] * count
        raise UserError(
            f"{self.source.where}: {self.source.column(*names)!r} must list one value for each of {count} responses."
        )


def _optional(value: Any) -> str | None:
    text = str(value).strip().lower()
    return None if text in ("", "none", "nan") else text


def read_sample_rows(file: Path) -> Iterator[SampleRow]:
    first_filter = None
    for row in map(SampleRow, read_rows(file)):
        if row.from_lm_eval:  # lm-eval logs the same samples again under each of a task's filters.
            first_filter = first_filter or row.source.find("filter")
            if row.source.find("filter") != first_filter:
                continue
        yield row
