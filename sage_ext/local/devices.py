"""Points the places where OpenRLHF assumes CUDA at the CPU, for the rest of this process."""

from importlib import import_module
from typing import Any

import torch
from openrlhf.utils import utils
from openrlhf.utils.deepspeed import deepspeed as strategy
from torch.distributed.device_mesh import init_device_mesh


class _Cpu(str):
    """The device "cpu", except in OpenRLHF's f"cuda:{current_device()}", which names a device that it never uses."""

    def __format__(self, _spec: str) -> str:
        return "0"


def use_cpu() -> None:
    cuda: Any = torch.cuda
    cuda.current_device = lambda: _Cpu("cpu")
    cuda.set_device = cuda.synchronize = cuda.current_stream = lambda *_: None
    strategy.init_device_mesh = lambda _device, *args, **kwargs: init_device_mesh("cpu", *args, **kwargs)
    strategy.FusedAdam = torch.optim.AdamW  # before 0.10, the optimizer is not made from the config
    utils.convert_to_torch_dtype = lambda _name: torch.float32
    communication: Any = import_module("deepspeed.comm.torch")
    communication.build_shm_op = lambda: None  # an optional all-reduce that takes a minute to compile
