import os
import sys
from unittest import mock

import pytest

from sage_ext.local.session import local_imports, local_python
from tests.training.support import HERE, Trainer, save_tiny_model, write_problems


@pytest.fixture(scope="package")
def tiny_model(tmp_path_factory):
    return save_tiny_model(tmp_path_factory.mktemp("tiny"))


@pytest.fixture(scope="package")
def openrlhf_imports():
    """OpenRLHF can be imported in these tests, and the stand-ins that it needs are gone for the others."""
    with local_imports():
        yield
    for name in [name for name in sys.modules if name.partition(".")[0] in ("vllm", "flash_attn")]:
        del sys.modules[name]


@pytest.fixture(scope="package")
def trainer(openrlhf_imports, tiny_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("training")
    environment = {
        "OMP_NUM_THREADS": "1",
        "HF_DATASETS_CACHE": str(folder / "cache"),
        "PYTHONPATH": str(HERE.parents[1]),
    }
    with mock.patch.dict(os.environ, environment), local_python() as python:
        yield Trainer(
            python, dict(os.environ), tiny_model, write_problems(folder / "problems.jsonl"), tmp_path_factory.mktemp
        )
