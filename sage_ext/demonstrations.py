"""Worked solutions as the warm-up imitates them: after RL's own prompt, in the form that it asks for."""

import sys
from collections.abc import Iterator
from pathlib import Path

import datasets

from eval_harness.errors import UserError
from eval_harness.files import RESPONSE, Row, file_format, read_rows
from eval_harness.grading import ends_inside_reasoning
from eval_harness.tasks.fields import gold_of, question_of
from eval_harness.tasks.problems import Problem
from sage_ext.training_data import Prompter

SOLUTION = ("generated_solution", "solution", *RESPONSE)
FILE_FORMATS = (".jsonl", ".json", ".csv", ".tsv", ".parquet")
# Plain text, so that the vocabulary stays as it is.
PLAIN_CHAT_TEMPLATE = (
    "{% for message in messages %}{{ message.role | capitalize }}:\n{{ message.content }}\n\n{% endfor %}"
    "{% if add_generation_prompt %}{{ 'Assistant:\\n' }}{% endif %}"
)


class Demonstrator(Prompter):
    """Its tokenizer is saved with the model. It has a chat template if the preset needs one."""

    def __init__(self, model: str, preset: str | None, solution_column: str | None, max_tokens: int) -> None:
        super().__init__(model, preset)
        self._columns, self._max_tokens = (solution_column,) if solution_column else SOLUTION, max_tokens
        tokenizer = self.tokenizer
        if tokenizer.pad_token is None:
            tokenizer.pad_token = tokenizer.eos_token
        if self.preset.chat and not tokenizer.chat_template:
            adds_bos = tokenizer.encode("")[:1] == [tokenizer.bos_token_id]
            tokenizer.chat_template = "{{ bos_token }}" * adds_bos + PLAIN_CHAT_TEMPLATE

    def dataset(self, source: str, split: str, limit: int) -> datasets.Dataset:
        """Columns `input` and `output`. What is too long is left out: cut short, it would teach stopping there."""
        kept: list[dict[str, str]] = []
        too_long = 0
        for row in _rows(source, split):
            prompt, response = self.example(row)
            if (
                len(self.tokenizer.encode(prompt + response, add_special_tokens=False, verbose=False))
                > self._max_tokens
            ):
                too_long += 1
            else:
                kept.append({"input": prompt, "output": response})
            if len(kept) == limit:
                break
        print(f"{source}: {len(kept):,} solutions kept, {too_long:,} over {self._max_tokens:,} tokens", file=sys.stderr)
        if not kept:
            raise UserError(f"no solution in {source} fits in {self._max_tokens:,} tokens. Raise --data.max_len.")
        return datasets.Dataset.from_list(kept)

    def example(self, row: Row) -> tuple[str, str]:
        solution = row.filled(*self._columns)
        # Where there is no answer, or a blank one, the solution's own is taken.
        cells = {name: value for name, value in row.data.items() if value not in (None, "")}
        gold, kind = gold_of(Row({"solution": solution} | cells, row.where, row.delimiter))
        [prompt] = self.texts([Problem("warm-up", row.where, question_of(row), gold, kind)])

        if self.preset_name == "sage":
            working = solution.replace("<think>", "").replace("</think>", "").strip()
            solution = f"<start_working_out>{working}<end_working_out><SOLUTION>{gold}</SOLUTION>"
        elif ends_inside_reasoning(prompt):
            solution = solution.removeprefix("<think>").lstrip()
            solution += "" if "</think>" in solution else f"\n</think>\n\n\\boxed{{{gold}}}"
        space = "" if self.preset.chat or prompt[-1].isspace() else " "
        return prompt, space + solution + self.tokenizer.eos_token


def _rows(source: str, split: str) -> Iterator[Row]:
    if file_format(Path(source)) in FILE_FORMATS or Path(source).is_file():
        return read_rows(source)
    try:
        table = datasets.load_dataset(source, split=split)
    except (OSError, ValueError) as error:
        raise UserError(f"cannot load {source} as a data set ({error}). Without the Hub, give a file.") from error
    return (Row(data, f"{source}, row {number}") for number, data in enumerate(table, 1))
