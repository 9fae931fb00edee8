"""`sage-train --local` with OpenRLHF's own update. It sends no weights to the engine, which under LoRA would fail."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest import mock

from sage_ext.train import main


@contextmanager
def without_weight_sync(*_: Any) -> Iterator[None]:
    from openrlhf.trainer.ray import ppo_actor

    skipped = dict.fromkeys(["_init_vllm_sync_group", "broadcast_to_vllm"], lambda *_: None)
    trainer = type("ActorPPOTrainer", (ppo_actor.ActorPPOTrainer,), skipped)
    with mock.patch.object(ppo_actor, "ActorPPOTrainer", trainer):
        yield


with mock.patch("sage_ext.launch._hooks", without_weight_sync):
    main()
