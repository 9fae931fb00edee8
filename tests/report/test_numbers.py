"""The estimates, from run folders to the tidy table."""

from itertools import product

import pytest

from eval_harness.importing import import_samples
from eval_harness.report import compare
from tests.report.support import repeated, row, value

MACRO = "macro average"


def test_one_run(run):
    report = compare(
        [run("a", {"x": "1122", "y": "23?~", "z": "1112"}, tokens=lambda symbol: 10 + 90 * (symbol == "~"))]
    )
    assert [value(report, "a", "pass@k", k) for k in (1, 2, 4)] == pytest.approx([5 / 12, (5 / 6 + 1) / 3, 2 / 3])
    assert value(report, "a", "maj@k", 4) == pytest.approx((0.5 + 0 + 1) / 3)
    assert [value(report, "a", f"cover@{tau}", 4) for tau in (0.5, 0.8)] == pytest.approx([2 / 3, 0])
    assert [value(report, "a", name) for name in ("truncated", "no_answer", "timeout")] == pytest.approx(
        [1 / 12] * 2 + [0]
    )
    assert value(report, "a", "distinct_answers", 4) == 2
    assert value(report, "a", "tokens") == pytest.approx(17.5)
    assert report.findings[0].startswith("a: pass@1 is 41.7% [")


def test_accuracy_within_a_budget_counts_only_samples_that_fit(run):
    long = r"After much thought, \boxed{1}"
    report = compare([run("a", {"x": ["1", long, "2", "2"]}, tokens=lambda symbol: 16 if len(symbol) == 1 else 64)])
    assert [value(report, "a", f"accuracy_within_tokens:{budget}") for budget in (16, 32, 64)] == [0.25, 0.25, 0.5]


def test_the_finding_tells_a_rise_a_fall_and_the_crossing(run):
    base = run("base", repeated((100, "12222222")))
    report = compare([base, run("rl", repeated((50, "11111111"), (50, "22222222")))])
    assert value(report, "rl", "delta_pass@k", 1) == pytest.approx(0.375)
    assert value(report, "rl", "crossing_k") == 5  # k / 8 passes a half after k = 4
    (finding,) = report.findings
    assert finding.startswith("rl against base: pass@1 rose 37.5 points [")
    assert "; pass@8 fell 50.0 points [" in finding
    assert "cross at k = 5" in finding
    assert [value(report, "rl", name, 8) for name in ("kept", "lost", "gained", "srr")] == [50, 50, 0, 0.5]
    assert [value(report, "rl", f"null_{name}", 4) for name in ("kept", "lost", "gained")] == [0, 50, 50]


def test_two_problems_of_thirty_are_no_finding(run):
    report = compare([run("a", repeated((20, "1"), (10, "2"))), run("b", repeated((22, "1"), (8, "2")))])
    assert "no detectable change at k = 1 (+6.7 points" in report.findings[0]


def test_a_small_steady_gain_is_claimed_only_for_the_problems_given(run):
    report = compare([run("a", repeated((30, "1" + "2" * 19))), run("b", repeated((30, "11" + "2" * 18)))], [1])
    assert row(report, "b", "delta_pass@k", 1)[1] < 0
    assert value(report, "b", "p_delta_pass@k", 1) < 0.001
    assert "on these problems" in report.findings[0]
    assert "+5.0†" in report.text()


def test_differences_are_paired_by_id_not_by_position(run):
    outcomes = repeated((50, "1"), (50, "2"))
    report = compare([run("a", outcomes), run("b", dict(reversed(outcomes.items())))])
    assert row(report, "b", "delta_pass@k", 1) == pytest.approx((0, -0.028, 0.028), abs=0.001)
    assert report.cautions == []


def test_the_macro_average_weighs_benchmarks_alike_and_counts_are_pooled(run):
    big = {f"big/{number}": "22" for number in range(9)}
    report = compare([run("a", {"small/0": "22"} | big), run("b", {"small/0": "11"} | big)])
    assert value(report, "b", "pass@k", 1, MACRO) == value(report, "b", "delta_pass@k", 2, MACRO) == 0.5
    assert [value(report, "b", name, 2, MACRO) for name in ("gained", "unsolved")] == [1, 9]


def test_seeds_are_one_row_and_their_spread_is_told_apart(run):
    seeds = [run(f"s{solved}", repeated((solved, "1"), (100 - solved, "2"))) for solved in (20, 60)]
    report = compare([run("base", repeated((20, "1"), (80, "2"))), *(f"rl={seed}" for seed in seeds)])
    assert value(report, "rl", "pass@k", 1) == pytest.approx(0.4)
    assert value(report, "rl", "seed_sd_pass@k", 1) == pytest.approx(0.4 / 2**0.5)
    assert row(report, "rl", "delta_pass@k", 1)[1] > 0 > row(report, "rl", "seed_delta_pass@k", 1)[1]
    assert "not established across training seeds" in report.findings[0]


@pytest.mark.parametrize("stop_after", [1, 2])
def test_a_stopped_run_gives_the_full_runs_figures(run, stop_after):
    """Every sequence of four draws is one problem, so the means over problems are the exact expectations."""
    checked = r"Let me verify this by plugging it back in. \boxed{1}"
    outcomes = {str(at): draws for at, draws in enumerate(product([checked, "2", "~"], repeat=4))}
    report = compare([run("full", outcomes), run("stopped", outcomes, stop_after_correct=stop_after)])
    for metric, k in [("pass@k", 1), ("pass@k", 2), ("pass@k", 4), ("truncated", None), ("characters", None)]:
        assert value(report, "stopped", metric, k) == pytest.approx(value(report, "full", metric, k))
    assert value(report, "stopped", "pattern:verification") == pytest.approx(1 / 3)
    assert not any(row(report, "stopped", metric, 4) for metric in ("maj@k", "cover@0.5", "distinct_answers"))
    assert "withheld" in report.cautions[0]


@pytest.mark.parametrize(
    "spellings", [("0.5", r"\frac{1}{2}", "1/2"), (r"\sqrt{8}", r"2\sqrt{2}", r"\frac{4}{\sqrt2}")]
)
def test_equivalent_wrong_answers_vote_together(run, spellings):
    report = compare([run("a", {"x": ["1", "1", *(rf"\boxed{{{answer}}}" for answer in spellings)]})])
    assert (value(report, "a", "maj@k", 5), value(report, "a", "distinct_answers", 5)) == (0, 2)


@pytest.mark.parametrize(
    ("samples", "majority"),
    [
        ([r"valid \boxed{3}", r"valid \boxed{4}", r"\boxed{5}", r"\boxed{5}"], 0),  # two right answers do not pool
        ([r"valid \boxed{3}", r"valid \boxed{3}", r"\boxed{3}", r"\boxed{5}"], None),
        (["valid, as I have shown above.", "valid, as I have shown below.", r"\boxed{3}", r"\boxed{5}"], None),
    ],
)
def test_under_a_verifier_there_is_a_vote_only_if_answers_decide_verdicts(
    run, tmp_path, monkeypatch, samples, majority
):
    monkeypatch.setenv("SAGE_TRUST_VERIFIER", "1")
    (tmp_path / "verifier.py").write_text("def verify(gold, response):\n    return response.startswith('valid')\n")
    report = compare([run("a", {"x": samples}, verifier=f"{tmp_path}/verifier.py:verify")])
    assert value(report, "a", "pass@k", 1) == 0.5
    assert (row(report, "a", "maj@k", 4) or [None])[0] == majority


def test_problems_are_listed_as_lost_gained_and_rare(run):
    base = run("a", {"z": "11112222", "y": "22222222", "x": "11111111"})
    problems = compare([base, run("b", {"z": "22222222", "y": "22222212", "x": "11122222"})]).problems()
    assert problems[problems["run"] == "b"][["problem_id", "correct", "change", "rare"]].to_numpy().tolist() == [
        ["z", 0, "lost", False],
        ["y", 1, "gained", True],
        ["x", 3, "kept", False],
    ]


def test_real_generations_give_their_sources_accuracy(shared_data, tmp_path):
    models = {"sft": "ns-0/qwen-2.5-1.5b-instruct-reasoning-sft", "ppo": "expx/qwen-2.5-1.5b-rlvr-ppo"}
    file = shared_data / "generations/sft_vs_rl_gsm8k_k8.jsonl.gz"
    report = compare([import_samples([file], tmp_path / name, model=f"{m}@2048tok").path for name, m in models.items()])
    assert [value(report, name, "pass@k", 1, "gsm8k") for name in models] == pytest.approx([0.554, 0.729], abs=0.02)
    assert "pass@1 rose" in report.findings[0]
    assert "no detectable change at k = 8" in report.findings[0]
