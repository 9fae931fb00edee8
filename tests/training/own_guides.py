"""Guides as a user would write them."""

import torch

from sage_ext.guides import Guide


class Neutral(Guide):
    def q(self, signals):
        return torch.ones_like(signals.entropy)


class Broken(Guide):
    def q(self, signals):
        return signals.entropy * torch.nan
