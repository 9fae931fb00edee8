import json
import re
from collections import Counter
from pathlib import Path

import pytest
import torch
from lm_eval.api.instance import Instance
from peft import LoraConfig, get_peft_model
from safetensors.torch import load_file, save_file
from scipy.stats import chi2_contingency

from eval_harness.errors import UserError
from eval_harness.sampling.backend import BackendSettings, Request, SamplingSettings, open_backend
from eval_harness.sampling.decoder import TokenRequest
from tests.sampling.checks import logprob_error, texts
from tests.sampling.support import R1_TEMPLATE, save_tiny_model, tiny_model, tiny_tokenizer

UNCUT = SamplingSettings(temperature=1, top_p=1, max_tokens=6)
CHAT = [{"role": "user", "content": "Hi"}]


def load(model, **options):
    return open_backend(BackendSettings(backend="hf", model=str(model), device="cpu", **options))


def edit_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def error_against(model, backend):
    requests = [TokenRequest([0, 30, 40], seed, 6) for seed in range(4)]
    return logprob_error(model, requests, backend.decoder.generate(requests, UNCUT))


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return save_tiny_model(tmp_path_factory.mktemp("base"), max_position_embeddings=32)


def save_adapter(folder, base):
    """As OpenRLHF's `save_model` does under ZeRO-3: weights in a .bin, with config.json and the tokenizer beside."""
    model = tiny_model()
    model.name_or_path = base
    adapted = get_peft_model(model, LoraConfig(target_modules=["q_proj", "down_proj"], init_lora_weights=False))
    adapted.save_pretrained(folder, safe_serialization=False)
    adapted.config.to_json_file(folder / "config.json")
    tiny_tokenizer(R1_TEMPLATE).save_pretrained(folder)
    return adapted.eval()


def test_it_samples_what_lm_evals_own_backend_does(base):
    from lm_eval.models.huggingface import HFLM

    def counts(model, temperature):
        options = {"do_sample": True, "temperature": temperature, "top_p": 0.6, "top_k": 0, "max_gen_toks": 2}
        request = Instance("generate_until", {}, ("<s>2+2", options | {"until": []}), 0, ("task", 0, 3000))
        # lm-eval's backend drops special tokens from its texts.
        return Counter(re.sub(r"<[^>]+>", "", text) for text in model.generate_until([request] * 3000))

    def p_value(first, second):
        common = [text for text, count in (first + second).items() if count >= 20]
        table = [[each[text] for text in common] for each in (first, second)]
        return chi2_contingency([[*row, 3000 - sum(row)] for row in table]).pvalue

    torch.manual_seed(0)
    theirs = counts(HFLM(base, device="cpu", batch_size=1000), 0.4)
    assert p_value(counts(load(base), 0.4), theirs) > 1e-3
    assert p_value(counts(load(base), 0.5), theirs) < 1e-6  # the test can tell


def test_generation_config_does_not_change_the_distribution_but_names_end_tokens(tmp_path, base):
    save_tiny_model(tmp_path)
    hidden = {"do_sample": True, "top_k": 1, "repetition_penalty": 5.0, "max_new_tokens": 1}
    edit_json(tmp_path / "generation_config.json", eos_token_id=[2], **hidden)
    assert load(tmp_path).describe()["eos_token_ids"] == [1, 2]
    assert texts(load(tmp_path), "a", range(8), UNCUT) == texts(load(base), "a", range(8), UNCUT)


@pytest.mark.parametrize("max_tokens", [None, 1000])
def test_an_overflow_shrinks_the_budget(base, max_tokens):
    (completion,) = load(base).complete([Request(0, "x" * 27, 0)], SamplingSettings(max_tokens=max_tokens))
    assert (completion.tokens, completion.finish_reason) == (4, "length")


def test_a_prompt_that_fills_the_context_is_refused(base):
    with pytest.raises(UserError, match="32 tokens leaves no room"):
        texts(load(base), "x" * 31, [0], UNCUT)


@pytest.mark.parametrize(
    ("stop", "text", "tokens"), [((), "so</think> 4. Next", 2), (("Next", " 4."), "so</think> 4.", 1)]
)
def test_text_keeps_tags_and_the_stop_string(tmp_path, stop, text, tokens):
    backend = load(save_tiny_model(tmp_path, answers=["so</think> 4. Next"]))
    (completion,) = backend.complete([Request("key", CHAT, 7)], SamplingSettings(stop=stop))
    assert (completion.key, completion.text, completion.tokens, completion.seed) == ("key", text, tokens, 7)
    assert completion.finish_reason == "stop"


def test_a_request_made_after_the_last_completion_is_served(base):
    waiting, keys = [Request(0, "a", 0)], []
    for completion in load(base).stream(lambda: waiting.pop() if waiting else None, UNCUT):
        keys.append(completion.key)
        if len(keys) < 3:
            waiting.append(Request(len(keys), "a", 0))
    assert keys == [0, 1, 2]


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-3), ("bfloat16", 0.5)])
def test_packed_linear_layers_compute_the_same(tmp_path, dtype, tolerance):
    config = {"hidden_size": 256, "intermediate_size": 256, "initializer_range": 0.1, "attention_bias": True}
    model = tiny_model(tie_word_embeddings=True, **config)
    torch.nn.init.normal_(model.model.layers[0].self_attn.o_proj.bias)
    model.save_pretrained(tmp_path)
    tiny_tokenizer().save_pretrained(tmp_path)
    assert error_against(model, load(tmp_path, dtype=dtype)) < tolerance


def test_an_adapter_loads_as_openrlhf_saves_it(tmp_path, base):
    adapted = save_adapter(tmp_path, base)
    assert error_against(adapted, load(base)) > 0.5
    for backend in (load(tmp_path), load(base, lora=str(tmp_path))):
        assert error_against(adapted, backend) < 1e-4
        assert backend.render(CHAT).endswith("<think>\n")
    assert error_against(adapted, load(tmp_path, dtype="bfloat16")) < 0.25


@pytest.mark.parametrize("other", [{"num_hidden_layers": 1}, {"num_hidden_layers": 3}, {"hidden_size": 16}])
def test_an_adapter_for_another_model_is_refused(tmp_path, other):
    save_adapter(tmp_path / "adapter", save_tiny_model(tmp_path / "other", **other))
    with pytest.raises(UserError, match="does not fit"):
        load(tmp_path / "adapter")


def test_an_adapter_whose_base_has_moved_says_how_to_name_it(tmp_path, base):
    save_adapter(tmp_path, base)
    edit_json(tmp_path / "adapter_config.json", base_model_name_or_path=str(tmp_path / "gone"))
    with pytest.raises(UserError, match=r"(?s)gone.*--lora"):
        load(tmp_path)


def test_missing_weights_are_refused(tmp_path):
    file = Path(save_tiny_model(tmp_path), "model.safetensors")
    save_file({name: weight for name, weight in load_file(file).items() if name != "lm_head.weight"}, file)
    with pytest.raises(UserError, match=r"lm_head\.weight"):
        load(tmp_path)


def test_a_half_copied_checkpoint_is_refused(tmp_path):
    file = Path(save_tiny_model(tmp_path), "model.safetensors")
    file.write_bytes(file.read_bytes()[:5000])
    with pytest.raises(UserError, match="cannot load"):
        load(tmp_path)


def test_folders_that_hold_no_model_are_named(tmp_path, base):
    for folder in (tmp_path, tmp_path / "absent"):
        with pytest.raises(UserError, match=f"cannot load {folder}"):
            load(folder)
    with pytest.raises(UserError, match="no LoRA adapter"):
        load(base, lora=str(tmp_path))
    (tmp_path / "_actor").mkdir()
    with pytest.raises(UserError, match="save_hf"):
        load(tmp_path)


def test_a_models_own_code_runs_only_when_asked(tmp_path):
    save_tiny_model(tmp_path)
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    edit_json(tmp_path / "config.json", model_type="own", auto_map={"AutoConfig": "own.Config"})
    with pytest.raises(UserError, match="--trust-remote-code"):
        load(tmp_path)
    assert not (tmp_path / "ran").exists()


def test_a_schema_is_refused_not_ignored(base):
    with pytest.raises(UserError, match="JSON schema"):
        list(load(base).complete([Request(0, "a", 0, {"type": "object"})], UNCUT))
