"""Opt-in checks against a real vLLM, in this process and as a server. Set SAGE_TEST_VLLM=1 where it is installed."""

import json
import os

import pytest
import torch

from eval_harness.sampling.backend import BackendSettings, Request, SamplingSettings, open_backend
from tests.sampling.checks import texts
from tests.sampling.real import GREEDY, MODEL, QUESTION, assert_follows_the_settings, serving

pytestmark = pytest.mark.skipif(not os.environ.get("SAGE_TEST_VLLM"), reason="set SAGE_TEST_VLLM=1 to run vLLM")

CONTEXT = 128
SCHEMA = {
    "type": "object",
    "properties": {"colour": {"enum": ["red", "green"]}},
    "required": ["colour"],
    "additionalProperties": False,
}


@pytest.fixture(scope="module", params=["engine", "server"])
def backend(request):
    if request.param == "engine":
        with open_backend(engine_settings(MODEL)) as engine:
            yield engine
        return
    flags = f"--dtype float32 --max-model-len {CONTEXT} --enforce-eager --max-num-seqs 32 --gpu-memory-utilization 0.2"
    # Defaults like a model's generation_config.json, which must not reach our samples.
    defaults = ["--override-generation-config", '{"top_k": 1, "repetition_penalty": 2.0}']
    with (
        serving("vllm", "serve", MODEL, *flags.split(), *defaults) as url,
        open_backend(BackendSettings(model=MODEL, base_url=url)) as server,
    ):
        yield server


def engine_settings(model):
    small = {"enforce_eager": True, "max_num_seqs": 32, "gpu_memory_utilization": 0.2}
    return BackendSettings(backend="vllm", model=model, dtype="float32", context_length=CONTEXT, engine_args=small)


def test_samples_follow_the_settings(backend):
    assert_follows_the_settings(backend)


def test_a_seed_gives_its_sample_again(backend):
    settings = SamplingSettings(temperature=1, max_tokens=8)
    first, again = (texts(backend, "Once upon", range(4), settings) for _ in range(2))
    assert first == again
    assert len(set(first)) > 1


@pytest.mark.parametrize("max_tokens", [None, 120, 5000])
def test_an_overflow_shrinks_the_budget(backend, max_tokens):
    prompt = " one two three" * 40
    (completion,) = backend.complete([Request(0, prompt, 0)], SamplingSettings(temperature=0, max_tokens=max_tokens))
    assert (completion.tokens, completion.finish_reason) == (CONTEXT - 120, "length")


def test_a_stop_string_is_kept(backend):
    settings = SamplingSettings(temperature=0, max_tokens=20, stop=(" thr",))
    assert texts(backend, " one two three" * 5, [0], settings) == [" one two thr"]


def test_render_shows_the_template(backend):
    assert backend.has_chat_template
    assert backend.render(QUESTION).endswith("<|im_start|>assistant\n")


def test_a_schema_is_followed(backend):
    (completion,) = backend.complete([Request(0, QUESTION, 0, SCHEMA)], SamplingSettings(temperature=0, max_tokens=40))
    assert json.loads(completion.text)["colour"] in ("red", "green")


def test_an_adapter_saved_as_openrlhf_does_is_applied(tmp_path):
    from peft import LoraConfig, get_peft_model
    from transformers import AutoModelForCausalLM

    torch.manual_seed(0)
    config = LoraConfig(r=32, lora_alpha=96, target_modules=["q_proj", "v_proj", "down_proj"], init_lora_weights=False)
    model = get_peft_model(AutoModelForCausalLM.from_pretrained(MODEL), config)
    model.save_pretrained(tmp_path)
    model.config.to_json_file(tmp_path / "config.json")

    def greedy(settings):
        with open_backend(settings) as opened:
            return texts(opened, "Once upon a time", [0], GREEDY)

    adapted = greedy(BackendSettings(backend="hf", model=str(tmp_path), dtype="float32"))
    assert adapted != greedy(BackendSettings(backend="hf", model=MODEL, dtype="float32"))
    assert greedy(engine_settings(str(tmp_path))) == adapted
