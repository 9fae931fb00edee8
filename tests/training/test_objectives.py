import pytest
import torch

from sage_ext.objectives import advantages, returns
from sage_ext.objectives.sps import SpsBuffer, SpsSettings

ADVANTAGES = [advantages.bnpo, advantages.maxrl, lambda rewards: advantages.pass_at_k(rewards, 3)]


@pytest.mark.parametrize("advantage", ADVANTAGES)
def test_advantages_are_finite_centred_and_ordered_for_any_rewards(advantage):
    generator = torch.Generator().manual_seed(0)
    for prompts in (1, 2, 5):
        for rate in (0, 0.1, 0.5, 0.9, 1):
            for _ in range(20):
                rewards = (torch.rand(prompts, 8, generator=generator) < rate).float()
                values = advantage(rewards)
                assert (values.sum(dim=1).abs() <= 1e-5 * values.abs().sum(dim=1)).all()
                assert (values * (rewards - 0.5) >= 0).all()


@pytest.mark.usefixtures("openrlhf_imports")
@pytest.mark.parametrize(("gamma", "lambd"), [(1, 1), (0.9, 1), (0.99, 0.95), (1, 0)])
def test_returns_and_gae_equal_the_loops_of_openrlhf(gamma, lambd):
    from openrlhf.trainer.ppo_utils.experience_maker import RemoteExperienceMaker as Stock

    rewards, values = torch.randn(2, 3, 200, generator=torch.Generator().manual_seed(0))
    close = {"atol": 1e-4, "rtol": 1e-4}
    stock_returns = Stock.get_cumulative_returns(None, rewards, None, gamma)
    torch.testing.assert_close(returns.discounted_returns(rewards, gamma), stock_returns, **close)
    stock_gae, _ = Stock.get_advantages_and_returns(None, values, rewards, None, gamma, lambd)
    torch.testing.assert_close(returns.gae(rewards, values, gamma, lambd), stock_gae, **close)


def test_sps_takes_the_least_likely_correct_rollouts_of_a_bounded_buffer():
    buffer = SpsBuffer(SpsSettings(every=1, batches=1, buffer=4))
    buffer.add("abcdef", [-9, -1, -8, -5, -2, -4], [1, 1, 0, 1, 1, 1])
    assert buffer.batches_due(entropy=1, size=2) == [["d", "f"]]
    assert buffer.batches_due(entropy=1, size=3) == [["b", "e", "e"]]
    assert buffer.batches_due(entropy=1, size=3) == []


def test_the_entropy_trigger_waits_for_a_fall_from_the_peak():
    buffer = SpsBuffer(SpsSettings(trigger="entropy", every=1, batches=1))
    buffer.add("abc", [0, 0, 0], [1, 1, 1])
    phases = [bool(buffer.batches_due(entropy, size=1)) for entropy in (1.0, 1.2, 1.1, 1.05, 1.0, 0.95, 0.85)]
    assert phases == [False, False, False, True, False, False, True]
