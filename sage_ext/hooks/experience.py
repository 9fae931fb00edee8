"""OpenRLHF's experience maker, with the guide in the reward and our advantages."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import ray
import torch
from openrlhf.models.utils import masked_mean
from openrlhf.trainer.ppo_utils.experience_maker import RemoteExperienceMaker
from torch import Tensor

from eval_harness.errors import UserError
from sage_ext.hooks.release import Options
from sage_ext.hooks.stamp import STAMP, Step, put_stamps, signals_of
from sage_ext.objectives import advantages, returns
from sage_ext.settings import Settings


class GuidedExperienceMaker(RemoteExperienceMaker):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.settings: Settings = self.args.sage
        self.options = Options.of(self.args)
        self.guide = self.settings.build_guide()
        self._copies = self.options.ring_size * self.options.tensor_parallel  # workers that hold the same samples
        # The controller sets `step` before each batch, and reads the other two after it.
        self.step = Step()
        self.metrics: dict[str, float] = {}
        self.mean_log_probs: list[float] = []

    def _dispatch_forward(self, group: Any, *args: Any, **batches: Any) -> Any:
        if self.step.imitating or (self.step.on_policy and group is self.actor_model_group):
            blanks = [torch.zeros(mask.shape) for mask in batches["action_mask"]]
            return ray.put([blanks])
        return super()._dispatch_forward(group, *args, **batches)

    def make_experience(self, *args: Any) -> list[Any]:
        experiences = super().make_experience(*args)
        rewards = self._grouped_rewards(experiences)
        group_rewards = _ungrouped(rewards.mean(dim=1, keepdim=True).expand_as(rewards), experiences)
        for experience, group_reward in zip(experiences, group_rewards, strict=True):
            put_stamps(experience, self.step, group_reward, self.options)
        self._teacher_log_probs = self._ask_teacher(experiences)
        if self.step.imitating:
            return experiences
        if self.guide is not None and not self.options.kl_is_loss:
            self._reshape_reward_kl(experiences)
        means = [masked_mean(each.action_log_probs, each.action_mask, dim=1) for each in experiences]
        self.mean_log_probs = _in_rollout_order(means, experiences).tolist()
        return experiences

    def compute_advantages_and_returns(self, experiences: list[Any]) -> list[Any]:
        if self.step.imitating:
            for experience in experiences:  # at a ratio of 1, an advantage of 1 has the log-likelihood's gradient
                experience.advantages = experience.action_mask.float()
        elif self.settings.advantage == "stock":
            super().compute_advantages_and_returns(experiences)
        else:
            self._compute_own_advantages(experiences)
        for experience, teacher in zip(experiences, self._teacher_log_probs, strict=True):
            experience.kl = teacher  # the one per-token field that the actor is sent and does not read
        return experiences

    def _compute_own_advantages(self, experiences: list[Any]) -> None:
        rewards = self._grouped_rewards(experiences)
        if not ((rewards == 0) | (rewards == 1)).all():
            raise UserError(f"--sage.advantage {self.settings.advantage} needs rewards of 0 or 1, and got others.")
        by_name: dict[str, Callable[[Tensor], Tensor]] = {
            "bnpo": advantages.bnpo,
            "maxrl": advantages.maxrl,
            "pass-at-k": partial(advantages.pass_at_k, k=self.settings.advantage_k or 1),
        }
        advantage = by_name[self.settings.advantage]

        # Handed over as rewards: dr_grpo subtracts the group's mean, which is 0 already.
        for experience, values in zip(experiences, _ungrouped(advantage(rewards), experiences), strict=True):
            experience.rewards = values
        super().compute_advantages_and_returns(experiences)
        deviations = _ungrouped(rewards.std(dim=1, keepdim=True).expand_as(rewards), experiences)
        for experience, own, deviation in zip(experiences, _ungrouped(rewards, experiences), deviations, strict=True):
            experience.rewards = own
            experience.info.update(reward=own, group_reward_std=deviation)

    def _ask_teacher(self, experiences: list[Any]) -> list[Tensor | None]:
        if not self.settings.teacher or self.step.imitating:
            return [None] * len(experiences)
        fields = ("sequences", "action_mask", "attention_mask")
        batches = {name: [getattr(experience, name) for experience in experiences] for name in fields}
        answers = self.initial_model_group.async_run_method_batch("teacher_forward", **batches)
        return self._flatten_results(answers, self._copies)

    def get_cumulative_returns(self, rewards: Tensor, action_mask: Tensor, gamma: float) -> Tensor:
        if self.settings.stock:
            return super().get_cumulative_returns(rewards, action_mask, gamma)
        return returns.discounted_returns(rewards * action_mask, gamma)

    def get_advantages_and_returns(
        self, values: Tensor, rewards: Tensor, action_mask: Tensor, gamma: float, lambd: float
    ) -> tuple[Tensor, Tensor]:
        if self.settings.stock:
            return super().get_advantages_and_returns(values, rewards, action_mask, gamma, lambd)
        estimate = returns.gae(rewards * action_mask, values * action_mask, gamma, lambd)
        return estimate, estimate + values * action_mask

    def _reshape_reward_kl(self, experiences: list[Any]) -> None:
        """k1 against q * ref is k1 - log q. `info["kl"]`, which is logged and adapts beta, stays the true KL."""
        assert self.guide is not None
        entropies = self._flatten_results(self.actor_model_group.async_run_method("take_entropies"), self._copies)
        logged = defaultdict(list)
        for experience, entropy, teacher in zip(experiences, entropies, self._teacher_log_probs, strict=True):
            log_probs, true = experience.action_log_probs, experience.kl
            signals = signals_of(experience, experience.info[STAMP], log_probs, log_probs - true, entropy, teacher)
            log_q, guide_values = self.guide.log_q(signals)
            experience.kl = true - log_q
            for name, values in (guide_values | {"true_kl": true, "shaped_kl": experience.kl}).items():
                logged[f"sage/{name}"].append(values[signals.mask])
        self.metrics = {name: torch.cat(values).float().mean().item() for name, values in logged.items()}

    def _grouped_rewards(self, experiences: list[Any]) -> Tensor:
        """(prompts, rollouts)."""
        rewards = _in_rollout_order([experience.rewards for experience in experiences], experiences)
        return rewards.float().view(-1, self.options.samples_per_prompt)


def _in_rollout_order(values: list[Tensor], experiences: Sequence[Any]) -> Tensor:
    """Dynamic batching reorders samples; `index` has their places in the rollout."""
    places = torch.tensor([index for experience in experiences for index in experience.index])
    return torch.cat(values)[places.argsort()]


def _ungrouped(values: Tensor, experiences: Sequence[Any]) -> list[Tensor]:
    return [values.flatten()[experience.index] for experience in experiences]
