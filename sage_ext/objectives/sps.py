"""SPS-style training: between stretches of RL, imitate the least likely of the policy's own recent rollouts."""

from collections import deque
from collections.abc import Iterable
from itertools import chain, cycle, islice
from typing import Any, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

Rollout = TypeVar("Rollout")


class SpsSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    trigger: Literal["schedule", "entropy"] = "schedule"
    every: int = Field(default=10, ge=1)  # RL steps between phases; under the entropy trigger, the least number
    entropy_drop: float = Field(default=0.1, gt=0, lt=1)  # below its peak since the last phase, as a share
    batches: int = Field(default=2, ge=1)  # in a phase, each the size of a rollout
    lr: float | None = Field(default=None, gt=0)  # None: that of RL
    keep: Literal["correct", "all"] = "correct"
    buffer: int = Field(default=2048, ge=1)


class SpsBuffer(Generic[Rollout]):
    def __init__(self, settings: SpsSettings) -> None:
        self._settings = settings
        self._stored: deque[tuple[float, Rollout]] = deque(maxlen=settings.buffer)
        self._steps, self._peak_entropy = 0, 0.0  # since the last phase

    def add(self, rollouts: Iterable[Rollout], mean_log_probs: Iterable[float], rewards: Iterable[float]) -> None:
        for rollout, mean_log_prob, reward in zip(rollouts, mean_log_probs, rewards, strict=True):
            if reward > 0 or self._settings.keep == "all":
                self._stored.append((mean_log_prob, rollout))

    def batches_due(self, entropy: float, size: int) -> list[list[Rollout]]:
        """Call after each RL step. A phase uses up its rollouts. If they are too few, the least likely repeat."""
        settings = self._settings
        self._steps, self._peak_entropy = self._steps + 1, max(self._peak_entropy, entropy)
        fallen = entropy < (1 - settings.entropy_drop) * self._peak_entropy
        if not (self._stored and self._steps >= settings.every and (fallen or settings.trigger == "schedule")):
            return []
        self._steps, self._peak_entropy = 0, 0.0

        stored, needed = list(self._stored), settings.batches * size
        least_likely = sorted(range(len(stored)), key=lambda place: stored[place][0])[:needed]
        taken = set(least_likely)
        self._stored = deque((each for place, each in enumerate(stored) if place not in taken), settings.buffer)
        rollouts = (stored[place][1] for place in chain(sorted(taken), cycle(least_likely)))
        return [list(islice(rollouts, size)) for _ in range(settings.batches)]

    def state(self) -> dict[str, Any]:
        return {"stored": list(self._stored), "steps": self._steps, "peak_entropy": self._peak_entropy}

    def restore(self, state: dict[str, Any]) -> None:
        self._stored = deque(state["stored"], self._settings.buffer)
        self._steps, self._peak_entropy = state["steps"], state["peak_entropy"]
