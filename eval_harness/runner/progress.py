"""Samples done, tokens a second and time left: a bar on a terminal, a line a minute in a log."""

import sys
import time

from tqdm import tqdm

from eval_harness.runner.schedule import Schedule

BAR_SECONDS = 0.5
LOG_SECONDS = 60.0
_COUNTS = "{n:,}/{total:,} samples{postfix}, {elapsed} so far, {remaining} left"


class Progress:
    def __init__(self, name: str, schedule: Schedule, shown: bool) -> None:
        self._name, self._schedule, self._shown = name, schedule, shown
        self._on_terminal = sys.stderr.isatty()
        self._resumed_at = schedule.finished
        self._started = self._shown_at = time.monotonic()
        self._tokens = 0
        self._show()

    def add(self, tokens: int) -> None:
        self._tokens += tokens
        if time.monotonic() - self._shown_at >= (BAR_SECONDS if self._on_terminal else LOG_SECONDS):
            self._show()

    def close(self) -> None:
        self._show()
        if self._shown and self._on_terminal:
            print(file=sys.stderr)

    def _show(self) -> None:
        self._shown_at = time.monotonic()
        if not self._shown:
            return
        elapsed = self._shown_at - self._started
        line = tqdm.format_meter(
            self._schedule.finished,
            self._schedule.expected_total(),
            elapsed,
            initial=self._resumed_at,
            prefix=self._name,
            postfix=f"{self._tokens / elapsed:,.0f} tokens/s" if self._tokens and elapsed else None,
            bar_format="{desc}: " + ("{bar:20} " if self._on_terminal else "") + _COUNTS,
        )
        print(f"\r{line}\x1b[K" if self._on_terminal else f"{line}\n", end="", file=sys.stderr, flush=True)
