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


@torch.no_grad()
def _merged(module: Any) -> Tensor:
    with deepspeed.zero.GatheredParameters(list(module.parameters())):  # does nothing below ZeRO-3
        base = module.get_base_layer().weight
        merged = base + sum(module.get_delta_weight(adapter) for adapter in module.active_adapters)
    merged = merged.to(base.dtype)
    merged.ds_shape = merged.shape  # where the sync looks for the shape under ZeRO-3
    return merged
