"""The built-in benchmarks and groups, and where their problems come from."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path

from eval_harness.errors import UserError
from eval_harness.files import Row
from eval_harness.tasks.knights_knaves import SIZES, generate_puzzles
from eval_harness.tasks.problems import Problem, file_stem, load_problems, problems_from

LM_EVAL_FOLDER = Path(__file__).parent / "definitions"
LM_EVAL_PREFIX = "sage_"  # lm-eval has tasks of its own called gsm8k and aime24.


@dataclass(frozen=True)
class Hub:
    path: str
    split: str
    subset: str | None = None

    def __str__(self) -> str:
        return f"{self.path} ({', '.join(filter(None, [self.subset, self.split]))})"

    def problems(self, name: str) -> list[Problem]:
        import datasets

        try:
            table = datasets.load_dataset(self.path, self.subset, split=self.split)
        except (OSError, ValueError) as error:
            raise UserError(
                f"cannot load {name} from the Hugging Face Hub ({error}). Without the Hub, give {name}=FILE."
            ) from error
        return problems_from((Row(data, f"{self}, row {number}") for number, data in enumerate(table, 1)), name)


@dataclass(frozen=True)
class Pooled:
    parts: tuple[str, ...]

    def __str__(self) -> str:
        return f"{' and '.join(self.parts)} as one benchmark"

    def problems(self, name: str) -> list[Problem]:
        return _pool(name, {part: BENCHMARKS[part].problems(part) for part in self.parts})


@dataclass(frozen=True)
class Generated:
    people: int

    def __str__(self) -> str:
        return f"100 Knights and Knaves puzzles for {self.people} people, made offline"

    def problems(self, name: str) -> list[Problem]:
        return generate_puzzles(self.people)


BENCHMARKS: dict[str, Hub | Pooled | Generated] = {
    "aime2024": Hub("HuggingFaceH4/aime_2024", "train"),
    "aime2025": Hub("math-ai/aime25", "test"),
    "aime": Pooled(("aime2024", "aime2025")),
    "amc23": Hub("zwhe99/amc23", "test"),
    "math500": Hub("HuggingFaceH4/MATH-500", "test"),
    "minerva": Hub("math-ai/minervamath", "test"),
    "olympiadbench": Hub("Hothan/OlympiadBench", "train", "OE_TO_maths_en_COMP"),
    "gsm8k": Hub("openai/gsm8k", "test", "main"),
    "svamp": Hub("ChilleD/SVAMP", "train+test"),
    "strategyqa": Hub("ChilleD/StrategyQA", "test"),
    "commonsenseqa": Hub("tau/commonsense_qa", "validation"),
    **{f"kk_{people}ppl": Hub("K-and-K/knights-and-knaves", f"{people}ppl", "test") for people in SIZES},
    **{f"kk_generated_{people}ppl": Generated(people) for people in SIZES},
}
GROUPS = {
    "paper": ("aime", "amc23", "math500"),
    "kk": tuple(f"kk_{people}ppl" for people in SIZES),
    "kk_generated": tuple(f"kk_generated_{people}ppl" for people in SIZES),
}


def load_benchmarks(specs: Sequence[str]) -> dict[str, list[Problem]]:
    """The problems of each benchmark that `specs` name. A spec is a benchmark, a group, FILE or NAME=FILE.

    NAME=FILE takes the place of the built-in NAME, inside a group too. Files given one NAME are pooled.
    """
    files_by_name: dict[str, list[str]] = defaultdict(list)
    from_bare_files: list[tuple[str, dict[str, list[Problem]]]] = []
    for spec in dict.fromkeys(specs):
        name, _, file = spec.partition("=")
        name = name.removeprefix(LM_EVAL_PREFIX)
        if not file and (name in BENCHMARKS or name in GROUPS):
            for member in GROUPS.get(name, [name]):
                files_by_name.setdefault(member, [])
        elif name and file and not Path(spec).exists():
            files_by_name[name].append(file)
        elif Path(spec).suffix or Path(spec).exists():
            from_bare_files.append((spec, _by_benchmark(load_problems(spec))))
        else:
            near = get_close_matches(name, [*BENCHMARKS, *GROUPS], n=1)
            hint = f"Did you mean {near[0]}? " if near else ""
            raise UserError(f"{spec!r} is neither a task nor a file. {hint}`sage-eval tasks` lists the tasks.")
    benchmarks = {name: load_benchmark(name, files) for name, files in files_by_name.items()}
    for file, found in from_bare_files:
        if clash := found.keys() & benchmarks.keys():
            raise UserError(f"{file}: another task is also called {min(clash)!r}. Give this one as NAME={file}.")
        benchmarks |= found
    return benchmarks


def load_benchmark(name: str, files: Sequence[str] = ()) -> list[Problem]:
    """The problems of `files` under the name `name`, or else those of the built-in benchmark."""
    if not files:
        return BENCHMARKS[name].problems(name)
    parts: dict[str, list[Problem]] = {}
    for file in files:
        found = _by_benchmark(load_problems(Path(file).expanduser()))
        if found.keys() & parts.keys():
            raise UserError(f"{file}: another file of {name} is also called {file_stem(file)!r}. Rename one.")
        parts |= found
    return _pool(name, parts)


def _by_benchmark(problems: list[Problem]) -> dict[str, list[Problem]]:
    grouped = defaultdict(list)
    for problem in problems:
        grouped[problem.benchmark].append(problem)
    return grouped


def _pool(name: str, parts: Mapping[str, list[Problem]]) -> list[Problem]:
    """Ids take their part's name in front, where there are several parts."""
    return [
        replace(problem, benchmark=name, problem_id=(f"{part}/" if len(parts) > 1 else "") + problem.problem_id)
        for part, problems in parts.items()
        for problem in problems
    ]
