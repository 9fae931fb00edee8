"""The agent of update.py: replays the rollouts that its prompt lists."""

import json
from itertools import count
from typing import Any

from openrlhf.utils.agent import AgentExecutorBase


class AgentExecutor(AgentExecutorBase):
    played = count()

    async def execute(self, prompt: str, label: Any, **_: Any) -> dict[str, Any]:
        group, number = json.loads(prompt), next(self.played)
        tokens = group["prompt"] + group["responses"][number % len(group["responses"])]
        return {
            "prompt": prompt,
            "label": label,
            "observation_tokens": tokens,
            "action_ranges": [(len(group["prompt"]), len(tokens))],
            "rollout_log_probs": None,
            "reward": float(number % 2),
            "scores": float(number % 2),
        }
