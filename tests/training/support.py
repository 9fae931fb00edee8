"""Runs of the real trainer on a tiny model. With the scripted agent, every run sees one known batch."""

import json
import subprocess
import sys
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import torch
from safetensors.torch import load_file
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

from sage_ext.command_line import to_argv
from sage_ext.hooks.release import Options, installed_package
from sage_ext.hooks.script import Script
from sage_ext.local.fork_server import ADDRESS
from sage_ext.run_folder import RunFolder
from tests.training.batch import PROMPTS, ROLLOUTS, WORDS

HERE = Path(__file__).parent
SAMPLES = len(PROMPTS) * ROLLOUTS
LEARNING_RATE = 0.3
# With eps = 1 Adam's step follows the gradient smoothly, instead of magnifying rounding errors in its small entries.
ONE_BATCH = {
    "data.max_len": 32,
    "rollout.max_new_tokens": 8,
    "rollout.batch_size": len(PROMPTS),
    "rollout.n_samples_per_prompt": ROLLOUTS,
    "rollout.micro_batch_size": 4,
    "train.batch_size": SAMPLES,
    "train.micro_batch_size": 4,
    "train.num_episodes": 3,
    "actor.adam.lr": LEARNING_RATE,
    "actor.adam.eps": 1,
    "actor.adam.weight_decay": 0,
    "actor.lr_scheduler": "constant",
    "ds.lora.rank": 0,
    "sage.prompt": "raw",
}
SCRIPTED = {"train.agent_func_path": HERE / "scripted_agent.py"}
SAMPLED = {"sage.verifier": "tests.training.batch:has_even_length"}
GRPO = {"algo.advantage.estimator": "group_norm"}
KL_LOSS = {"algo.kl.init_coef": 0.5, "algo.kl.use_loss": True, "algo.kl.estimator": "k3"}
KL_REWARD = {"algo.kl.init_coef": 0.5, "algo.kl.estimator": "k1"}


def save_tiny_model(folder, seed=0, **shape):
    vocabulary = {word: number for number, word in enumerate(WORDS)}
    torch.manual_seed(seed)
    config = LlamaConfig(
        vocab_size=len(WORDS), hidden_size=32, intermediate_size=64, num_hidden_layers=2, num_attention_heads=4,
        num_key_value_heads=2, tie_word_embeddings=True, initializer_range=0.25, max_position_embeddings=64,
        pad_token_id=0, eos_token_id=1, bos_token_id=None,
    )  # fmt: skip
    config.update(shape)
    LlamaForCausalLM(config).save_pretrained(folder)
    words = Tokenizer(models.WordLevel(vocabulary, unk_token="<pad>"))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    PreTrainedTokenizerFast(tokenizer_object=words, pad_token="<pad>", eos_token="<eos>").save_pretrained(folder)
    return folder


@dataclass
class Finished:
    folder: Path
    status: int
    console: str

    @property
    def log(self):
        return (RunFolder(self.folder).path / "train.log").read_text()

    @property
    def weights(self):
        return load_file(next(self.folder.glob("*model.safetensors")))

    def series(self, name):
        return [row[name] for row in RunFolder(self.folder).metrics() if name in row]


@dataclass
class Trainer:
    """`trainer(flags, ...)` runs `sage-train --local` to its end, with later flags overriding earlier ones."""

    python: list[str]
    environment: dict[str, str]
    model: Path
    problems: Path
    new_folder: object

    def as_a_user(self):
        """Without the tests' shared fork server, so that a command owns all its processes."""
        environment = {name: value for name, value in self.environment.items() if name != ADDRESS}
        return replace(self, python=[sys.executable], environment=environment)

    def argv(self, *flags, out):
        merged = {"actor.model_name_or_path": self.model, "data.prompt_dataset": self.problems, **ONE_BATCH}
        merged |= {"ckpt.output_dir": out, "ckpt.path": out / "checkpoints"}
        for more in flags:
            merged |= more
        return ["--local", *to_argv(merged)]

    def start(self, argv, *, entry=("-m", "sage_ext.train"), environment=None):
        return subprocess.Popen(
            [*self.python, *map(str, entry), *argv],
            env=self.environment | (environment or {}),
            cwd=HERE.parents[1],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def __call__(self, *flags, out=None, check=True, **how):
        out = out or self.new_folder("run")
        process = self.start(self.argv(*flags, out=out), **how)
        try:
            console, _ = process.communicate(timeout=300)
        finally:
            process.kill()
        assert not (check and process.returncode), console
        return Finished(out, process.returncode, console)


def write_problems(path):
    path.write_text("".join(json.dumps({"problem": prompt, "answer": "1"}) + "\n" for prompt in PROMPTS))
    return path


def distance(weights, others):
    names = set(weights) - {"lm_head.weight"}  # tied, so not every file has it
    return sum((weights[name] - others[name]).square().sum() for name in names).sqrt().item()


def assert_same_update(weights, expected, model_folder):
    """The two are apart by under a thousandth of the way that they came from the start."""
    travelled = distance(weights, load_file(model_folder / "model.safetensors"))
    assert travelled > 0.01
    assert distance(weights, expected) < 1e-3 * travelled


@cache
def _script():
    return Script(installed_package() / "cli" / "train_ppo_ray.py")


def resolved_args(flags):
    """What OpenRLHF's own parser and checks make of `flags`."""
    return _script().resolve(to_argv({"vllm.num_engines": 1, "reward.remote_url": "none", **flags}))


def parsed_options(flags):
    return Options.of(resolved_args(flags))
