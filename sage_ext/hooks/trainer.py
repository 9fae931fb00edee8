"""OpenRLHF's actor trainer, with the gradient of its KL loss taken against the reshaped anchor."""

from collections.abc import Callable
from functools import partial
from typing import Any
from unittest import mock

from openrlhf.models.utils import compute_approx_kl, masked_mean
from openrlhf.trainer.ray import ppo_actor
from openrlhf.trainer.ray.ppo_actor import ActorPPOTrainer
from torch import Tensor, nn
from torch.utils.data import DataLoader

from eval_harness.errors import UserError
from sage_ext.hooks import lora
from sage_ext.hooks.dynamic_batches import announce_update
from sage_ext.hooks.release import Options
from sage_ext.hooks.scorer import Scorer
from sage_ext.hooks.stamp import STAMP, Stamp, Step, signals_of
from sage_ext.objectives.kl import forward_kl, per_sequence_weights
from sage_ext.settings import Settings


class GuidedTrainer(ActorPPOTrainer):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.settings: Settings = self.args.sage
        self.options = Options.of(self.args)
        self.guide = self.settings.build_guide()
        if self.options.lora_rank:
            lora.check_mergeable(self.actor.model.module)
        self.scorer = Scorer(self.actor, self.options, self.strategy.ring_attn_group, stock=self.settings.stock)
        self.scorer.keeps_entropy = True
        self._reshapes_kl = (
            self.options.kl_is_loss
            and self.options.beta > 0
            and (self.guide is not None or self.settings.kl_term != "stock" or self.settings.kl_average != "token")
        )

    def ppo_train(self, *args: Any, **kwargs: Any) -> Any:
        # In a rollout that makes one update the order is irrelevant, and unshuffled neighbours share their prompt.
        one_update = all(sample.info[STAMP].step.on_policy for sample in self.replay_buffer.items)
        # Not so with an adaptive beta, as the `kl` that it reads depends a little on the split into micro-batches.
        order_is_free = one_update and self.options.normalises_by_update and not self.options.kl_target
        in_order = order_is_free and self.scorer.shares_prefixes
        with mock.patch.object(ppo_actor, "DataLoader", _unshuffled if in_order else DataLoader):
            return super().ppo_train(*args, **kwargs)

    def training_step(self, experience: Any, kl_ctl: float, step: int, *args: Any, **kwargs: Any) -> Any:
        announce_update(self.actor.model, self.replay_buffer, step)
        stamps = experience.info.pop(STAMP)  # or OpenRLHF would try to log them
        reshaping, self._kl_was_reshaped = self._reshapes_kl, False
        if stamps[0].step.imitating:
            reshaping, kl_ctl = False, 0.0
            for group in self.actor_optim.param_groups:  # the scheduler restores it after the update
                group["lr"] = self.args.sage.sps.lr or group["lr"]
        before_loss = partial(self._before_loss, experience, stamps[0].step)
        kl = partial(self._kl, experience, stamps) if reshaping else compute_approx_kl
        with (
            self.actor_loss_fn.register_forward_pre_hook(before_loss, with_kwargs=True),
            mock.patch.object(ppo_actor, "compute_approx_kl", kl),
        ):
            status = super().training_step(experience, kl_ctl, step, *args, **kwargs)
        if reshaping and not self._kl_was_reshaped:
            raise UserError("this OpenRLHF computes its KL loss without compute_approx_kl, so it cannot be reshaped.")
        return status

    def broadcast_to_vllm(self) -> None:
        send: Callable[[], None] = super().broadcast_to_vllm
        if not self.options.lora_rank:
            send()
            return
        for layer in lora.merged_layers(self.actor.model.module):
            with mock.patch.object(self, "actor", lora.as_actor(layer)):
                send()

    def _before_loss(
        self, experience: Any, step: Step, _loss: nn.Module, inputs: tuple[Tensor, ...], totals: dict[str, Any]
    ) -> None:
        mask = experience.action_mask
        if step.on_policy:
            experience.action_log_probs.copy_(inputs[0].detach())
        if step.imitating and experience.rollout_log_probs is not None:
            experience.rollout_log_probs.copy_(inputs[0].detach())  # imitation takes no importance weights
        experience.info["sage/entropy"] = masked_mean(self.scorer.entropy, mask)
        if self.options.normalises_by_update:
            self._tokens_per_sequence = totals["batch_num_tokens"] / totals["global_batch_size"]
        else:
            self._tokens_per_sequence = mask.sum() / len(mask)

    def _kl(
        self, experience: Any, stamps: list[Stamp], log_probs: Tensor, ref_log_probs: Tensor, **estimator: Any
    ) -> Tensor:
        """Has the value of the true KL, which OpenRLHF logs and adapts beta by, and the gradient of the shaped one."""
        anchor, logged = ref_log_probs, {}
        if self.guide is not None:
            signals = signals_of(
                experience, stamps, log_probs, ref_log_probs, self.scorer.entropy, teacher=experience.kl
            )
            log_q, logged = self.guide.log_q(signals)
            anchor = ref_log_probs + log_q

        true = compute_approx_kl(log_probs.detach(), ref_log_probs, **estimator)
        if self.settings.kl_term == "forward":
            shaped = forward_kl(log_probs, anchor)
        else:
            shaped = compute_approx_kl(log_probs, anchor, **estimator)
        for name, values in (logged | {"true_kl": true, "shaped_kl": shaped.detach()}).items():
            experience.info[f"sage/{name}"] = masked_mean(values, experience.action_mask)

        if self.settings.kl_average == "sequence":
            shaped = shaped * per_sequence_weights(experience.action_mask, self._tokens_per_sequence)
        self._kl_was_reshaped = True
        return true + (shaped - shaped.detach())


def _unshuffled(samples: Any, *, shuffle: bool, **options: Any) -> DataLoader:
    return DataLoader(samples, **options)
