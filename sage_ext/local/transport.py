"""How prompts and weights reach the local engine: in one batch, and through Ray instead of NCCL."""

from dataclasses import dataclass
from functools import cache
from types import SimpleNamespace
from typing import Any

import ray
from openrlhf.trainer.ppo_utils import samples_generator
from openrlhf.trainer.ppo_utils.samples_generator import SamplesGenerator
from openrlhf.trainer.ray.ppo_actor import ActorPPOTrainer
from torch import Tensor

from sage_ext.hooks.release import Options


@dataclass(frozen=True)
class _RayBroadcast:
    """Stands where the NCCL group between the first rank and the engines would."""

    engines: list[Any]

    def broadcast(self, weight: Tensor, **_: Any) -> None:
        copy = weight.to("cpu", copy=True)  # a view would bring its whole buffer
        ray.get([engine.__ray_call__.remote(_receive, copy) for engine in self.engines])


def _receive(engine: Any, weight: Tensor) -> None:
    engine.llm.receive(weight)


def _expect(engine: Any, samples: int) -> None:
    engine.llm.expect(samples)


@cache
def install() -> None:
    dispatch = SamplesGenerator._dispatch_prompts_to_vllm

    def dispatch_as_one_batch(self: Any, prompts: list[str], *args: Any, **options: Any) -> list[Any]:
        samples = len(prompts) * options.get("n_samples_per_prompt", Options.of(self.args).samples_per_prompt)
        ray.get(self.vllm_engines[0].__ray_call__.remote(_expect, samples))
        pending = dispatch(self, prompts, *args, **options)
        ray.wait(pending, num_returns=len(pending))
        return pending

    def connect(self: Any, _backend: str) -> None:
        self._model_update_group = _RayBroadcast(self.vllm_engines)

    SamplesGenerator._dispatch_prompts_to_vllm = dispatch_as_one_batch
    # Collected in the prompts' order, and not as they arrive, rollouts make a run repeatable.
    samples_generator.ray = SimpleNamespace(get=ray.get, wait=lambda pending, **_: (pending[:1], pending[1:]))
    ActorPPOTrainer._init_vllm_sync_group = connect
