"""A worker process: reads [gold, answer, seconds] lines and replies to each with one byte, until its input ends."""

import faulthandler
import json
import os
import sys
import warnings

from eval_harness.grading.algebra import SympyAlgebra
from eval_harness.grading.comparison import Comparison
from eval_harness.grading.workers import DIFFERENT, GAVE_UP, READY, SAME


def main() -> None:
    replies = os.dup(sys.stdout.fileno())
    sys.stdout = sys.stderr  # whatever a library prints is not a reply
    warnings.simplefilter("ignore")
    comparison = Comparison(SympyAlgebra())
    if not comparison.of(r"\sqrt{8}", r"2\sqrt{2}"):  # a broken install must not pass for wrong answers
        sys.exit("latex2sympy2_extended and sympy cannot work out that sqrt(8) is 2 sqrt(2).")
    os.write(replies, READY)
    with open(os.devnull, "w") as nowhere:  # noqa: PTH123
        for line in sys.stdin:
            gold, answer, seconds = json.loads(line)
            # Ends a busy worker whose parent has died. Unlike a signal handler, it needs no turn in the interpreter.
            faulthandler.dump_traceback_later(seconds + 1, exit=True, file=nowhere)
            try:
                reply = SAME if comparison.of(gold, answer) else DIFFERENT
            except MemoryError:
                reply = GAVE_UP
            faulthandler.cancel_dump_traceback_later()
            os.write(replies, reply)


if __name__ == "__main__":
    try:
        main()
    except BrokenPipeError:  # the parent has gone
        sys.exit()
