import itertools
import random
from collections import defaultdict
from fractions import Fraction

import pytest

from eval_harness.runner.schedule import Schedule
from eval_harness.stats.pass_at_k import stopped_pass_at_k, stopping_draw


def sample(outcomes, stop_after, room, pick):
    """Run a schedule with `room` draws in flight, where `pick` chooses the one that finishes next."""
    schedule = Schedule([("b", name) for name in outcomes], len(next(iter(outcomes.values()))), stop_after)
    in_flight, drawn = [], defaultdict(list)
    while True:
        while len(in_flight) < room and (draw := schedule.start()):
            in_flight.append(draw)
        if not in_flight:
            assert schedule.complete
            assert schedule.expected_total() == schedule.finished
            return drawn
        in_flight.remove(draw := pick(in_flight))
        drawn[draw.problem_id].append(draw.number)
        schedule.finish(draw, outcomes[draw.problem_id][draw.number])


@pytest.mark.parametrize("stop_after", [1, 2, 3])
@pytest.mark.parametrize("room", [1, 3, 8])
def test_early_stopping_is_unbiased_even_if_correct_samples_always_finish_first(stop_after, room):
    n, p = 8, Fraction(3, 10)
    expected = defaultdict(Fraction)
    for outcome in itertools.product([False, True], repeat=n):
        drawn = sample({"p": outcome}, stop_after, room, lambda draws, o=outcome: max(draws, key=lambda d: o[d.number]))
        seen = [outcome[number] for number in sorted(drawn["p"])]
        chance = p ** sum(outcome) * (1 - p) ** (n - sum(outcome))
        assert stopped_pass_at_k(seen, n, stop_after) == any(outcome)
        for k in range(1, n + 1):
            expected[k] += chance * Fraction(stopped_pass_at_k(seen, k, stop_after))
    assert expected == pytest.approx({k: 1 - (1 - p) ** k for k in expected}, abs=1e-12)


@pytest.mark.parametrize("seed", range(30))
def test_every_needed_draw_is_made_once_in_any_order_of_finishing(seed):
    rng = random.Random(seed)
    n, stop_after, room = rng.randint(1, 40), rng.choice([None, 1, 2, 5, 50]), rng.choice([1, 4, 100])
    rates = {str(name): rng.betavariate(0.5, 0.5) for name in range(rng.randint(1, 8))}
    outcomes = {name: [rng.random() < rate for _ in range(n)] for name, rate in rates.items()}
    drawn = sample(outcomes, stop_after, room, rng.choice)
    for name, outcome in outcomes.items():
        needed = stopping_draw(outcome, stop_after or n) or n
        assert sorted(drawn[name]) == list(range(len(drawn[name])))
        assert needed <= len(drawn[name]) <= (needed if room == 1 else n)


def test_the_last_hard_problem_still_fills_the_backend():
    in_flight = []
    sample({"hard": [False] * 256}, 4, 64, lambda draws: in_flight.append(len(draws)) or draws[0])
    assert in_flight.index(64) < 20


def test_early_stopping_needs_a_quarter_of_the_samples_on_a_mixed_benchmark():
    rng = random.Random(0)
    rates = [rng.betavariate(0.5, 0.5) for _ in range(500)]
    outcomes = {str(name): [rng.random() < rate for _ in range(256)] for name, rate in enumerate(rates)}
    drawn = sample(outcomes, 8, 256, rng.choice)
    assert all(any(outcome[i] for i in drawn[name]) == any(outcome) for name, outcome in outcomes.items())
    assert 4 * sum(map(len, drawn.values())) <= 500 * 256
