"""The built-in benchmarks and groups, and where their problems come from."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path

from eval_harness.errors import UserError
from eval_harness.files import Row
from eval_harness.tasks.knights_knaves import SIZES, generate_puzzles
from eval_harness.tasks.problems import Problem, load_problems, problems_from

LM_EVAL_FOLDER = Path(__file__).parent / "definitions"
LM_EVAL_PREFIX = "sage_"  # lm-eval has tasks of its own called gsm8k and aime24.

Benchmarks = dict[str, list[Problem]]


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


def load_benchmarks(specs: Sequence[str]) -> Benchmarks:
    """The problems of each benchmark that `specs` name. A spec is a benchmark, a group, FILE or NAME=FILE.

    NAME=FILE takes the place of the built-in NAME, inside a group too. Files given one NAME are pooled.
    """
    wanted: dict[str | Path, list[str]] = {}  # A name with its files, if any, or a file that names itself.
    for spec in dict.fromkeys(specs):
        name, _, file = spec.partition("=")
        name = name.removeprefix(LM_EVAL_PREFIX)
        if not file and (name in BENCHMARKS or name in GROUPS):
            for member in GROUPS.get(name, [name]):
                wanted.setdefault(member, [])
        elif name and file and "/" not in name and not Path(spec).exists():
            wanted.setdefault(name, []).append(file)
        elif Path(spec).suffix or Path(spec).exists():
            wanted[Path(spec)] = []
        else:
            near = get_close_matches(name, [*BENCHMARKS, *GROUPS], n=1)
            hint = f"Did you mean {near[0]}? " if near else ""
            raise UserError(f"{spec!r} is neither a task nor a file. {hint}`sage-eval tasks` lists the tasks.")
    return _joined(
        _read(source) if isinstance(source, Path) else {source: load_benchmark(source, files)}
        for source, files in wanted.items()
    )


def load_benchmark(name: str, files: Sequence[str] = ()) -> list[Problem]:
    """The problems of `files` under the name `name`, or else those of the built-in benchmark."""
    if not files:
        return BENCHMARKS[name].problems(name)
    return _pool(name, _joined(_read(Path(file)) for file in files))


def _read(file: Path) -> Benchmarks:
    benchmarks = defaultdict(list)
    for problem in load_problems(file.expanduser()):
        benchmarks[problem.benchmark].append(problem)
    return benchmarks


def _joined(parts: Iterable[Benchmarks]) -> Benchmarks:
    joined: Benchmarks = {}
    for part in parts:
        if clash := part.keys() & joined.keys():
            raise UserError(f"two sets of problems are called {min(clash)!r}. Rename a file, or give it as NAME=FILE.")
        joined |= part
    return joined


def _pool(name: str, parts: Benchmarks) -> list[Problem]:
    """Ids take their part's name in front, where there are several parts."""
    return [
        replace(problem, benchmark=name, problem_id=(f"{part}/" if len(parts) > 1 else "") + problem.problem_id)
        for part, problems in parts.items()
        for problem in problems
    ]
