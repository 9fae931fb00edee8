import math

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from sage_ext.guides import Schedule, Signals
from sage_ext.guides.branch import Branch
from sage_ext.guides.random import Random
from sage_ext.guides.token import Token

GUIDES = [Branch(), Random(eps="0.5"), *(Token(scaling=scaling) for scaling in ("min-max", "rank", "z-score"))]


def signals(surprisals, *, left=0, right=0, seeds=None, progress=0.0):
    """Rows of the given surprisals, which also serve as entropies, with rubbish off the mask."""
    width = left + max(map(len, surprisals)) + right
    values, mask = torch.full((len(surprisals), width), torch.nan), torch.zeros(len(surprisals), width, dtype=bool)
    for row, each in enumerate(surprisals):
        values[row, left : left + len(each)], mask[row, left : left + len(each)] = torch.tensor(each), True
    rewards = torch.zeros(len(surprisals), 1)
    return Signals(mask, -values, -values.flip(1), values, rewards, rewards, progress, seeds or range(len(surprisals)))


def test_branch_rises_above_tau_and_is_clamped():
    log_q, logged = Branch().log_q(signals([[0.0, 1.2, 2.2, 9.0]], right=1))
    assert log_q.exp()[0].tolist() == pytest.approx([1, 1, 1.3, 1.4, 1])
    assert logged["q_active"][0].tolist() == [False, False, True, True, False]
    assert logged["q_clamped"][0].tolist() == [False, False, False, True, False]


@pytest.mark.parametrize(
    ("scaling", "weights"),
    [
        ("min-max", [0, 1, (1 - 0.1) / (4.6 - 0.1)]),
        ("rank", [0, 1, 0.5]),
        ("z-score", [1 / (1 + math.exp(-x / math.sqrt(14 / 3))) for x in (-2, 3, -1)]),
    ],
)
def test_token_weighs_surprisal_within_its_own_response(scaling, weights):
    q = Token(alpha="0.3", sigma="0", scaling=scaling).q(signals([[0.0, 5.0, 1.0], [70.0, 80.0, 90.0, 99.0]]))
    assert q[0, :3].tolist() == pytest.approx([1 + 0.3 * weight for weight in weights])


def test_token_can_read_the_reference():
    assert Token(alpha="0.3", sigma="0", surprisal="reference").q(signals([[0.0, 5.0]]))[0].tolist() == pytest.approx(
        [1.3, 1]
    )


def test_random_has_the_stated_distribution():
    q = Random().q(signals([[1.0] * 100_000]))
    noisy = q[q != 1]
    assert (len(noisy) / 100_000, noisy.mean(), noisy.std()) == pytest.approx((0.1, 1, 0.15), abs=0.005)


def test_a_schedule_restarts_eight_times_from_a_falling_peak():
    guide, schedule = Token(), Schedule.model_validate("0.3:0.1")
    values = [guide.value(schedule, step / 480) for step in range(481)]
    assert values[:480:60] == pytest.approx([0.3 * 0.9**cycle for cycle in range(8)])
    assert (values[30], values[59], values[480]) == pytest.approx((0.2, 0.1, 0.1), abs=2e-4)
    assert guide.value(Schedule.model_validate("0.2"), 0.77) == 0.2


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.lists(st.floats(0, 20, width=32), max_size=12), min_size=1, max_size=4), st.sampled_from(GUIDES))
def test_q_is_bounded_and_blind_to_padding_and_neighbours(rows, guide):
    batch = signals(rows, left=3, right=2)
    log_q, _ = guide.log_q(batch)
    assert (log_q[~batch.mask] == 0).all()
    assert ((log_q.exp() > 0.599) & (log_q.exp() < 1.401)).all()
    for number, row in enumerate(rows):
        alone = signals([row], right=1, seeds=[number])
        torch.testing.assert_close(
            guide.log_q(alone)[0][alone.mask], log_q[number][batch.mask[number]], atol=1e-3, rtol=0
        )
