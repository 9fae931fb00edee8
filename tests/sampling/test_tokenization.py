import json

import pytest
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers
from transformers import AutoTokenizer, PreTrainedTokenizerFast

from eval_harness.errors import UserError
from eval_harness.sampling.tokenization import decode, encode, ends_in_stop, load_tokenizer, response_text
from tests.sampling.support import R1_TEMPLATE, tiny_tokenizer

CHAT = [{"role": "user", "content": "Hi"}]


def word_tokenizer():
    """Like SentencePiece's, it drops the space at the start of a text."""
    tokenizer = Tokenizer(models.WordLevel({"?": 0, "▁1": 1, "▁2": 2, "▁end": 3}, unk_token="?"))
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer)


@pytest.mark.parametrize(
    ("prompt", "seen"),
    [("Hi", "<s>Hi"), ("<s>Hi", "<s>Hi"), ("", "<s>"), (CHAT, "<s><|user|>Hi<|assistant|><think>\n")],
)
def test_one_bos(prompt, seen):
    tokenizer = tiny_tokenizer(R1_TEMPLATE)
    assert decode(tokenizer, encode(tokenizer, prompt)) == seen


def test_a_byte_level_tokenizer_labelled_llama_is_mended(tmp_path):
    tiny_tokenizer().save_pretrained(tmp_path)
    config = tmp_path / "tokenizer_config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"tokenizer_class": "LlamaTokenizerFast"}))
    stock, mended = AutoTokenizer.from_pretrained(tmp_path), load_tokenizer(str(tmp_path))
    assert decode(stock, stock.encode("a b\nc", add_special_tokens=False)) != "a b\nc"
    assert decode(mended, encode(mended, "a b\nc")) == "<s>a b\nc"
    assert mended.chat_template


def test_a_tokenizer_that_loses_text_is_refused(tmp_path):
    tokenizer = tiny_tokenizer(extra_tokens=[f"<{number}>" for number in range(1000)])
    tokenizer.backend_tokenizer.normalizer = normalizers.Replace(" ", "")
    tokenizer.save_pretrained(tmp_path)
    with pytest.raises(UserError, match=r"Letx=12.*--tokenizer"):
        load_tokenizer(str(tmp_path))


def test_a_toy_tokenizer_serves_the_prompts_that_it_can_spell(tmp_path):
    word_tokenizer().save_pretrained(tmp_path)
    tokenizer = load_tokenizer(str(tmp_path))
    assert encode(tokenizer, "1 2") == [1, 2]
    with pytest.raises(UserError, match="cannot spell"):
        encode(tokenizer, "1 3")


def test_the_space_that_begins_a_response_is_kept():
    assert response_text(word_tokenizer(), [1], [2, 3], [3], ()) == " 2"
    assert ends_in_stop(word_tokenizer(), [1, 2], 1, [" 2"])


def test_a_stop_string_may_span_tokens_but_not_reach_into_the_prompt():
    tokenizer = tiny_tokenizer()
    ids = encode(tokenizer, "abc\n∎")
    assert ends_in_stop(tokenizer, ids, 4, ["\n∎"])
    assert not ends_in_stop(tokenizer, ids, 3, ["\n∎"])


@pytest.mark.parametrize(("template", "message"), [(None, "--prompt base"), ("{{ raise_exception('No') }}", "No")])
def test_messages_that_cannot_be_rendered_are_refused(template, message):
    with pytest.raises(UserError, match=message):
        encode(tiny_tokenizer(template), CHAT)
