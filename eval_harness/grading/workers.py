"""Killable processes for symbolic work, started when first needed.

They are plain subprocesses because `multiprocessing`, and the pools built on it, either fork (unsafe beside threads)
or import the caller's main module again (which reruns a script that has no `__main__` guard).
"""

import atexit
import json
import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from functools import lru_cache
from queue import Empty, LifoQueue

import psutil

READY, SAME, DIFFERENT, GAVE_UP = b"R", b"=", b"x", b"?"
MEMORY_CAP = 1 << 30
_MOST_WORKERS = 8
_START_SECONDS = 120
_PATIENCE = 0.25  # how long a caller waits for a busy worker before it starts another
_POLL = 0.02
_TIME_TO_KILL = 0.1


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

    def exchange(self, message: bytes, seconds: float) -> bytes:
        """Send `message` and return the reply, or GAVE_UP if the worker had to be killed."""
        assert self.process.stdin and self.process.stdout
        answered, killed = threading.Event(), threading.Event()
        watch = threading.Thread(target=self._watch, args=(time.monotonic() + seconds, answered, killed), daemon=True)
        watch.start()
        try:
            with suppress(BrokenPipeError):
                self.process.stdin.write(message)
            reply = self.process.stdout.read(1)
        finally:
            answered.set()
            watch.join()
        if killed.is_set():
            return GAVE_UP
        if not reply:
            raise WorkerError(f"a grading worker ended with status {self.process.wait()}. Its own message is above.")
        return reply

    def _watch(self, end: float, answered: threading.Event, killed: threading.Event) -> None:
        while not answered.wait(_POLL):
            if time.monotonic() > end - _TIME_TO_KILL or self.memory() > MEMORY_CAP:
                killed.set()
                self.process.kill()
                return

    def memory(self) -> int:
        try:
            return psutil.Process(self.process.pid).memory_info().rss
        except psutil.NoSuchProcess:
            return 0

    def stop(self) -> None:
        self.process.kill()
        with self.process:  # closes the pipes and reaps it
            pass


class _Pool:
    def __init__(self) -> None:
        self._workers: set[_Worker] = set()
        self._idle: LifoQueue[_Worker] = LifoQueue()
        self._places = threading.Semaphore(_MOST_WORKERS)
        self._turn = threading.Lock()

    def compare(self, gold: str, answer: str, deadline: float) -> bool | None:
        called = time.monotonic()
        with self._places:
            worker, reply = self._take(), GAVE_UP
            try:
                # Waiting for a worker counts, but only up to a half: a crowd must not time an easy answer out.
                seconds = max(deadline - (time.monotonic() - called), deadline / 2)
                reply = worker.exchange(json.dumps([gold, answer, seconds]).encode() + b"\n", seconds)
            finally:
                if reply == GAVE_UP or worker.memory() > MEMORY_CAP / 2:  # the parser's cache only grows
                    self._retire(worker)
                else:
                    self._idle.put(worker)
        return None if reply == GAVE_UP else reply == SAME

    def _take(self) -> _Worker:
        with self._turn:
            with suppress(Empty):
                while self._workers:
                    worker = self._idle.get(timeout=_PATIENCE)
                    if worker.process.poll() is None:
                        return worker
                    self._retire(worker)
            return self._start()

    def _start(self) -> _Worker:
        worker = _Worker()
        self._workers.add(worker)
        try:
            if worker.exchange(b"", _START_SECONDS) != READY:
                raise WorkerError(
                    f"a grading worker did not start. Try: {sys.executable} -c 'import latex2sympy2_extended'"
                )
        except BaseException:
            self._retire(worker)
            raise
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
