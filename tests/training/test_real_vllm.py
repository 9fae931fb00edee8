"""Opt-in: a LoRA update through a real vLLM's weight loading. SAGE_TEST_VLLM_PYTHON is a Python that has vLLM."""

import json
import os
import subprocess

import pytest
import torch
from peft import PeftModel
from safetensors.torch import save_file
from transformers import AutoModelForCausalLM

from tests.training.support import GRPO, HERE, KL_LOSS, SCRIPTED, save_tiny_model

PYTHON = os.environ.get("SAGE_TEST_VLLM_PYTHON")
ENVIRONMENT = dict(os.environ)  # before the stand-in for vLLM is put on the path
TOKENS = [2, 5, 3, 9, 4, 11, 7, 2, 14]


@pytest.mark.skipif(not PYTHON, reason="set SAGE_TEST_VLLM_PYTHON to run vLLM")
def test_vllm_gives_the_actors_log_probs_after_loading_merged_weights(trainer, tmp_path):
    from sage_ext.hooks.lora import merged_layers

    base = save_tiny_model(tmp_path / "base", head_dim=32)  # the narrowest that vLLM takes
    lora = {"actor.model_name_or_path": base, "ds.lora.rank": 4, "actor.adam.lr": 0.02, "actor.adam.eps": 1e-8}
    run = trainer(SCRIPTED, GRPO, KL_LOSS, lora, {"sage.guide": "branch"})
    actor = PeftModel.from_pretrained(AutoModelForCausalLM.from_pretrained(base), run.folder)
    save_file({name: weight for layer in merged_layers(actor) for name, weight in layer.items()}, tmp_path / "sent")

    command = [PYTHON, HERE / "vllm_probe.py", base, tmp_path / "sent", json.dumps(TOKENS), tmp_path / "seen"]
    subprocess.run(command, env=ENVIRONMENT, check=True, timeout=600)

    seen = json.loads((tmp_path / "seen").read_text())
    with torch.no_grad():
        expected = actor(torch.tensor([TOKENS])).logits[0, :-1].log_softmax(dim=1)[range(8), TOKENS[1:]].tolist()
    assert seen["before"] != pytest.approx(expected, abs=0.1)
    assert seen["after"] == pytest.approx(expected, abs=1e-4)
    assert seen["distinct with min_p 1"] == 1
    assert seen["distinct without"] > 1
    assert seen["stopped"] == "stop"
