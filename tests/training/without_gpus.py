"""`sage-train` as a cluster runs it, without --local, but with the stand-ins of --local for CUDA, NCCL and vLLM."""

import shlex
from unittest import mock

import ray

from sage_ext.launch import launch
from sage_ext.local.session import local_python
from sage_ext.local.strategy import local_strategy
from sage_ext.train import plan

planned = plan()
planned.options.overwrite(planned.args, dtype="fp32", attention="sdpa", sync_backend="gloo")
connect = ray.init

with local_python() as python, local_strategy():

    def connect_with_warm_workers(runtime_env):
        connect(runtime_env=runtime_env | {"py_executable": shlex.join(python)})

    with mock.patch.object(ray, "init", connect_with_warm_workers):
        launch(planned)
