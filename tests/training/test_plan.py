"""The command line: what it resolves to, and what it refuses before anything starts."""

import json
import shlex
import subprocess
import sys

import pyarrow.parquet as pq
import pytest

from eval_harness.errors import UserError
from eval_harness.sampling.tokenization import encode, load_tokenizer
from eval_harness.tasks.problems import load_problems
from eval_harness.tasks.prompts import get_preset
from sage_ext import recipes, train
from sage_ext.settings import GUIDES, Settings
from tests.sampling import support as sampling
from tests.training.support import write_problems

K3 = "--algo.kl.use_loss --algo.kl.estimator k3"


@pytest.fixture
def argv(tiny_model, tmp_path):
    needed = ["--actor.model_name_or_path", str(tiny_model), "--vllm.num_engines", "1"]
    needed += ["--data.prompt_dataset", str(write_problems(tmp_path / "my problems.jsonl"))]
    needed += ["--ckpt.output_dir", str(tmp_path / "out"), "--ckpt.path", str(tmp_path / "checkpoints")]
    return lambda line="": [*needed, *shlex.split(line)]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--sage.guide branch --algo.kl.init_coef 0", "Set --algo.kl.init_coef above 0"),
        ("--sage.guide branch --algo.kl.use_loss --algo.kl.estimator k2", "Use --algo.kl.estimator k3"),
        ("--sage.guide random --algo.kl.use_loss", "cannot act on k1 as a loss"),
        ("--sage.guide random --algo.kl.estimator k3", "either sign"),
        ("--recipe grpo-no-kl --sage.guide token", "without a KL penalty"),
        (
            "--sage.guide tests.training.own_guides:Neutral --algo.kl.use_loss --algo.kl.estimator k2",
            "declare depends_on",
        ),
        ("--sage.guide branch --sage.gama 1", "Did you mean --sage.gamma"),
        ("--sage.gamma 1", "unknown with --sage.guide none"),
        ("--sage.guide token --sage.tau 1", "unknown with --sage.guide token"),
        ("--sage.guide brunch", "no guide 'brunch'"),
        ("--sage.guide os:getcwd", "must be a subclass"),
        ("--sage.guide branch --sage.gamma 0", "--sage.gamma: Input should be greater than 0"),
        ("--sage.guide branch --sage.gamma", "--sage.gamma needs a value"),
        ("--sage.guide branch --sage.q_max 1", "--sage.q_max"),
        ("--sage.guide token --sage.alpha 0 --sage.sigma 0", "q is always 1"),
        ("--sage.guide token --sage.alpha 0.1:0.3", "must not rise"),
        ("--sage.guide teacher", "--sage.teacher: Field required"),
        ("--sage.kl_average sequence", "applies to the KL loss"),
        ("--recipe bnpo --algo.advantage.estimator group_norm", "would rescale"),
        ("--recipe pass-at-k --sage.advantage_k 8", "must be below"),
        ("--recipe sps --actor.lr_scheduler cosine", "constant"),
        ("--recipe grpo --ds.load_in_4bit", "cannot be merged"),
        ("--recipe gpro", "neither a recipe nor a file"),
        ("--train.batch_sise 4", "unrecognized arguments: --train.batch_sise"),
        ("--algo.advantage.estimator rloo", "requires n_samples_per_prompt > 1"),
        ("--recipe grpo --actor.num_nodes 2", "multiple of 16"),
        ("--recipe grpo --actor.num_gpus_per_node 6 --train.batch_size 6", "cannot be split evenly"),
        ("--data.input_key problem", "Add --data.label_key"),
        ("--sage.prompt raw --data.label_key answer", "both say how to read"),
        ("--sage.verifier os:getcwd --reward.remote_url r.py", "Drop one"),
        ("--local --ds.ring_attn_size 2", "must be 1"),
    ],
)
def test_refusals(argv, tmp_path, line, message):
    with pytest.raises(UserError, match=message):
        train.train(argv(line))
    assert not (tmp_path / "out").exists()


def test_a_teacher_with_another_tokenizer_is_refused(argv, tmp_path):
    teacher = sampling.save_tiny_model(tmp_path / "teacher")
    with pytest.raises(UserError, match="another tokenizer"):
        train.plan(argv(f"--sage.guide teacher --sage.teacher {teacher}"))


def test_the_user_wins_over_recipes_and_can_drop_a_switch(argv, tmp_path):
    (tmp_path / "mine.yaml").write_bytes(
        b"\xef\xbb\xbfextends: grpo-branch\r\nsage:\r\n  gamma: 0.5\r\nalgo.advantage.is_correction_level: off\r\n"
    )
    line = "--sage.tau=2 --algo.kl.use_loss=false --sage.kl_average=false --algo.kl.estimator k1 --sage.prompt raw"
    args = train.plan(argv(f"--actor.adam.lr 0.5 --recipe {tmp_path}/mine.yaml {line}")).args
    assert (args.actor.adam.lr, args.algo.kl.use_loss, args.algo.kl.init_coef) == (0.5, False, 0.05)
    assert args.sage.guide_options == {"gamma": 0.5, "tau": 2, "q_min": 0.6, "q_max": 1.4}


@pytest.mark.parametrize("recipe", [path.stem for path in recipes.FOLDER.glob("*.yaml") if "sft" not in path.stem])
def test_a_dry_run_of_each_recipe_writes_nothing_and_shows_no_key(argv, tmp_path, capsys, recipe):
    train.train(argv(f"--dry-run --recipe {recipe} --sage.prompt raw --logger.wandb.key s3cret"))
    printed = capsys.readouterr().out
    assert "--ds.lora.rank 8\n" in printed
    assert "s3cret" not in printed
    assert not (tmp_path / "out").exists()


def test_the_record_has_the_settings_and_no_key(argv, tmp_path):
    train.plan(argv(f"--sage.guide branch {K3} --sage.prompt raw --logger.wandb.key s3cret")).write_files()
    text = (tmp_path / "out/sage/run.json").read_text()
    record = json.loads(text)
    assert "s3cret" not in text
    assert (record["sage"]["gamma"], record["openrlhf"]["algo.kl.estimator"]) == (0.3, "k3")


@pytest.mark.parametrize(("template", "preset"), [(None, "base"), (sampling.R1_TEMPLATE, "r1")])
def test_training_sees_the_tokens_that_evaluation_sees(argv, tmp_path, template, preset):
    model = sampling.save_tiny_model(tmp_path / "model", chat_template=template)
    train.plan(argv(f"--actor.model_name_or_path {model}")).write_files()
    tokenizer, problem = load_tokenizer(model), load_problems(tmp_path / "my problems.jsonl")[0]
    text = pq.read_table(tmp_path / "out/sage/train-0.parquet")["input"][0].as_py()
    ids = tokenizer.encode(text, add_special_tokens=False)  # as OpenRLHF does
    assert ids == encode(tokenizer, get_preset(preset).prompt(problem))
    assert ids.count(tokenizer.bos_token_id) == 1


def test_another_runs_model_and_checkpoints_are_left_alone(argv, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/config.json").touch()
    with pytest.raises(UserError, match="holds a model already"):
        train.plan(argv())
    (tmp_path / "checkpoints/_actor").mkdir(parents=True)
    (tmp_path / "checkpoints/_actor/latest").write_text("global_step20")
    with pytest.raises(UserError, match=r"Add --ckpt\.load_enable"):
        train.plan(argv())


def test_help_names_every_flag(capsys):
    with pytest.raises(SystemExit):
        train.train(["--help"])
    printed = capsys.readouterr().out
    for guide in GUIDES:
        assert all(f"--sage.{name}" in printed for name in Settings(guide=guide).guide_class().model_fields)


def test_the_loggers_key_works_and_is_not_printed(argv):
    args = train.plan(argv("--logger.wandb.key s3cret")).args
    assert args.logger.wandb.key == "s3cret"
    assert "s3cret" not in str(args)


def test_a_recipe_that_gives_a_flag_twice_is_refused(tmp_path):
    (tmp_path / "twice.yaml").write_text("sage.guide: branch\nsage.tau: 1\nsage.guide: none\n")
    with pytest.raises(UserError, match=r"(?s)sage.guide is given twice.*line 3"):
        recipes.load(str(tmp_path / "twice.yaml"))


@pytest.mark.parametrize("missing", [["torch"], ["torch", "openrlhf"]])
@pytest.mark.parametrize("command", ["sage_ext.train --local", "sage_ext.study run quickstart --out x"])
def test_a_missing_package_gives_the_line_that_installs_it(command, missing):
    module, *words = command.split()
    hidden = f"import runpy, sys; sys.modules.update(dict.fromkeys({missing}))"
    code = f"{hidden}; runpy.run_module({module!r}, run_name='__main__')"
    finished = subprocess.run([sys.executable, "-c", code, *words], capture_output=True, text=True)
    assert finished.returncode == 2
    assert 'pip install ".[local]"' in finished.stderr
