"""A user's agent that ignores the policy and plays the fixed batch."""

from collections import Counter

from openrlhf.utils.agent import AgentExecutorBase

from tests.training.batch import ROLLOUTS, sample


class AgentExecutor(AgentExecutorBase):
    def __init__(self):
        self.played = Counter()

    async def execute(self, prompt, label, **_):
        prompt_ids, response, reward = sample(prompt, self.played[prompt] % ROLLOUTS)
        self.played[prompt] += 1
        return {
            "prompt": prompt,
            "label": label,
            "observation_tokens": prompt_ids + response,
            "action_ranges": [(len(prompt_ids), len(prompt_ids) + len(response))],
            "rollout_log_probs": None,
            "reward": float(reward),
            "scores": float(reward),
        }
