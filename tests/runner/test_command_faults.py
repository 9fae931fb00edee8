"""Signals, a full disk and an --out that is taken, for the commands that do not sample."""

import io
import json
import os
import resource
import signal
import sys
from contextlib import redirect_stderr
from pathlib import Path

import pytest

from eval_harness.cli import main
from eval_harness.files import write_jsonl
from eval_harness.runner import evaluate
from tests.runner.support import sage_eval

COMMANDS = ["grade", "patterns", "import", "merge", "report"]


@pytest.fixture
def command(request, options, tmp_path):
    """A command's arguments, the last being its output, which is alone in its folder."""
    rows, folder = tmp_path / "rows.jsonl", tmp_path / "outputs"
    folder.mkdir()
    write_jsonl(rows, ({"problem_id": i % 4, "gold": "1", "response": f"So \\boxed{{{i % 3}}}."} for i in range(400)))
    if request.param == "merge":
        shards = [evaluate(**options | {"out": tmp_path / str(i), "shard": (i, 2)}).path for i in range(2)]
        return ["merge", *shards, "--out", folder / "run"]
    if request.param == "report":
        return ["report", evaluate(**options).path, "--no-patterns", "--html", folder / "page.html"]
    return [request.param, rows, "--out", folder / ("run" if request.param == "import" else "out.jsonl")]


def run_with_fault(arguments, fault, messages):
    """A signal comes at the worst moment: when the output is written in full, and about to be put in place."""

    def on_event(event, details):
        if event == "os.rename" and Path(details[1]) == arguments[-1]:
            os.kill(os.getpid(), fault)

    if fault in ("full disk", "full stdout"):
        stdout = os.devnull if fault == "full disk" else arguments[-1].parents[1] / "stdout"
        os.dup2(os.open(stdout, os.O_WRONLY | os.O_CREAT), 1)
        resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))
    else:
        sys.addaudithook(on_event)
    with redirect_stderr(io.StringIO()) as stderr:
        try:
            main(list(map(str, arguments)))
        finally:
            messages.send(stderr.getvalue())


def suffer(processes, command, fault):
    received, sent = processes.Pipe(duplex=False)
    process = processes.Process(target=run_with_fault, args=(command, fault, sent))
    process.start()
    process.join(120)
    return process.exitcode, received.recv() if received.poll() else ""


@pytest.mark.parametrize("command", COMMANDS, indirect=True)
def test_a_fault_leaves_no_part_of_an_output_and_the_command_can_be_repeated(command, processes):
    out = command[-1]
    for fault, status, message in [("full disk", 2, "cannot write"), (signal.SIGINT, 130, "interrupted")]:
        exit_code, stderr = suffer(processes, command, fault)
        assert (exit_code, list(out.parent.iterdir())) == (status, [])
        assert message in stderr and "Traceback" not in stderr

    assert suffer(processes, command, signal.SIGKILL)[0] == -signal.SIGKILL
    assert not out.exists()
    assert sage_eval(*command).exit_code == 0
    assert list(out.parent.iterdir()) == [out]


@pytest.mark.parametrize("command", ["report"], indirect=True)
def test_a_table_redirected_to_a_full_disk_is_named(command, processes):
    exit_code, stderr = suffer(processes, command, "full stdout")
    assert exit_code == 2
    assert "cannot write the output" in stderr


@pytest.mark.parametrize("command", COMMANDS, indirect=True)
def test_an_output_that_holds_something_else_is_left_alone(command):
    precious = json.dumps({"index": 0, "response": "days of GPU time"})
    taken = command[-1].with_name("samples.jsonl")
    taken.write_text(precious)
    for out in (taken, taken.parent):
        result = sage_eval(*command[:-1], out)
        assert result.exit_code == 2 and str(out) in result.stderr
        assert [file.read_text() for file in taken.parent.iterdir()] == [precious]


@pytest.mark.parametrize("command", ["grade", "patterns"], indirect=True)
def test_earlier_output_is_replaced_and_json_lines_are_never_named_as_a_table(command):
    assert [sage_eval(*command).exit_code for _ in range(2)] == [0, 0]
    assert "ends in .jsonl" in sage_eval(*command[:-1], command[-1].with_suffix(".csv")).stderr
