"""Problems as OpenRLHF reads them, put with the harness's prompts, so that training and evaluation agree."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from transformers import PreTrainedTokenizerBase

from eval_harness.errors import UserError
from eval_harness.sampling.checkpoint import loading
from eval_harness.sampling.settings import Prompt
from eval_harness.sampling.tokenization import encode, load_tokenizer, render
from eval_harness.tasks.problems import Problem
from eval_harness.tasks.prompts import default_preset, get_preset


class Prompter:
    def __init__(self, model: str, preset: str | None) -> None:
        self.tokenizer = _tokenizer(model)
        self.preset_name = preset or default_preset(bool(self.tokenizer.chat_template))
        self.preset = get_preset(self.preset_name)

    def texts(self, problems: list[Problem]) -> list[str]:
        prompts = [self.preset.prompt(problem) for problem in problems]
        start = _implicit_start(self.tokenizer, prompts[0])
        return [start + render(self.tokenizer, prompt) for prompt in prompts]

    def write(self, problems: list[Problem], path: Path, *, for_grader: bool) -> None:
        """Columns `input`, `label` and `datasource`. A user's own reward gets the gold answer as its label."""
        labels = [{"gold": each.gold, "kind": each.kind} if for_grader else each.gold for each in problems]
        sources = [problem.benchmark for problem in problems]
        pq.write_table(pa.table({"input": self.texts(problems), "label": labels, "datasource": sources}), path)


def check_same_tokens(model: str, teacher: str) -> None:
    if _tokenizer(model).get_vocab() != _tokenizer(teacher).get_vocab():
        raise UserError(
            f"the teacher {teacher} has another tokenizer than {model}, so it cannot score that model's tokens. "
            "Choose a teacher of the same family."
        )


def _tokenizer(model: str) -> PreTrainedTokenizerBase:
    with loading(model):
        return load_tokenizer(model, trust_remote_code=True)  # as OpenRLHF loads the model itself


def _implicit_start(tokenizer: PreTrainedTokenizerBase, prompt: Prompt) -> str:
    """The BOS that evaluation puts before a text prompt. OpenRLHF adds none, so it has to be in the text."""
    ids, bare = encode(tokenizer, prompt), tokenizer.encode(render(tokenizer, prompt), add_special_tokens=False)
    return tokenizer.decode(ids[: len(ids) - len(bare)])
