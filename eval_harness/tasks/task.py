"""The lm-eval task behind every benchmark: n samples a problem in, the pass@k curve out."""

from collections.abc import Callable
from contextlib import redirect_stderr
from dataclasses import asdict
from io import StringIO
from typing import Any

import datasets
from lm_eval.api.task import ConfigurableTask

from eval_harness.errors import UserError
from eval_harness.grading import Verdict, grade
from eval_harness.sampling.settings import Prompt, SamplingSettings
from eval_harness.stats.pass_at_k import pass_at_k
from eval_harness.tasks import stock_backends
from eval_harness.tasks.options import TaskOptions
from eval_harness.tasks.problems import Problem, check_gradable
from eval_harness.tasks.prompts import Preset, default_preset, get_preset


class PassAtKTask(ConfigurableTask):
    def __init__(self, config: dict[str, Any], problems: list[Problem] | None = None) -> None:
        self.options = TaskOptions.from_metadata(config["metadata"])
        n = self.options.n
        self.problems = problems or self.options.problems(config["task"])
        self.preset = self._preset(chat=False)
        self.ks = sorted({n, *(2**power for power in range(n.bit_length()))})
        self.reasoning_open = False
        super().__init__(
            config={
                "task": config["task"],
                "metadata": {**config["metadata"], "version": 1, "n": n},
                "test_split": "test",
                "doc_to_text": "problem",
                "doc_to_target": "gold",
                "repeats": n,
                "generation_kwargs": stock_backends.generation_kwargs(SamplingSettings()),
                # The default filter keeps one sample. Under several GPUs, padding adds some past the n-th.
                "filter_list": [{"name": "none", "filter": [{"function": "take_first_k", "k": n}]}],
                "process_results": "process_results",  # Any value stops lm-eval looking pass@k up in its registry.
                "metric_list": [
                    {"metric": f"pass@{k}", "aggregation": "mean", "higher_is_better": True} for k in self.ks
                ],
            }
        )

    def prompts(self) -> list[Prompt]:
        """The prompt of each problem, before any chat template."""
        with redirect_stderr(StringIO()):  # lm-eval's progress bar has no switch.
            super().build_all_requests()
        return [instance.args[0] for instance in self.instances]

    def download(self, *_: Any, **__: Any) -> None:
        self.dataset = {"test": datasets.Dataset.from_list([asdict(problem) for problem in self.problems])}

    def fewshot_docs(self) -> None:
        return None

    def fewshot_context(
        self, doc: dict[str, str], chat_template: Callable[[Prompt], Any] | None = None, **_: Any
    ) -> Any:
        prompt = self.preset.prompt(Problem(**doc))
        return chat_template(prompt) if chat_template else prompt

    def build_all_requests(self, *, samples: list[int] | None = None, **options: Any) -> None:
        """lm-eval's evaluator calls this just before it samples, which is the last chance to refuse."""
        chat = options.get("apply_chat_template", False)
        self.preset = self._preset(chat)
        if self.preset.chat != chat:
            mend = "Add" if self.preset.chat else "Remove"
            raise UserError(f"the prompt {self.options.prompt} does not fit. {mend} --apply_chat_template.")
        if self.config.num_fewshot or options.get("system_instruction"):
            raise UserError("the preset is the whole prompt. Remove --num_fewshot and --system_instruction.")
        if samples is not None:
            if not samples:
                raise UserError(f"--samples lists no problem of {self.config.task}. List some or leave the task out.")
            samples[:] = sorted(set(samples))  # In place: the evaluator labels its logs from this very list.

        # lm-eval keys cached requests by neither n nor the prompt, so they could be another run's.
        super().build_all_requests(samples=samples, **options | {"cache_requests": False})

        check_gradable(self.problems, self.options.verifier)
        prompts = [instance.args[0] for instance in self.instances]
        self.reasoning_open = stock_backends.opens_reasoning(prompts[0])
        self.config.generation_kwargs = stock_backends.checked_kwargs(
            self.config.generation_kwargs, self.config.metadata, prompts, self.preset.stop
        )
        for instance in self.instances:
            instance.arguments = (instance.args[0], dict(self.config.generation_kwargs))

    def apply_filters(self) -> None:
        varied = any(len(set(instance.resps)) > 1 for instance in self.instances)
        if not varied and self.options.n > 1 and not self.options.allow_copies:
            raise UserError(
                f"each problem of {self.config.task} got one text, repeated, so the backend is not sampling "
                'independently. Check its seed and cache. If the model really is that sure, add "allow_copies": true '
                "to --metadata."
            )
        super().apply_filters()

    def process_results(self, doc: dict[str, str], results: list[list[str]]) -> dict[str, float]:
        grades = (
            grade(
                doc["gold"],
                response,
                kind=doc["kind"],
                verifier=self.options.verifier,
                reasoning_open=self.reasoning_open,
            )
            for response in results[0]
        )
        correct = sum(graded.verdict is Verdict.correct for graded in grades)
        return {f"pass@{k}": float(pass_at_k(self.options.n, correct, k)) for k in self.ks}

    def _preset(self, chat: bool) -> Preset:
        return get_preset(self.options.prompt or default_preset(chat))
