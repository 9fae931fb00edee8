"""A worker process: reads [gold, answer, deadline] lines and replies to each with one byte, until its input ends."""

import json
import os
import signal
import sys
import warnings
from contextlib import suppress

from eval_harness.grading.algebra import SympyAlgebra
from eval_harness.grading.comparison import Comparison
from eval_harness.grading.workers import DIFFERENT, GAVE_UP, READY, SAME


def main() -> None:
    replies = os.dup(sys.stdout.fileno())
    sys.stdout = sys.stderr  # whatever a library prints is not a reply
    warnings.simplefilter("ignore")
    comparison = Comparison(SympyAlgebra())
    if not comparison.of("x + 1", "1 + x"):  # a broken install must not pass for wrong answers
        sys.exit("latex2sympy2_extended and sympy cannot work out that x + 1 is 1 + x. Reinstall them.")
    os.write(replies, READY)
    for line in sys.stdin:
        gold, answer, deadline = json.loads(line)
        _die_after(deadline + 1)
        try:
            reply = SAME if comparison.of(gold, answer) else DIFFERENT
        except MemoryError:
            reply = GAVE_UP
        os.write(replies, reply)


def _die_after(cpu_seconds: float) -> None:
    """End a busy worker whose parent has died. The kernel does it, as a long computation lets no Python code run."""
    if hasattr(signal, "setitimer"):
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_PROF, cpu_seconds)


if __name__ == "__main__":
    with suppress(BrokenPipeError):  # the parent has gone
        main()
