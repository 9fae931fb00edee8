"""The warm-up, through OpenRLHF's own SFT trainer."""

import json
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModelForCausalLM, AutoTokenizer

from eval_harness.errors import UserError
from eval_harness.files import Row, write_jsonl
from eval_harness.grading import Verdict, ends_inside_reasoning, grade
from eval_harness.runner import evaluate
from eval_harness.tasks.prompts import get_preset
from sage_ext.command_line import to_argv
from sage_ext.demonstrations import Demonstrator
from sage_ext.train import plan
from sage_ext.warmup import warm_up
from tests.sampling.support import CHAT_TEMPLATE, R1_TEMPLATE, save_tiny_model
from tests.training.support import assert_same_update

# The columns of OpenMathReasoning-mini.
SOLVED = [
    {"problem": f"{n} + 1?", "generated_solution": f"<think>{'Hm. ' * n}</think>So \\boxed{{{n + 1}}}",
     "expected_answer": str(n + 1)}
    for n in range(4)
]  # fmt: skip
SYSTEM = get_preset("sage").system


@pytest.fixture(scope="module")
def base_model(tmp_path_factory):
    return save_tiny_model(tmp_path_factory.mktemp("base"), chat_template=None)


@pytest.fixture
def solutions(tmp_path):
    write_jsonl(tmp_path / "solved.jsonl", SOLVED)
    return tmp_path / "solved.jsonl"


@pytest.fixture
def flags(base_model, solutions, tmp_path):
    return {
        "recipe": "sft-warmup",
        "model.model_name_or_path": base_model,
        "data.dataset": solutions,
        "train.batch_size": len(SOLVED),
        "ckpt.output_dir": tmp_path / "warm model",
    }


def run_warmup(trainer, flags):
    process = trainer.start(["--local", *to_argv(flags)], entry=("-m", "sage_ext.warmup"))
    try:
        console, _ = process.communicate(timeout=300)
    finally:
        process.kill()
    assert process.returncode == 0, console
    return flags["ckpt.output_dir"]


def imitate(model_folder, epochs, learning_rate):
    """Full-batch maximum likelihood of the responses and their EOS, written out in full."""
    model, tokenizer = AutoModelForCausalLM.from_pretrained(model_folder), AutoTokenizer.from_pretrained(model_folder)
    optimizer = torch.optim.AdamW(model.parameters(), learning_rate, betas=(0.9, 0.95), eps=1, weight_decay=0)
    for _ in range(epochs):
        losses = []
        for n in range(len(SOLVED)):
            prompt = tokenizer.encode(f"System:\n{SYSTEM}\n\nUser:\n{n} + 1?\n\nAssistant:\n")
            text = (
                f"<start_working_out>{'Hm. ' * n}So \\boxed{{{n + 1}}}<end_working_out><SOLUTION>{n + 1}</SOLUTION></s>"
            )
            response = tokenizer.encode(text, add_special_tokens=False)
            logits = model(torch.tensor([prompt + response])).logits[0, len(prompt) - 1 : -1]
            losses.append(torch.nn.functional.cross_entropy(logits, torch.tensor(response), reduction="none"))
        torch.cat(losses).mean().backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
    return model.state_dict()


def test_the_update_is_maximum_likelihood_of_the_responses(trainer, base_model, flags):
    smooth = {"adam.lr": 0.3, "adam.eps": 1, "adam.weight_decay": 0, "lr_scheduler": "constant"}
    out = run_warmup(trainer, flags | smooth | {"ds.lora.rank": 0})
    assert_same_update(load_file(out / "model.safetensors"), imitate(base_model, 2, 0.3), Path(base_model))


def test_the_recipe_leaves_a_whole_model_that_training_and_evaluation_take(trainer, base_model, solutions, flags):
    out = run_warmup(trainer, flags | {"adam.lr": 0.01, "lr_scheduler": "constant"})

    before, after = load_file(f"{base_model}/model.safetensors"), load_file(out / "model.safetensors")
    assert {name for name in before if not before[name].equal(after[name])} == {n for n in before if "_proj" in n}
    assert json.loads((out / "sage" / "run.json").read_text())["sage"] == {"prompt": "sage"}

    training = {"recipe": "grpo", "actor.model_name_or_path": out, "data.prompt_dataset": solutions}
    planned = plan(["--local", *to_argv(training | {"ckpt.output_dir": out.with_name("rl")})])
    [problems] = planned.datasets.values()
    assert planned.prompter.texts(problems)[0] == f"<s>System:\n{SYSTEM}\n\nUser:\n0 + 1?\n\nAssistant:\n"
    run = evaluate(str(out), [str(solutions)], 2, out.with_name("samples"), backend="hf", prompt="sage", max_tokens=4)
    assert len(run.verdicts()) == 2 * len(SOLVED)


@pytest.mark.parametrize("template", [None, CHAT_TEMPLATE, R1_TEMPLATE], ids=["no template", "chat", "r1"])
@pytest.mark.parametrize("preset", [None, "sage", "qwen-math", "base"])
def test_each_demonstration_would_be_rewarded(tmp_path, template, preset):
    demonstrator = Demonstrator(save_tiny_model(tmp_path, chat_template=template), preset, None, 1000)
    without_thoughts = {"question": "1 + 1?", "solution": "It is \\boxed{2}."}
    for row in (SOLVED[1], SOLVED[1] | {"expected_answer": ""}, without_thoughts):
        prompt, response = demonstrator.example(Row(row, "row 1"))
        assert (prompt + response).count("<think>") <= 1
        assert (prompt + response).count("<s>") == (template != CHAT_TEMPLATE or preset == "base")
        graded = grade("2", response.removesuffix("</s>"), "stop", reasoning_open=ends_inside_reasoning(prompt))
        assert graded.verdict == Verdict.correct, response


def test_a_long_solution_is_left_out_and_not_cut(base_model, solutions):
    roomy = Demonstrator(base_model, "base", None, 1000)
    limit = len(roomy.tokenizer.encode("".join(roomy.example(Row(SOLVED[1], ""))), add_special_tokens=False))
    kept = Demonstrator(base_model, "base", None, limit).dataset(str(solutions), "train", 100)
    assert list(kept["output"]) == [f" {row['generated_solution']}</s>" for row in SOLVED[:2]]


def test_a_data_set_is_read_by_its_split(base_model, tmp_path):
    write_jsonl(tmp_path / "set" / "train.jsonl", SOLVED[:1])
    write_jsonl(tmp_path / "set" / "test.jsonl", SOLVED[1:])
    assert len(Demonstrator(base_model, "sage", None, 1000).dataset(str(tmp_path / "set"), "test", 100)) == 3


def test_a_dry_run_takes_a_models_recipe_and_writes_nothing(openrlhf_imports, base_model, flags, capsys):
    del flags["model.model_name_or_path"]
    warm_up([*to_argv(flags), "--recipe", "qwen2.5-math-7b", "--actor.model_name_or_path", base_model, "--dry-run"])
    printed = capsys.readouterr().out.splitlines()
    assert {f"--model.model_name_or_path {base_model}", "--data.max_len 4096"} <= set(printed)
    assert not flags["ckpt.output_dir"].exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sage.guide": "branch"}, "belongs to sage-train"),
        ({"data.apply_chat_template": True}, "Drop --data.apply_chat_template"),
        ({"data.output_key": "proof"}, "row 1: no 'proof' column"),
        ({"data.max_len": 20}, "Raise --data.max_len"),
        ({"train.batch_size": 8}, "Lower --train.batch_size"),
        ({"model.model_name_or_path": None}, "--model.model_name_or_path is required"),
    ],
)
def test_bad_input_is_refused(openrlhf_imports, flags, change, message):
    with pytest.raises(UserError, match=message):
        warm_up(to_argv(flags | change))
    assert not flags["ckpt.output_dir"].exists()


def test_a_model_is_not_overwritten(base_model, flags):
    with pytest.raises(UserError, match="holds a model already"):
        warm_up(to_argv(flags | {"ckpt.output_dir": base_model}))
