"""The environment in which OpenRLHF's scripts import and run on this machine."""

import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from unittest import mock

import psutil
import torch

from eval_harness.errors import require
from eval_harness.local_ray import local_ray
from sage_ext.local.fork_server import warm_python

STAND_INS = str(Path(__file__).with_name("stand_ins"))
LOGICAL_DEVICES = 32  # Ray schedules OpenRLHF's workers by GPU. Here every one of these is the same device.


@contextmanager
def local_imports(ranks: int = 1) -> Iterator[None]:
    """Within the block, and in processes started from it, `vllm` and `flash_attn` are our stand-ins."""
    require("deepspeed", "local")
    cores = len(psutil.Process().cpu_affinity()) if sys.platform == "linux" else psutil.cpu_count()
    environment = {
        "PYTHONPATH": os.pathsep.join(filter(None, [STAND_INS, os.environ.get("PYTHONPATH")])),
        "OMP_NUM_THREADS": os.environ.get("OMP_NUM_THREADS", str(max(cores // ranks, 1))),
        "GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0",
        "NCCL_SOCKET_IFNAME": "lo",
    }
    if not torch.cuda.is_available():
        environment |= {"DS_ACCELERATOR": "cpu", "TORCHDYNAMO_DISABLE": "1"}  # so that no C++ compiler is needed
    with mock.patch.dict(os.environ, environment), mock.patch.object(sys, "path", [STAND_INS, *sys.path]):
        yield


@contextmanager
def local_python() -> Iterator[list[str]]:
    """The quickest command that starts Python with `local_imports`. CUDA and macOS do not survive a fork."""
    can_fork = sys.platform == "linux" and not torch.cuda.is_available()
    with warm_python() if can_fork else nullcontext([sys.executable]) as python:
        yield python


@contextmanager
def local_cluster(python: list[str]) -> Iterator[None]:
    device = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0] if torch.cuda.is_available() else "-1"
    environment = {
        "CUDA_VISIBLE_DEVICES": ",".join([device] * LOGICAL_DEVICES),
        "RAY_enable_worker_prestart": "0",  # it would start an idle worker for each logical CPU
        "RAY_prestart_worker_first_driver": "0",
    }
    resources = {"num_cpus": 2 * LOGICAL_DEVICES, "num_gpus": LOGICAL_DEVICES}
    with (
        mock.patch.dict(os.environ, environment),
        local_ray(**resources, runtime_env={"py_executable": shlex.join(python)}),
    ):
        yield
