"""Swaps our subclasses into OpenRLHF's training script.

Ray sends actor classes to workers by value, so patching their methods here would be lost without a word. What does
arrive is a name rebound before the export, and a mixin that the worker can import.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from unittest import mock

import ray
from openrlhf.trainer import ppo_trainer, ppo_trainer_async
from openrlhf.trainer.ray import ppo_actor, ppo_critic

from sage_ext.hooks.controller import Controller
from sage_ext.hooks.critic import CriticTrainer, load_critic
from sage_ext.hooks.release import Options
from sage_ext.hooks.trainer import GuidedTrainer
from sage_ext.hooks.workers import AdapterOffReference, Policy, Reference


@contextmanager
def attached(script: dict[str, Any], args: Any) -> Iterator[None]:
    """Within the block, `script["train"](args)` trains with `args.sage`."""
    policy, reference = _mix(Policy, script["PolicyModelActor"]), _mix(Reference, script["ReferenceModelActor"])
    names = {"PolicyModelActor": policy, "ReferenceModelActor": reference}
    if Options.of(args).lora_rank and not (args.sage.stock or args.sage.teacher):
        names["RayActorGroup"] = _without_reference_workers(script["RayActorGroup"], policy, reference)
    with (
        mock.patch.dict(script, names),
        mock.patch.object(ppo_actor, "ActorPPOTrainer", GuidedTrainer),
        mock.patch.multiple(ppo_critic, CriticPPOTrainer=CriticTrainer, get_llm_for_sequence_regression=load_critic),
        mock.patch.object(ppo_trainer, "PPOTrainer", _mix(Controller, ppo_trainer.PPOTrainer)),
        mock.patch.object(ppo_trainer_async, "TrainingActor", _mix(Controller, ppo_trainer_async.TrainingActor)),
    ):
        yield


def _mix(mixin: type, actor_class: Any) -> Any:
    stock = actor_class.__ray_actor_class__
    return ray.remote(type(stock.__name__, (mixin, stock), {"__module__": __name__}))


def _without_reference_workers(start_group: Callable[..., Any], policy: Any, reference: Any) -> Callable[..., Any]:
    groups: dict[Any, Any] = {}

    def start(nodes: int, gpus_per_node: int, worker_class: Any, **placement: Any) -> Any:
        if worker_class is reference:
            return AdapterOffReference(groups[policy])
        groups[worker_class] = start_group(nodes, gpus_per_node, worker_class, **placement)
        return groups[worker_class]

    return start
