"""What the controller knows about each sample and the actor does not."""

from dataclasses import dataclass, fields
from typing import Any, Self

import torch
from torch import Tensor

from eval_harness.sampling.seeds import sample_seed
from sage_ext.guides import Signals
from sage_ext.hooks.release import Options


@dataclass(frozen=True)
class Step:
    number: int = 0
    progress: float = 0.0
    on_policy: bool = False  # if so, the old log-probs are not computed: they are those of the training pass
    imitating: bool = False  # the samples are stored ones, and the loss is their negative log-likelihood


@dataclass(frozen=True)
class Stamp:
    """Tensors (batch,) that ride in `experience.info`, so they follow a sample through shuffling and rebatching."""

    seed: Tensor
    progress: Tensor
    group_reward: Tensor
    on_policy: Tensor
    imitating: Tensor

    @classmethod
    def new(cls, step: Step, options: Options, experience: Any, group_reward: Tensor) -> Self:
        # By prompt and place in the group, since the order in which groups finish is a race.
        samples = zip(experience.prompts, experience.index, strict=True)
        seeds = torch.tensor(
            [
                sample_seed(options.seed, str(step.number), prompt, i % options.samples_per_prompt)
                for prompt, i in samples
            ]
        )
        progress = torch.full(seeds.shape, step.progress, dtype=torch.float64)
        return cls(
            seeds, progress, group_reward, *(torch.full(seeds.shape, x) for x in (step.on_policy, step.imitating))
        )

    def put_on(self, experience: Any) -> None:
        experience.info.update({f"sage/{name}": value for name, value in vars(self).items()})

    @classmethod
    def take_from(cls, experience: Any) -> Self:
        """Removes the entries, which OpenRLHF would otherwise log."""
        return cls(*(torch.stack(list(experience.info.pop(f"sage/{field.name}"))) for field in fields(cls)))

    def signals(
        self, experience: Any, log_probs: Tensor, ref_log_probs: Tensor, entropy: Tensor, teacher: Tensor | None
    ) -> Signals:
        return Signals(
            mask=experience.action_mask.bool(),
            log_probs=log_probs.detach(),
            ref_log_probs=ref_log_probs,
            entropy=entropy,
            reward=experience.rewards.float()[:, None],
            group_reward=self.group_reward[:, None],
            progress=self.progress[0].item(),
            seeds=self.seed.tolist(),
            teacher_log_probs=teacher,
        )
