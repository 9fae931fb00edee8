"""Our tasks under lm-eval's own evaluator and backends. Each test holds off one way to a quietly wrong number."""

import json
import os
import subprocess
import sys
from itertools import count
from math import comb

import pytest
import torch
from lm_eval import simple_evaluate
from lm_eval.caching import cache
from lm_eval.models.huggingface import HFLM
from lm_eval.models.openai_completions import LocalChatCompletion, LocalCompletionsAPI
from lm_eval.tasks import TaskManager

from eval_harness.errors import UserError
from eval_harness.importing import import_samples
from eval_harness.tasks.catalog import LM_EVAL_FOLDER
from tests.sampling.support import R1_TEMPLATE, prompt_text, save_tiny_model, stand_in_server

ANSWERS = [rf"\boxed{{{number}}}" for number in range(100)]
PROBLEMS = [{"id": f"p{number}", "problem": f"Say {number}.", "answer": number} for number in range(3)]


@pytest.fixture(autouse=True)
def quick_results(monkeypatch):
    """lm-eval ends each evaluation with seconds of listing the machine's packages."""
    monkeypatch.setattr("lm_eval.evaluator.add_env_info", lambda results: None)


@pytest.fixture(scope="module")
def model_folder(tmp_path_factory):
    """Gives each of 100 answers alike. Its own config would sample only the top one."""
    folder = tmp_path_factory.mktemp("model")
    save_tiny_model(folder, answers=ANSWERS, max_position_embeddings=256)
    (folder / "generation_config.json").write_text(json.dumps({"do_sample": True, "top_k": 1, "eos_token_id": 1}))
    return str(folder)


@pytest.fixture(scope="module")
def hf(model_folder):
    lm = hf_model(model_folder)
    head = lm.model.get_output_embeddings().weight.data
    head[:, 0] += torch.linspace(0, 1e-3, len(head))  # top-k keeps all of a tie, which would hide it
    return lm


def hf_model(folder, **options):
    lm = HFLM(folder, device="cpu", batch_size=256, **options)
    lm.tokenizer.pad_token = lm.tokenizer.eos_token
    return lm


@pytest.fixture
def evaluate(save):
    def evaluate(lm, metadata=None, tasks="sage_file", **options):
        metadata = {"n": 4, "files": {"file": str(save(PROBLEMS))}} | (metadata or {})
        manager = TaskManager(include_path=str(LM_EVAL_FOLDER), include_defaults=False, metadata=metadata)
        return simple_evaluate(lm, tasks=[tasks], task_manager=manager, bootstrap_iters=0, **options)

    return evaluate


@pytest.fixture
def api():
    """lm-eval's API backend on a server that, like a real one, repeats itself when it is given a seed."""
    calls = count()

    def respond(body):
        lm.bodies.append(body)
        draw = next(calls) if body.get("seed") is None else body["seed"]
        return f"Draw {draw}.\n\n" + lm.answer(body, draw)

    with stand_in_server(respond) as server:
        lm = LocalCompletionsAPI(f"{server.url}/completions", model="m", tokenizer_backend=None)
        lm.url, lm.bodies, lm.answer = server.url, [], lambda body, draw: ANSWERS[draw % 4]
        yield lm


BUDGET = {"gen_kwargs": {"max_gen_toks": 4000}}


def texts(results):
    return [sample["resps"][0] for sample in results["samples"]["sage_file"]]


def test_the_stock_command_gives_the_curve_and_its_log_imports(tmp_path, save):
    model = save_tiny_model(tmp_path / "model", answers=ANSWERS[:4])
    sage_eval = [sys.executable, "-m", "eval_harness"]
    folder = subprocess.run([*sage_eval, "tasks", "--dir"], capture_output=True, text=True, check=True).stdout.strip()
    metadata = {"n": 16, "files": {"amc23": str(save([*PROBLEMS, {"id": "never", "problem": "?", "answer": 9}]))}}
    command = [sys.executable, "-m", "lm_eval", "--include_path", folder, "--tasks", "sage_amc23"]
    command += ["--model_args", f"pretrained={model}", "--device", "cpu", "--batch_size", "16", "--apply_chat_template"]
    command += ["--metadata", json.dumps(metadata), "--log_samples", "--output_path", str(tmp_path / "out")]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"HF_HUB_OFFLINE": "1"})
    assert done.returncode == 0, done.stderr
    assert "pass@16" in done.stdout

    (log,) = tmp_path.glob("out/*/samples_sage_amc23_*.jsonl")
    rows = [json.loads(line) for line in log.read_text().splitlines()]
    assert all(len(row["resps"][0]) == 16 and len(set(row["resps"][0])) > 1 for row in rows)
    correct = [row["resps"][0].count(ANSWERS[int(row["target"])]) for row in rows]
    results = json.loads(next(tmp_path.glob("out/*/results_*.json")).read_text())["results"]["sage_amc23"]
    for k in (1, 2, 4, 8, 16):
        assert results[f"pass@{k},none"] == pytest.approx(sum(1 - comb(16 - c, k) / comb(16, k) for c in correct) / 4)
    assert 0 < results["pass@1,none"] < results["pass@16,none"] <= 0.75

    verdicts = import_samples(log, tmp_path / "run").verdicts()
    assert set(verdicts.benchmark) == {"amc23"}
    assert (verdicts.verdict == "correct").mean() == pytest.approx(results["pass@1,none"])


def test_no_hidden_top_k(evaluate, hf):
    """transformers would keep 50 tokens, and this model's config one."""
    assert len(set(texts(evaluate(hf, {"n": 256}, limit=1))[0])) > 70


def test_the_budget_is_what_the_context_leaves(evaluate, hf):
    results = evaluate(hf)
    prompt, kwargs = results["samples"]["sage_file"][0]["arguments"][0]
    assert 254 <= len(hf.tok_encode(prompt)) + kwargs["max_gen_toks"] <= 256


@pytest.mark.parametrize("name", ["max_gen_toks", "max_new_tokens"])
def test_a_budget_that_would_cut_the_prompt_is_refused(evaluate, hf, name):
    with pytest.raises(UserError, match=r"a prompt of \d+ tokens leaves \d+ of the context's 256"):
        evaluate(hf, gen_kwargs={name: 200})


def test_a_backend_that_deletes_the_end_of_reasoning_is_refused(evaluate, model_folder):
    with pytest.raises(UserError, match="think_end_token"):
        evaluate(hf_model(model_folder, think_end_token="</think>"))


def test_a_guess_inside_open_reasoning_is_no_answer(evaluate, tmp_path):
    answers = [r"Maybe \boxed{0}, but wait", r"Maybe \boxed{5}. </think> \boxed{0}"]
    lm = hf_model(save_tiny_model(tmp_path / "r1", chat_template=R1_TEMPLATE, answers=answers))
    with pytest.raises(UserError, match="drops </think>"):
        evaluate(lm, apply_chat_template=True)

    lm.tok_decode = lambda tokens, **_: lm.tokenizer.decode(tokens)  # As when the tag is an ordinary token.
    results = evaluate(lm, {"n": 32}, apply_chat_template=True, limit=1)
    assert 0 < results["results"]["sage_file"]["pass@1,none"] == texts(results)[0].count(answers[1]) / 32 < 1


def test_a_server_gets_no_shared_seed_and_no_stop_at_a_blank_line(evaluate, api):
    results = evaluate(api, **BUDGET)
    assert [len(set(samples)) for samples in texts(results)] == [4, 4, 4]
    assert [results["results"]["sage_file"][f"pass@{k},none"] for k in (1, 2, 4)] == pytest.approx([0.25, 0.5, 1])
    assert (api.bodies[0]["max_tokens"], api.bodies[0]["stop"]) == (4000, ["\nProblem:"])


def test_a_chat_server_gets_messages_and_keeps_the_closing_tag(evaluate, api):
    chat = LocalChatCompletion(f"{api.url}/chat/completions", model="m")
    api.answer = lambda body, draw: f"<SOLUTION>{draw % 4}</SOLUTION>"
    results = evaluate(chat, {"prompt": "sage"}, apply_chat_template=True, **BUDGET)
    assert results["results"]["sage_file"]["pass@1,none"] == 0.25
    assert [message["role"] for message in api.bodies[0]["messages"]] == ["system", "user"]
    assert not api.bodies[0]["stop"]


def test_the_response_cache_never_fills_a_problem_with_one_text(evaluate, api, tmp_path):
    for _ in range(2):
        results = evaluate(api, use_cache=str(tmp_path / "cache"), **BUDGET)
        assert [len(set(samples)) for samples in texts(results)] == [4, 4, 4]


def test_the_request_cache_never_brings_back_another_n(evaluate, api, tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "PATH", str(tmp_path))
    for n in (2, 3):
        assert len(texts(evaluate(api, {"n": n}, cache_requests=True, **BUDGET))[0]) == n


def test_unsorted_samples_keep_their_labels(evaluate, api):
    logged = evaluate(api, samples={"sage_file": [2, 0]}, **BUDGET)["samples"]["sage_file"]
    assert [(sample["doc_id"], sample["doc"]["problem_id"]) for sample in logged] == [(0, "p0"), (2, "p2")]


def test_a_backend_that_repeats_itself_is_caught(evaluate):
    with stand_in_server(lambda body: ANSWERS[0]) as server:
        lm = LocalCompletionsAPI(f"{server.url}/completions", model="m", tokenizer_backend=None)
        with pytest.raises(UserError, match="each problem of sage_file got one text"):
            evaluate(lm, **BUDGET)
        results = evaluate(lm, {"allow_copies": True}, **BUDGET)
    assert results["results"]["sage_file"]["pass@4,none"] == pytest.approx(1 / 3)


def test_predict_only_and_write_out_still_work(evaluate, api):
    assert len(texts(evaluate(api, predict_only=True, write_out=True, **BUDGET))[0]) == 4


def test_vllm_replicas_are_refused(evaluate, api):
    api.data_parallel_size = 2
    with pytest.raises(UserError, match="replicas share one seed"):
        evaluate(api, **BUDGET)


@pytest.mark.parametrize(
    ("metadata", "options", "message"),
    [
        ({}, {"gen_kwargs": None}, "Add --gen_kwargs max_gen_toks"),
        ({}, {"gen_kwargs": {"temperature": 0}}, "greedy"),
        ({}, {"gen_kwargs": {"do_sample": False}}, "greedy"),
        ({}, {"gen_kwargs": {"top_k": 1}}, "greedy"),
        ({}, {"gen_kwargs": {"seed": 1}}, "a seed"),
        ({}, {"samples": {"sage_file": []}}, "lists no problem"),
        ({}, {"num_fewshot": 2}, "Remove --num_fewshot"),
        ({"prompt": "r1"}, {}, "Add --apply_chat_template"),
        ({"n": 0}, {}, "n is 0"),
        ({"files": {}}, {}, "name the file"),
        ({"files": {"file": "a.jsonl", "aime24": "b.jsonl"}}, {}, "'aime24' is not a task"),
        ({"promt": "sage"}, {}, "'promt'.*prompt"),
        ({"verifier": "nowhere:verify"}, {}, "cannot load"),
    ],
)
def test_a_setting_that_would_mislead_is_refused_before_sampling(evaluate, api, metadata, options, message):
    with pytest.raises(UserError, match=message):
        evaluate(api, metadata, **BUDGET | options)
    assert not api.bodies


def test_a_group_averages_its_benchmarks_alike(evaluate, api, save):
    api.answer = lambda body, draw: ANSWERS[0 if "Say" in prompt_text(body) else 9]
    unsolved = str(save([{"problem": "?", "answer": 1}], "unsolved.jsonl"))
    files = {"aime": str(save(PROBLEMS)), "amc23": unsolved, "math500": unsolved}
    results = evaluate(api, {"files": files}, tasks="sage_paper", **BUDGET)
    assert results["groups"]["sage_paper"]["pass@4,none"] == pytest.approx(1 / 9)
