"""`python -m sage_ext.warmup`: OpenRLHF's SFT trainer, to teach a base model the form of answer that RL rewards."""

import os
import shlex
from argparse import ArgumentParser
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from unittest import mock

from eval_harness.errors import UserError, command_exit_codes
from sage_ext import command_line
from sage_ext.hooks.release import Options, flatten, installed_package
from sage_ext.hooks.script import Script
from sage_ext.run_folder import RunFolder

if TYPE_CHECKING:
    from sage_ext.demonstrations import Demonstrator

DESCRIPTION = "Fine-tune on worked solutions. Every flag but --sage.prompt goes to OpenRLHF's train_sft."
OWN_FORMATS = ("data.input_key", "data.input_template", "data.apply_chat_template", "model.pretrain_mode_enable")


@dataclass(frozen=True)
class Warmup:
    """Everything that a warm-up needs, checked, with nothing started and nothing written."""

    script: Script
    local: bool
    argv: list[str]  # OpenRLHF's
    args: Any  # what its `train` takes
    demonstrator: "Demonstrator"
    datasets: dict[str, Any]  # by the value of the flag that names each

    @classmethod
    def of(cls, command: command_line.CommandLine) -> Self:
        script = Script(installed_package() / "cli" / "train_sft.py")
        if not Options.of(script.parse([])).dotted:
            raise UserError("the warm-up needs OpenRLHF 0.10 or later.")
        argv = _for_sft(command.openrlhf_argv)
        _check(command.sage_flags, given=vars(script.parse(argv)), defaults=vars(script.parse([])))

        from sage_ext.demonstrations import Demonstrator  # takes seconds, which --help should not wait for

        args = script.resolve(argv)
        data, preset = args.data, command.sage_flags.get("prompt") or None
        demonstrator = Demonstrator(args.model.model_name_or_path, preset, data.output_key, data.max_len)
        datasets = {data.dataset: demonstrator.dataset(data.dataset, data.dataset_split, data.max_samples)}
        if len(datasets[data.dataset]) < args.train.batch_size:
            raise UserError("fewer solutions were kept than one update takes. Lower --train.batch_size.")
        if args.eval.dataset:
            datasets[args.eval.dataset] = demonstrator.dataset(args.eval.dataset, args.eval.split, data.max_samples)
        data.output_key, data.input_template = "output", None
        return cls(script, command.local, argv, args, demonstrator, datasets)

    def described(self) -> list[str]:
        """The resolved flags, fit to be shown."""
        key = self.args.logger.wandb.key
        words = ["--sage.prompt", self.demonstrator.preset_name, *self.argv]
        return [word.replace(key, "***") if key else word for word in words]

    def run(self) -> None:
        args, folder = self.args, RunFolder(Path(self.args.ckpt.output_dir))
        is_first_rank = os.environ.get("RANK", "0") == "0"
        if is_first_rank:
            folder.create()
            flags = {name: value for name, value in flatten(args).items() if name != "logger.wandb.key"}
            folder.record({"prompt": self.demonstrator.preset_name}, flags)
        if args.ds.lora.rank:
            args.ckpt.output_dir = str(folder.path / "adapter")

        with _on_this_machine(args) if self.local else nullcontext():
            script = self.script.load()
            script["get_tokenizer"] = lambda *_, **__: self.demonstrator.tokenizer
            script["blending_datasets"] = lambda source, *_, **__: self.datasets[source]
            script["SFTDataset"] = partial(script["SFTDataset"], num_processors=None)  # or 8 processes for each rank
            script["train"](args)
        if args.ds.lora.rank and is_first_rank:
            self._save_merged(args.ckpt.output_dir, folder.output_dir)

    def _save_merged(self, adapter: str, output_dir: Path) -> None:
        """RL starts from whole weights: vLLM loads them, and they are the reference."""
        from peft import PeftModel
        from transformers import AutoModelForCausalLM

        base = AutoModelForCausalLM.from_pretrained(self.args.model.model_name_or_path, trust_remote_code=True)
        PeftModel.from_pretrained(base, adapter, torch_device="cpu").merge_and_unload().save_pretrained(output_dir)
        self.demonstrator.tokenizer.save_pretrained(output_dir)


def _for_sft(argv: Sequence[str]) -> list[str]:
    """A model's recipe is written for RL. Take its model and context, and leave its rollouts."""
    for_rl = ArgumentParser(add_help=False, allow_abbrev=False)
    for_rl.add_argument("--actor.model_name_or_path", dest="model")
    for_rl.add_argument("--rollout.max_new_tokens")
    known, rest = for_rl.parse_known_args(argv)
    return command_line.to_argv({"model.model_name_or_path": known.model}) + rest


def _check(sage_flags: dict[str, Any], given: dict[str, Any], defaults: dict[str, Any]) -> None:
    for name in sage_flags.keys() - {"prompt"}:
        raise UserError(f"--sage.{name} belongs to sage-train. The warm-up takes only --sage.prompt.")
    for name in ("model.model_name_or_path", "data.dataset"):
        if not given[name]:
            raise UserError(f"--{name} is required.")
    for name in (*OWN_FORMATS, "data.dataset_probs"):
        if given[name] != defaults[name]:
            raise UserError(f"the warm-up formats one data set by --sage.prompt. Drop --{name}, or use train_sft.")
    if RunFolder(Path(given["ckpt.output_dir"])).holds_model:
        raise UserError(
            f"{given['ckpt.output_dir']} holds a model already. Choose another --ckpt.output_dir, or delete it."
        )


@contextmanager
def _on_this_machine(args: Any) -> Iterator[None]:
    import torch

    from sage_ext.local.session import local_imports

    if "flash" in args.ds.attn_implementation:
        args.ds.attn_implementation = "sdpa"
    if not torch.cuda.is_available():
        args.ds.param_dtype = "fp32"
    one_rank = {"RANK": "0", "LOCAL_RANK": "0", "WORLD_SIZE": "1", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": "0"}
    with local_imports(), mock.patch.dict(os.environ, one_rank):
        from sage_ext.local.strategy import local_strategy

        with local_strategy():
            yield


def warm_up(argv: Sequence[str] | None = None) -> None:
    """Do what `python -m sage_ext.warmup` does with these flags."""
    command = command_line.parse(command_line.parser("python -m sage_ext.warmup", DESCRIPTION), argv)
    warmup = Warmup.of(command)
    if command.dry_run:
        print(shlex.join(warmup.described()).replace(" --", "\n--"))
    else:
        warmup.run()


if __name__ == "__main__":
    with command_exit_codes():
        warm_up()
