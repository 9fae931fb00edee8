from typing import ClassVar, Self

import torch
from pydantic import model_validator
from torch import Tensor

from sage_ext.guides import Schedule, ScheduledGuide, Signals


class Random(ScheduledGuide):
    """The control: noise around 1 on a share `eps` of the tokens, whatever they are."""

    depends_on: ClassVar = "noise"

    eps: Schedule = Schedule(start=0.1, end=0.0)
    sigma: Schedule = Schedule(start=0.15, end=0.05)

    @model_validator(mode="after")
    def _acts(self) -> Self:
        if not (0 < self.eps.start <= 1 and self.sigma.start > 0):
            raise ValueError("eps must start in (0, 1] and sigma above 0")
        return self

    def q(self, signals: Signals) -> Tensor:
        eps, sigma = self.value(self.eps, signals.progress), self.value(self.sigma, signals.progress)
        return torch.where(signals.uniform() < eps, 1 + sigma * signals.normal(), 1.0)
