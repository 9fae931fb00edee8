"""One progress line on the console, and everything else in a file."""

import os
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from tqdm import tqdm

from eval_harness.errors import UserError
from sage_ext.run_folder import RunFolder


@contextmanager
def quiet(log: Path) -> Iterator[TextIO]:
    """Send all output to `log`, that of child processes too, and give the console. A failure is cut to its cause."""
    try:
        with log.open("a") as file, _redirected(sys.stdout, file), _redirected(sys.stderr, file) as console:
            try:
                yield console
            except Exception:
                traceback.print_exc()
                raise
    except Exception as error:
        cause: BaseException = error
        while inner := getattr(cause, "cause", None):  # Ray wraps an error once for each worker that it crosses
            cause = inner
        if isinstance(cause, UserError):
            raise cause from None
        summary = traceback.format_exception_only(cause)[0].strip().splitlines()[0]
        sys.exit(f"training failed: {summary}\nThe full log is in {log}")


@contextmanager
def progress_line(folder: RunFolder, console: TextIO) -> Iterator[None]:
    done = threading.Event()
    # Where the console is a file, a line a minute is plenty.
    interval = 0 if console.isatty() else 60
    bar = tqdm(desc="starting", unit="step", file=console, miniters=0, mininterval=interval, disable=False)

    def show() -> None:
        if steps := [row for row in folder.metrics() if "rollout/reward_mean" in row]:
            last = steps[-1]
            bar.total = last["total_steps"]
            bar.set_description("training", refresh=False)
            shown = {"reward": "rollout/reward_mean", "entropy": "sage/entropy"}
            bar.set_postfix({name: f"{last[key]:.3f}" for name, key in shown.items() if key in last}, refresh=False)
            bar.update(last["step"] - bar.n)

    def follow() -> None:
        while not done.wait(1):
            show()

    follower = threading.Thread(target=follow, daemon=True)
    follower.start()
    try:
        yield
    finally:
        done.set()
        follower.join()
        show()
        bar.close()


@contextmanager
def _redirected(stream: TextIO, file: TextIO) -> Iterator[TextIO]:
    stream.flush()
    with os.fdopen(os.dup(stream.fileno()), "w") as original:
        os.dup2(file.fileno(), stream.fileno())
        try:
            yield original
        finally:
            stream.flush()
            os.dup2(original.fileno(), stream.fileno())
