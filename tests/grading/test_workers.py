import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from unittest import mock

import psutil
import pytest

from eval_harness.grading import Verdict, WorkerError, grade, workers
from eval_harness.local_ray import local_ray

EASY = ("1 + x", r"\boxed{x + 1}")
ENDLESS = ("5", r"\boxed{\binom{10^{30}}{10^{15}}}")


def our_workers(parent=None):
    alive = [child for child in psutil.Process(parent).children() if child.status() != psutil.STATUS_ZOMBIE]
    return [child for child in alive if "eval_harness.grading.worker_main" in child.cmdline()]


@pytest.fixture
def no_workers():
    workers.stop_workers()
    yield
    workers.stop_workers()


def test_common_answers_start_no_worker(no_workers):
    for gold, answer in [("0.5", "1/2"), (r"2\sqrt{2}", "√8"), (r"\pi", "3"), ("(1,2)", "(2,1)"), ("3", "x + 1")]:
        grade(gold, rf"\boxed{{{answer}}}")
    assert not our_workers()


@pytest.mark.parametrize(
    "answer", ["9^9^9^9", "9^{9^{9}}", "1E999999999", "(10^{9})!", "e^{e^{e^{99}}}", "2^{2^{x^{99}}}-x"]
)
def test_huge_values_are_refused_before_they_are_built(answer):
    assert grade("5", rf"\boxed{{{answer}}}", deadline=20).verdict == Verdict.wrong


def test_timeout_kills_the_worker_and_grading_goes_on(no_workers):
    assert grade(*ENDLESS, deadline=0.3).verdict == Verdict.timeout
    assert not our_workers()
    assert grade(*EASY).verdict == Verdict.correct


def test_memory_cap(no_workers, monkeypatch):
    grade(*EASY)
    monkeypatch.setattr(workers, "MEMORY_CAP", 1 << 20)
    assert grade(*ENDLESS, deadline=3600).verdict == Verdict.timeout


def test_64_threads_agree_with_one(no_workers):
    cases = [(f"(x + {n})^2", rf"\boxed{{x^2 + {2 * n}x + {n * n + n % 2}}}") for n in range(1, 129)]
    with ThreadPoolExecutor(64) as threads:
        together = list(threads.map(lambda case: grade(*case).verdict, cases))
    workers.stop_workers()
    assert together == [grade(*case).verdict for case in cases] == [Verdict.wrong, Verdict.correct] * 64


def test_a_worker_that_is_kept_from_the_cpu_does_not_time_out(no_workers):
    grade(*EASY)
    [worker] = our_workers()
    worker.suspend()
    threading.Timer(1, worker.resume).start()
    assert grade("2 + x", r"\boxed{x + 2}", deadline=0.3).verdict == Verdict.correct


@pytest.mark.parametrize("source", ["raise ImportError('broken')", "import os; os._exit(3)"])
def test_a_worker_that_cannot_start_is_an_error(no_workers, tmp_path, source):
    (tmp_path / "sympy.py").write_text(source)
    with mock.patch.object(sys, "path", [str(tmp_path), *sys.path]), pytest.raises(WorkerError):
        grade(*EASY)
    assert grade(*EASY).verdict == Verdict.correct


def test_a_worker_killed_at_work_is_an_error_and_one_killed_at_rest_is_replaced(no_workers):
    grade(*EASY)
    [idle] = our_workers()
    idle.kill()
    idle.wait()
    assert grade("2 + x", r"\boxed{x + 2}").verdict == Verdict.correct
    [busy] = our_workers()
    threading.Timer(0.5, busy.kill).start()
    with pytest.raises(WorkerError):
        grade(*ENDLESS, deadline=60)


@pytest.mark.parametrize(
    "ending", ["", "os._exit(0)", "threading.Timer(0.3, os._exit, [0]).start(); grade(*ENDLESS, deadline=1)"]
)
def test_unguarded_script_runs_once_and_leaves_no_worker(tmp_path, ending):
    script = tmp_path / "script.py"
    script.write_text(
        "import os, threading\nfrom eval_harness.grading import grade\n"
        f"ENDLESS = {ENDLESS!r}\nprint(grade(*{EASY!r}).verdict, flush=True)\ninput()\n{ending}"
    )
    give_up = time.monotonic() + 120
    with subprocess.Popen([sys.executable, script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as parent:
        assert parent.stdout.readline() == "correct\n"
        [worker] = our_workers(parent.pid)
        assert parent.communicate("\n")[0] == ""
    with suppress(psutil.NoSuchProcess):
        while worker.status() != psutil.STATUS_ZOMBIE:
            assert sum(worker.cpu_times()[:2]) < 10
            assert time.monotonic() < give_up
            time.sleep(0.05)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_gets_workers_of_its_own():
    script = (
        "import os\nfrom eval_harness.grading import grade\nfrom psutil import Process\n"
        f"grade(*{EASY!r})\nchild = os.fork()\nchild and os.wait()\n"
        "print(grade('2 + x', 'x + 2').verdict, len(Process().children()))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "correct 1\n" * 2


def test_from_a_threaded_ray_actor():
    ray = pytest.importorskip("ray")

    class Reward:
        def verdict(self, gold, response, deadline):
            return grade(gold, response, deadline=deadline).verdict

    with local_ray(num_cpus=1):
        actor = ray.remote(max_concurrency=2)(Reward).remote()
        verdicts = ray.get([actor.verdict.remote(*EASY, 5), actor.verdict.remote(*ENDLESS, 0.3)])
    assert verdicts == [Verdict.correct, Verdict.timeout]


def test_model_text_is_never_evaluated_as_code():
    from eval_harness.grading.algebra import SympyAlgebra

    formulas = ["__import__('os').getpid()", "exit()", r"\operatorname{eval}(1)", r"\variable{x}", "1.5 x", "2e3 + x"]
    formulas += [
        r"\gcd(4, 6)",
        r"\max(1.5, x)",
        r"\int_0^1 x dx",
        r"\begin{pmatrix}0.5&x\end{pmatrix}",
        r"50\% x",
        "1,000",
    ]
    with mock.patch("sympy.parsing.sympy_parser.eval_expr") as evaluate:
        assert not any(SympyAlgebra().equal("7", formula) for formula in formulas)
    evaluate.assert_not_called()
