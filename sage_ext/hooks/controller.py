"""A mixin for the worker that drives a run, in OpenRLHF's synchronous and asynchronous modes alike."""

from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest import mock

import ray
from openrlhf.trainer import ppo_trainer
from openrlhf.trainer.ppo_utils.experience import Experience
from openrlhf.utils.logging_utils import init_logger

from eval_harness.errors import UserError
from sage_ext.hooks.experience import GuidedExperienceMaker
from sage_ext.hooks.release import TESTED, Options
from sage_ext.hooks.rollouts import install_executor
from sage_ext.hooks.stamp import Step
from sage_ext.hooks.workers import Worker
from sage_ext.objectives.sps import SpsBuffer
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
        self._sps: SpsBuffer[Any] | None = SpsBuffer(self.args.sage.sps) if self.args.sage.sps else None
        self._guide_has_acted = False

    def init_checkpoint_states(self) -> dict[str, Any]:
        """The first call after every worker has loaded its model, and before any rollout."""
        self._confirm_hooks()
        ray.get([engine.__ray_call__.remote(install_executor, self.args.sage_rollouts) for engine in self.vllm_engines])
        states = self.stock.init_checkpoint_states()
        if self._sps and "sage_sps" in states:
            self._sps.restore(states["sage_sps"])
        return states

    def train_step(self, rollout_samples: list[Any], global_step: int) -> tuple[dict[str, Any], int]:
        if not self._options.splits_evenly(len(rollout_samples)):
            logger.warning(f"sage: skipped an episode's last {len(rollout_samples)} samples, too few for every rank")
            return {"sage/skipped_samples": len(rollout_samples)}, global_step + 1
        maker = self.experience_maker
        # After one short rollout, DeepSpeed's updates fall in the middle of the later ones.
        self._on_policy &= len(rollout_samples) == self._options.samples_per_update
        maker.step = Step(global_step, global_step / self._total_steps, self._on_policy)
        status, next_step = self.stock.train_step(rollout_samples, global_step)
        status |= maker.metrics
        if maker.guide is not None and "policy_loss" in status:
            self._check_guide(status)
        if self._sps and "policy_loss" in status:
            status["sage/sps_batches"] = self._imitate(self._sps, rollout_samples, status["sage/entropy"])
        return status, next_step

    def save_logs_and_checkpoints(self, global_step: int, logs: dict[str, Any], states: dict[str, Any]) -> None:
        self._record(global_step, logs)
        if self._sps:
            states["sage_sps"] = self._sps.state()
        self.stock.save_logs_and_checkpoints(global_step, logs, states)

    def save_best_checkpoint(self, eval_metrics: dict[str, Any], global_step: int, *args: Any) -> None:
        """Called after each evaluation, whether or not it was the best."""
        self._record(global_step, eval_metrics)
        self.stock.save_best_checkpoint(eval_metrics, global_step, *args)

    def _record(self, step: int, logs: dict[str, Any]) -> None:
        numbers = {name: value for name, value in logs.items() if isinstance(value, int | float)}
        self._folder.add_metrics({"step": step, "total_steps": self._total_steps, **numbers})

    def _imitate(self, buffer: SpsBuffer[Any], rollouts: list[Any], entropy: float) -> int:
        """Store a step's rollouts and, if a phase is due, train on stored ones. Gives the number of batches."""
        maker, options = self.experience_maker, self._options
        stored = (vars(rollout) for rollout in rollouts)  # as plain fields, which a checkpoint can hold
        buffer.add(stored, maker.mean_log_probs, (rollout.rewards.item() for rollout in rollouts))
        batches = buffer.batches_due(entropy, options.prompts_per_rollout * options.samples_per_prompt)
        maker.step = replace(maker.step, on_policy=True, imitating=True)
        for batch in batches:
            self.stock.train_step([Experience(**fields) for fields in batch], maker.step.number)
        return len(batches)

    def _confirm_hooks(self) -> None:
        confirmations = ray.get(self.actor_model_group.async_run_method("confirm_hook"))
        options = self._options
        if None in confirmations or not isinstance(self.experience_maker, GuidedExperienceMaker):
            raise UserError(f"the hooks did not reach every worker of this OpenRLHF. Releases {TESTED} are tested.")
        if not confirmations[0].planned_updates:
            raise UserError(f"the data give fewer samples than {options.flag('samples_per_update')}, so no update.")
        self._total_steps = options.total_steps(confirmations[0].planned_updates)
        self._on_policy = (
            not (self.args.sage.stock or self._sps or confirmations[0].has_dropout)
            and options.epochs == 1
            and options.actor_frozen_until < 0  # a frozen actor saves up its rollouts
            and (options.kl_is_loss or options.beta <= 0)
            and options.prompts_per_rollout * options.samples_per_prompt == options.samples_per_update
        )
        for each in confirmations:
            savings = ", ".join(each.savings + ["no old-log-prob pass"] * self._on_policy) or "none"
            logger.info(
                f"sage: hook live on rank {each.rank}, node {each.node}: guide {each.guide}; savings: {savings}"
            )

    def _check_guide(self, status: dict[str, Any]) -> None:
        if "sage/q_active" not in status:
            raise UserError(f"a step ran without the guide in this OpenRLHF. Releases {TESTED} are tested.")
        self._guide_has_acted |= status["sage/q_active"] > 0
        if not self._guide_has_acted:
            logger.warning("sage: q has been 1 on every token so far, so this run is still the same as with no guide")
