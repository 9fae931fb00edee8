"""Faster linear layers for sampling on a CPU."""

import platform
from typing import cast

import torch
from torch import Tensor, nn

# For smaller weights the call costs more than the layout saves.
LEAST_WEIGHTS = 2**16


class PackedLinear(nn.Module):
    """A linear layer whose weight is laid out for oneDNN once. `nn.Linear` does so anew at each call."""

    def __init__(self, linear: nn.Linear, rows: int) -> None:
        super().__init__()
        self.packed = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), rows)
        self.bias = linear.bias

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(inputs, self.packed, self.bias, "none", [], "")


def pack_linears(model: nn.Module, rows: int) -> None:
    """Replace the large linear layers of a model that is only ever called, where this CPU has the kernels."""
    if platform.machine() not in ("x86_64", "AMD64") or not torch.backends.mkldnn.is_available():
        return
    dtypes = {torch.float32} | ({torch.bfloat16} if torch.ops.mkldnn._is_mkldnn_bf16_supported() else set())
    for name in [name for name, module in model.named_modules() if type(module) is nn.Linear]:
        linear = cast(nn.Linear, model.get_submodule(name))
        weight = linear.get_parameter("weight")
        if weight.is_cpu and weight.dtype in dtypes and weight.numel() >= LEAST_WEIGHTS:
            model.set_submodule(name, PackedLinear(linear, rows))
