import tracemalloc

import pytest
from click.testing import CliRunner

from eval_harness.cli import main
from eval_harness.errors import UserError
from eval_harness.importing import import_samples, importer
from eval_harness.store import Run, Sample
from eval_harness.tasks.problems import Problem

ROW = {"problem_id": 1, "gold": "4", "response": r"\boxed{4}"}
LOG = "samples_gsm8k_2026-01-02T03-04-05.678901.jsonl"


def logged(doc_id, texts, filter="strict-match"):
    doc = {"question": f"Q{doc_id}", "answer": "2 + 2\n#### 4"}
    return {"doc_id": doc_id, "doc": doc, "target": doc["answer"], "resps": [texts], "filter": filter}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "runs" / "out"


def test_one_sample_a_row_and_a_list_a_row_give_one_run(save, tmp_path):
    rows = [
        ROW | {"response": "a", "finish_reason": "stop", "tokens": 3},
        ROW | {"problem_id": 2, "response": ""},
        ROW | {"response": "b", "finish_reason": "length", "tokens": 9},
    ]
    lists = [
        {"Problem ID": "1", "answer": 4, "outputs": ["a", "b"], "finish_reason": ["stop", "length"], "tokens": [3, 9]},
        {"Problem ID": "2", "answer": 4, "outputs": [""]},
    ]
    table = "problem_id;gold;response;finish_reason;tokens\r\n1;4;a;stop;3\r\n2;4;;;\r\n1;4;b; Length;9.0\r\n"
    for number, file in enumerate([save(rows, "a/set.jsonl"), save(lists, "b/set.jsonl"), save(table, "set.csv")]):
        run = import_samples(file, tmp_path / str(number))
        assert run.problems() == [Problem("set", "1", "", "4"), Problem("set", "2", "", "4")]
        assert run.manifest.n == 2
        assert set(run.samples()) == {
            Sample("set", "1", 0, "a", 3, "stop"),
            Sample("set", "1", 1, "b", 9, "length"),
            Sample("set", "2", 0, ""),
        }


def test_an_lm_eval_log_counts_each_sample_once_whatever_its_filters(save, out):
    rows = [logged(i, [r"\boxed{4}", r"\boxed{5}"], filter) for filter in ("strict", "flexible") for i in range(2)]
    run = import_samples(save(rows, LOG), out, model="m")
    assert run.problems() == [Problem("gsm8k", "0", "Q0", "4"), Problem("gsm8k", "1", "Q1", "4")]
    assert list(run.verdicts().verdict) == ["correct", "wrong"] * 2
    assert run.manifest.model == "m"


def test_without_ids_the_question_is_the_problem(save, out):
    run = import_samples(save([{"question": text, "answer": 1, "response": "x"} for text in "aba"]), out)
    assert ([problem.problem for problem in run.problems()], run.manifest.n) == (["a", "b"], 2)


def test_files_of_one_benchmark_add_up(save, out):
    files = [save([ROW | {"sample_idx": 0}], f"seed{seed}.jsonl") for seed in range(3)]
    assert [sample.index for sample in import_samples(files, out, benchmark="b").samples()] == [0, 1, 2]
    with pytest.raises(UserError, match="each file of samples once"):
        import_samples([files[0], files[0]], out.with_name("twice"))


def test_responses_that_start_inside_reasoning_are_graded_so(save, out):
    rows = [ROW | {"response": [r"So. </think> \boxed{4}", r"Maybe \boxed{4}, but wait"]}]
    assert list(import_samples(save(rows), out).verdicts().verdict) == ["correct", "truncated"]
    assert not import_samples(save(rows), out.with_name("b"), reasoning_open=False).manifest.reasoning_open


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([ROW, ROW | {"gold": "5"}], r"row 2: problem '1' has another gold answer \('5', not '4'\) than in .*row 1"),
        ([ROW | {"problem": text} for text in "ab"], "row 2: problem '1' has another question"),
        ([ROW | {"sample_idx": 0}] * 2, "row 2: sample 0 of problem '1' comes twice"),
        ([ROW | {"response": None}], "row 1: 'response' has no value"),
        ([ROW | {"response": ["a", None]}], "row 1: a response has no value"),
        ([ROW | {"response": []}], "row 1: the list of responses is empty"),
        ([ROW | {"finish_reason": "abort"}], "row 1: .* failed request"),
        ([ROW | {"response": ["a", "b"], "finish_reason": ["stop"]}], "one value for each of 2"),
        ([ROW | {"finish_reason": {"type": "abort"}}], "failed request"),
        ([ROW | {"tokens": "1.200"}], "row 1: '1.200' is not a count of tokens"),
        ([ROW | {"gold": ""}], "row 1: 'gold' is empty"),
        ([{"gold": 1, "response": "a"}], "no 'problem_id' column"),
        ([{"id": i, "question": "Q", "gold": 1, "response": "a"} for i in range(2)], "'id' differs between samples"),
        ([logged(0, ["same"] * 4), logged(1, ["also"] * 4)], "one text, repeated"),
        ([logged(0, [["-1.2", "False"]])], "likelihoods"),
        ("problem_id,gold,response\n1,4,\"['a', 'b']\"", "row 2: the response is a printed list"),
    ],
)
def test_samples_that_would_mislead_are_refused_and_leave_nothing(save, out, rows, message):
    with pytest.raises(UserError, match=message):
        import_samples(save(rows, "a.csv" if isinstance(rows, str) else "a.jsonl"), out)
    assert not list(out.parent.iterdir())


def test_the_limit_on_samples_a_problem(save, out, monkeypatch):
    monkeypatch.setattr(importer, "MAX_N", 2)
    with pytest.raises(UserError, match="row 3: problem '1' has over 2 samples"):
        import_samples(save([ROW] * 3), out)


def test_the_command_wants_one_model_and_overwrites_nothing(save, out):
    file = save([ROW | {"model": model, "response": model} for model in ("base", "grpo", "sage")])

    def command(*options):
        return CliRunner().invoke(main, ["import", str(file), "--out", str(out), *options])

    for refused in (command(), command("--model", "gpro")):
        assert refused.exit_code == 2
        assert "base, grpo, sage" in refused.stderr
    assert command("--model", "grpo").exit_code == 0
    assert command("--model", "sage").exit_code == 2
    assert [sample.response for sample in Run.open(out).samples()] == ["grpo"]


def test_responses_are_not_held_in_memory(save, out):
    file = save([ROW | {"problem_id": i % 10, "response": f"{i}" + "x" * 20_000} for i in range(1000)])
    tracemalloc.start()
    try:
        import_samples(file, out)
        assert tracemalloc.get_traced_memory()[1] < file.stat().st_size / 10
    finally:
        tracemalloc.stop()
