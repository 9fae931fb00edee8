"""Find the answer that a response commits to, and compare it with the gold answer. See docs/grading.md."""

from eval_harness.grading.batch import grade_file
from eval_harness.grading.boxes import last_boxed
from eval_harness.grading.extraction import extract_answer
from eval_harness.grading.grader import DEADLINE, GRADER_VERSION, KINDS, Grade, Verdict, answer_key, equivalent, grade
from eval_harness.grading.reply import ends_inside_reasoning
from eval_harness.grading.workers import WorkerError

__all__ = [
    "DEADLINE",
    "GRADER_VERSION",
    "KINDS",
    "Grade",
    "Verdict",
    "WorkerError",
    "answer_key",
    "ends_inside_reasoning",
    "equivalent",
    "extract_answer",
    "grade",
    "grade_file",
    "last_boxed",
]
