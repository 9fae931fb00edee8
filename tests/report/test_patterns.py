import json
import re

import pytest
from click.testing import CliRunner

from eval_harness.cli import main
from eval_harness.importing import import_samples
from eval_harness.patterns import Classifier, Hit, Pattern, Taxonomy
from eval_harness.report import compare
from tests.report.support import row, value
from tests.sampling.support import prompt_text, stand_in_server

RIGHT, WRONG = r"Aha. \boxed{1}", r"Aha. \boxed{2}"


class Aha(Classifier):
    """Its hits are known exactly, and one of its names is the start of the other."""

    taxonomy = Taxonomy(patterns=[Pattern(name="aha", definition="Says aha."), Pattern(name="ah", definition="Never.")])
    version = "1"

    def classify(self, text):
        return [Hit("aha", *found.span()) for found in re.finditer("Aha", text)]


def test_frequencies_weigh_problems_alike_and_are_paired(run):
    base = run("a", {"x": [RIGHT] * 6, "y": "11"}, n=None, imported_from="file")
    report = compare([base, run("b", {"x": [RIGHT, "1"], "y": "11"})], patterns=Aha())
    assert (value(report, "a", "pattern:aha"), value(report, "a", "pattern:ah")) == (0.5, 0)
    assert value(report, "b", "delta_pattern:aha") == -0.25


def test_the_lift_is_free_of_difficulty(run):
    """The pattern comes mostly on the hard problem, and helps on both."""
    report = compare([run("a", {"hard": [RIGHT, WRONG, WRONG, "2"], "easy": [RIGHT, "1", "1", "2"]})], patterns=Aha())
    assert value(report, "a", "accuracy_given:aha") == pytest.approx(value(report, "a", "pass@k", 1))
    assert value(report, "a", "accuracy_lift:aha") == pytest.approx(1 / 3)
    assert row(report, "a", "accuracy_given:ah") is None


def test_diversity_is_among_correct_samples(run):
    outcomes = {"x": [RIGHT, "1", "1", WRONG], "y": ["1", "1", WRONG, WRONG], "z": [RIGHT, "2", "2", "2"]}
    assert value(compare([run("a", outcomes)], patterns=Aha()), "a", "pattern_diversity") == pytest.approx(1 / 3)


def test_the_first_samples_requested_are_the_ones_classified(run):
    path = run("a", {"x": [RIGHT, "1", "1", "1"]})
    shares = [value(compare([path], patterns=Aha(), pattern_samples=first), "a", "pattern:aha") for first in (2, 4)]
    assert shares == [0.5, 0.25]


def test_the_page_shows_an_example_of_a_rare_pattern(run, tmp_path):
    report = compare([run("a", {"x": [*"1212121", WRONG]})], patterns=Aha())
    assert '<mark data-patterns="aha">Aha</mark>' in report.write_html(tmp_path / "page.html").read_text()


def test_the_command_takes_a_taxonomy_and_a_judge_and_asks_once_about_a_text(run, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    (tmp_path / "mine.yaml").write_text("patterns: [{name: insight, definition: Has an insight.}]")
    questions = []

    def judge(body):
        questions.append(prompt_text(body))
        return json.dumps({"insight": [1] if "Aha" in questions[-1] else []})

    with stand_in_server(judge) as server:
        options = ["--taxonomy", str(tmp_path / "mine.yaml"), "--judge", "model", "--base-url", server.url]
        result = CliRunner().invoke(main, ["report", str(run("a", {"x": [RIGHT, "1", "2", "3"]})), "--csv", *options])
    assert "a,toy,pattern:insight,,0.25," in result.stdout
    assert sum("Aha" in question for question in questions) == 1


def test_patterns_can_be_left_out(run):
    assert not compare([run("a", {"x": [RIGHT]})], patterns=False).table()["metric"].str.contains("pattern").any()


def test_a_reasoning_model_verifies_and_backtracks_more_than_its_base(shared_data, tmp_path):
    models = {"base": "Qwen/Qwen2.5-14B", "r1": "deepseek-ai/DeepSeek-R1-Distill-Qwen-14B"}
    file = shared_data / "generations/base_vs_r1distill.jsonl.gz"
    report = compare([import_samples([file], tmp_path / name, model=model).path for name, model in models.items()])
    for pattern in ("verification", "backtracking"):
        assert row(report, "r1", f"delta_pattern:{pattern}", benchmark="math500")[1] > 0.1
