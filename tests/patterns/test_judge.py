"""The judge through the real backends: a stand-in server plays a capable model, or a faulty one."""

import json
import re

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from eval_harness.cli import main
from eval_harness.errors import UserError
from eval_harness.patterns import Taxonomy, open_classifier
from eval_harness.patterns.judge_prompt import chunks
from eval_harness.sampling.settings import BackendSettings
from tests.sampling.support import prompt_text, reply, save_tiny_model, stand_in_server

TAXONOMY = Taxonomy(patterns=[{"name": "guess", "definition": "Guesses."}, {"name": "hope", "definition": "Hopes."}])


def cite(body):
    """Cite the sentences that hold a pattern's name."""
    sentences = re.findall(r"^\[(\d+)\] (.*)", prompt_text(body), re.MULTILINE)
    return json.dumps({name: [int(n) for n, sentence in sentences if name in sentence] for name in TAXONOMY.names})


@pytest.fixture
def ask(tmp_path):
    """Classify texts with a server that answers by `respond`; `ask.bodies` are the last call's questions."""
    responder = {}

    def answer(body):
        if "<excerpt>" not in prompt_text(body):
            return "ready"
        ask.bodies.append(body)
        return responder["now"](body)

    def ask(texts, respond=cite, taxonomy=TAXONOMY, model="m", **options):
        ask.bodies, responder["now"] = [], respond
        judge = BackendSettings(model=model, base_url=server.url, retries=0)
        with open_classifier(taxonomy, judge, cache=tmp_path / "cache.sqlite", **options) as classifier:
            ask.version = classifier.version
            return list(classifier.classify_many(texts))

    with stand_in_server(answer) as server:
        yield ask


def test_citations_become_spans_and_the_format_is_enforced(ask):
    assert ask(["Hm. I guess é. I hope.", "", "No \ud800."]) == [[("guess", 4, 14), ("hope", 15, 22)], [], []]
    assert ask.bodies[0]["response_format"]["json_schema"]["schema"]["required"] == ["guess", "hope"]
    assert "- guess: Guesses." in prompt_text(ask.bodies[0])


def test_a_long_trace_is_read_to_its_end_and_overlaps_count_once(ask):
    text = "".join(f"I guess {number}. " for number in range(300))
    (hits,) = ask([text], chunk_characters=400)
    assert [text[hit.start : hit.end] for hit in hits] == [f"I guess {number}." for number in range(300)]
    assert len(ask.bodies) > len(text) / 400


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(1, 700), st.sampled_from([". ", "\n", " " * 300 + "\n"]))))
def test_chunks_are_bounded_and_leave_nothing_out(sentences):
    text = "".join("x" * length + ending for length, ending in sentences)
    parts = list(chunks(text, 200))
    assert all(chunk[-1][1] - chunk[0][0] <= 200 for chunk in parts)
    covered = {at for chunk in parts for span in chunk for at in range(*span)}
    assert covered >= {at for at, character in enumerate(text) if not character.isspace()}


def test_a_question_is_asked_once_until_the_model_or_a_definition_changes(ask):
    first = ask(["I guess.", "No.", "I guess."])
    version = ask.version
    assert len(ask.bodies) == 2
    assert (ask(["I guess.", "No.", "I guess."]), ask.bodies, ask.version) == (first, [], version)
    reworded = Taxonomy(patterns=[{"name": name, "definition": "Other."} for name in TAXONOMY.names])
    for change in ({"model": "other"}, {"taxonomy": reworded}):
        ask(["I guess."], **change)
        assert len(ask.bodies) == 1
        assert ask.version != version


@pytest.mark.parametrize(
    "unusable",
    [
        "It guesses.",
        '{"guess": [1]',
        '{"guess": [1]}',
        '{"guess": [2], "hope": []}',
        '{"guess": [0], "hope": []}',
        '{"guess": [true], "hope": []}',
        reply('<think>A draft: {"guess": [], "hope": []}', "length"),
    ],
)
def test_an_unusable_reply_is_an_error_and_the_usable_ones_are_kept(ask, unusable):
    texts = ["I guess.", "I hope."]
    with pytest.raises(UserError, match="no usable reply for 1 of 2 chunks"):
        ask(texts, lambda body: unusable if "I guess." in prompt_text(body) else cite(body))
    assert ask(texts) == [[("guess", 0, 8)], [("hope", 0, 7)]]
    assert len(ask.bodies) == 1


def test_a_copy_of_the_requested_form_is_no_answer(ask):
    with pytest.raises(UserError, match="no usable reply"):
        ask(["I guess."], lambda body: prompt_text(body).splitlines()[-1])


def test_a_second_attempt_samples_and_may_reason_first(ask):
    def respond(body):
        return f"<think>{{}}</think>```json\n{cite(body)}\n```" if body["temperature"] else "Hm."

    assert ask(["I guess."], respond) == [[("guess", 0, 8)]]


def test_a_file_that_is_no_cache_is_left_alone(ask, tmp_path):
    (tmp_path / "cache.sqlite").write_text("my notes")
    with pytest.raises(UserError, match="as the judge's cache"):
        ask(["I guess."])
    assert (tmp_path / "cache.sqlite").read_text() == "my notes"


def test_the_command_on_a_local_model_that_is_then_replaced(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    (tmp_path / "taxonomy.yaml").write_text(TAXONOMY.model_dump_json())
    (tmp_path / "in.jsonl").write_text('{"response": "Four."}\n')
    arguments = ["patterns", tmp_path / "in.jsonl", "--out", tmp_path / "out.jsonl", "--backend", "hf"]
    arguments += ["--taxonomy", tmp_path / "taxonomy.yaml", "--judge", tmp_path / "model", "--max-tokens", 4]
    for name in TAXONOMY.names:
        answer = json.dumps({"guess": [], "hope": []} | {name: [1]})
        save_tiny_model(tmp_path / "model", answers=[answer], max_position_embeddings=2048)
        result = CliRunner().invoke(main, list(map(str, arguments)))
        assert result.exit_code == 0, result.output
        assert json.loads((tmp_path / "out.jsonl").read_text())["patterns"] == [name]
