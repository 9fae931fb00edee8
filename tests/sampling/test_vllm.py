"""The vLLM backend's queue and faults, on a stand-in engine. test_real_vllm.py runs the real one."""

import importlib
import sys
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest

from eval_harness.errors import UserError
from eval_harness.sampling.backend import BackendSettings, Request, SamplingSettings
from tests.sampling.support import save_tiny_model


class Engine:
    """A request lasts as many steps as its seed. One with a negative seed is aborted."""

    model_config = SimpleNamespace(max_model_len=16)

    def __init__(self):
        self.running, self.sizes, self.engine_core = {}, [], MagicMock()

    def add_request(self, request_id, prompt, parameters, lora_request):
        self.running[request_id] = SimpleNamespace(**prompt, seed=parameters.seed, token_ids=[])
        self.parameters = parameters

    def abort_request(self, request_ids):
        self.running = {name: state for name, state in self.running.items() if name not in request_ids}

    def step(self):
        self.sizes.append(len(self.running))
        for name, state in list(self.running.items()):
            state.token_ids.append(5)
            if len(state.token_ids) >= state.seed:
                del self.running[name]
                state.finish_reason = "abort" if state.seed < 0 else "length"
                yield SimpleNamespace(**vars(state), request_id=name, finished=True, outputs=[state])


@pytest.fixture
def engine():
    return Engine()


@pytest.fixture
def backend(monkeypatch, tmp_path, engine):
    settings = BackendSettings(model=save_tiny_model(tmp_path), concurrency=2)
    vllm = MagicMock(SamplingParams=SimpleNamespace)
    vllm.LLM.return_value.llm_engine = engine
    for name in ("vllm", "vllm.lora.request", "vllm.sampling_params"):
        monkeypatch.setitem(sys.modules, name, vllm)
    monkeypatch.setenv("VLLM_NO_USAGE_STATS", "1")
    module = "eval_harness.sampling.vllm"
    monkeypatch.delitem(sys.modules, module, raising=False)
    with importlib.import_module(module).VllmBackend(settings) as opened:
        yield opened
    del sys.modules[module]


def test_the_queue_stays_full_and_budgets_fit_the_engines_context(backend, engine):
    requests = [Request(key, "abc", steps) for key, steps in enumerate([7, 2, 2, 2])]
    completions = list(backend.complete(requests, SamplingSettings(max_tokens=100)))
    assert [(each.key, each.text) for each in completions[:3]] == [(key, "<think>" * 2) for key in (1, 2, 3)]
    assert engine.sizes == [2] * 6 + [1]
    assert engine.parameters.max_tokens == 12


def test_no_secret_among_the_engine_arguments_is_described(backend, engine):
    engine.model_config = SimpleNamespace(dtype="float32", quantization=None)
    engine.vllm_config = SimpleNamespace(cache_config=SimpleNamespace(cache_dtype="auto"))
    given = {"hf_token": "a", "max_num_batched_tokens": 8, "loader": {"s3_secret_access_key": "b", "uri": "here"}}
    backend.settings = backend.settings.model_copy(update={"engine_args": given})
    assert backend.describe()["engine_args"] == {"max_num_batched_tokens": 8, "loader": {"uri": "here"}}


def test_an_aborted_sample_raises_and_leaves_the_engine_empty(backend, engine):
    with pytest.raises(UserError, match="abort"):
        list(backend.complete([Request(0, "a", 9), Request(1, "a", -1)], SamplingSettings()))
    assert not engine.running
