"""Runs that are unfinished, unlike or misnamed never give a number in silence."""

import pytest

from eval_harness.errors import UserError
from eval_harness.report import compare
from eval_harness.sampling.settings import SamplingSettings
from eval_harness.store import Shard
from tests.report.support import row, value

TWO = {"x": "12", "y": "22"}
IMPORTED = {"imported_from": "samples.jsonl", "n": None, "prompt": None, "sampling": None}


@pytest.mark.parametrize(
    ("outcomes", "manifest", "message"),
    [
        ({"x": "1212", "y": "12__"}, {}, "1 of 2 problems lack samples .toy y has 2.*-n 2"),
        ({"x": "1212", "y": "____"}, {}, "toy y has 0.. Run its command again to finish it.$"),
        ({"x": "1212", "y": "1_11"}, {}, "toy y has 1"),
        ({"x": "____"}, {}, "no samples"),
        ({"x": "12", "y": "12"}, {"n": 4}, "2 of 2 problems"),
        ({"x": "1_11"}, {"stop_after_correct": 2}, "unfinished"),
        ({"x": "122_"}, {"stop_after_correct": 2}, "unfinished"),
        ({"x": "1_1"}, IMPORTED, "Import its samples again"),
        ({"x": "1", "y": "_"}, IMPORTED, "Import its samples again"),
        ({"x": "12", "y": "__"}, {"shard": Shard(0, 2)}, "sage-eval merge"),
    ],
)
def test_an_unfinished_run_is_refused(run, outcomes, manifest, message):
    with pytest.raises(UserError, match=message):
        compare([run("a", outcomes, **manifest)])


def test_the_first_samples_of_an_unfinished_run_can_be_used(run):
    assert value(compare([run("a", {"x": "2211", "y": "12_1"})], n=2), "a", "pass@k", 1) == 0.25


def test_gaps_after_the_stop_do_not_matter(run):
    report = compare([run("a", {"x": "121__1"}, stop_after_correct=2)])
    assert (value(report, "a", "pass@k", 1), value(report, "a", "pass@k", 6)) == (0.5, 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ks": [1, 3]}, "k = 3 is above the 2 samples"),
        ({"headline_k": 16}, "k = 16 is above"),
        ({"ks": [0]}, "1 or more"),
        ({"n": 3}, "fewer than -n 3"),
    ],
)
def test_an_impossible_k_is_named(run, options, message):
    with pytest.raises(UserError, match=message):
        compare([run("a", TWO)], **options)


@pytest.mark.parametrize(
    ("options", "caution"),
    [
        ({"sampling": SamplingSettings(temperature=1.0)}, "temperature is 1.0, against 0.6 for a"),
        ({"sampling": SamplingSettings(max_tokens=99)}, "max_tokens is 99"),
        ({"prompt": "r1"}, "prompt is r1, against raw"),
        ({"prompts_digest": "other"}, "the prompts, as the model saw them"),
        ({"statement": "What is two?"}, "words 2 of 2 problems differently"),
        (IMPORTED, "settings of b are unknown"),
    ],
)
def test_unlike_runs_are_compared_only_with_a_caution(run, options, caution):
    report = compare([run("a", TWO, prompts_digest="same"), run("b", TWO, **options)])
    assert all(caution in text for text in (report.text(), report.markdown().replace("\\", ""), report.latex()))


def test_an_imported_baseline_hides_no_difference_between_the_others(run):
    report = compare([run("a", TWO, **IMPORTED), run("b", TWO), run("c", TWO, prompt="r1")])
    assert "prompt is r1, against raw for b" in report.text()


def test_a_fall_that_the_length_limit_explains_comes_with_a_caution(run):
    report = compare([run("a", {"x": "1111"}), run("b", {"x": "1~~~"})])
    assert report.cautions == ["Many samples were cut off by the length limit, and count as wrong: 75% of b."]


def test_only_common_problems_are_compared(run):
    report = compare([run("a", TWO | {"z": "11"}), run("b", TWO)])
    assert value(report, "a", "pass@k", 1) == 0.25
    assert "left out of every figure: 1 of toy" in report.cautions[0]


def test_runs_of_different_sizes_meet_at_the_smaller(run):
    report = compare([run("a", {"x": "2221"}), run("b", {"x": "21"})])
    assert (value(report, "a", "pass@k", 4), value(report, "b", "delta_pass@k", 2)) == (1, 0.5)
    assert row(report, "b", "delta_pass@k", 4) is None
    assert "a: 4, b: 2" in report.cautions[0]


def test_an_uneven_import_weighs_problems_alike(run):
    report = compare([run("a", {"x": "11111111", "y": "22"}, **IMPORTED)])
    assert value(report, "a", "pass@k", 1) == 0.5
    assert "from 2 to 8 samples" in report.cautions[0]


def test_benchmarks_of_an_import_keep_their_own_n(run):
    report = compare([run("a", {"aime/x": "2221", "math/y": "12"}, **IMPORTED)])
    assert (value(report, "a", "pass@k", 4, "aime"), value(report, "a", "pass@k", 2, "macro average")) == (1, 0.75)


def test_runs_that_cannot_be_paired_are_refused(run):
    base = run("a", TWO)
    with pytest.raises(UserError, match="share no problem"):
        compare([base, run("b", {"q": "11"})])
    with pytest.raises(UserError, match="cannot be paired"):
        compare([base, run("c", TWO, gold="2")])
    with pytest.raises(UserError, match="given twice"):
        compare([f"rl={base}", f"rl={base}"])
    assert compare([base, run("d", TWO, gold="1.0")]).cautions == []


def test_like_folder_names_are_not_taken_for_seeds(run):
    paths = [run("base/eval", TWO), run("rl/eval", TWO)]
    assert list(compare(paths).table()["run"].unique()) == list(map(str, paths))


def test_names_and_folders_may_hold_equals_signs(run):
    path = run("lr=1e-6", TWO)
    assert list(compare([str(path), f"beta=0.1={path}"]).table()["run"].unique()) == ["lr=1e-6", "beta=0.1"]
