import json
import threading
from contextlib import contextmanager

import pytest
from lm_eval.api.instance import Instance

from eval_harness.errors import UserError
from eval_harness.sampling import http_client
from eval_harness.sampling.backend import BackendSettings, Request, SamplingSettings, open_backend
from tests.sampling.checks import texts
from tests.sampling.support import Reply, reply, stand_in_server

CHAT = [{"role": "user", "content": "Hi"}]
DEFAULTS = SamplingSettings()


@pytest.fixture(autouse=True)
def quick_and_keyless(monkeypatch):
    monkeypatch.setattr(http_client, "BACK_OFF", lambda state: 0)
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)


@contextmanager
def served(respond, routes=None, **options):
    """A backend on a stand-in server. `backend.bodies` lists what it sent."""
    bodies = []
    with (
        stand_in_server(lambda body: bodies.append(body) or respond(body), routes=routes) as server,
        open_backend(BackendSettings(model="m", base_url=server.url, **options)) as backend,
    ):
        backend.bodies, backend.server = bodies, server
        yield backend


def listing(**card):
    return {"/v1/models": lambda _: Reply(200, {"data": [{"id": "other"}, {"id": "m", **card}]})}


def in_turn(*answers):
    waiting = list(answers)
    return lambda body: waiting.pop(0)


def test_each_sample_has_its_seed_and_the_servers_defaults_are_switched_off():
    with served(lambda body: f"seed {body['seed']}") as backend:
        assert texts(backend, CHAT, [1, 2], DEFAULTS) == ["seed 1", "seed 2"]
        texts(backend, "text", [3], SamplingSettings(top_k=20, min_p=0.1))
    chat, _, text = backend.bodies
    sent = {"messages": CHAT, "temperature": 0.6, "top_p": 0.95, "top_k": -1, "min_p": 0, "repetition_penalty": 1}
    assert chat.items() >= sent.items()
    assert "max_tokens" not in chat
    assert text.items() >= {"prompt": "text", "top_k": 20, "min_p": 0.1, "max_tokens": 32768}.items()


def test_a_schema_is_sent():
    with served(lambda body: "{}") as backend:
        list(backend.complete([Request(0, CHAT, 0, {"type": "object"})], DEFAULTS))
    assert backend.bodies[0]["response_format"]["json_schema"]["schema"] == {"type": "object"}


def test_a_slow_sample_holds_up_no_other_and_concurrency_is_kept():
    release, pulled = threading.Event(), []

    def requests():
        for seed in range(6):
            pulled.append(seed)
            yield Request(seed, CHAT, seed)

    with served(lambda body: "x" if body["seed"] or release.wait(10) else "late", concurrency=2) as backend:
        stream = backend.complete(requests(), DEFAULTS)
        assert [(next(stream).key, len(pulled)) for _ in range(5)] == [(1, 2), (2, 3), (3, 4), (4, 5), (5, 6)]
        release.set()
        assert [completion.key for completion in stream] == [0]


@pytest.mark.parametrize("field", ["reasoning_content", "reasoning"])
@pytest.mark.parametrize(("content", "text"), [("4", "<think>hmm</think>4"), (None, "<think>hmm")])
def test_reasoning_is_put_back(field, content, text):
    with served(lambda body: reply(None, "length", 9, message={field: "hmm", "content": content})) as backend:
        (completion,) = backend.complete([Request(0, CHAT, 0)], DEFAULTS)
    assert (completion.text, completion.tokens, completion.finish_reason) == (text, 9, "length")


FAULTS = {
    "429": Reply(429, {"error": "slow down"}),
    "503": Reply(503, "<html>"),
    "dropped": Reply(body=None),
    "not JSON": Reply(200, "<html>"),
    "no choices": Reply(200, {"choices": []}),
    "error as 200": Reply(200, {"error": {"message": "overloaded"}}),
    "aborted": reply("half an ans", "abort"),
    "filtered": reply("", "content_filter"),
    "no text": reply(None, message={"content": ["parts"]}),
}


@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
def test_a_fault_is_tried_again_and_is_never_a_sample(fault):
    with served(in_turn(fault, fault, "fine"), retries=2) as backend:
        assert texts(backend, CHAT, [5], DEFAULTS) == ["fine"]
    assert [body["seed"] for body in backend.bodies] == [5, 5, 5]
    with served(lambda body: fault, retries=2) as backend, pytest.raises(UserError, match="failed 3 times"):
        texts(backend, CHAT, [5], DEFAULTS)


def test_retry_after_is_obeyed(monkeypatch):
    pauses, pause = [], http_client._pause
    monkeypatch.setattr(http_client, "_pause", lambda state: pauses.append(pause(state)) or 0)
    with served(in_turn(Reply(429, "", {"Retry-After": 7}), "fine")) as backend:
        texts(backend, CHAT, [0], DEFAULTS)
    assert pauses == [7]


def test_a_stall_ends_in_a_message():
    release = threading.Event()
    with served(lambda body: release.wait(10) and "late", timeout=1, retries=0) as backend:
        with pytest.raises(UserError, match="no answer in 1 s"):
            texts(backend, CHAT, [0], DEFAULTS)
        release.set()


def test_samples_in_flight_are_delivered_before_a_failure_is_raised(monkeypatch):
    noticed, delivered = threading.Event(), []
    monkeypatch.setattr("eval_harness.sampling.server.logger.warning", lambda *_: noticed.set())

    def respond(body):
        return noticed.wait(10) and "kept" if body["seed"] else Reply(400, {"error": "bad prompt"})

    with served(respond, concurrency=3) as backend, pytest.raises(UserError, match="bad prompt"):
        for completion in backend.complete([Request(seed, CHAT, seed) for seed in range(9)], DEFAULTS):
            delivered.append(completion.key)
    assert sorted(delivered) == [1, 2]


def strict(body):
    """As OpenAI's own API, which names one unknown field at a time."""
    unknown = body.keys() - {"model", "messages", "temperature", "top_p", "seed"}
    return Reply(400, {"error": f"Unrecognized request argument: {min(unknown)}"}) if unknown else "fine"


def test_guard_fields_are_dropped_for_a_strict_server_but_settings_are_not():
    with served(strict) as backend:
        assert texts(backend, CHAT, [0], DEFAULTS) == ["fine"]
        backend.bodies.clear()
        texts(backend, CHAT, [1], DEFAULTS)
        assert len(backend.bodies) == 1
        with pytest.raises(UserError, match="top_k"):
            texts(backend, CHAT, [0], SamplingSettings(top_k=20))


def test_an_error_that_quotes_the_request_drops_no_guard_for_later_ones():
    with served(lambda body: "fine" if body["seed"] else Reply(400, {"input": body})) as backend:
        with pytest.raises(UserError):
            texts(backend, CHAT, [0], DEFAULTS)
        texts(backend, CHAT, [1], DEFAULTS)
    assert backend.bodies[-1]["repetition_penalty"] == 1


def short_context(body):
    if body["max_tokens"] + 30 > 100:
        return Reply(400, {"error": "This model's maximum context length is 100 tokens. However, you requested more"})
    answer = reply(f"budget {body['max_tokens']}")
    answer.body["usage"]["prompt_tokens"] = 30
    return answer


@pytest.mark.parametrize(("routes", "max_tokens"), [(None, 80), (None, None), (listing(max_model_len=100), None)])
def test_an_overflow_shrinks_the_budget(routes, max_tokens):
    with served(short_context, routes) as backend:
        assert texts(backend, "text", range(4), SamplingSettings(max_tokens=max_tokens)) == ["budget 70"] * 4
        backend.bodies.clear()
        texts(backend, "text", [0], SamplingSettings(max_tokens=max_tokens))
    assert len(backend.bodies) == 1


@pytest.mark.parametrize(("owner", "sent"), [("vllm", ["</S>", "\nQ:"]), ("someone", ["\nQ:"])])
def test_a_closing_tag_is_never_left_for_a_server_to_trim(owner, sent):
    with served(lambda body: reply("<S>4</S> and on", "length"), listing(owned_by=owner)) as backend:
        (completion,) = backend.complete([Request(0, CHAT, 0)], SamplingSettings(stop=("</S>", "\nQ:")))
    assert (completion.text, completion.finish_reason) == ("<S>4</S>", "stop")
    assert backend.bodies[0]["stop"] == sent


@pytest.mark.parametrize("field", ["stop_reason", "matched_stop"])
@pytest.mark.parametrize(("reason", "text"), [("</S>", "<S>4</S>"), (2, "<S>4"), (None, "<S>4")])
def test_a_trimmed_stop_string_comes_back_and_the_eos_does_not(field, reason, text):
    def like_vllm(body):
        eos = "<|im_end|>" if body.get("include_stop_str_in_output") and reason != "</S>" else ""
        return reply("<S>4" + eos, **{field: reason})

    with served(like_vllm, listing(owned_by="vllm")) as backend:
        assert texts(backend, CHAT, [0], SamplingSettings(stop=("</S>",))) == [text]


def test_a_vllm_server_tells_its_bos_and_that_it_has_no_template():
    routes = listing(owned_by="vllm") | {
        "/tokenize": lambda body: Reply(400, "no template") if "messages" in body else Reply(200, {"tokens": [0]}),
        "/detokenize": lambda body: Reply(200, {"prompt": "<s>"}),
    }
    with served(lambda body: str(body.get("add_special_tokens", True)), routes) as backend:
        assert not backend.has_chat_template
        assert texts(backend, "<s>a", [0], DEFAULTS) + texts(backend, "a", [0], DEFAULTS) == ["False", "True"]


@pytest.mark.parametrize("status", [400, 401, 500])
def test_the_key_is_sent_and_shown_nowhere(monkeypatch, caplog, status):
    monkeypatch.setenv("MY_KEY", "sk-secret")
    with served(lambda body: Reply(status, "bad key sk-secret"), api_key_env="MY_KEY") as backend:
        with pytest.raises(UserError) as error:
            texts(backend, CHAT, [0], DEFAULTS)
        assert backend.server.headers["Authorization"] == "Bearer sk-secret"
        assert "sk-secret" not in f"{error.value} {caplog.text} {json.dumps(backend.describe())} {backend.settings}"


def test_addresses_that_are_missing_dead_or_hold_a_key_are_refused():
    with stand_in_server(str) as server:
        pass
    for url in (None, server.url, server.url.replace("//", "//me:secret@"), server.url + "?key=secret"):
        with pytest.raises(UserError, match="--base-url") as error:
            open_backend(BackendSettings(backend="openai", model="m", base_url=url))
        assert "secret" not in str(error.value)


def test_as_an_lm_eval_model_it_gives_each_repeat_a_seed_and_sends_chats_as_messages():
    with served(lambda body: f"{body['messages'][0]['content']} {body['seed']}") as backend:
        options = {"do_sample": True, "temperature": 1.0, "until": ["END"]}
        first, second = (
            Instance("generate_until", {}, (backend.apply_chat_template([turn]), options), 0, ("task", number, 3))
            for number, turn in enumerate({"role": "user", "content": text} for text in "ab")
        )
        answers = backend.generate_until([first] * 3 + [second] * 3)
        options["num_beams"] = 4
        with pytest.raises(UserError, match="num_beams"):
            backend.generate_until([first])
    assert [answer[0] for answer in answers] == list("aaabbb")
    assert len({answer[2:] for answer in answers}) == 6
    assert (backend.bodies[0]["stop"], backend.bodies[0]["top_p"]) == (["END"], 1)
