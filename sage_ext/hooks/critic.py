"""OpenRLHF's critic, mended for LoRA and for dynamic batches."""

from functools import partial
from typing import Any
from unittest import mock

from openrlhf.models import model as critics
from openrlhf.trainer.ray.ppo_critic import CriticPPOTrainer
from peft import LoraConfig

from sage_ext.hooks.dynamic_batches import announce_update


def load_critic(*args: Any, value_head_prefix: str, **kwargs: Any) -> Any:
    """With a value head that trains. Under LoRA it would stay as it was drawn."""
    with mock.patch.object(critics, "LoraConfig", partial(LoraConfig, modules_to_save=[value_head_prefix])):
        return critics.get_llm_for_sequence_regression(*args, value_head_prefix=value_head_prefix, **kwargs)


class CriticTrainer(CriticPPOTrainer):
    def training_step(self, experience: Any, step: int, *args: Any) -> Any:
        announce_update(self.critic, self.replay_buffer, step)
        return super().training_step(experience, step, *args)
