"""What a rollout engine needs of a LoRA policy: merged weights under the base model's names."""

import re
from collections.abc import Iterator
from itertools import groupby
from types import SimpleNamespace
from typing import Any

import deepspeed
import torch
from peft import PeftModel
from peft.tuners.lora import LoraLayer
from torch import Tensor

from eval_harness.errors import UserError


def merged_layers(model: PeftModel) -> Iterator[dict[str, Tensor]]:
    """The adapted weights of one layer at a time, as new tensors. The engine has the frozen ones already."""
    adapted = [
        (name, module) for name, module in model.get_base_model().named_modules() if isinstance(module, LoraLayer)
    ]
    for _, layer in groupby(adapted, key=lambda item: re.findall(r"\.\d+\.", item[0])[:1]):
        yield {f"{name}.weight": _merged(module) for name, module in layer}


def as_actor(weights: dict[str, Tensor]) -> Any:
    """As much of an `Actor` as OpenRLHF's weight sync reads, so that its broadcast and CUDA IPC send `weights`."""
    return SimpleNamespace(model=SimpleNamespace(module=SimpleNamespace(named_parameters=weights.items)))


def check_mergeable(model: PeftModel) -> None:
    for name, module in model.get_base_model().named_modules():
        if isinstance(module, LoraLayer) and not hasattr(module.get_base_layer(), "weight"):
            raise UserError(
                f"an adapter on {name}, which holds many experts in one tensor, cannot be merged for the rollout "
                "engine. Give q_proj k_proj v_proj o_proj as LoRA's target modules."
            )


@torch.no_grad()
def _merged(module: Any) -> Tensor:
    with deepspeed.zero.GatheredParameters(list(module.parameters())):  # does nothing below ZeRO-3
        base = module.get_base_layer().weight
        exact = base.float() + sum(module.get_delta_weight(adapter) for adapter in module.active_adapters)
    merged: Any = _round_without_bias(exact) if base.dtype == torch.bfloat16 else exact.to(base.dtype)
    merged.ds_shape = merged.shape  # where the sync looks for the shape under ZeRO-3
    return merged


def _round_without_bias(weight: Tensor) -> Tensor:
    """To bf16, up or down at random. A LoRA update is mostly under half a step, and rounding to nearest erases it."""
    same_on_every_rank = torch.Generator(weight.device).manual_seed(0)
    dither = torch.randint(2**16, weight.shape, generator=same_on_every_rank, dtype=torch.int32, device=weight.device)
    return dither.add_(weight.view(torch.int32)).bitwise_and_(-(2**16)).view(torch.float32).bfloat16()
