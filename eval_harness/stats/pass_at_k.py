"""Unbiased pass@k, for a fixed number of draws and for sampling that stops at the r-th success."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray


def pass_at_k(n: int, c: int, k: int) -> float:
    """The chance that k of n samples, of which c are correct, hold a correct one: 1 - C(n-c, k) / C(n, k)."""
    return float(pass_curves([n], [c], k)[0, -1])


def stopped_pass_at_k(correct: Sequence[bool], k: int, stop_after: int) -> float:
    """pass@k of a problem that was sampled until its `stop_after`-th success or its last allowed draw.

    `correct` is in the order requested, not the order finished. Draws past the stop are ignored.
    """
    stop = stopping_draw(correct, stop_after)
    if stop is None:
        return pass_at_k(len(correct), sum(correct), k)
    return float(pass_curves([stop], [stop_after], k, stopped=[True])[0, -1])


def stopping_draw(correct: Sequence[bool], stop_after: int) -> int | None:
    """How many draws it took to reach `stop_after` successes; None if they were not reached."""
    successes = np.flatnonzero(correct)
    return int(successes[stop_after - 1]) + 1 if len(successes) >= stop_after else None


def pass_curves(draws: ArrayLike, correct: ArrayLike, max_k: int, stopped: ArrayLike = False) -> NDArray[np.float64]:
    """pass@1 to pass@max_k of each problem, as an array of shape (problems, max_k).

    A `stopped` problem's last draw is the success that stopped it. That draw was bound to be a success, so the
    unbiased estimate is the usual one on the draws before it, and 1 for any k that reaches it.
    """
    draws, correct, stopped = np.broadcast_arrays(draws, correct, np.asarray(stopped, dtype=bool))
    if np.any((correct < stopped) | (correct > draws)):
        raise ValueError("the number of correct samples must lie between 0 (1 if stopped) and the number of samples")
    if max_k < 1 or np.any(~stopped & (draws < max_k)):
        raise ValueError(f"pass@{max_k} needs k between 1 and the number of samples, {draws.min()}")
    taken = np.arange(max_k)
    left = (draws - stopped)[:, None] - taken
    wrong_left = (draws - correct)[:, None] - taken
    return 1 - np.cumprod(np.maximum(wrong_left, 0) / np.maximum(left, 1), axis=1)
