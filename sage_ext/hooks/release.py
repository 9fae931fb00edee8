"""Everything that differs between OpenRLHF releases, and what we need any release or fork to have."""

import ast
from argparse import Namespace
from dataclasses import dataclass, field, fields
from functools import reduce
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

from eval_harness.errors import UserError, require

TESTED = "0.9.10, 0.10.4 and 0.11.2"


def _flag(dotted: str, flat: str | None) -> Any:
    """An option's spelling from 0.10 on, and before."""
    return field(metadata={"dotted": dotted, "flat": flat})


@dataclass(frozen=True)
class Options:
    """The OpenRLHF options that we read, under one name whatever the release. None where a release lacks one."""

    dotted: bool
    model: str = _flag("actor.model_name_or_path", "pretrain")
    seed: int = _flag("train.seed", "seed")
    output_dir: str = _flag("ckpt.output_dir", "save_path")
    checkpoint_dir: str = _flag("ckpt.path", "ckpt_path")
    checkpoint_every: int = _flag("ckpt.save_steps", "save_steps")
    resume: bool = _flag("ckpt.load_enable", "load_checkpoint")
    wandb_key: str | None = _flag("logger.wandb.key", "use_wandb")

    beta: float = _flag("algo.kl.init_coef", "init_kl_coef")
    kl_is_loss: bool = _flag("algo.kl.use_loss", "use_kl_loss")
    kl_estimator: str = _flag("algo.kl.estimator", "kl_estimator")
    kl_target: float | None = _flag("algo.kl.target", "kl_target")
    kl_unbiased: bool | None = _flag("algo.kl.unbiased_gradient", None)
    advantage_estimator: str = _flag("algo.advantage.estimator", "advantage_estimator")
    entropy_coef: float | None = _flag("actor.entropy_coef", "entropy_loss_coef")
    aux_loss_coef: float = _flag("actor.aux_loss_coef", "aux_loss_coef")
    lr_scheduler: str = _flag("actor.lr_scheduler", "lr_scheduler")

    prompts_per_rollout: int = _flag("rollout.batch_size", "rollout_batch_size")
    samples_per_prompt: int = _flag("rollout.n_samples_per_prompt", "n_samples_per_prompt")
    samples_per_update: int = _flag("train.batch_size", "train_batch_size")
    train_micro_batch: int = _flag("train.micro_batch_size", "micro_train_batch_size")
    rollout_micro_batch: int = _flag("rollout.micro_batch_size", "micro_rollout_batch_size")
    epochs: int = _flag("train.max_epochs", "max_epochs")
    actor_frozen_until: int = _flag("critic.freezing_steps", "freezing_actor_steps")
    dynamic_batch: bool = _flag("train.dynamic_batch_enable", "use_dynamic_batch")

    dataset: str | None = _flag("data.prompt_dataset", "prompt_data")
    eval_dataset: str | None = _flag("eval.dataset", "eval_dataset")
    input_key: str = _flag("data.input_key", "input_key")
    label_key: str | None = _flag("data.label_key", "label_key")
    input_template: str | None = _flag("data.input_template", "input_template")
    chat_template: bool = _flag("data.apply_chat_template", "apply_chat_template")

    reward_url: Any = _flag("reward.remote_url", "remote_rm_url")
    reward_model: str | None = _flag("reward.model_name_or_path", "reward_pretrain")
    agent: str | None = _flag("train.agent_func_path", "agent_func_path")
    reward_clip: tuple[float, float] = _flag("reward.clip_range", "reward_clip_range")
    overlong_buffer: float | None = _flag("reward.overlong_buffer_len", "overlong_buffer_len")
    truncation_penalty: float | None = _flag("reward.stop_properly_penalty_coef", "stop_properly_penalty_coef")

    lora_rank: int = _flag("ds.lora.rank", "lora_rank")
    four_bit: bool = _flag("ds.load_in_4bit", "load_in_4bit")
    dtype: str = _flag("ds.param_dtype", "param_dtype")
    attention: str = _flag("ds.attn_implementation", "attn_implementation")
    deepcompile: bool = _flag("ds.deepcompile", "deepcompile")
    ring_size: int = _flag("ds.ring_attn_size", "ring_attn_size")
    tensor_parallel: int = _flag("ds.tensor_parallel_size", "ds_tensor_parallel_size")
    engines: int | None = _flag("vllm.num_engines", "vllm_num_engines")
    engine_tensor_parallel: int = _flag("vllm.tensor_parallel_size", "vllm_tensor_parallel_size")
    sync_backend: str = _flag("vllm.sync_backend", "vllm_sync_backend")
    sync_with_ray: bool = _flag("vllm.sync_with_ray", "vllm_sync_with_ray")
    actor_nodes: int = _flag("actor.num_nodes", "actor_num_nodes")
    actor_gpus: int = _flag("actor.num_gpus_per_node", "actor_num_gpus_per_node")
    ref_gpus: int = _flag("ref.num_gpus_per_node", "ref_num_gpus_per_node")
    critic_gpus: int = _flag("critic.num_gpus_per_node", "critic_num_gpus_per_node")
    reward_gpus: int = _flag("reward.num_gpus_per_node", "reward_num_gpus_per_node")

    @classmethod
    def of(cls, args: Any) -> Self:
        """`args` is what OpenRLHF's parser returns, or the nested form that its `train` takes."""
        values = flatten(args)
        style = "flat" if "zero_stage" in values else "dotted"
        return cls(style == "dotted", **{f.name: values.get(f.metadata[style]) for f in fields(cls)[1:]})  # type: ignore[arg-type]

    def name(self, option: str) -> str:
        """The option's flag in this release, without the dashes."""
        return self.__dataclass_fields__[option].metadata["dotted" if self.dotted else "flat"]

    def flag(self, option: str) -> str:
        return f"--{self.name(option)}"

    def spelled(self, **values: Any) -> dict[str, Any]:
        return {self.name(option): value for option, value in values.items()}

    def overwrite(self, args: Any, **values: Any) -> None:
        """Change nested `args` after OpenRLHF has checked them."""
        for name, value in self.spelled(**values).items():
            *groups, last = name.split(".")
            setattr(reduce(getattr, groups, args), last, value)

    @property
    def normalises_by_update(self) -> bool:
        """Whether a loss is a mean over the whole update. Before 0.10 it is a mean of the micro-batches' means."""
        return self.dotted

    @property
    def replicas(self) -> int:
        """The number of policy workers, or groups of them, that get different samples."""
        return max(self.actor_nodes * self.actor_gpus // (self.ring_size * self.tensor_parallel), 1)

    def splits_evenly(self, samples: int) -> bool:
        """If a rollout does not, OpenRLHF raises an error, or its ranks wait for each other for ever."""
        if self.replicas == 1 or self.dynamic_batch:
            return samples >= self.replicas
        return samples % (self.replicas * self.rollout_micro_batch) == 0

    def total_steps(self, updates: int) -> int:
        """The number of rollouts in a run for which OpenRLHF plans so many optimizer updates."""
        rollout = self.prompts_per_rollout * self.samples_per_prompt
        return max(-(-updates * self.samples_per_update // (self.epochs * rollout)), 1)


def flatten(args: Any, prefix: str = "") -> dict[str, Any]:
    values: dict[str, Any] = {}
    for name, value in vars(args).items():
        is_group = type(value) in (type(args), Namespace)
        values |= flatten(value, f"{prefix}{name}.") if is_group else {prefix + name: value}
    return values


# The names that the hooks replace or wrap, by the module that must define or import them.
SEAMS = {
    "cli/train_ppo_ray.py": "train PolicyModelActor ReferenceModelActor RayActorGroup get_strategy",
    "trainer/ray/ppo_actor.py": (
        "ActorPPOTrainer training_step ppo_train broadcast_to_vllm compute_approx_kl DataLoader "
        "PolicyModelActor init_model_from_pretrained"
    ),
    "trainer/ray/ppo_critic.py": "CriticPPOTrainer training_step get_llm_for_sequence_regression",
    "trainer/ppo_trainer.py": (
        "PPOTrainer RemoteExperienceMaker train_step init_checkpoint_states save_logs_and_checkpoints "
        "save_best_checkpoint"
    ),
    "trainer/ppo_trainer_async.py": "TrainingActor",
    "trainer/ppo_utils/experience_maker.py": (
        "make_experience _dispatch_forward _flatten_results compute_advantages_and_returns "
        "get_advantages_and_returns get_cumulative_returns"
    ),
    "models/ring_attn_utils.py": "unpad_and_slice_tensor gather_and_pad_tensor",
    "utils/agent.py": "SingleTurnAgentExecutor execute",
}


def installed_package() -> Path:
    spec = find_spec("openrlhf")
    if spec is None or not spec.submodule_search_locations:
        raise UserError(
            'OpenRLHF is not installed. For a cluster: pip install "openrlhf[vllm]==0.11.2". For --local, in the '
            'sage-rlvr checkout: pip install ".[local]" && pip install --no-deps openrlhf==0.11.2'
        )
    require("torch", "local")
    return Path(spec.submodule_search_locations[0])


def check_seams(package: Path) -> None:
    """Judge a release or a fork by its source, without importing it."""
    for file, needed in SEAMS.items():
        path = package / file
        nodes = ast.walk(ast.parse(path.read_bytes())) if path.exists() else ()
        present = {getattr(node, "asname", None) or getattr(node, "name", None) for node in nodes}
        if missing := [name for name in needed.split() if name not in present]:
            raise UserError(
                f"this OpenRLHF cannot be hooked: {path} has no {', '.join(missing)}. Releases {TESTED} are tested."
            )
