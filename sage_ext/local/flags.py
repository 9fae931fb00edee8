"""What --local changes among OpenRLHF's options."""

from typing import Any

import torch

from eval_harness.errors import UserError
from sage_ext.hooks.release import Options


def defaults(options: Options) -> dict[str, Any]:
    return options.spelled(
        actor_gpus=1, ref_gpus=1, critic_gpus=1, reward_gpus=1, engines=1, sync_backend="gloo", attention="sdpa"
    )


def adapt(args: Any) -> None:
    options = Options.of(args)
    for option in ("actor_nodes", "ring_size", "tensor_parallel", "engines", "engine_tensor_parallel"):
        if getattr(options, option) != 1:
            raise UserError(f"--local runs on one device, so {options.flag(option)} must be 1.")
    if torch.cuda.is_available() and options.actor_gpus > 1:
        raise UserError(f"--local uses one GPU, so {options.flag('actor_gpus')} must be 1.")

    # Packing made OpenRLHF ask for flash attention. SDPA also tells packed sequences apart by their positions.
    attention = "sdpa" if "flash" in options.attention else options.attention
    dtype = options.dtype if torch.cuda.is_available() else "fp32"
    options.overwrite(args, attention=attention, dtype=dtype, sync_backend="gloo", sync_with_ray=False)
