from pydantic import Field
from torch import Tensor

from sage_ext.guides import Guide, Signals


class Branch(Guide):
    """Raises the anchor where reasoning forks: at prefixes whose entropy is above `tau`."""

    gamma: float = Field(default=0.3, gt=0)
    tau: float = Field(default=1.2, ge=0)
    q_min: float = Field(default=0.6, gt=0, le=1)
    q_max: float = Field(default=1.4, gt=1)

    def q(self, signals: Signals) -> Tensor:
        return 1 + self.gamma * (signals.entropy - self.tau).clamp(min=0)
