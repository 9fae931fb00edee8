import subprocess
import sys

import pytest
from pydantic import ValidationError

from eval_harness.errors import UserError
from eval_harness.sampling.backend import BackendSettings, SamplingSettings, choose_backend, open_backend


@pytest.mark.parametrize(
    ("options", "has_vllm", "chosen"),
    [({}, True, "vllm"), ({}, False, "hf"), ({"device": "cpu"}, True, "hf"), ({"base_url": "any"}, True, "openai")],
)
def test_auto(monkeypatch, options, has_vllm, chosen):
    monkeypatch.setattr("eval_harness.sampling.backend.find_spec", lambda name: has_vllm)
    assert choose_backend(BackendSettings(model="m", **options)) == chosen


@pytest.mark.parametrize(
    ("options", "flag"),
    [
        ({"backend": "openai", "lora": "adapter"}, "--lora"),
        ({"backend": "hf", "base_url": "any"}, "--base-url"),
        ({"backend": "hf", "engine_args": {"quantization": "fp8"}}, "--engine-arg"),
    ],
)
def test_another_backends_option_is_refused(options, flag):
    with pytest.raises(UserError, match=rf"would ignore {flag}\."):
        open_backend(BackendSettings(model="m", **options))


@pytest.mark.parametrize("bad", [{"top_p": 0}, {"temperature": float("nan")}, {"stop": [""]}, {"temprature": 1}])
def test_bad_sampling_settings_are_refused(bad):
    with pytest.raises(ValidationError):
        SamplingSettings(**bad)


def test_an_unknown_context_needs_a_budget():
    assert SamplingSettings(max_tokens=5).budget(10**6, None) == 5
    with pytest.raises(UserError, match="--max-tokens"):
        SamplingSettings().budget(1, None)


def test_the_server_backend_needs_no_torch():
    script = "import sys, eval_harness.sampling.server; assert not {'torch', 'transformers'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", script], check=True)
