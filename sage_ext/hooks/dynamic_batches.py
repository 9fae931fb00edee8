"""Keeps every micro-batch's gradient under OpenRLHF's dynamic batches.

OpenRLHF tells DeepSpeed that each micro-batch is a whole update, and delays the optimizer's step itself. On ZeRO-2,
DeepSpeed 0.19.6 then overwrites the gradient with each backward pass, and only the last micro-batch is trained on.
"""

from typing import Any


def announce_update(engine: Any, replay_buffer: Any, step: int) -> None:
    """Tell DeepSpeed whether micro-batch `step` ends an update."""
    if replay_buffer.dynamic_batch:
        engine.set_gradient_accumulation_boundary(bool(replay_buffer.dynamic_optimizer_step[step]))
