"""The base of every guide."""

from abc import ABC, abstractmethod
from typing import ClassVar, Literal, Self

import torch
from pydantic import BaseModel, ConfigDict, Field, model_validator
from torch import Tensor

from eval_harness.errors import UserError
from sage_ext.guides.signals import Signals


class Guide(BaseModel, ABC):
    """Subclass this and write `q`. Each field becomes a `--sage.<field>` flag."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    # What q depends on decides the KL settings in which it can act: see sage_ext.refusals.
    depends_on: ClassVar[Literal["prefix", "token", "noise"]] = "prefix"

    q_min: float = Field(default=0.6, gt=0)
    q_max: float = 1.4

    @abstractmethod
    def q(self, signals: Signals) -> Tensor:
        """The guide before clamping, with the shape of `signals.mask` or one that broadcasts to it."""

    @model_validator(mode="after")
    def _leaves_room(self) -> Self:
        if self.q_min >= self.q_max:
            raise ValueError("q_min must be below q_max")
        return self

    @torch.no_grad()
    def log_q(self, signals: Signals) -> tuple[Tensor, dict[str, Tensor]]:
        """The log of the clamped guide, 0 off the mask, and per-token values to log."""
        raw = torch.where(signals.mask, self.q(signals), 1.0)
        if not raw.isfinite().all():
            raise UserError(f"the guide {type(self).__name__} returned NaN or infinity for a response token.")
        q = torch.where(signals.mask, raw.clamp(self.q_min, self.q_max), 1.0)
        return q.log(), {"q_mean": q, "q_active": q != 1, "q_clamped": q != raw}
