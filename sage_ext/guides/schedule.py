"""Settings that change over a run."""

import math
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_serializer, model_validator

from sage_ext.guides.guide import Guide


class Schedule(BaseModel):
    """Written `0.3:0.1` for a cosine from 0.3 down to 0.1, or `0.2` for a constant."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    start: float
    end: float = Field(ge=0)

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        if isinstance(value, dict):
            return value
        start, _, end = str(value).partition(":")
        return {"start": start, "end": end or start}

    @model_validator(mode="after")
    def _falls(self) -> Self:
        if self.start < self.end:
            raise ValueError("a schedule START:END must not rise")
        return self

    @model_serializer
    def _to_text(self) -> str:
        return f"{self.start}:{self.end}"


class ScheduledGuide(Guide):
    """A guide whose schedules restart `cycles` times, each time from `peak_decay` times the last peak."""

    cycles: int = Field(default=8, ge=1)
    peak_decay: float = Field(default=0.9, gt=0, le=1)

    def value(self, schedule: Schedule, progress: float) -> float:
        position = min(progress, 1.0) * self.cycles
        cycle = min(int(position + 1e-9), self.cycles - 1)  # a restart must not slip a step through rounding
        peak = max(schedule.start * self.peak_decay**cycle, schedule.end)
        return schedule.end + (peak - schedule.end) * (1 + math.cos(math.pi * (position - cycle))) / 2
