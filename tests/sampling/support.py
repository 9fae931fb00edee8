"""Tiny models and a stand-in OpenAI server, for the tests of any area."""

import json
import sys
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

CHAT_TEMPLATE = (
    "{% for m in messages %}<|{{ m.role }}|>{{ m.content }}{% endfor %}"
    "{% if add_generation_prompt %}<|assistant|>{% endif %}"
)
R1_TEMPLATE = "{{ bos_token }}" + CHAT_TEMPLATE + "{% if add_generation_prompt %}<think>\n{% endif %}"


def tiny_tokenizer(chat_template=CHAT_TEMPLATE, extra_tokens=()):
    """One token a byte, so it spells any text. It adds a BOS, and `<think>` is a special token."""
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors
    from transformers import PreTrainedTokenizerFast

    special = ["<s>", "</s>", "<|system|>", "<|user|>", "<|assistant|>", "<think>", "</think>"]
    pieces = special + sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({piece: number for number, piece in enumerate(pieces)}, merges=[]))
    tokenizer.add_special_tokens(special)
    tokenizer.add_tokens(list(extra_tokens))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.post_processor = processors.TemplateProcessing(single="<s> $A", special_tokens=[("<s>", 0)])
    return PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, bos_token="<s>", eos_token="</s>", chat_template=chat_template
    )


def tiny_model(architecture="llama", seed=0, **config):
    """A random two-layer model, with weights large enough that its output depends on the whole context."""
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM

    defaults = {
        "vocab_size": 263,
        "hidden_size": 32,
        "intermediate_size": 64,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "max_position_embeddings": 2048,
        "initializer_range": 0.2,
        "bos_token_id": 0,
        "eos_token_id": 1,
        "pad_token_id": None,
    }
    torch.manual_seed(seed)
    return AutoModelForCausalLM.from_config(AutoConfig.for_model(architecture, **defaults | config)).eval()


def save_tiny_model(folder, *, chat_template=CHAT_TEMPLATE, answers=(), **config):
    """Save a random model and its tokenizer in `folder`, and give its path as text.

    With `answers`, the model replies to any prompt with one of these texts, each as likely, and then the EOS.
    """
    tokenizer = tiny_tokenizer(chat_template, answers)
    model = tiny_model(vocab_size=len(tokenizer), **config)
    if answers:
        _script(model, tokenizer.convert_tokens_to_ids(list(answers)), tokenizer.eos_token_id)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def _script(model, answer_ids, eos_id):
    """Silence the layers, so that the next token depends only on whether the last one was an answer."""
    for name, weight in model.named_parameters():
        if "norm" not in name:
            weight.data.zero_()
    embedding, head = model.get_input_embeddings().weight.data, model.get_output_embeddings().weight.data
    embedding[:, 0] = 1
    embedding[answer_ids, 0], embedding[answer_ids, 1] = 0, 1
    head[answer_ids, 0] = head[eos_id, 1] = 10


@dataclass
class Reply:
    """An exact HTTP answer. A `body` of None drops the connection."""

    status: int = 200
    body: dict | str | None = None
    headers: dict = field(default_factory=dict)


def reply(text, finish_reason="stop", tokens=None, **choice):
    """A successful answer that suits both the chat and the completions endpoint."""
    choice = {"index": 0, "text": text, "message": {"content": text}, "finish_reason": finish_reason} | choice
    usage = {"completion_tokens": len((text or "").split()) if tokens is None else tokens}
    return Reply(200, {"choices": [choice], "usage": usage})


def prompt_text(body):
    """The prompt of a request to either endpoint."""
    return body["prompt"] if "prompt" in body else "\n".join(message["content"] for message in body["messages"])


@contextmanager
def stand_in_server(respond, *, routes=None):
    """Serve the OpenAI API on loopback, at `server.url`, for any model name.

    `respond(body)` gets each generation request's JSON, in a thread of its own, and gives a text or a `Reply`.
    `routes` maps other paths, such as /v1/models, to such functions. `server.headers` holds the last request's.
    """
    routes = {"/v1/chat/completions": respond, "/v1/completions": respond} | (routes or {})

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self):
            server.headers = self.headers
            body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
            answer = routes[self.path](body) if self.path in routes else Reply(404, {"detail": "Not Found"})
            answer = reply(answer) if isinstance(answer, str) else answer
            if answer.body is None:
                self.close_connection = True
                return
            payload = (answer.body if isinstance(answer.body, str) else json.dumps(answer.body)).encode()
            self.send_response(answer.status)
            for name, value in {"Content-Length": len(payload), **answer.headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(payload)

        do_GET = do_POST

        def log_message(self, *arguments):
            pass

    server = _Server(("127.0.0.1", 0), Handler)
    server.url = f"http://127.0.0.1:{server.server_port}/v1"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):  # clients are killed on purpose
            super().handle_error(request, client_address)
