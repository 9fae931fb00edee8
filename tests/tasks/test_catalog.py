import datasets
import pytest
from click.testing import CliRunner
from lm_eval.tasks import TaskManager

from eval_harness.cli import main
from eval_harness.errors import UserError
from eval_harness.tasks import load_tasks
from eval_harness.tasks.catalog import BENCHMARKS, GROUPS, LM_EVAL_FOLDER, load_benchmarks

ROW = {"problem": "Q", "answer": "1"}


@pytest.fixture
def hub(save, tmp_path, monkeypatch):
    """`datasets` takes a local folder before the Hub data set of the same name."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    return lambda path, split, rows: save(rows, f"{path}/{split}.jsonl")


def ids(benchmarks):
    return {name: [problem.problem_id for problem in problems] for name, problems in benchmarks.items()}


def test_the_papers_group_pools_aime_and_takes_a_local_file(hub, save):
    hub("HuggingFaceH4/aime_2024", "train", [ROW | {"id": 60}])
    hub("math-ai/aime25", "test", [ROW | {"id": 60}])
    hub("zwhe99/amc23", "test", [{"question": "Q", "answer": 27.0}])
    benchmarks = load_benchmarks(["paper", f"math500={save([ROW])}"])
    assert ids(benchmarks) == {"aime": ["aime2024/60", "aime2025/60"], "amc23": ["0"], "math500": ["0"]}
    assert benchmarks["amc23"][0].gold == "27.0"
    assert all(problem.benchmark == name for name, problems in benchmarks.items() for problem in problems)


def test_without_the_hub_the_message_offers_a_file(hub):
    with pytest.raises(UserError, match=r"cannot load gsm8k .* give gsm8k=FILE"):
        load_benchmarks(["gsm8k"])


def test_files_under_one_name_are_pooled(save):
    specs = [f"aime2025={save([ROW], name)}" for name in ("I.jsonl", "II.jsonl")]
    assert ids(load_benchmarks(specs)) == {"aime2025": ["I/0", "II/0"]}


def test_a_benchmark_column_splits_a_file_and_order_is_kept(save):
    file = save([ROW | {"benchmark": name, "id": 1} for name in "ba"], "lr=1/mixed.jsonl")
    assert list(load_benchmarks([str(file), "sage_kk_generated_2ppl"])) == ["b", "a", "kk_generated_2ppl"]


def test_two_files_of_one_name_are_not_merged(save):
    with pytest.raises(UserError, match=r"called 'test'.*NAME=FILE"):
        load_benchmarks([str(save([ROW], f"{folder}/test.jsonl")) for folder in "ab"])


def test_a_misspelt_task_is_named():
    with pytest.raises(UserError, match="Did you mean aime2024"):
        load_benchmarks(["aime24"])


def test_load_tasks_builds_prompts_through_lm_eval(save):
    file = save([{"problem": f"Q{i} {{{{ x }}}}", "answer": "[1]"} for i in range(3)])
    (task,) = load_tasks([str(file)], prompt="qwen-math", n=5, limit=2)
    assert [prompt[1]["content"] for prompt in task.prompts()] == ["Q0 {{ x }}", "Q1 {{ x }}"]
    assert [(request.repeats, request.doc["gold"]) for request in task.instances] == [(5, "[1]")] * 2
    with pytest.raises(UserError, match="limit is -1"):
        load_tasks([str(file)], prompt="raw", n=5, limit=-1)


def test_lm_eval_sees_exactly_the_catalog():
    manager = TaskManager(include_path=str(LM_EVAL_FOLDER), include_defaults=False)
    assert set(manager.all_tasks) == {f"sage_{name}" for name in [*BENCHMARKS, *GROUPS, "file"]}
    for group, members in GROUPS.items():
        assert manager.task_index[f"sage_{group}"].cfg["task"] == [f"sage_{member}" for member in members]


def test_the_tasks_command():
    assert CliRunner().invoke(main, ["tasks", "--dir"]).output == f"{LM_EVAL_FOLDER}\n"
    assert {*BENCHMARKS, *GROUPS, "qwen-math"} <= set(CliRunner().invoke(main, ["tasks"]).output.split())
