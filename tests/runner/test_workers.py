"""Against a real Ray. The workers call a stand-in server, which shows the test what they have in flight."""

import itertools
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from eval_harness.errors import UserError
from eval_harness.local_ray import local_ray
from eval_harness.runner import evaluate
from eval_harness.store import Run
from tests.runner.support import command_line, contents, respond, wait_until
from tests.sampling.support import Reply, save_tiny_model


@pytest.fixture(scope="class")
def cluster():
    import ray

    with local_ray(num_cpus=2):
        yield ray.get_runtime_context().gcs_address


def workers(server):
    """The processes that have a connection to `server`."""
    connections = psutil.net_connections("tcp")
    return [
        psutil.Process(pid)
        for pid in {c.pid for c in connections if c.raddr and c.raddr.port == server.server_port}
        if pid
    ]


def hold(server, after):
    """Answer `after` requests, then keep the rest waiting until the returned event is set."""
    server.seeds.clear()
    count, released = itertools.count(), threading.Event()
    server.respond = lambda body: (next(count) < after or released.wait(120)) and respond(body)
    return released


class TestOnARunningCluster:
    def test_the_command_joins_it_and_a_lost_workers_samples_go_to_the_other(self, cluster, options, server, tmp_path):
        expected = contents(evaluate(**options | {"out": tmp_path / "alone"}))
        released = hold(server, after=10)
        arguments = command_line(options | {"workers": 2, "ray_address": cluster})
        with subprocess.Popen([sys.executable, "-m", "eval_harness", *arguments], stderr=subprocess.PIPE) as driver:
            try:
                wait_until(lambda: len(server.seeds) == 10 + 2 * options["concurrency"])
                victim, _ = workers(server)
                victim.kill()
                released.set()
                _, log = driver.communicate(timeout=120)
            finally:
                driver.kill()
        assert driver.returncode == 0
        assert b"was lost, 1 left" in log
        assert contents(Run.open(options["out"])) == expected
        assert len(server.seeds) == len(expected) + options["concurrency"]

    def test_losing_every_worker_ends_in_a_message_and_the_run_resumes(self, cluster, options, server):
        released = hold(server, after=10)
        with ThreadPoolExecutor() as thread:
            running = thread.submit(evaluate, **options, ray_address=cluster)
            wait_until(lambda: len(server.seeds) == 10 + options["concurrency"])
            (victim,) = workers(server)
            victim.kill()
            released.set()
            with pytest.raises(UserError, match="every worker was lost"):
                running.result()
        assert len(contents(Run.open(options["out"]))) == 10
        assert len(contents(evaluate(**options))) == 40

    def test_a_refusal_on_a_worker_reaches_the_user(self, cluster, options, server):
        server.respond = lambda body: Reply(400, "not today")
        with pytest.raises(UserError, match="not today"):
            evaluate(**options, ray_address=cluster)


def test_two_local_workers_load_a_model_and_give_the_samples_of_one(options, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = save_tiny_model("model", answers=["\\boxed{1}", "\\boxed{2}", "\\boxed{3}"])
    options |= {"model": model, "backend": "hf", "device": "cpu", "base_url": None, "n": 64, "max_tokens": 4}
    before = set(psutil.Process().children(recursive=True))
    run = evaluate(**options, workers=2)
    assert set(psutil.Process().children(recursive=True)) <= before
    assert contents(run) == contents(evaluate(**options | {"out": tmp_path / "alone"}))
