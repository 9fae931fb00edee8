"""Killable processes for symbolic work, started when first needed.

They are plain subprocesses because `multiprocessing`, and the pools built on it, either fork (unsafe beside threads)
or import the caller's main module again (which reruns a script that has no `__main__` guard).
"""

import atexit
import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from queue import Empty, LifoQueue

import psutil

READY, SAME, DIFFERENT, GAVE_UP = b"R", b"=", b"x", b"?"
MEMORY_CAP = 1 << 30
_MOST_WORKERS = 8
_STUCK_AFTER = 0.2  # CPU seconds on one answer, after which other callers stop waiting for that worker
_STALLED_AFTER = 300  # seconds without a reply or the CPU time to give one
_POLL = 0.02
_TIME_TO_KILL = 0.1
_OUT_OF_CPU_TIME = -signal.SIGPROF if hasattr(signal, "SIGPROF") else None  # the status of a worker that ended itself


class WorkerError(RuntimeError):
    """A grading worker could not start, or died. This says nothing about the answer."""


class _Worker:
    def __init__(self) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "eval_harness.grading.worker_main"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path)), "PYTHONHASHSEED": "0"},
            start_new_session=True,  # Ctrl-C is the parent's to handle
        )
        self._ready = False
        self._cpu_when_asked: float | None = None

    def compare(self, gold: str, answer: str, deadline: float, called: float) -> bytes:
        """The worker's reply, or GAVE_UP if it had to be killed."""
        self._ready = self._ready or self._exchange(b"", 0, lambda: False) == READY
        if not self._ready:
            raise WorkerError("a grading worker printed something while starting. Check sitecustomize and .pth files.")

        def is_over_limit() -> bool:
            # Only an answer that has really had half the time can be late. Otherwise the queue, or the machine's
            # load, would decide verdicts.
            late = time.monotonic() - called > deadline - _TIME_TO_KILL and self.cpu_on_answer() > deadline / 2
            return late or self.memory() > MEMORY_CAP

        self._cpu_when_asked = self._usage()[0]
        try:
            return self._exchange(json.dumps([gold, answer, deadline]).encode() + b"\n", deadline, is_over_limit)
        finally:
            self._cpu_when_asked = None

    def _exchange(self, message: bytes, seconds: float, is_over_limit: Callable[[], bool]) -> bytes:
        assert self.process.stdin and self.process.stdout
        answered, gave_up = threading.Event(), threading.Event()
        stalled_at = time.monotonic() + seconds + _STALLED_AFTER

        def watch() -> None:
            while not answered.wait(_POLL):
                if is_over_limit():
                    gave_up.set()
                if gave_up.is_set() or time.monotonic() > stalled_at:
                    self.process.kill()
                    return

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            with suppress(BrokenPipeError):
                self.process.stdin.write(message)
            reply = self.process.stdout.read(1)
        finally:
            answered.set()
            watcher.join()
        if gave_up.is_set() or (not reply and self.process.wait() == _OUT_OF_CPU_TIME):
            return GAVE_UP
        if not reply:
            raise WorkerError(f"a grading worker stalled or ended (status {self.process.wait()}). See stderr above.")
        return reply

    def cpu_on_answer(self) -> float:
        start = self._cpu_when_asked
        return 0 if start is None else self._usage()[0] - start

    def memory(self) -> int:
        return self._usage()[1]

    def _usage(self) -> tuple[float, int]:
        try:
            process = psutil.Process(self.process.pid)
            return sum(process.cpu_times()[:2]), process.memory_info().rss
        except psutil.NoSuchProcess:
            return 0, 0

    def stop(self) -> None:
        self.process.kill()
        with self.process:  # closes the pipes and reaps it
            pass


class _Pool:
    """One worker, and one more whenever all are stuck on slow answers."""

    def __init__(self) -> None:
        self._workers: set[_Worker] = set()
        self._idle: LifoQueue[_Worker] = LifoQueue()
        self._turn = threading.Lock()

    def compare(self, gold: str, answer: str, deadline: float) -> bool | None:
        called = time.monotonic()
        worker, reply = self._take(), GAVE_UP
        try:
            reply = worker.compare(gold, answer, deadline, called)
        finally:
            if reply == GAVE_UP or worker.memory() > MEMORY_CAP / 2:  # the parser's cache only grows
                self._retire(worker)
            else:
                self._idle.put(worker)
        return None if reply == GAVE_UP else reply == SAME

    def _take(self) -> _Worker:
        with self._turn:
            while True:
                with suppress(Empty):
                    worker = self._idle.get(timeout=_POLL)
                    if worker.process.poll() is None:
                        return worker
                    self._retire(worker)
                others = list(self._workers)
                if len(others) < _MOST_WORKERS and all(other.cpu_on_answer() > _STUCK_AFTER for other in others):
                    self._workers.add(worker := _Worker())
                    return worker

    def _retire(self, worker: _Worker) -> None:
        self._workers.discard(worker)
        worker.stop()

    def close(self) -> None:
        for worker in list(self._workers):
            self._retire(worker)

    def disown(self) -> None:
        """In a forked child: let go of the parent's workers, so that they still see its end."""
        for worker in self._workers:
            assert worker.process.stdin
            worker.process.stdin.close()


class _Question:
    """A pair that is compared once, however many threads ask at the same moment."""

    def __init__(self, gold: str, answer: str, deadline: float) -> None:
        self._question = gold, answer, deadline
        self._lock = threading.Lock()
        self._settled = False
        self._same: bool | None = None

    def same(self) -> bool | None:
        with self._lock:
            if not self._settled:
                self._same, self._settled = _pool.compare(*self._question), True
            return self._same


_pool = _Pool()
_question = lru_cache(maxsize=1 << 14)(_Question)


def with_algebra(gold: str, answer: str, deadline: float) -> bool | None:
    """Compare in a worker. None means that it ran out of time or memory."""
    return _question(gold, answer, deadline).same()


def stop_workers() -> None:
    """End the workers and forget their results. New ones start when needed."""
    global _pool
    stopped, _pool = _pool, _Pool()
    stopped.close()
    _question.cache_clear()


def _after_fork() -> None:
    global _pool
    _pool.disown()
    _pool = _Pool()
    _question.cache_clear()


atexit.register(stop_workers)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
