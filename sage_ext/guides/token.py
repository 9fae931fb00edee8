from typing import ClassVar, Literal, Self

import torch
from pydantic import model_validator
from torch import Tensor

from sage_ext.guides import Schedule, ScheduledGuide, Signals


class Token(ScheduledGuide):
    """Raises the anchor, with noise, on the tokens that are the most surprising in their response."""

    depends_on: ClassVar = "token"

    alpha: Schedule = Schedule(start=0.3, end=0.1)
    sigma: Schedule = Schedule(start=0.25, end=0.1)
    surprisal: Literal["policy", "reference"] = "policy"
    scaling: Literal["min-max", "rank", "z-score"] = "min-max"

    @model_validator(mode="after")
    def _acts(self) -> Self:
        if self.alpha.start == self.sigma.start == 0:
            raise ValueError("with alpha and sigma both 0, q is always 1")
        return self

    def q(self, signals: Signals) -> Tensor:
        log_probs = signals.log_probs if self.surprisal == "policy" else signals.ref_log_probs
        weight = _SCALINGS[self.scaling](torch.where(signals.mask, -log_probs, torch.nan))
        alpha, sigma = self.value(self.alpha, signals.progress), self.value(self.sigma, signals.progress)
        return 1 + weight * (alpha + sigma * signals.normal())


# Each maps a row's surprisals, NaN off the mask, to [0, 1].


def _min_max(surprisal: Tensor) -> Tensor:
    low, high = surprisal.nanquantile(surprisal.new_tensor([0.05, 0.95]), dim=1, keepdim=True)
    return (surprisal.clamp(low, high) - low) / (high - low).clamp(min=1e-6)


def _rank(surprisal: Tensor) -> Tensor:
    last = (~surprisal.isnan()).sum(dim=1, keepdim=True) - 1
    padded = surprisal.nan_to_num(nan=torch.inf)
    return torch.searchsorted(padded.sort(dim=1).values, padded) / last.clamp(min=1)


def _z_score(surprisal: Tensor) -> Tensor:
    centred = surprisal - surprisal.nanmean(dim=1, keepdim=True)
    return (centred / centred.square().nanmean(dim=1, keepdim=True).sqrt().clamp(min=1e-6)).sigmoid()


_SCALINGS = {"min-max": _min_max, "rank": _rank, "z-score": _z_score}
