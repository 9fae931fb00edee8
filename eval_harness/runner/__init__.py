"""Drawing a run's samples: what to draw next, on which workers, and joining shards."""

from eval_harness.runner.evaluation import evaluate
from eval_harness.runner.merging import merge

__all__ = ["evaluate", "merge"]
