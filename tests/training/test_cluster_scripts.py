"""The commands that scripts/cluster/ would run, put to the parsers that would get them."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from ray.scripts.scripts import start as ray_start

from eval_harness.cli import report_command, run_command
from eval_harness.files import write_jsonl
from sage_ext import recipes
from sage_ext.train import plan
from sage_ext.warmup import warm_up
from tests.isolation import ROOT
from tests.sampling.support import save_tiny_model

SCRIPTS = ROOT / "scripts" / "cluster"
PROGRAMS = Path(sys.executable).parent
CONTEXTS = {"qwen2.5-math-7b": 4096, "qwen2.5-1.5b": 32768, "qwen2.5-3b": 32768, "r1-distill-qwen-7b": 131072}

pytestmark = pytest.mark.usefixtures("openrlhf_imports")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return save_tiny_model(tmp_path_factory.mktemp("a model"), max_position_embeddings=8192)


@pytest.fixture(scope="module")
def problems(tmp_path_factory):
    path = tmp_path_factory.mktemp("some data") / "solved problems.jsonl"
    write_jsonl(path, [{"problem": f"{n} + 0?", "solution": f"It is \\boxed{{{n}}}."} for n in range(8)])
    return str(path)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "my runs" / "run 1"


@pytest.fixture
def flags(model, problems):
    return ["--recipe", "grpo-branch", "--actor.model_name_or_path", model, "--data.prompt_dataset", problems]


def call(script, *arguments, programs=PROGRAMS, **variables):
    environment = {"PATH": os.pathsep.join([str(programs), str(PROGRAMS), os.environ["PATH"]]), **variables}
    return subprocess.run([SCRIPTS / script, *arguments], env=environment, capture_output=True, text=True, timeout=120)


def dry_run(script, *arguments, **variables):
    finished = call(script, *arguments, "--dry-run", **variables)
    assert finished.returncode == 0, finished.stderr
    return [shlex.split(line[2:]) for line in finished.stdout.splitlines() if line.startswith("+ ")]


def having(commands, *words):
    """What follows `words`, in each command that has them."""
    return [
        command[start + len(words) :]
        for command in commands
        for start in range(len(command))
        if tuple(command[start : start + len(words)]) == words
    ]


def finish(folder):
    folder.mkdir(parents=True)
    (folder / "tokenizer_config.json").touch()


def assert_fits(argv, nodes, gpus):
    """`sage-train` and OpenRLHF's parser accept the flags, and so would the checks that it makes once it has GPUs."""
    args = plan(argv).args
    assert args.train.colocate_all
    for group in (args.actor, args.ref, args.critic):
        assert (group.num_nodes, group.num_gpus_per_node) == (nodes, gpus)
    assert args.vllm.num_engines * args.vllm.tensor_parallel_size == nodes * gpus
    assert args.train.batch_size % (args.train.micro_batch_size * nodes * gpus) == 0
    return args


def test_shellcheck_is_content():
    subprocess.run([PROGRAMS / "shellcheck", "--external-sources", *SCRIPTS.glob("*.sh")], check=True)


@pytest.mark.parametrize("recipe", CONTEXTS)
def test_one_node_with_each_models_recipe(out, flags, recipe):
    [argv] = having(dry_run("one_node.sh", out, *flags, "--recipe", recipe), "sage-train")
    args = assert_fits(argv, 1, 8)
    assert args.ckpt.output_dir == str(out)
    assert args.rollout.max_new_tokens + 1024 <= args.data.max_len <= CONTEXTS[recipe]
    assert not out.parent.exists()


def test_a_ray_job_survives_rays_quoting(out, flags):
    commands = dry_run("ray_job.sh", out, *flags, RAY_ADDRESS="http://head:8265", NODES="2", GPUS="4")
    [argv] = having(commands, "--", "sage-train")
    assert shlex.split(subprocess.list2cmdline(argv)) == argv
    assert_fits(argv, 2, 4)


def test_a_ray_job_refuses_a_path_that_its_shell_would_change(out, flags):
    finished = call("ray_job.sh", out / "$HOME (2)", *flags, "--dry-run", RAY_ADDRESS="http://head:8265")
    assert finished.returncode == 2
    assert "would misread" in finished.stderr


def test_slurm_queues_itself_then_starts_ray_on_each_node(out, flags):
    flags += ["--rollout.batch_size", "3", "--train.batch_size", "24"]
    commands = dry_run("slurm.sh", out, *flags, NODES="3")

    [[job]] = having(commands, "--wrap")
    assert shlex.split(job) == [str(SCRIPTS / "slurm.sh"), str(out), *flags]
    head, others = (
        ray_start.make_context("ray", argv).params for argv in having(commands, "eval_harness.ray_cli", "start")
    )
    assert head["head"]
    assert others["block"]
    assert others["address"].endswith(f":{head['port']}")
    assert having(commands, "srun", "--nodes", "2")
    [argv] = having(commands, "sage-train")
    assert_fits(argv, 3, 8)


@pytest.mark.parametrize("script", ["one_node.sh", "ray_job.sh", "slurm.sh"])
def test_a_finished_run_is_skipped(out, flags, script):
    finish(out)
    assert dry_run(script, out, *flags) == []


@pytest.mark.parametrize("script", ["one_node.sh", "ray_job.sh", "slurm.sh", "paper.sh"])
def test_the_folder_is_required(script):
    finished = call(script, "--dry-run")
    assert finished.returncode == 2
    assert "usage:" in finished.stderr


def test_the_whole_paper(out, model, problems, tmp_path):
    recipe = tmp_path / "my model.yaml"
    recipe.write_text(f"extends: qwen2.5-math-7b\nactor.model_name_or_path: {model}")
    commands = dry_run("paper.sh", out, MODEL=str(recipe), SEEDS="1 2", PROBLEMS=problems, SOLUTIONS=problems)
    assert not out.exists()

    [argv] = having(commands, "--module", "sage_ext.warmup")
    warm_up(["--local_rank=0", *argv, "--dry-run"])
    out.mkdir(parents=True)
    (out / "warmup").symlink_to(model)

    trainings = having(commands, "sage-train")
    assert len(trainings) == 12 * 2
    for argv in trainings[:12]:
        args = assert_fits(argv, 1, 8)
        assert (args.actor.model_name_or_path, args.train.seed, args.data.max_len) == (str(out / "warmup"), 1, 4096)
    models = [str(out / "warmup"), *(rest[0] for rest in having(trainings, "--ckpt.output_dir"))]
    assert len(set(models)) == len(models)

    runs = [run_command.command.make_context("run", argv).params for argv in having(commands, "sage-eval", "run")]
    reports = having(commands, "sage-eval", "report")
    for suite, argv in zip(["paper", "kk"], reports, strict=True):
        sampled = {str(run["out"]): run["model"] for run in runs if run["tasks"] == (suite,)}
        assert list(sampled.values()) == models
        rows = [row.split("=") for row in report_command.command.make_context("report", argv).params["runs"]]
        assert rows[0][0] == "base"
        assert {folder for _, folder in rows} == set(sampled)
        assert all(Path(sampled[folder]).name[:-2] == method for method, folder in rows[1:])


def test_the_paper_downloads_its_problems_and_warms_up_only_a_base_model(out):
    commands = dry_run("paper.sh", out, MODEL="r1-distill-qwen-7b", METHODS="grpo", SEEDS="0")
    assert commands[1] == ["mv", commands[0][-1], having(commands, "--data.prompt_dataset")[0][0]]
    assert not having(commands, "sage_ext.warmup")
    start = recipes.load("r1-distill-qwen-7b")["actor.model_name_or_path"]
    assert having(commands, "--actor.model_name_or_path")[0][0] == start


def test_the_paper_stops_at_a_failure_then_skips_finished_work_and_refuses_other_settings(out, problems, tmp_path):
    for program, status in {"sage-train": 1, "sage-eval": 0}.items():
        (tmp_path / program).write_text(f"#!/bin/sh\nexit {status}")
        (tmp_path / program).chmod(0o755)
    study = {"METHODS": "grpo dapo", "SEEDS": "0", "PROBLEMS": problems}
    finish(out / "warmup")
    finish(out / "models" / "grpo-0")
    checkpoint = out / "models" / "dapo-0" / "checkpoints" / "_actor"
    checkpoint.mkdir(parents=True)

    assert call("paper.sh", out, programs=tmp_path, **study).returncode == 1
    assert checkpoint.exists()
    commands = dry_run("paper.sh", out, **study)
    assert not having(commands, "deepspeed")
    assert [rest[0] for rest in having(commands, "--ckpt.output_dir")] == [str(out / "models" / "dapo-0")]
    assert "other settings" in call("paper.sh", out, "--dry-run", "--actor.adam.lr", "1", **study).stderr
