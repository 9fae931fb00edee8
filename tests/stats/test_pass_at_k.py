from fractions import Fraction
from itertools import combinations, product
from math import comb

import pytest

from eval_harness.stats.pass_at_k import pass_at_k, stopped_pass_at_k, stopping_draw


@pytest.mark.parametrize("n", range(1, 7))
def test_is_the_share_of_subsets_that_hold_a_correct_sample(n):
    for c, k in product(range(n + 1), range(1, n + 1)):
        subsets = list(combinations([True] * c + [False] * (n - c), k))
        assert pass_at_k(n, c, k) == pytest.approx(sum(map(any, subsets)) / len(subsets))


@pytest.mark.parametrize(("n", "c", "k"), [(4096, 3, 1024), (4096, 2000, 7), (100_000, 1, 50_000)])
def test_stays_exact_at_large_n(n, c, k):
    assert pass_at_k(n, c, k) == pytest.approx(float(1 - Fraction(comb(n - c, k), comb(n, k))), abs=1e-11)


def test_the_ends_are_exactly_zero_and_one():
    assert (pass_at_k(256, 0, 256), pass_at_k(256, 1, 256)) == (0, 1)


@pytest.mark.parametrize(("n", "c", "k"), [(4, 1, 5), (4, 1, 0), (4, 5, 1), (4, -1, 1)])
def test_refuses_what_cannot_be_estimated(n, c, k):
    with pytest.raises(ValueError, match="number of samples"):
        pass_at_k(n, c, k)


@pytest.mark.parametrize("stop_after", [1, 2, 3, 7])
@pytest.mark.parametrize("p", [0.1, 0.6])
def test_stopping_early_is_unbiased_over_every_possible_run(stop_after, p):
    n = 7
    for k in (1, 2, 5, n):
        expected = 0.0
        for draws in product([False, True], repeat=n):
            seen = draws[: stopping_draw(draws, stop_after)]
            expected += p ** sum(draws) * (1 - p) ** (n - sum(draws)) * stopped_pass_at_k(seen, k, stop_after)
        assert expected == pytest.approx(1 - (1 - p) ** k)


def test_draws_past_the_stop_are_ignored():
    assert stopped_pass_at_k([0, 1, 0, 1, 1, 1, 1], 1, stop_after=2) == pytest.approx(1 / 3)
