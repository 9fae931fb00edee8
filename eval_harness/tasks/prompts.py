"""How a problem is put to a model. Training and evaluation share these presets."""

from dataclasses import dataclass

from eval_harness.errors import UserError
from eval_harness.plugins import load_object
from eval_harness.sampling.settings import Prompt
from eval_harness.tasks.problems import Problem

_BOXED = "Please reason step by step, and put your final answer within \\boxed{}."
# The tags are those of the SAGE paper's set-up; the wording is ours.
_SAGE_SYSTEM = (
    "Work through the problem first, and write that reasoning between <start_working_out> and <end_working_out>. "
    "After it, write the final answer alone between <SOLUTION> and </SOLUTION>."
)
_ANSWER_FORMS = {
    "choice": "The final answer is the letter of one option.",
    "yes_no": "The final answer is yes or no.",
    "knights_knaves": 'The final answer lists every inhabitant, as "NAME is a knight" or "NAME is a knave".',
}


@dataclass(frozen=True)
class Preset:
    """`template` holds `{problem}`. With `chat`, it is the user's message; without, the whole prompt."""

    about: str
    template: str = "{problem}"
    chat: bool = True
    system: str | None = None
    stop: tuple[str, ...] = ()
    names_answer_form: bool = True

    def prompt(self, problem: Problem) -> Prompt:
        question = problem.problem
        if self.names_answer_form and problem.kind in _ANSWER_FORMS:
            question += "\n" + _ANSWER_FORMS[problem.kind]
        text = self.template.replace("{problem}", question)
        if not self.chat:
            return text
        system = [{"role": "system", "content": self.system}] if self.system else []
        return [*system, {"role": "user", "content": text}]


PRESETS = {
    "r1": Preset("R1-style and other chat models", "{problem}\n" + _BOXED),
    "qwen-math": Preset("Qwen2.5-Math, base or instruct", system=_BOXED),
    "base": Preset(
        "models with no chat template",
        "Problem: {problem}\n" + _BOXED + "\nSolution:",
        chat=False,
        stop=("\nProblem:",),
    ),
    "sage": Preset("the SAGE paper's answer format", system=_SAGE_SYSTEM, stop=("</SOLUTION>",)),
    "raw": Preset("the problem as it is, with no chat template", chat=False, names_answer_form=False),
}


def get_preset(name: str) -> Preset:
    """A built-in preset, or the user's own as `pkg.module:name` or `file.py:name`."""
    preset = load_object(name) if ":" in name else PRESETS.get(name)
    if not isinstance(preset, Preset):
        raise UserError(f"{name!r} is not a prompt preset. Give {', '.join(PRESETS)}, or file.py:name of a Preset.")
    if "{problem}" not in preset.template:
        raise UserError(f"the template of the preset {name!r} lacks {{problem}}. Put it where the question goes.")
    return preset


def default_preset(has_chat_template: bool) -> str:
    return "r1" if has_chat_template else "base"
