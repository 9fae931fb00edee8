from collections import Counter
from itertools import combinations

import numpy as np
import pytest

from eval_harness.stats.crossing import find_crossing
from eval_harness.stats.diversity import answer_diversity, chance_of_differing
from eval_harness.stats.intervals import Estimate
from eval_harness.stats.majority import NO_VOTE, majority_at_k
from eval_harness.stats.pass_at_k import pass_curves
from eval_harness.stats.support import split_half_null, support


def vote(subset):
    """Answer 0 is correct."""
    counts = Counter(answer for answer in subset if answer != NO_VOTE)
    winners = [answer for answer, count in counts.items() if count == max(counts.values())]
    return winners.count(0) / max(len(winners), 1)


def test_majority_matches_a_vote_on_every_subset():
    votes, ks = np.random.default_rng(0).integers(NO_VOTE, 3, size=(200, 8)), [2, 3, 5, 8]
    exact = np.array([[np.mean([vote(subset) for subset in combinations(row, k)]) for k in ks] for row in votes])
    found = majority_at_k(votes, votes == 0, ks)
    assert found[:, -1] == pytest.approx(exact[:, -1])
    assert found == pytest.approx(exact, abs=0.12)
    assert found.mean(axis=0) == pytest.approx(exact.mean(axis=0), abs=0.005)


def test_support_gives_the_published_rates():
    before, after = np.repeat([[1.0, 1], [1, 0], [0, 1], [0, 0]], [2400, 163, 36, 50], axis=0).T
    found = {name: float(estimate.value) for name, estimate in support(before, after).items()}
    expected = {"kept": 2400, "lost": 163, "gained": 36, "unsolved": 50}
    assert found == pytest.approx(expected | {"srr": 0.9364, "ndr": 0.0148, "sds": 0.0291, "nscr": -0.0489}, abs=1e-4)


def test_the_null_is_the_mean_over_every_split_in_half():
    samples = np.random.default_rng(0).random((40, 6)) < 0.2
    splits = [
        support(samples[:, half].any(axis=1) * 1.0, np.delete(samples, half, axis=1).any(axis=1) * 1.0)
        for half in map(list, combinations(range(6), 3))
    ]
    curves = pass_curves(6, samples.sum(axis=1), 6)
    null = split_half_null(curves[:, 2], curves[:, 5])
    for name in ("kept", "lost", "gained", "unsolved"):
        assert null[name].value == pytest.approx(np.mean([split[name].value for split in splits]))


@pytest.mark.parametrize(
    ("differences", "expected"),
    [
        ([5, 3, 1, -1, -3, -5], (4, 3, 5)),
        ([-5, 0, 5], (3, 2, 3)),
        ([5, -1, 1, -1, -1], (4, 2, None)),
        ([1, -1], (2, None, None)),
        ([5, 3, 0, 0], None),
        ([0, 0], None),
    ],
)
def test_crossing(differences, expected):
    value = np.array(differences, dtype=float)
    assert find_crossing(Estimate(value, value - 2, value + 2)) == expected


def test_diversity():
    assert answer_diversity(np.array([4, 4, 7, 7, NO_VOTE])) == pytest.approx((2, np.log(2)))
    assert chance_of_differing(np.array([1, 1, 2])) == pytest.approx(2 / 3)
    assert np.isnan(chance_of_differing(np.array([1])))
