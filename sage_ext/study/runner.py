"""Runs a study: what is not finished yet, then the report."""

import os
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from unittest import mock

from tqdm import tqdm

from eval_harness.report import Report, compare
from sage_ext import train
from sage_ext.local.session import local_imports, local_python
from sage_ext.run_folder import locked
from sage_ext.study import toy
from sage_ext.study.jobs import Job
from sage_ext.study.page import write_page
from sage_ext.study.spec import Study
from sage_ext.study.standing import Standing


@dataclass(frozen=True)
class Outcome:
    report: Report  # each variant against the base model
    standing: Standing | None  # each against the controls, if a method is one

    def text(self) -> str:
        return "\n\n".join(part.text() for part in (self.report, self.standing) if part)


def run_study(name: str, out: str | Path, *, jobs_at_once: int = 1) -> Outcome:
    """Train, evaluate and compare everything in a built-in study or a study file. A second call resumes."""
    study, out = Study.load(name), Path(out).resolve()
    with locked(out), _python(study) as python:
        task = toy.load_task(study.task, study.development) if study.task else None
        if task:
            study = study.model_copy(update=toy.materialise(task, out / "task"))
        jobs = [
            Job(study, variant, seed, out)
            for seed in study.seeds
            for variant in study.variants()
            if variant.is_trained or seed == study.seeds[0]
        ]
        for job in jobs:  # a misspelt flag in the last method must not wait for the others to train
            if job.needs_training() and job.seed == study.seeds[0] and not job.folder.exists():
                train.plan(job.training_argv())
        _run_all(jobs, python, jobs_at_once)

        report = compare(
            [f"{job.variant.name}={job.samples_dir}" for job in jobs], headline_k=study.k, patterns=not task
        )
        report.write_html(out / "report.html")
        if not any(method.control for method in study.methods.values()):
            return Outcome(report, None)
        standing = Standing.of(jobs, study.k, task.routes if task else ())
        write_page(standing, out)
        return Outcome(report, standing)


def _run_all(jobs: list[Job], python: list[str], at_once: int) -> None:
    stop = Event()
    with ThreadPoolExecutor(at_once) as pool:
        try:
            started = [pool.submit(job.run, python, stop) for job in jobs]
            for finished in tqdm(as_completed(started), total=len(jobs), desc="training and evaluating", unit="run"):
                finished.result()
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)


@contextmanager
def _python(study: Study) -> Iterator[list[str]]:
    if not study.local:
        yield [sys.executable]
        return
    threads = {"OMP_NUM_THREADS": "1"} if study.task else {}  # a toy model is too small to split
    with mock.patch.dict(os.environ, threads), local_imports(), local_python() as python:
        yield python
