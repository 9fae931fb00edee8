"""Every recipe through the real trainer, against the oracle. Only the sizes and the optimizer are overridden."""

from dataclasses import replace

import pytest
from safetensors.torch import load_file

from tests.training import oracle
from tests.training.oracle import Method
from tests.training.support import SCRIPTED, assert_same_update, distance, save_tiny_model

GRPO = Method(beta=0.05, policy_by_sequence=True, kl_by_sequence=True, epochs=2)
BNPO = Method(oracle.bnpo, epochs=2)
DAPO = Method(clip=(0.2, 0.28), overlong=(4, 4), epochs=2)
BRANCH = {"beta": 0.05, "guide": oracle.branch}
SHORT_RAMP = {"reward.overlong_buffer_len": 4}

# The recipe's method, the nearest one that it must be told from, and flags that fit it to the tiny batch.
PREDICTED = {
    "grpo": (GRPO, replace(GRPO, kl_by_sequence=False), {}),
    "grpo-no-kl": (replace(GRPO, beta=0), GRPO, {}),
    "grpo-forward-kl": (replace(GRPO, kl_loss=oracle.forward_kl), GRPO, {}),
    "grpo-branch": (replace(GRPO, **BRANCH), GRPO, {}),
    "grpo-token": (replace(GRPO, guide=oracle.token), GRPO, {}),
    "grpo-random": (replace(GRPO, guide=oracle.random), GRPO, {"sage.eps": "0.9:0"}),
    "grpo-rare": (replace(GRPO, beta=0.5, guide=oracle.rare), replace(GRPO, beta=0.5), {}),
    "bnpo": (BNPO, replace(BNPO, advantage=oracle.centred), {}),
    "bnpo-branch": (replace(BNPO, **BRANCH), replace(BNPO, beta=0.05), {}),
    "dapo": (DAPO, replace(DAPO, clip=(0.2, 0.2)), SHORT_RAMP),
    "dapo-branch": (replace(DAPO, **BRANCH), replace(DAPO, beta=0.05), SHORT_RAMP),
    "maxrl": (replace(BNPO, advantage=oracle.maxrl), BNPO, {}),
    "pass-at-k": (replace(BNPO, advantage=oracle.pass_at_2), BNPO, {"sage.advantage_k": 2}),
}


@pytest.mark.parametrize("recipe", PREDICTED)
def test_the_update_is_the_predicted_one(trainer, recipe):
    method, neighbour, flags = PREDICTED[recipe]
    run = trainer({"recipe": recipe, "train.max_epochs": 2}, SCRIPTED, flags)
    predicted = oracle.train(trainer.model, method)
    assert_same_update(run.weights, predicted, trainer.model)
    if not method.overlong:
        assert run.series("reward") == run.series("rollout/reward_mean") == [7 / 16] * 3
    assert distance(run.weights, oracle.train(trainer.model, neighbour)) > 20 * distance(run.weights, predicted)


@pytest.mark.parametrize(("recipe", "guide"), [("ppo", Method.guide), ("ppo-branch", oracle.branch)])
def test_ppo_gets_the_predicted_reward_and_trains_its_critic(trainer, recipe, guide):
    flags = {"ds.lora.rank": 4, "critic.adam.lr": 0.02, "critic.save_value_network": True, "train.num_episodes": 6}
    run = trainer({"recipe": recipe}, SCRIPTED, flags)
    assert run.series("return")[0] == pytest.approx(oracle.first_return(trainer.model, guide, beta=0.05), abs=1e-5)
    assert run.series("critic_loss")[-1] < 0.7 * run.series("critic_loss")[0]
    critic = load_file(f"{run.folder}_critic/adapter_model.safetensors")
    assert any("score" in name for name in critic)


def test_sps_imitates_the_correct_rollouts_between_rl_steps(trainer):
    phases = {"sage.sps.every": 2, "sage.sps.batches": 1, "sage.sps.lr": 0.1, "sage.guide": "branch"}
    run = trainer({"recipe": "sps"}, SCRIPTED, phases)
    method = replace(GRPO, epochs=1, **BRANCH)
    assert run.series("sage/sps_batches") == [0, 1, 0]
    assert_same_update(run.weights, oracle.train(trainer.model, method, imitate={1: 0.1}.get), trainer.model)


@pytest.mark.parametrize(("recipe", "flags", "method"), [
    ("grpo", {}, replace(GRPO, epochs=1)),
    ("ppo", {"algo.advantage.estimator": "rloo"}, Method(oracle.rloo, beta=0.05, kl_loss=None)),
])  # fmt: skip
def test_a_teacher_pulls_the_anchor_towards_itself(trainer, tmp_path, recipe, flags, method):
    teacher = save_tiny_model(tmp_path, seed=1)
    run = trainer({"recipe": recipe, "sage.guide": "teacher", "sage.teacher": teacher}, SCRIPTED, flags)
    taught = replace(
        method, teacher=teacher, guide=lambda teacher, ref, **_: ((teacher - ref) / 2).exp().clamp(0.6, 1.4)
    )
    predicted = oracle.train(trainer.model, taught)
    assert_same_update(run.weights, predicted, trainer.model)
    assert distance(run.weights, oracle.train(trainer.model, method)) > 20 * distance(run.weights, predicted)
