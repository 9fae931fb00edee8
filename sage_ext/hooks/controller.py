"""A mixin for the worker that drives a run, in OpenRLHF's synchronous and asynchronous modes alike."""

from pathlib import Path
from typing import Any
from unittest import mock

import ray
from openrlhf.trainer import ppo_trainer
from openrlhf.utils.logging_utils import init_logger

from eval_harness.errors import UserError
from sage_ext.hooks.experience import GuidedExperienceMaker
from sage_ext.hooks.release import TESTED, Options
from sage_ext.hooks.rollouts import install_executor
from sage_ext.hooks.workers import Worker
from sage_ext.run_folder import RunFolder

logger = init_logger(__name__)


class Controller(Worker):
    args: Any
    actor_model_group: Any
    experience_maker: GuidedExperienceMaker
    vllm_engines: list[Any]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        with mock.patch.object(ppo_trainer, "RemoteExperienceMaker", GuidedExperienceMaker):
            super().__init__(*args, **kwargs)
        self._options = Options.of(self.args)
        self._folder = RunFolder(Path(self._options.output_dir))
        self._guide_has_acted = False

    def init_checkpoint_states(self) -> dict[str, Any]:
        """The first call after every worker has loaded its model, and before any rollout."""
        self._confirm_hooks()
        ray.get([engine.__ray_call__.remote(install_executor, self.args.sage_rollouts) for engine in self.vllm_engines])
        return self.stock.init_checkpoint_states()

    def train_step(self, rollout_samples: list[Any], global_step: int) -> tuple[dict[str, Any], int]:
        maker = self.experience_maker
        maker.step = global_step
        # After one short rollout, DeepSpeed's updates fall in the middle of the later ones.
        maker.on_policy &= len(rollout_samples) == self._options.samples_per_update
        status, next_step = self.stock.train_step(rollout_samples, global_step)
        status |= maker.metrics
        if maker.guide is not None and "policy_loss" in status:
            self._check_guide(status)
        return status, next_step

    def save_logs_and_checkpoints(self, global_step: int, logs_dict: dict[str, Any], *args: Any) -> None:
        numbers = {name: value for name, value in logs_dict.items() if isinstance(value, int | float)}
        self._folder.add_metrics({"step": global_step, "total_steps": self.experience_maker.total_steps, **numbers})
        self.stock.save_logs_and_checkpoints(global_step, logs_dict, *args)

    def _confirm_hooks(self) -> None:
        confirmations = ray.get(self.actor_model_group.async_run_method("confirm_hook"))
        maker, options = self.experience_maker, self._options
        if None in confirmations or not isinstance(maker, GuidedExperienceMaker):
            raise UserError(f"the hooks did not reach every worker of this OpenRLHF. Releases {TESTED} are tested.")
        maker.total_steps = options.total_steps(confirmations[0].planned_updates)
        maker.on_policy = (
            not (self.args.sage.stock or confirmations[0].has_dropout)
            and options.epochs == 1
            and (options.kl_is_loss or options.beta <= 0)
            and options.prompts_per_rollout * options.samples_per_prompt == options.samples_per_update
        )
        for each in confirmations:
            savings = ", ".join(each.savings + ["no old-log-prob pass"] * maker.on_policy) or "none"
            logger.info(
                f"sage: hook live on rank {each.rank}, node {each.node}: guide {each.guide}; savings: {savings}"
            )

    def _check_guide(self, status: dict[str, Any]) -> None:
        if "sage/q_active" not in status:
            raise UserError(f"a step ran without the guide in this OpenRLHF. Releases {TESTED} are tested.")
        self._guide_has_acted |= status["sage/q_active"] > 0
        if not self._guide_has_acted:
            logger.warning("sage: q has been 1 on every token so far, so this run is still the same as with no guide")
