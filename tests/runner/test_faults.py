import os
import random
import resource
import signal
import sys
import threading
import time

import pytest

from eval_harness.cli import main
from eval_harness.errors import UserError
from eval_harness.runner import evaluate
from eval_harness.store import Run
from tests.runner.support import command_line, contents, respond, sage_eval, wait_until
from tests.sampling.support import Reply


def run_command(arguments):
    main(arguments)


def start(processes, options):
    process = processes.Process(target=run_command, args=(command_line(options),))
    process.start()
    return process


def whole_lines(folder):
    file = folder / "samples.jsonl"
    return file.read_bytes().rpartition(b"\n")[0] if file.exists() else b""


def test_twenty_killed_runs_resume_with_nothing_lost_or_doubled(options, server, processes, tmp_path):
    options["n"] = 24
    expected = contents(evaluate(**options))
    rng = random.Random(0)
    killed_midway = 0
    for attempt in range(20):
        options["out"] = out = tmp_path / f"killed {attempt}"
        server.seeds.clear()
        process = start(processes, options)
        # A quarter die while they set the folder up, the rest while they sample or grade.
        requests = rng.randint(1, len(expected)) if attempt % 4 else 0
        wait_until(lambda: out.exists() and len(server.seeds) >= requests)  # noqa: B023
        time.sleep(rng.uniform(0, 0.005))
        process.kill()
        process.join()

        stored = whole_lines(out)
        count = len(stored.splitlines())
        killed_midway += 0 < count < len(expected)
        assert len(server.seeds) - count <= options["concurrency"]
        assert contents(evaluate(**options)) == expected
        assert whole_lines(out).startswith(stored)
    assert killed_midway >= 10


def test_an_early_stopped_run_fills_its_gaps_and_mends_a_torn_record(options, tmp_path):
    options |= {"n": 32, "stop_after_correct": 3, "concurrency": 1}
    expected = contents(evaluate(**options))
    file = options["out"] / "samples.jsonl"
    lines = file.read_bytes().splitlines(keepends=True)
    file.write_bytes(b"".join(lines[1::2])[:-9])
    assert contents(evaluate(**options)) == expected


def run_with_small_disk(arguments, size, log):
    with log.open("w") as sys.stderr:
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
        main(arguments)


@pytest.mark.parametrize("size", [600, 3000], ids=["in the manifest", "in a sample"])
def test_a_full_disk_is_named_and_the_run_resumes(options, processes, tmp_path, size):
    log = tmp_path / "log"
    process = processes.Process(target=run_with_small_disk, args=(command_line(options), size, log))
    process.start()
    process.join()
    assert process.exitcode == 2
    assert "error: cannot write to" in log.read_text()

    stored = whole_lines(options["out"])
    assert bool(stored) == (size == 3000)
    assert contents(evaluate(**options)) == contents(evaluate(**options | {"out": tmp_path / "unbroken"}))
    assert whole_lines(options["out"]).startswith(stored)


def test_a_second_writer_is_refused_and_ctrl_c_keeps_what_has_finished(options, server, processes):
    answers, released = iter(range(10)), threading.Event()
    server.respond = lambda body: (next(answers, None) is not None or released.wait()) and respond(body)
    process = start(processes, options)
    try:
        wait_until(lambda: len(whole_lines(options["out"]).splitlines()) == 10)
        second = sage_eval(*command_line(options))
        assert second.exit_code == 2 and "another process is writing" in second.stderr
        os.kill(process.pid, signal.SIGINT)
        process.join(60)
        assert process.exitcode == 130
    finally:
        released.set()
        process.kill()
    assert len(contents(Run.open(options["out"]))) == 10
    assert len(contents(evaluate(**options))) == 40


@pytest.mark.parametrize(
    "fault",
    [
        lambda: Reply(500, "out of memory"),
        lambda: Reply(400, "refused"),
        lambda: Reply(200, {"choices": []}),
        lambda: Reply(body=None),
        lambda: time.sleep(3) or "too late",
    ],
    ids=["error", "refusal", "no sample", "hang-up", "stall"],
)
def test_a_failed_request_is_never_scored(options, server, tmp_path, fault):
    expected = contents(evaluate(**options | {"out": tmp_path / "unbroken"}))
    unlucky = server.seeds[20]
    server.seeds.clear()
    server.respond = lambda body: fault() if body["seed"] == unlucky else respond(body)
    with pytest.raises(UserError):
        evaluate(**options, timeout=1)
    assert {sample.seed for sample in Run.open(options["out"]).samples()} == set(server.seeds) - {unlucky}
    assert "unfinished" in sage_eval("report", options["out"]).stderr

    server.respond = respond
    assert contents(evaluate(**options)) == expected


def test_a_verifier_that_raises_loses_no_sample(options, tmp_path):
    (tmp_path / "check.py").write_text("def verify(gold, response): return 1 / 0")
    with pytest.raises(ZeroDivisionError):
        evaluate(**options, verifier=f"{tmp_path}/check.py:verify")
    assert len(contents(Run.open(options["out"]))) == 40


def test_a_start_that_stored_nothing_binds_no_settings(options, server):
    server.respond = lambda body: respond(body) if body["model"] == "stand-in" else Reply(404, "no such model")
    with pytest.raises(UserError, match="no such model"):
        evaluate(**options | {"model": "misspelt"})
    assert evaluate(**options).manifest.model == "stand-in"
