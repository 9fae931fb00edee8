"""The ready reward, and the sampling options that OpenRLHF does not pass on. Runs in the rollout engines."""

import asyncio
import math
from copy import deepcopy
from functools import lru_cache
from typing import Any

import torch
from openrlhf.utils.agent import AgentExecutorBase, SingleTurnAgentExecutor

from eval_harness.errors import UserError
from eval_harness.files import as_text
from eval_harness.grading import Verdict, ends_inside_reasoning, grade
from eval_harness.sampling.tokenization import load_tokenizer, response_text
from sage_ext.rollout_plan import RolloutPlan


def install_executor(engine: Any, plan: RolloutPlan) -> None:
    engine.executor = _Planned(_Graded(plan) if plan.graded else engine.executor, plan)


class _Planned(AgentExecutorBase):
    """Wraps any executor, a user's agent included."""

    def __init__(self, executor: AgentExecutorBase, plan: RolloutPlan) -> None:
        self._executor, self._plan = executor, plan

    async def execute(self, *, sampling_params: Any, **request: Any) -> dict[str, Any]:
        if self._plan.min_p or self._plan.stop:
            sampling_params = deepcopy(sampling_params)
            sampling_params.min_p, sampling_params.stop = self._plan.min_p, list(self._plan.stop)
            sampling_params.include_stop_str_in_output = True
        rollout = await self._executor.execute(sampling_params=sampling_params, **request)
        for name in ("reward", "scores"):  # OpenRLHF's own reward server answers with lists of one
            rollout[name] = None if rollout.get(name) is None else torch.as_tensor(rollout[name]).double().item()
        # OpenRLHF swallows the exceptions of a user's reward.
        if not self._plan.rewarded_by_model and (rollout["reward"] is None or not math.isfinite(rollout["reward"])):
            raise UserError(
                f"the reward gave {rollout['reward']} for a response. If it raised, the log has the cause after "
                '"Failed to fetch reward".'
            )
        return rollout


class _Graded(SingleTurnAgentExecutor):
    """1 for a response that the harness grades as correct, else 0."""

    def __init__(self, plan: RolloutPlan) -> None:
        super().__init__()
        self._plan = plan
        self._tokenizer = load_tokenizer(plan.model, trust_remote_code=True)  # as OpenRLHF loads the model itself
        self._tokenize = lru_cache(1024)(self._tokenizer)  # once for a group, not for each of its samples
        self._special_tokens = set(self._tokenizer.all_special_ids)

    async def execute(self, *, prompt: str, label: Any, hf_tokenizer: Any, **request: Any) -> dict[str, Any]:
        tokenizer = hf_tokenizer if request.get("images") else self._tokenize
        rollout = await super().execute(prompt=prompt, label=label, hf_tokenizer=tokenizer, **request)

        tokens, [(start, end)] = rollout["observation_tokens"], rollout["action_ranges"]
        response = response_text(
            self._tokenizer, tokens[:start], tokens[start:end], self._special_tokens, self._plan.stop
        )
        problem = label if isinstance(label, dict) and "gold" in label else {"gold": as_text(label, "a label")}
        result = await asyncio.to_thread(
            grade,
            response=response,
            finish_reason="length" if rollout["truncated"] else "stop",
            verifier=self._plan.verifier,
            reasoning_open=ends_inside_reasoning(prompt),
            **problem,
        )
        reward = float(result.verdict == Verdict.correct)
        shares = {
            f"sage/{verdict}": float(result.verdict == verdict) for verdict in (Verdict.no_answer, Verdict.timeout)
        }
        return rollout | {"reward": reward, "scores": reward, "extra_logs": shares}
