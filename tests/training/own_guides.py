"""Guides as a user would write them."""

import torch

from sage_ext.guides import Guide
from sage_ext.guides.token import Token


class Neutral(Guide):
    def q(self, signals):
        return torch.ones_like(signals.entropy)


class Broken(Guide):
    def q(self, signals):
        return signals.entropy * torch.nan


class Blind(Token):
    """Schedule and noise alone, so that q is the same for the same batch whatever the weights."""

    def q(self, signals):
        return 1 + self.value(self.alpha, signals.progress) + 0.05 * signals.normal()
