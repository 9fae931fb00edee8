"""What --local promises of the machine and the console, and how a run fails."""

import os
import re
import signal
import time
from ipaddress import ip_address

import psutil
import pytest

from sage_ext.run_folder import RunFolder
from tests.sampling.support import save_tiny_model
from tests.training.support import GRPO, KL_LOSS, SAMPLED


def is_loopback(address):
    ip = ip_address(address.ip)
    return (getattr(ip, "ipv4_mapped", None) or ip).is_loopback


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)])
def test_it_stays_on_loopback_and_leaves_no_process(trainer, stop, status):
    out = trainer.new_folder("run")
    process = trainer.as_a_user().start(trainer.argv(SAMPLED, GRPO, KL_LOSS, {"train.num_episodes": 10_000}, out=out))
    try:
        while len(RunFolder(out).metrics()) < 2:
            assert process.poll() is None, process.stdout.read()
            time.sleep(0.1)
        second = trainer(SAMPLED, GRPO, out=out, check=False)
        family = psutil.Process(process.pid).children(recursive=True)
        ends = [end for each in family for link in each.net_connections() for end in (link.laddr, link.raddr) if end]
    finally:
        os.kill(process.pid, stop)
        console, _ = process.communicate(timeout=60)

    assert "another run is writing" in second.console
    assert len(ends) > 10
    assert [end for end in ends if not is_loopback(end)] == []
    assert process.returncode == status
    assert "Traceback" not in console
    assert_all_end(family)


@pytest.mark.parametrize("fault", ["Ctrl-C at start-up", "a dead worker"])
def test_a_fault_ends_in_one_message_and_leaves_no_process(trainer, fault):
    out = trainer.new_folder("run")
    log = RunFolder(out).path / "train.log"
    process = trainer.as_a_user().start(trainer.argv(SAMPLED, GRPO, {"train.num_episodes": 10_000}, out=out))
    try:
        awaited = "Global step" if fault == "a dead worker" else "Started a local Ray"
        while not (log.exists() and awaited in log.read_text()):
            assert process.poll() is None, process.stdout.read()
            time.sleep(0.1)
        family = psutil.Process(process.pid).children(recursive=True)
        if fault == "a dead worker":
            os.kill(int(re.findall(r"PolicyModelActor pid=(\d+)", log.read_text())[0]), signal.SIGKILL)
        else:
            process.send_signal(signal.SIGINT)
        console, _ = process.communicate(timeout=120)
    finally:
        process.kill()

    assert process.returncode == (1 if fault == "a dead worker" else 130)
    assert ("training failed: ray.exceptions.ActorDiedError" if fault == "a dead worker" else "interrupted") in console
    assert "Traceback" not in console
    assert_all_end(family)


def assert_all_end(family):
    deadline = time.monotonic() + 20
    while (left := [each for each in family if is_running(each)]) and time.monotonic() < deadline:
        time.sleep(0.2)
    assert [each.cmdline() for each in left] == []


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_the_ready_reward_grades_the_response_alone_and_knows_when_it_was_cut_off(trainer, tmp_path):
    # Each reply is one token, so a budget of one cuts it off before its EOS. Only a box is a final answer then.
    model = save_tiny_model(tmp_path / "model", answers=["\\boxed{7}", "So that gives 7", "no idea"])
    problems = tmp_path / "problems.csv"
    problems.write_text("question,answer\n" + "".join(f"Is it \\boxed{{7}} number {i}?,7\n" for i in range(4)))
    flags = {"actor.model_name_or_path": model, "data.prompt_dataset": problems, "sage.prompt": None}
    sizes = {
        "data.max_len": 256,
        "rollout.max_new_tokens": 1,
        "rollout.n_samples_per_prompt": 32,
        "train.num_episodes": 1,
    }
    run = trainer(GRPO, flags, sizes)

    assert run.series("reward") == pytest.approx([1 / 3], abs=0.12)
    assert run.series("truncated") == [1]
    assert len(run.console.strip().split("\n")) <= 3  # a progress line, as a file receives it
    assert "reward=" in run.console
    assert "entropy=" in run.console


def test_a_reward_function_of_the_user_gets_what_openrlhf_gives_it(trainer, tmp_path):
    reward = tmp_path / "reward.py"
    reward.write_text(
        "def reward_func(queries, prompts, labels):\n"
        "    return {'rewards': [0.25 * (queries[0].startswith(prompts[0]) and labels == ['1'])]}\n"
    )
    own_data = {"sage.prompt": None, "data.input_key": "problem", "data.label_key": "answer"}
    assert trainer(GRPO, own_data, {"reward.remote_url": reward}).series("reward") == [0.25] * 3


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ({"sage.verifier": "operator:truediv"}, 1, "training failed: TypeError: unsupported operand"),
        ({"reward.remote_url": "tests/training/failing_reward.py"}, 2, "the reward gave None"),
        (SAMPLED | KL_LOSS | {"sage.guide": "tests.training.own_guides:Broken"}, 2, "Broken returned NaN"),
    ],
)
def test_a_failure_stops_the_run_before_any_update(trainer, flags, status, message):
    run = trainer(GRPO, flags, check=False)
    assert (run.status, run.series("step")) == (status, [])
    assert message in run.console
    assert "Traceback" not in run.console
