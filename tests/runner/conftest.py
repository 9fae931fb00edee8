import multiprocessing

import pytest

from tests.runner.support import PROBLEMS, respond, write_problems
from tests.sampling.support import stand_in_server


@pytest.fixture
def server():
    """A stand-in server that notes each request's seed, and answers with `server.respond`."""

    def note_and_respond(body):
        server.seeds.append(body["seed"])
        return server.respond(body)

    with stand_in_server(note_and_respond) as server:
        server.seeds, server.respond = [], respond
        yield server


@pytest.fixture
def options(server, tmp_path):
    """Arguments of `evaluate` for a small run against `server`."""
    return {
        "model": "stand-in",
        "tasks": [write_problems(tmp_path / "sums.jsonl", PROBLEMS)],
        "n": 8,
        "out": tmp_path / "run",
        "base_url": server.url,
        "concurrency": 4,
        "retries": 0,
        "progress": False,
    }


@pytest.fixture(scope="session")
def processes():
    """Starts processes that have the slow imports behind them."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(
        ["eval_harness.runner", "eval_harness.tasks.task", "eval_harness.sampling.server", "eval_harness.store.derived"]
    )
    return context
