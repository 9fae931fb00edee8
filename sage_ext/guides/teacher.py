from typing import ClassVar

from pydantic import Field
from torch import Tensor

from sage_ext.guides import Guide, Signals


class Teacher(Guide):
    """Moves the anchor towards a stronger model: unclamped, `strength` 1 would make that model the anchor."""

    depends_on: ClassVar = "token"

    teacher: str  # a field of this name has that model's log-probs put in the signals
    strength: float = Field(default=0.5, gt=0)

    def q(self, signals: Signals) -> Tensor:
        assert signals.teacher_log_probs is not None
        return (self.strength * (signals.teacher_log_probs - signals.ref_log_probs)).clamp(max=30).exp()
