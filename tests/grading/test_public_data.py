from pathlib import Path

import pytest

from eval_harness.files import read_rows
from eval_harness.grading import Verdict, grade
from eval_harness.tasks.problems import load_problems

HARD_CASES = [row.data for row in read_rows(Path(__file__).with_name("hard_cases.jsonl"))]


@pytest.mark.parametrize("case", HARD_CASES, ids=lambda case: case["kind"])
def test_faults_reported_against_other_graders(case):
    failure = Verdict.truncated if case["kind"] == "truncated" else Verdict.wrong
    verdict = grade(case["gold"], case["response"], case.get("finish_reason")).verdict
    assert verdict == (Verdict.correct if case["expected"] else failure)


def test_agrees_with_the_tests_of_math_verify(shared_data):
    rows = [row.data for row in read_rows(shared_data / "grading/math_verify_tests.jsonl")]
    agreed = [(grade(row["gold"], row["prediction"]).verdict == Verdict.correct) == row["expected"] for row in rows]
    assert sum(agreed) >= 0.95 * len(rows)


def test_every_gold_is_correct_against_itself(shared_data):
    files = [file for file in (shared_data / "benchmarks").rglob("*") if file.is_file()]
    golds = {(problem.gold, problem.kind) for file in files for problem in load_problems(file)}
    assert len(golds) > 1000

    def failures(frame):
        return [gold for gold, kind in golds if grade(gold, frame % gold, kind=kind).verdict != Verdict.correct]

    assert failures(r"So \boxed{%s}.") == []
    # Without a box the answer is read as prose, and one gold answer is a sentence.
    assert [gold[:20] for gold in failures("<answer>%s</answer>")] == ["$f(x)=a x+b$, where "]
