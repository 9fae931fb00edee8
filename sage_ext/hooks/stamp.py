"""What the controller knows about each sample and the actor does not."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from torch import Tensor

from eval_harness.sampling.seeds import sample_seed
from sage_ext.guides import Signals
from sage_ext.hooks.release import Options

STAMP = "sage/stamp"


@dataclass(frozen=True)
class Step:
    number: int = 0
    progress: float = 0.0
    on_policy: bool = False  # if so, the old log-probs are not computed: they are those of the training pass
    imitating: bool = False  # the samples are stored ones, and the loss is their negative log-likelihood


class Stamp(NamedTuple):
    """Rides in `experience.info`, so it follows its sample through shuffling and rebatching."""

    step: Step
    seed: int
    group_reward: float


def put_stamps(experience: Any, step: Step, group_rewards: Tensor, options: Options) -> None:
    # By prompt and place in the group, since the order in which groups finish is a race.
    experience.info[STAMP] = [
        Stamp(step, sample_seed(options.seed, str(step.number), prompt, place % options.samples_per_prompt), reward)
        for prompt, place, reward in zip(experience.prompts, experience.index, group_rewards.tolist(), strict=True)
    ]


def signals_of(
    experience: Any, stamps: list[Stamp], log_probs: Tensor, ref: Tensor, entropy: Tensor, teacher: Tensor | None
) -> Signals:
    return Signals(
        mask=experience.action_mask.bool(),
        log_probs=log_probs.detach(),
        ref_log_probs=ref,
        entropy=entropy,
        reward=experience.rewards.float()[:, None],
        group_reward=entropy.new_tensor([[stamp.group_reward] for stamp in stamps]),
        progress=stamps[0].step.progress,
        seeds=[stamp.seed for stamp in stamps],
        teacher_log_probs=teacher,
    )
