"""Mixins for OpenRLHF's policy and reference workers."""

from dataclasses import dataclass
from typing import Any
from unittest import mock

import ray
from torch import Tensor

from sage_ext.hooks.release import Options
from sage_ext.hooks.scorer import Scorer
from sage_ext.hooks.trainer import GuidedTrainer


@dataclass(frozen=True)
class Confirmation:
    """A policy worker's answer to whether the hook is live."""

    rank: int
    node: str
    guide: str
    planned_updates: int
    has_dropout: bool
    savings: list[str]


class Worker:
    """What the mixins use of the class that they are mixed into."""

    strategy: Any
    _rank: int

    @property
    def stock(self) -> Any:
        return super()


class Policy(Worker):
    actor: Any
    trainer: Any
    max_steps: int

    def init_model_from_pretrained(self, *args: Any, **kwargs: Any) -> None:
        self.stock.init_model_from_pretrained(*args, **kwargs)
        self._entropies: list[Tensor] = []

    def confirm_hook(self) -> Confirmation | None:
        if not isinstance(self.trainer, GuidedTrainer):
            return None
        scorer = self.trainer.scorer
        savings = {"fused head": scorer.fused_head, "shared prefixes": scorer.shares_prefixes}
        return Confirmation(
            rank=self._rank,
            node=ray.get_runtime_context().get_node_id()[:8],
            guide=type(self.trainer.guide).__name__ if self.trainer.guide else "none",
            planned_updates=self.max_steps,
            has_dropout=scorer.has_dropout,
            savings=[name for name, used in savings.items() if used],
        )

    def forward(self, *args: Any, **kwargs: Any) -> Tensor:
        log_probs = self.stock.forward(*args, **kwargs)
        if self.trainer.guide is not None and not self.trainer.options.kl_is_loss:
            self._entropies.append(self.trainer.scorer.entropy.cpu())
        return log_probs

    def take_entropies(self) -> list[Tensor]:
        """Those of the forward passes since the last call: KL in the reward is the controller's to compute."""
        entropies, self._entropies = self._entropies, []
        return entropies

    def reference_forward(self, *args: Any, **kwargs: Any) -> Tensor:
        with self.actor.model.module.disable_adapter():
            return self.stock.forward(*args, **kwargs)


class Reference(Worker):
    model: Any

    def init_model_from_pretrained(self, strategy: Any, pretrain: str) -> None:
        if strategy.args.sage.teacher:
            self._teacher = self._load(strategy, strategy.args.sage.teacher)
        self._load(strategy, pretrain)

    def teacher_forward(self, *args: Any, **kwargs: Any) -> Tensor:
        with mock.patch.object(self, "model", self._teacher):
            return self.stock.forward(*args, **kwargs)

    def _load(self, strategy: Any, model: str) -> Any:
        self.stock.init_model_from_pretrained(strategy, model)
        Scorer(self.model, Options.of(strategy.args), strategy.ring_attn_group, stock=strategy.args.sage.stock)
        return self.model


@dataclass(frozen=True)
class AdapterOffReference:
    """Stands where the reference workers would: under LoRA, the reference is the policy without its adapter."""

    policy_group: Any

    def async_init_model_from_pretrained(self, *args: Any) -> list[Any]:
        return []

    def async_run_method(self, method_name: str) -> list[Any]:
        return self.policy_group.async_run_method(method_name)

    def async_run_method_batch(self, method_name: str, **batches: Any) -> list[Any]:
        return self.policy_group.async_run_method_batch(f"reference_{method_name}", **batches)
