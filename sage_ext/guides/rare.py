from typing import ClassVar

from pydantic import Field
from torch import Tensor

from sage_ext.guides import Guide, Signals


class Rare(Guide):
    """Raises the anchor on what the reference finds unlikely, in the responses that turned out right."""

    depends_on: ClassVar = "token"

    strength: float = Field(default=0.5, gt=0)
    q_max: float = Field(default=8.0, gt=1)  # OpenRLHF caps k3, which then has no gradient from q = 13.6 on

    def q(self, signals: Signals) -> Tensor:
        return (-self.strength * signals.ref_log_probs * (signals.reward > 0)).clamp(max=30).exp()
