"""The forward pass of each architecture, against OpenRLHF's own `Actor.forward`."""

from unittest import mock

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoConfig, AutoModelForCausalLM

from sage_ext.prefix_tree import PrefixTree
from tests.training.support import parsed_options

SMALL = {
    "vocab_size": 50, "hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2, "num_attention_heads": 4,
    "num_key_value_heads": 2, "head_dim": 8, "initializer_range": 0.3, "pad_token_id": 0, "bos_token_id": 1,
    "eos_token_id": 2,
}  # fmt: skip
# Its settings, and whether it gets the fused head and shared prefixes.
ARCHITECTURES = {
    "qwen2": ({"tie_word_embeddings": True}, True, True),
    "qwen3_moe": ({"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 16}, True, True),
    "granite": ({"logits_scaling": 4.0}, True, True),
    "cohere": ({"logit_scale": 0.5}, True, True),
    "gemma2": ({"final_logit_softcapping": 2.0, "sliding_window": 20}, True, False),
    "mistral": ({"sliding_window": 20}, True, False),
    "llama": ({"attention_dropout": 0.1}, True, False),
    "lfm2": ({"layer_types": ["conv", "full_attention"]}, True, False),
    "phi": ({}, False, False),  # its head has a bias
    "olmo2": ({"logit_scale": 3.0}, False, False),  # a setting that this model does not apply
}


class Engine(torch.nn.Module):
    """As much of DeepSpeed's engine as a forward pass touches. The runs of the trainer have the real one."""

    def __init__(self, module):
        super().__init__()
        self.module = module

    def forward(self, *args, **kwargs):
        return self.module(*args, use_cache=False, **kwargs)


@pytest.mark.usefixtures("openrlhf_imports")
@pytest.mark.parametrize("name", ARCHITECTURES)
def test_log_probs_entropy_and_gradients_are_those_of_stock(name, monkeypatch):
    monkeypatch.setattr("sage_ext.prefix_tree.SHORT", 1)  # so that these short rows make several blocks
    from openrlhf.models import Actor

    from sage_ext.hooks.scorer import Scorer

    monkeypatch.setattr(torch.cuda, "current_device", lambda: "cpu")
    config, fused, shared = ARCHITECTURES[name]
    torch.manual_seed(0)
    actor = Actor(
        Engine(AutoModelForCausalLM.from_config(AutoConfig.for_model(name, **SMALL, **config))), temperature=0.7
    ).eval()
    actor.packing_samples = False
    sequences = torch.randint(3, 50, (4, 40))
    sequences[2, :30], sequences[3] = sequences[0, :30], sequences[1]
    attention_mask = (torch.arange(40) < torch.tensor([[40], [25], [33], [25]])).long()
    action_mask = attention_mask[:, 1:] * (torch.arange(39) >= 9)

    def run():
        actor.zero_grad()
        log_probs, output = actor(sequences, action_mask, attention_mask, return_output=True)
        (log_probs * torch.linspace(-1, 2, 4)[:, None]).sum().backward()
        return log_probs, output, torch.cat([p.grad.flatten() for p in actor.parameters() if p.grad is not None])

    stock_log_probs, stock_output, stock_gradient = run()
    scorer = Scorer(actor, parsed_options({"train.micro_batch_size": 4}), None, stock=False)
    scorer.keeps_entropy = True
    log_probs, _, gradient = run()

    assert (scorer.fused_head, scorer.shares_prefixes) == (fused, shared)
    entropy = torch.distributions.Categorical(logits=stock_output.logits[:, :-1]).entropy() * action_mask
    torch.testing.assert_close((log_probs, scorer.entropy), (stock_log_probs, entropy), atol=1e-4, rtol=1e-4)
    assert (gradient - stock_gradient).norm() < 1e-4 * stock_gradient.norm()


@settings(derandomize=True, deadline=None)
@given(st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=6), min_size=1, max_size=6))
def test_the_tree_has_one_node_for_each_distinct_prefix(rows):
    mask = torch.tensor([[1] * len(row) + [0] * (6 - len(row)) for row in rows])
    with mock.patch("sage_ext.prefix_tree.SHORT", 1):
        tree = PrefixTree.of(torch.tensor([row + [0] * (6 - len(row)) for row in rows]), mask)

    owned = [block.rows[row, : column + 1] for block in tree.blocks for row, column in zip(*block.owned, strict=True)]
    prefixes = [tuple(tree.tokens[0, owned[place]].tolist()) for place in tree.order]
    assert sorted(prefixes) == sorted({tuple(row[:end]) for row in rows for end in range(1, len(row) + 1)})
    assert tree.tokens[0].tolist() == [prefix[-1] for prefix in prefixes]
    assert tree.positions[0].tolist() == [len(prefix) - 1 for prefix in prefixes]
    for row, nodes in zip(rows, tree.rows.tolist(), strict=True):
        assert [prefixes[node] for node in nodes[: len(row)]] == [tuple(row[: end + 1]) for end in range(len(row))]
