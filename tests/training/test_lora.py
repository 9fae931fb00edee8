import pytest
import torch
from peft import LoraConfig, get_peft_model
from transformers import Qwen3MoeConfig, Qwen3MoeForCausalLM

from eval_harness.errors import UserError
from sage_ext.hooks.lora import check_mergeable, merged_layers


def test_an_update_far_below_a_bf16_step_survives_the_merge():
    torch.manual_seed(0)
    network = torch.nn.ModuleDict({"linear": torch.nn.Linear(1024, 1024)})
    model = get_peft_model(network, LoraConfig(target_modules=["linear"])).bfloat16()
    base = model.linear.weight.clone()
    assert next(merged_layers(model))["linear.weight"].equal(base)

    torch.nn.init.normal_(model.linear.lora_B["default"].weight, std=5e-5)
    update = model.linear.get_delta_weight("default").float()

    def share_kept(merged):
        return (((merged.float() - base.float()) * update).sum() / update.square().sum()).item()

    first, again = (next(merged_layers(model))["linear.weight"] for _ in range(2))
    assert share_kept((base + update).bfloat16()) < 0.3
    assert share_kept(first) == pytest.approx(1, abs=0.03)
    assert first.equal(again)
    assert model.linear.weight.equal(base)


def test_an_adapter_on_fused_experts_is_refused():
    def adapted(*targets):
        sizes = {"hidden_size": 32, "moe_intermediate_size": 16, "num_experts": 8, "num_attention_heads": 4}
        model = Qwen3MoeForCausalLM(Qwen3MoeConfig(vocab_size=16, num_hidden_layers=1, **sizes))
        return get_peft_model(model, LoraConfig(target_modules=list(targets)))

    check_mergeable(adapted("q_proj"))
    with pytest.raises(UserError, match="many experts"):
        check_mergeable(adapted("gate_proj", "up_proj", "down_proj"))
