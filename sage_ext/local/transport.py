"""How prompts and weights reach the local engine: in batches, and through Ray instead of NCCL."""

import pickle
from dataclasses import dataclass
from functools import cache, lru_cache
from types import SimpleNamespace
from typing import Any

import ray
from openrlhf.trainer.ppo_utils import samples_generator
from openrlhf.trainer.ppo_utils.samples_generator import SamplesGenerator
from openrlhf.trainer.ray.ppo_actor import ActorPPOTrainer
from torch import Tensor

from sage_ext.hooks.release import Options

PARCEL_BYTES = 2**27


class _Courier:
    """Stands where the first rank's handle on the engine, and its NCCL group, would. Sends many weights in a call."""

    def __init__(self, engine: Any) -> None:
        self._engine, self.reset_prefix_cache = engine, engine.reset_prefix_cache
        self.update_weight = SimpleNamespace(remote=self._announce)
        self._parcel: dict[str, Any] = {}
        self._done = ray.put(None)

    def _announce(self, name: str, *, empty_cache: bool, **_: Any) -> Any:
        self._name, self._is_last = name, empty_cache
        return self._done

    def broadcast(self, weight: Tensor, **_: Any) -> None:
        self._parcel[self._name] = weight.float().numpy(force=True).copy()  # ZeRO-3 is about to free the weight
        if self._is_last or sum(array.nbytes for array in self._parcel.values()) > PARCEL_BYTES:
            ray.get(self._engine.__ray_call__.remote(_load, self._parcel))
            self._parcel = {}


@dataclass(frozen=True)
class _UnpickledOnce:
    """Arrives as the pickled object. OpenRLHF sends its tokenizer with each prompt, and one is slow to rebuild."""

    pickled: bytes

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self.pickled,)


@lru_cache(maxsize=1)
def _unpickle(pickled: bytes) -> Any:
    return pickle.loads(pickled)


def _load(engine: Any, weights: dict[str, Any]) -> None:
    engine.llm.load(weights)


def _expect(engine: Any, samples: int) -> None:
    engine.llm.expect(samples)


@cache
def install() -> None:
    dispatch = SamplesGenerator._dispatch_prompts_to_vllm

    def dispatch_as_one_batch(self: Any, prompts: list[str], *args: Any, **options: Any) -> list[Any]:
        if not isinstance(self.tokenizer, _UnpickledOnce):
            self.tokenizer = _UnpickledOnce(ray.cloudpickle.dumps(self.tokenizer))
        samples = len(prompts) * options.get("n_samples_per_prompt", Options.of(self.args).samples_per_prompt)
        ray.get(self.vllm_engines[0].__ray_call__.remote(_expect, samples))
        pending = dispatch(self, prompts, *args, **options)
        ray.wait(pending, num_returns=len(pending))
        return pending

    def connect(self: Any, _backend: str) -> None:
        self._model_update_group = _Courier(self.vllm_engines[0])
        self.vllm_engines = [self._model_update_group]

    SamplesGenerator._dispatch_prompts_to_vllm = dispatch_as_one_batch
    # Collected in the prompts' order, and not as they arrive, rollouts make a run repeatable.
    samples_generator.ray = SimpleNamespace(get=ray.get, wait=lambda pending, **_: (pending[:1], pending[1:]))
    ActorPPOTrainer._init_vllm_sync_group = connect
