import json

import pytest
from click.testing import CliRunner

from eval_harness.cli import main
from eval_harness.errors import UserError
from eval_harness.files import write_jsonl
from eval_harness.grading import Grade, Verdict, grade

VERIFIERS = """
from eval_harness.grading import Grade
def contains(gold, response): return gold in response
def detailed(gold, response): return Grade("mine", "no_answer")
def score(gold, response): return 0.5
def broken(gold, response): raise KeyError("mine")
"""


@pytest.fixture
def run(tmp_path):
    def run(rows, *options):
        write_jsonl(tmp_path / "in.jsonl", rows)
        out = tmp_path / "out.jsonl"
        result = CliRunner().invoke(main, ["grade", str(tmp_path / "in.jsonl"), "--out", str(out), *options])
        return result, [json.loads(line) for line in out.read_text().splitlines()] if out.exists() else None

    return run


@pytest.fixture
def verifiers(tmp_path):
    (tmp_path / "mine.py").write_text(VERIFIERS)
    return tmp_path / "mine.py"


def test_rows_keep_their_order_and_columns(run):
    rows = [
        {"id": 1, "gold": 27.0, "response": r"\boxed{27}"},
        {"id": 2, "gold": "3", "response": "Answer: 4", "finish_reason": None},
        {"id": 3, "gold": "3", "response": ""},
        {"id": 4, "gold": "3", "response": "so 3 and", "finish_reason": "length"},
    ]
    result, graded = run(rows)
    added = [("27", "correct"), ("4", "wrong"), (None, "no_answer"), (None, "truncated")]
    assert graded == [row | {"answer": a, "verdict": v} for row, (a, v) in zip(rows, added, strict=True)]
    assert "4 rows: 1 correct, 1 wrong, 1 no_answer, 1 truncated, 0 timeout" in result.output


def test_a_gold_column_named_answer_survives_grading_twice(run):
    _, once = run([{"answer": "3", "completion": "Answer: 4"}])
    _, twice = run(once)
    assert once == [{"gold": "3", "completion": "Answer: 4", "answer": "4", "verdict": "wrong"}]
    assert twice == [once[0] | {"input_answer": "4", "input_verdict": "wrong"}]


@pytest.mark.parametrize(
    ("row", "options"),
    [
        ({"response": "C"}, []),
        ({"gold": " ", "response": "C"}, []),
        ({"gold": "12", "response": "C"}, ["--kind=choice"]),
    ],
)
def test_a_bad_row_is_named_and_earlier_output_is_kept(run, row, options):
    good = {"gold": "C", "response": "C"}
    _, before = run([good])
    result, after = run([good, row], *options)
    assert (result.exit_code, after) == (2, before)
    assert "in.jsonl, row 2" in result.output


def test_the_input_is_not_overwritten(run, tmp_path):
    result, _ = run([{"gold": "1", "response": "1"}], "--out", str(tmp_path / "in.jsonl"))
    assert result.exit_code == 2


def test_a_verifier_decides(run, verifiers):
    _, graded = run(
        [{"gold": "ab", "response": "cab"}, {"gold": "1", "response": "one"}], f"--verifier={verifiers}:contains"
    )
    assert [row["verdict"] for row in graded] == ["correct", "wrong"]
    assert grade("1", "2 and", "length", verifier=f"{verifiers}:contains").verdict == Verdict.truncated
    assert grade("1", "1", verifier=f"{verifiers}:detailed") == Grade("mine", Verdict.no_answer)


def test_a_verifier_is_not_asked_about_cut_off_reasoning(verifiers):
    result = grade("1", "It may be 1, or", "length", reasoning_open=True, verifier=f"{verifiers}:contains")
    assert result == Grade(None, Verdict.truncated)


@pytest.mark.parametrize(("name", "error"), [("score", UserError), ("missing", UserError), ("broken", KeyError)])
def test_a_faulty_verifier_gives_no_verdict(verifiers, name, error):
    with pytest.raises(error):
        grade("1", "1", verifier=f"{verifiers}:{name}")
