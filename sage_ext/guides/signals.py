"""What a guide can see."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor


@dataclass(frozen=True)
class Signals:
    """One batch of responses. No tensor carries a gradient, and values off `mask` mean nothing."""

    mask: Tensor  # (batch, tokens), true on the response's tokens
    log_probs: Tensor  # (batch, tokens), the policy's
    ref_log_probs: Tensor  # (batch, tokens), the reference's
    entropy: Tensor  # (batch, tokens), the policy's, in nats at the rollout temperature
    reward: Tensor  # (batch, 1)
    group_reward: Tensor  # (batch, 1), the mean reward of the responses to the same prompt
    progress: float  # the share of the run's steps that are done
    seeds: Sequence[int]  # one for each response
    teacher_log_probs: Tensor | None = None  # (batch, tokens), for a guide with a field `teacher`

    def normal(self) -> Tensor:
        """Standard normal noise for each token."""
        return self._noise(torch.randn)

    def uniform(self) -> Tensor:
        """Noise on [0, 1) for each token."""
        return self._noise(torch.rand)

    @cached_property
    def _generators(self) -> list[torch.Generator]:
        return [torch.Generator().manual_seed(seed) for seed in self.seeds]

    def _noise(self, draw: Callable[..., Tensor]) -> Tensor:
        # Each response has its own generator, so its noise is the same on every rank and under any padding or batching.
        lengths = self.mask.sum(dim=1).tolist()
        values = torch.cat([draw(length, generator=g) for length, g in zip(lengths, self._generators, strict=True)])
        return torch.zeros_like(self.log_probs).masked_scatter(self.mask, values.to(self.log_probs))
