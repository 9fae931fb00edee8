import json
import shutil
from pathlib import Path

import pytest

from eval_harness.cli.run_command import command
from eval_harness.errors import UserError
from eval_harness.plugins import load_object
from eval_harness.report import compare
from eval_harness.runner import evaluate, provenance
from eval_harness.runner.options import RunOptions
from eval_harness.sampling.settings import BackendSettings, SamplingSettings
from eval_harness.store import Run
from tests.runner.support import PROBLEMS, command_line, contents, sage_eval, snapshot, write_problems
from tests.sampling.support import R1_TEMPLATE, save_tiny_model


def pass_at(run, k):
    table = compare([run.path], ks=[k], patterns=False).table()
    return table.query("metric == 'pass@k' and k == @k")["value"].iloc[0]


def test_the_command_stores_every_sample_with_its_own_seed(options, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-not-for-files")
    result = sage_eval(*command_line(options))
    assert result.exit_code == 0
    assert "40/40 samples" in result.stderr and "tokens/s" in result.stderr and "left" in result.stderr

    samples = contents(Run.open(options["out"]))
    assert [(s.problem_id, s.index) for s in samples] == sorted((p["id"], i) for p in PROBLEMS for i in range(8))
    assert len(set(server.seeds)) == len(server.seeds) == 40
    assert all(str(sample.seed) in sample.response for sample in samples)
    assert server.headers["Authorization"] == "Bearer sk-not-for-files"
    report = sage_eval("report", options["out"], "--html", options["out"] / "page.html")
    written = [file.read_bytes() for file in options["out"].rglob("*") if file.is_file()]
    assert report.exit_code == 0
    assert not any(b"sk-not" in content for content in [*written, result.output.encode(), report.output.encode()])


def test_a_finished_run_draws_nothing_and_a_larger_n_draws_only_the_rest(options, server, tmp_path):
    evaluate(**options)
    before = snapshot(options["out"])
    evaluate(**options | {"concurrency": 2, "timeout": 5})
    assert snapshot(options["out"]) == before

    extended = evaluate(**options | {"n": 12})
    assert len(server.seeds) == 5 * 12
    assert extended.manifest.n == 12
    assert contents(extended) == contents(evaluate(**options | {"n": 12, "out": tmp_path / "at once"}))


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"temperature": 1.0}, "temperature: 0.6, not 1.0"),
        ({"max_tokens": 9, "seed": 3}, "seed: 0, not 3; max_tokens: None, not 9"),
        ({"model": "other"}, "model: stand-in, not other"),
        ({"prompt": "qwen-math"}, "prompt: r1, not qwen-math"),
        ({"stop": ["END"]}, "stop: (), not ('END',)"),
        ({"context_length": 99}, "context_length: None, not 99"),
        ({"n": 4}, "n: 8, not 4"),
        ({"stop_after_correct": 2}, "stop_after_correct: None, not 2"),
        ({"shard": "0/2"}, "shard: None, not 0/2"),
        ({"limit": 3}, "the number of problems: 5, not 3"),
    ],
)
def test_changed_settings_are_refused_by_name(options, change, named):
    evaluate(**options)
    before = snapshot(options["out"])
    with pytest.raises(UserError) as refusal:
        evaluate(**options | {"n": 16} | change)
    assert named in str(refusal.value)
    assert snapshot(options["out"]) == before


@pytest.mark.parametrize(
    ("edit", "named"), [({"answer": "2"}, "gold of sums p0: '1', not '2'"), ({"problem": "?"}, "problem of sums p0")]
)
def test_an_edited_problems_file_is_refused(options, edit, named):
    evaluate(**options)
    write_problems(Path(options["tasks"][0]), [PROBLEMS[0] | edit, *PROBLEMS[1:]])
    with pytest.raises(UserError, match=named):
        evaluate(**options)


def test_a_run_lists_every_library_version_that_drew_its_samples(options, monkeypatch):
    for n, version in enumerate(["0.19", "0.22", "0.22"], 1):
        monkeypatch.setattr(provenance, "library_versions", lambda version=version: {"vllm": version})
        run = evaluate(**options | {"n": n})
    assert run.manifest.versions == {"vllm": "0.19, 0.22"}


def test_an_edited_preset_is_refused(options, tmp_path):
    source = tmp_path / "preset.py"
    source.write_text("from eval_harness.tasks.prompts import Preset\nmine = Preset('', 'Quick: {problem}')")
    evaluate(**options, prompt=f"{source}:mine")
    source.write_text(source.read_text().replace("Quick", "Slow"))
    load_object.cache_clear()
    with pytest.raises(UserError, match="the text of the prompts"):
        evaluate(**options, prompt=f"{source}:mine")


def test_a_checkpoint_may_move_but_its_weights_may_not_change(options, tmp_path):
    answers = ["Hm.</think>\\boxed{1}", "So \\boxed{1}"]
    model = save_tiny_model(tmp_path / "model", chat_template=R1_TEMPLATE, answers=answers)
    options |= {"model": model, "backend": "hf", "base_url": None, "max_tokens": 4}
    run = evaluate(**options)
    assert run.manifest.reasoning_open
    assert {sample.response for sample in run.samples()} == set(answers)

    options["model"] = shutil.move(model, tmp_path / "moved")
    (tmp_path / "moved" / "results.json").write_text("{}")
    assert len(contents(evaluate(**options | {"n": 9}))) == 45

    weights = tmp_path / "moved" / "model.safetensors"
    content = bytearray(weights.read_bytes())
    content[len(content) // 2] ^= 1
    weights.write_bytes(content)
    with pytest.raises(UserError, match="the model's files"):
        evaluate(**options | {"n": 10})


def test_the_digest_of_an_adapter_covers_its_base(tmp_path):
    base, adapter = tmp_path / "base", tmp_path / "adapter"
    base.mkdir(), adapter.mkdir()
    (adapter / "adapter_config.json").write_text(json.dumps({"base_model_name_or_path": str(base)}))
    digests = set()
    for weights in ("old", "new"):
        (base / "model.safetensors").write_text(weights)
        digests.add(provenance.weights_digest(str(adapter)))
    assert len(digests) == 2
    assert provenance.weights_digest("org/a", str(adapter)) != provenance.weights_digest("org/b", str(adapter))


def test_early_stopping_gives_the_full_runs_pass_at_n_and_extends(options, server, tmp_path):
    full = evaluate(**options | {"n": 64, "out": tmp_path / "full"})
    server.seeds.clear()
    evaluate(**options | {"n": 32}, stop_after_correct=2)
    stopped = evaluate(**options | {"n": 64}, stop_after_correct=2)

    assert set(stopped.samples()) < set(full.samples())
    assert len(server.seeds) == len(contents(stopped)) < 5 * 64 / 2
    assert sum(sample.problem_id == "p0" for sample in stopped.samples()) == 64
    assert pass_at(stopped, 64) == pass_at(full, 64) == pytest.approx(0.8)


def test_a_problem_stopped_by_a_verdict_that_does_not_repeat_is_sampled_on(options, tmp_path):
    source = tmp_path / "fickle.py"
    source.write_text("verdicts = iter([True])\ndef verify(gold, response): return next(verdicts, False)")
    run = evaluate(**options | {"concurrency": 1}, limit=1, stop_after_correct=1, verifier=f"{source}:verify")
    assert run.verdicts()["verdict"].tolist() == ["wrong"] * 8


def test_a_verifier_is_found_from_another_directory(options, tmp_path, monkeypatch):
    (tmp_path / "check.py").write_text("def verify(gold, response): return True")
    monkeypatch.chdir(tmp_path)
    run = evaluate(**options, verifier="check.py:verify")
    monkeypatch.chdir(run.path)
    monkeypatch.setenv("SAGE_TRUST_VERIFIER", "1")
    shutil.rmtree("derived")
    assert set(Run.open(".").verdicts()["verdict"]) == {"correct"}


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"temprature": 1}, "Did you mean temperature"),
        ({"n": 0}, "n cannot be 0"),
        ({"n": 10**9}, "65536"),
        ({"top_p": 95}, "top_p cannot be 95"),
        ({"temperature": float("nan")}, "temperature cannot be nan"),
        ({"temperature": 0}, "greedy"),
        ({"shard": "2/2"}, "i from 0 to N-1"),
        ({"tasks": [","]}, "tasks cannot be"),
        ({"verifier": "missing.py:verify"}, "cannot load"),
        ({"prompt": "r2"}, "not a prompt preset"),
    ],
)
def test_bad_options_are_named_before_anything_is_written(options, change, named):
    with pytest.raises(UserError, match=named):
        evaluate(**options | change)
    assert not options["out"].exists()


def test_a_comma_in_a_files_name_separates_nothing(tmp_path):
    file = write_problems(tmp_path / "easy, hard.jsonl", PROBLEMS)
    asked = RunOptions.from_flat({"model": "m", "n": 1, "tasks": ["aime24, amc23", file, f"mine={file}"]})
    assert asked.tasks == ("aime24", "amc23", file, f"mine={file}")


def test_the_command_has_every_option_with_the_same_default():
    required = {"model": "m", "tasks": ("t",), "n": 1}
    flags = command.make_context("run", ["--model=m", "--tasks=t", "-n1", "--out=o"]).params
    del flags["out"]
    fields = RunOptions.model_fields | SamplingSettings.model_fields | BackendSettings.model_fields
    assert flags.keys() == fields.keys() - {"sampling", "source", "progress"}
    assert RunOptions.from_flat(flags) == RunOptions.from_flat(required)


def test_engine_arguments_keep_their_types():
    pairs = ["enforce-eager=True", "gpu_memory_utilization=0.8", "quantization=fp8", 'hf_overrides={"a": 1}']
    arguments = ["--model=m", "--tasks=t", "-n1", "--out=o", *(f"--engine-arg={pair}" for pair in pairs)]
    assert command.make_context("run", arguments).params["engine_args"] == {
        "enforce_eager": True,
        "gpu_memory_utilization": 0.8,
        "quantization": "fp8",
        "hf_overrides": {"a": 1},
    }
