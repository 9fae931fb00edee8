"""How rollouts are sampled and rewarded, as the driver resolved it."""

from dataclasses import dataclass

GRADER = "sage-grader"  # given as the reward's URL, it tells OpenRLHF to start no reward model


@dataclass(frozen=True)
class RolloutPlan:
    model: str
    graded: bool  # by the harness's grader, rather than by the user's own reward
    rewarded_by_model: bool
    verifier: str | None
    min_p: float
    stop: tuple[str, ...]
