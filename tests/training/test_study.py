"""Study files, the toy tasks, the envelope, and one small study through the real trainer."""

import random
import subprocess
import time

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eval_harness.errors import UserError
from eval_harness.grading import Verdict
from sage_ext import train
from sage_ext.study import countdown, routes, toy
from sage_ext.study.jobs import Job
from sage_ext.study.spec import Study, built_in
from sage_ext.study.standing import envelope
from tests.training.support import write_problems

SMALL = "task: countdown\nn: 4\nk: 2\nmethods:\n  café run: {recipe: grpo, sweep: {algo.kl.init_coef: [0, 1e-2]}}\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_study_file_as_windows_saves_it(tmp_path, encoding):
    path = tmp_path / "my study.yaml"
    path.write_bytes(SMALL.replace("\n", "\r\n\r\n").encode(encoding))
    names = [variant.name for variant in Study.load(str(path)).variants()]
    assert names == ["base", "café run init_coef 0", "café run init_coef 1e-2"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("methods", "Methods", "Methods: no such setting"),
        ("sweep", "sweeps", "café run, sweeps: no such setting"),
        ("k: 2", "k: 5", "pass@5 cannot be estimated from n = 4"),
        ("n: 4", "n: 4\nseeds: [1, 1]", "listed twice"),
        ("n: 4", "n: 4\nmodel: m", "either task"),
        ("methods:", "methods:\n  café run: {}", "café run is given twice"),
        ("[0, 1e-2]", "[0, 0]", "share the folder"),
        ("[0, 1e-2]", "[]", "over no values"),
        (SMALL, "", "must hold lines"),
    ],
)
def test_a_faulty_study_file_is_refused(tmp_path, old, new, message):
    (tmp_path / "study.yaml").write_text(SMALL.replace(old, new))
    with pytest.raises(UserError, match=message):
        Study.load(str(tmp_path / "study.yaml"))


@pytest.mark.parametrize("name", built_in())
def test_every_method_of_a_built_in_study_would_start(name, tiny_model, tmp_path):
    problems = str(write_problems(tmp_path / "problems.jsonl"))
    study = Study.load(name).model_copy(update={"model": str(tiny_model), "train": problems, "validation": problems})
    jobs = [Job(study, variant, 0, tmp_path) for variant in study.variants() if variant.is_trained]
    plans = [train.plan(job.training_argv()) for job in jobs]
    assert len({str(plan.args).replace(str(job.folder), "") for job, plan in zip(jobs, plans, strict=True)}) == len(
        jobs
    )


@pytest.mark.parametrize("name", toy.BUILT_IN)
def test_a_task_tests_on_problems_that_neither_training_nor_tuning_saw(name):
    task, tuning = toy.load_task(name, development=False), toy.load_task(name, development=True)
    tests, tuned_on = ({problem for part in each.tests.values() for problem in part} for each in (task, tuning))
    rng = random.Random(0)
    examples = [task.example(rng) for _ in range(20_000)]
    assert len(tests) >= 400
    assert not tests & (tuned_on | set(task.train) | {problem for problem, _ in examples})
    assert {word for example in examples for word in " ".join(example).split()} <= set(task.words)


@pytest.mark.parametrize(
    ("verify", "problem", "response", "solved"),
    [
        (countdown.verify, "2 3 5 7 > 18", "2 +3 5 x5 25 -7", True),
        (countdown.verify, "2 3 5 7 > 18", "2 +3 6 x5 25 -7", False),
        (countdown.verify, "2 3 5 7 > 17", "2 +3 5 x5 25 -7", False),
        (countdown.verify, "2 3 5 8 > 18", "2 +3 5 x5 25 -7", False),
        (routes.verify, "20 3 + 10 5", "quick 8 30", True),
        (routes.verify, "20 3 + 10 5", "careful 8 8 30", True),
        (routes.verify, "20 7 + 10 5", "quick 12 30", False),
        (routes.verify, "20 7 + 10 5", "careful 12 2 40", True),
        (routes.verify, "20 7 + 10 5", "careful 13 3 40", False),
    ],
)
def test_verifiers(verify, problem, response, solved):
    assert (verify(problem, response).verdict == Verdict.correct) == solved


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 20), st.integers(0, 20)), min_size=1, max_size=7), st.integers(0, 20))
def test_the_envelope_is_the_best_mixture_of_two_controls_with_at_least_that_pass_at_1(points, at):
    at = min(at, max(x for x, _ in points))
    reachable = [y for x, y in points if x >= at]
    reachable += [np.interp(at, [x, u], [y, v]) for x, y in points for u, v in points if x < at < u]
    assert np.interp(at, *envelope(*zip(*points, strict=True))) == pytest.approx(max(reachable))


def test_a_study_survives_a_kill_resumes_and_refuses_other_flags(trainer, tmp_path):
    study, out = tmp_path / "study.yaml", tmp_path / "a study"
    study.write_text("""
task: tests.training.own_task:short_routes
local: true
flags: {data.max_samples: 64, eval.steps: 2}
methods:
  grpo: {recipe: [grpo, toy], control: true}
  <b>rare: {recipe: [grpo-rare, toy]}
base_temperatures: 0.5
n: 4
k: 2
evaluation: {backend: hf, temperature: 1, max-tokens: 6, limit: 20}
""")

    def start(by=trainer):
        return by.start(["run", str(study), "--out", str(out)], entry=["-m", "sage_ext.study"])

    first, second = (out / "runs" / name / "seed-0" for name in ("grpo", "_b_rare"))
    process = start(trainer.as_a_user())
    while not (second / "model" / "sage" / "train.log").exists():
        assert process.poll() is None, process.stdout.read()
        time.sleep(0.05)
    process.kill()
    process.communicate()
    trained_at = (first / "model" / "model.safetensors").stat().st_mtime_ns
    time.sleep(3)
    assert subprocess.run(["pgrep", "-f", str(second)]).returncode == 1

    process = start()
    console, _ = process.communicate(timeout=300)
    assert process.returncode == 0, console
    assert (first / "model" / "model.safetensors").stat().st_mtime_ns == trained_at
    points = pd.read_csv(out / "points.csv").set_index("variant")
    controls, rare = points[points["control"]], points.loc["<b>rare"]
    reached = np.interp(rare["pass@1"], *envelope(controls["pass@1"], controls["pass@k"]))
    assert list(points.index) == ["base", "base T 0.5", "grpo", "<b>rare"]
    assert rare["distance"] == pytest.approx(rare["pass@k"] - reached)
    assert (points["route quick"] > 80).all()
    assert "&lt;b&gt;rare" in (out / "study.html").read_text()

    study.write_text(study.read_text().replace("max_samples: 64", "max_samples: 96"))
    process = start()
    assert "was trained with other flags" in process.communicate(timeout=300)[0]
    assert process.returncode == 2
