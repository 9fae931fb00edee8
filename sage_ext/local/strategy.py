"""OpenRLHF's DeepSpeed strategy for one machine. Every worker that runs a model receives it, and is adapted by it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest import mock

import deepspeed
import torch
from openrlhf.utils import deepspeed as strategies
from openrlhf.utils.deepspeed import DeepspeedStrategy

from sage_ext.local import devices, transport


class LocalStrategy(DeepspeedStrategy):
    def __init__(self, rendezvous: str, **options: Any) -> None:
        super().__init__(**options)
        self._rendezvous = rendezvous

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__ = state
        transport.install()
        torch.manual_seed(self.seed)  # OpenRLHF does not seed the worker that shuffles the prompts

    def setup_distributed(self, *args: Any, **kwargs: Any) -> None:
        if not torch.cuda.is_available():
            devices.use_cpu()
        # Ranks meet in a file, since a TCP store would listen on every interface.
        deepspeed.init_distributed(
            init_method=Path(self._rendezvous, os.environ["MASTER_PORT"]).as_uri(),
            rank=int(os.environ["RANK"]),
            world_size=int(os.environ["WORLD_SIZE"]),
        )
        super().setup_distributed(*args, **kwargs)

    def get_ds_train_config(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        config = super().get_ds_train_config(*args, **kwargs)
        if "optimizer" in config:
            config["optimizer"]["params"]["torch_adam"] = True  # DeepSpeed's own would have to be compiled
        return config

    def moving_average(self, model: Any, model_ema: Any, beta: float, device: str) -> None:
        super().moving_average(model, model_ema, beta, torch.cuda.current_device())


@contextmanager
def local_strategy() -> Iterator[None]:
    """Within the block, OpenRLHF's `get_strategy` makes a `LocalStrategy`."""
    with (
        TemporaryDirectory(prefix="sage-ranks-") as rendezvous,
        mock.patch.object(strategies, "DeepspeedStrategy", partial(LocalStrategy, rendezvous)),
    ):
        yield
