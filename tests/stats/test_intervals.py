import numpy as np
import pytest
from scipy import stats

from eval_harness.stats.intervals import DIFFERENCE, SHARE, Estimate, macro_average, mean_interval, seed_difference
from eval_harness.stats.significance import sign_flip_p
from scripts.bench.interval_coverage import SCENARIOS, coverage, simulate, worst_binary_coverage


@pytest.mark.parametrize(("problems", "trials"), [(30, 4000), (500, 1500)])
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_intervals_cover_the_truth(scenario, problems, trials):
    for scores, truth, bounds in simulate(SCENARIOS[scenario], problems, trials):
        assert coverage(mean_interval(scores, bounds), truth) >= 0.93


@pytest.mark.parametrize("problems", [30, 500])
@pytest.mark.parametrize("bounds", [SHARE, DIFFERENCE])
def test_exact_coverage_holds_at_every_rate(problems, bounds):
    assert worst_binary_coverage(problems, bounds) >= 0.93


def test_coverage_is_not_bought_with_width():
    for scores, _, bounds in simulate(SCENARIOS["RL sharpens"], 500, 200):
        ours, plain = mean_interval(scores, bounds), mean_interval(scores, None)
        assert np.mean(ours.high - ours.low) < 1.15 * np.mean(plain.high - plain.low)


def test_paired_binary_scores_give_bonett_and_prices_interval():
    gained, lost = 8 / 42, 3 / 42  # 7 gained and 2 lost of 40, each with one added
    margin = stats.t.ppf(0.975, 39) * np.sqrt((gained + lost - (gained - lost) ** 2) / 42)
    found = mean_interval([1] * 7 + [-1] * 2 + [0] * 31, DIFFERENCE)
    assert found == pytest.approx((5 / 40, gained - lost - margin, gained - lost + margin))


def test_unbounded_values_give_the_t_interval_and_nans_are_left_out():
    values = [310.0, 420, 980, 515]
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert mean_interval([*values, np.nan], None) == pytest.approx((np.mean(values), *expected))


def test_an_interval_holds_its_value_and_stays_in_bounds():
    random = np.random.default_rng(0)
    for problems in (1, 2, 5, 30):
        values = random.choice([0, 0, 0.01, 0.5, 1, 1], size=(problems, 500))
        for bounds, scores in ((SHARE, values), (DIFFERENCE, 2 * values - 1)):
            value, low, high = mean_interval(scores, bounds, weights=random.random(values.shape))
            assert np.all((bounds[0] <= low) & (low <= value + 1e-12) & (value - 1e-12 <= high) & (high <= bounds[1]))


def test_a_macro_average_weighs_benchmarks_alike():
    parts = [Estimate(*np.array([0.2, 0.17, 0.26])), Estimate(*np.array([0.8, 0.76, 0.88]))]
    assert macro_average(parts) == pytest.approx((0.5, 0.5 - 0.05 / 2, 0.5 + 0.1 / 2))


def test_seeds_give_welchs_interval():
    ours, theirs = np.array([0.30, 0.34, 0.29]), np.array([0.21, 0.22, 0.27, 0.2])
    welch = stats.ttest_ind(ours, theirs, equal_var=False).confidence_interval()
    assert seed_difference(ours, theirs)[1:] == pytest.approx(tuple(welch))
    lone = stats.ttest_1samp(ours - 0.21, 0).confidence_interval()
    assert seed_difference(ours, theirs[:1])[1:] == pytest.approx(tuple(lone))


def test_the_sign_flip_test_is_mcnemars_on_binary_scores():
    assert sign_flip_p(np.array([1.0] * 12 + [-1] * 3 + [0] * 50)) == pytest.approx(stats.chi2.sf(8**2 / 15, 1))
    assert sign_flip_p(np.zeros(30)) == 1


def test_the_sign_flip_test_rarely_tells_a_model_from_itself():
    _, _, *differences = simulate(SCENARIOS["no difference"], 30, 4000)
    assert all(np.mean(sign_flip_p(scores) < 0.05) <= 0.05 for scores, *_ in differences)
