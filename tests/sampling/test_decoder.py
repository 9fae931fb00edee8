import copy
import random
from collections import Counter

import pytest
import torch

from eval_harness.errors import UserError
from eval_harness.sampling import paged_batch
from eval_harness.sampling.decoder import Decoder, TokenRequest
from eval_harness.sampling.settings import SamplingSettings
from tests.sampling.checks import fit, logprob_error, reference_probabilities
from tests.sampling.support import tiny_model

UNCUT = SamplingSettings(temperature=1, top_p=1)
EXPERTS = {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 8, "shared_expert_intermediate_size": 8}


@pytest.fixture(scope="module")
def model():
    return tiny_model()


@pytest.fixture
def small_pages(monkeypatch):
    monkeypatch.setattr(paged_batch, "PAGE_SIZE", 4)
    monkeypatch.setattr(paged_batch, "PREFILL_TOKENS", 20)


def mixed_requests(count=10, seed=0):
    """Shared and lone prompts from one token up, with budgets that make rows leave and join at odd times."""
    rng = random.Random(seed)
    prompts = [[rng.randrange(3, 200) for _ in range(length)] for length in (1, 5, 9, 14)]
    return [TokenRequest(rng.choice(prompts), number, rng.randint(1, 12)) for number in range(count)]


def tokens(completions):
    return [completion.token_ids for completion in completions]


@pytest.mark.parametrize("architecture", sorted(paged_batch.ARCHITECTURES))
def test_each_paged_architecture_computes_what_its_own_forward_does(architecture, small_pages):
    model = tiny_model(architecture, head_dim=8, sliding_window=None, **EXPERTS)
    decoder, requests = Decoder(model, [1], concurrency=4), mixed_requests()
    assert decoder.paged
    assert logprob_error(model, requests, decoder.generate(requests, UNCUT)) < 1e-4


@pytest.mark.parametrize(
    ("architecture", "config"),
    [
        ("mistral", {"sliding_window": 4}),
        ("qwen2", {"use_sliding_window": True, "sliding_window": 4, "max_window_layers": 1}),
        ("gemma2", {"sliding_window": 4, "head_dim": 8}),
        ("bloom", {}),
        ("mamba", {}),
        ("lfm2", {"layer_types": ["conv", "full_attention"]}),
        ("rwkv", {}),
        ("openai-gpt", {}),
        ("roberta", {"is_decoder": True, "pad_token_id": 2}),  # its positions do not begin at 0
    ],
)
def test_other_architectures_are_sampled_correctly_too(architecture, config):
    model = tiny_model(architecture, **config)
    decoder, requests = Decoder(model, [1], concurrency=6), mixed_requests()
    assert not decoder.paged
    assert logprob_error(model, requests, decoder.generate(requests, UNCUT)) < 1e-3


def test_a_cache_that_cannot_drop_rows_is_done_without(monkeypatch, caplog):
    model, requests = tiny_model("bloom"), mixed_requests()
    Decoder(model, [1]).generate(requests, UNCUT)
    assert "self-check" not in caplog.text
    monkeypatch.setattr("transformers.DynamicCache.reorder_cache", lambda cache, rows: None)
    assert logprob_error(model, requests, Decoder(model, [1]).generate(requests, UNCUT)) < 1e-3
    assert "self-check" in caplog.text


def test_longrope_changes_frequencies_as_it_does_without_a_cache():
    rope = {"rope_type": "longrope", "rope_theta": 1e4, "short_factor": [1.0] * 4, "long_factor": [4.0] * 4}
    model = tiny_model("phi3", original_max_position_embeddings=8, rope_parameters=rope)
    ids = [3, 4, 5, 6, 7]
    (completion,) = Decoder(model, []).generate([TokenRequest(ids, 0, 8)], UNCUT)
    for token, logprob in zip(completion.token_ids, completion.logprobs, strict=True):
        assert reference_probabilities(model, ids, UNCUT)[token] == pytest.approx(torch.e**logprob, rel=1e-3)
        ids = [*ids, token]


def test_whole_sequences_follow_the_exact_distribution():
    model, prompt = tiny_model(vocab_size=6, seed=1), [0, 3, 4]
    settings = SamplingSettings(temperature=0.9, top_p=0.9)

    def exact(settings, drawn=()):
        if len(drawn) == 3 or 1 in drawn:
            return {drawn: 1.0}
        following = reference_probabilities(model, [*prompt, *drawn], settings).items()
        return {text: p * q for token, p in following for text, q in exact(settings, (*drawn, token)).items()}

    completions = Decoder(model, [1]).generate([TokenRequest(prompt, seed, 3) for seed in range(10_000)], settings)
    counts = Counter(map(tuple, tokens(completions)))
    assert {len(text) for text in counts} > {3}
    assert fit(counts, exact(settings)) > 1e-3
    assert fit(counts, exact(SamplingSettings(temperature=1.0, top_p=0.9))) < 1e-6  # the test can tell


@pytest.mark.parametrize("paged", [True, False])
@pytest.mark.parametrize("limits", [{"concurrency": 1}, {"concurrency": 7}, {"cache_tokens": 40}, {"cache_tokens": 1}])
def test_a_sample_depends_on_its_seed_and_not_on_its_batch(model, small_pages, paged, limits):
    requests = mixed_requests(12)
    decoder = Decoder(model, [1], **limits)
    decoder.paged = paged
    assert tokens(decoder.generate(requests, UNCUT)) == tokens(Decoder(model, [1]).generate(requests, UNCUT))


def test_samples_are_set_aside_and_resumed_to_stay_within_the_cache(model, monkeypatch):
    held, step = [], paged_batch.PagedBatch.step

    def watched(batch, tokens):
        logits = step(batch, tokens)
        held.append((len(tokens), batch._prompts.lengths.sum() + batch._samples.lengths.sum()))
        return logits

    requests = [TokenRequest([3, 4], seed, 30) for seed in range(8)]
    unlimited = Decoder(model, []).generate(requests, UNCUT)
    monkeypatch.setattr(paged_batch.PagedBatch, "step", watched)
    assert tokens(Decoder(model, [], cache_tokens=64).generate(requests, UNCUT)) == tokens(unlimited)
    assert held[0][0] == 8
    assert max(count for _, count in held) <= 64


def test_a_short_sample_is_replaced_while_a_long_one_runs(model):
    waiting = [TokenRequest([3], 0, budget, key) for key, budget in enumerate([20, 2, 2, 2])]
    stream = Decoder(model, [], concurrency=2).stream(lambda: waiting.pop(0) if waiting else None, UNCUT)
    assert [(request.key, len(waiting)) for request, _ in stream] == [(1, 2), (2, 1), (3, 0), (0, 0)]


def test_a_prompt_is_read_once_for_all_its_samples(model):
    fed = []
    with model.get_input_embeddings().register_forward_hook(lambda _, inputs, __: fed.append(inputs[0].numel())):
        Decoder(model, [], concurrency=4).generate([TokenRequest(range(3, 103), seed, 2) for seed in range(12)], UNCUT)
    assert sum(fed) == 99 + 12 * 2


def test_half_precision_copes_with_the_large_keys_of_qwen2():
    """Their common part cancels in the softmax, unless the scores were rounded to bfloat16 first."""
    model = tiny_model("qwen2")
    for layer in model.model.layers:
        layer.self_attn.q_proj.bias.data[3::8] = layer.self_attn.k_proj.bias.data[3::8] = 128
        layer.self_attn.q_proj.weight.data[3::4] = layer.self_attn.k_proj.weight.data[3::4] = 0
    model.model.rotary_emb.inv_freq[-1] = 0
    exact, half, requests = model.bfloat16().float(), copy.deepcopy(model).bfloat16(), mixed_requests()
    assert logprob_error(exact, requests, Decoder(half, [1]).generate(requests, UNCUT)) < 0.15


def test_new_weights_take_effect_and_the_model_is_left_as_it_was():
    model, other, requests = tiny_model(attention_dropout=0.5).train(), tiny_model(seed=1), mixed_requests()
    decoder = Decoder(model, [1])
    decoder.generate(requests, UNCUT)
    model.load_state_dict(other.state_dict())
    assert logprob_error(other, requests, decoder.generate(requests, UNCUT)) < 1e-4
    assert model.training
    model(torch.tensor([[3, 4]])).logits.sum().backward()


def test_finish_reasons(model):
    (first,) = Decoder(model, []).generate([TokenRequest([3], 0, 3)], UNCUT)
    assert (len(first.token_ids), first.finish_reason) == (3, "length")
    (second,) = Decoder(model, first.token_ids[-1:]).generate([TokenRequest([3], 0, 3)], UNCUT)
    assert (second.token_ids, second.finish_reason) == (first.token_ids, "stop")


@pytest.mark.parametrize("bad", [TokenRequest([], 0, 1), TokenRequest([3], 0, 0)])
def test_an_empty_prompt_or_budget_is_refused(model, bad):
    with pytest.raises(UserError, match="at least one token"):
        Decoder(model, [1]).generate([bad], UNCUT)
