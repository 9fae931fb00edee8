"""The update that the real trainer makes, against stock OpenRLHF's and against the oracle's."""

from dataclasses import replace

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from tests.training import oracle
from tests.training.oracle import Method
from tests.training.support import (
    GRPO,
    HERE,
    KL_LOSS,
    KL_REWARD,
    SCRIPTED,
    assert_same_update,
    distance,
    save_tiny_model,
)

NEUTRAL = {"sage.guide": "tests.training.own_guides:Neutral"}
BRANCH = {"sage.guide": "branch"}


def logged(run, name):
    events = EventAccumulator(str(next((run.folder / "board").iterdir()))).Reload()
    return [event.value for event in events.Scalars(f"train/{name}")]


@pytest.mark.parametrize(
    ("flags", "metrics"),
    [
        pytest.param(
            GRPO | KL_LOSS | {"actor.entropy_coef": 0.1, "train.max_epochs": 2}, ["entropy_loss"], id="grpo, kl loss"
        ),
        pytest.param(
            KL_REWARD | {"train.batch_size": 8, "algo.advantage.lambd": 0.9, "critic.adam.lr": 0.01},
            ["critic_loss", "return"],
            id="ppo, kl in the reward",
        ),
    ],
)
def test_a_guide_of_one_gives_stock_openrlhf(trainer, flags, metrics):
    runs = []
    for guide, how in ((NEUTRAL, {}), ({}, {"entry": [HERE / "unhooked.py"]})):
        out = trainer.new_folder("run")
        board = {"logger.tensorboard_dir": out / "board", "rollout.temperature": 0.8, "train.micro_batch_size": 8}
        runs.append(trainer(SCRIPTED, flags, board, guide, out=out, **how))
    ours, stock = runs

    assert "hook live" in ours.log
    assert "hook live" not in stock.log
    assert_same_update(ours.weights, stock.weights, trainer.model)
    for name in ["actor_grad_norm", *metrics]:
        assert logged(ours, name) == pytest.approx(logged(stock, name), rel=1e-3, abs=1e-6), name
    assert logged(ours, "sage/q_mean") == pytest.approx([1, 1, 1])
    assert logged(ours, "sage/shaped_kl") == pytest.approx(logged(ours, "sage/true_kl"))
    for name in ("policy_loss", "kl"):
        assert logged(ours, name) == pytest.approx(logged(stock, name), rel=1e-3, abs=1e-6), name


@pytest.mark.parametrize(
    ("flags", "method"),
    [
        pytest.param(GRPO | KL_LOSS, Method(), id="kl loss"),
        pytest.param(KL_REWARD | {"algo.advantage.estimator": "rloo"}, Method(oracle.rloo, kl_loss=None), id="reward"),
    ],
)
def test_branch_acts_as_predicted_and_once_in_each_of_several_epochs(trainer, flags, method):
    run = trainer(SCRIPTED, flags, BRANCH, {"train.max_epochs": 3, "rollout.temperature": 0.8})
    plain = replace(method, beta=0.5, epochs=3, temperature=0.8)
    predicted = oracle.train(trainer.model, replace(plain, guide=oracle.branch))

    assert_same_update(run.weights, predicted, trainer.model)
    assert distance(run.weights, oracle.train(trainer.model, plain)) > 100 * distance(run.weights, predicted)
    assert all(1 < q < 1.4 for q in run.series("sage/q_mean"))
    assert all(0 < share < 1 for share in run.series("sage/q_active"))
    assert run.series("sage/shaped_kl") != pytest.approx(run.series("sage/true_kl"), abs=0.005)


@pytest.mark.parametrize("placement", [KL_LOSS, KL_REWARD], ids=["kl loss", "reward"])
def test_ranks_packing_and_batching_change_neither_a_random_q_nor_the_update(trainer, placement):
    flags = GRPO | placement | {"sage.guide": "token"}
    one_rank = trainer(SCRIPTED, flags, {"sage.stock": True})
    two_ranks = {"actor.num_gpus_per_node": 2, "ref.num_gpus_per_node": 2, "ds.zero_stage": 3}
    packed = {"train.dynamic_batch_enable": True, "train.max_tokens_per_gpu": 40}

    for mode in (two_ranks, packed):
        run = trainer(SCRIPTED, flags, mode)
        assert run.log.count("hook live") == (2 if mode is two_ranks else 1)
        assert run.series("sage/q_mean") == pytest.approx(one_rank.series("sage/q_mean"), rel=1e-4)
        assert_same_update(run.weights, one_rank.weights, trainer.model)


def test_dynamic_batches_train_the_critic_on_every_micro_batch(trainer):
    flags = KL_REWARD | BRANCH | {"critic.adam.lr": 0.1, "critic.adam.eps": 1, "critic.lr_scheduler": "constant"}
    packed = {"train.dynamic_batch_enable": True, "train.max_tokens_per_gpu": 40}
    padded, dynamic = trainer(SCRIPTED, flags), trainer(SCRIPTED, flags, packed)
    assert_same_update(dynamic.weights, padded.weights, trainer.model)


def test_zero_3_gathers_a_head_that_is_large_enough_to_be_released(trainer, tmp_path):
    model = save_tiny_model(tmp_path, vocab_size=4096)
    two_ranks = {"actor.num_gpus_per_node": 2, "ref.num_gpus_per_node": 2, "ds.zero_stage": 3}
    run = trainer(SCRIPTED, GRPO, KL_LOSS, BRANCH, two_ranks, {"actor.model_name_or_path": model})
    assert "fused head" in run.log
    assert_same_update(run.weights, oracle.train(model, Method(beta=0.5, guide=oracle.branch)), model)
