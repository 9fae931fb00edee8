"""What the controller knows about each sample and the actor does not."""

from dataclasses import dataclass, fields
from typing import Any, Self

import torch
from torch import Tensor

from eval_harness.sampling.seeds import sample_seed
from sage_ext.guides import Signals


@dataclass(frozen=True)
class Stamp:
    """Tensors (batch,) that ride in `experience.info`, so they follow a sample through shuffling and rebatching."""

    seed: Tensor
    progress: Tensor
    group_reward: Tensor
    on_policy: Tensor  # if so, the old log-probs were not computed: they are those of the training pass

    @classmethod
    def new(
        cls, run_seed: int, step: int, total_steps: int, indices: list[int], group_reward: Tensor, on_policy: bool
    ) -> Self:
        seeds = torch.tensor([sample_seed(run_seed, "guide", str(step), index) for index in indices])
        progress = torch.full(seeds.shape, step / total_steps, dtype=torch.float64)
        return cls(seeds, progress, group_reward, torch.full(seeds.shape, on_policy))

    def put_on(self, experience: Any) -> None:
        experience.info.update({f"sage/{name}": value for name, value in vars(self).items()})

    @classmethod
    def take_from(cls, experience: Any) -> Self:
        """Removes the entries, which OpenRLHF would otherwise log."""
        return cls(*(torch.stack(list(experience.info.pop(f"sage/{field.name}"))) for field in fields(cls)))

    def signals(self, experience: Any, log_probs: Tensor, ref_log_probs: Tensor, entropy: Tensor) -> Signals:
        return Signals(
            mask=experience.action_mask.bool(),
            log_probs=log_probs.detach(),
            ref_log_probs=ref_log_probs,
            entropy=entropy,
            reward=experience.rewards.float()[:, None],
            group_reward=self.group_reward[:, None],
            progress=self.progress[0].item(),
            seeds=self.seed.tolist(),
        )
