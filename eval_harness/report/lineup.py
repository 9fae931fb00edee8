"""From the runs that a user names to rows that can be paired problem by problem."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from eval_harness.errors import UserError
from eval_harness.report.cautions import cautions
from eval_harness.report.draws import Draws
from eval_harness.store import Run

MACRO = "macro average"  # stands where a benchmark's name would
Methods = dict[str, list[Draws]]  # a row's name -> its training seeds. The first row is the baseline.


@dataclass(frozen=True)
class Lineup:
    """The runs, cut to the problems that all of them have, and whatever else makes them unlike."""

    benchmarks: dict[str, Methods]
    cautions: list[str]

    @property
    def names(self) -> list[str]:
        return list(next(iter(self.benchmarks.values())))

    def draws(self, benchmark: str) -> list[Draws]:
        """Every run on one benchmark, or on all of them for MACRO."""
        chosen = self.benchmarks.values() if benchmark == MACRO else [self.benchmarks[benchmark]]
        return [draws for methods in chosen for seeds in methods.values() for draws in seeds]

    def common_n(self, benchmark: str) -> int:
        return min(draws.n for draws in self.draws(benchmark))


def open_runs(specs: Sequence[Path | str]) -> dict[str, list[Run]]:
    """Each spec is a folder or NAME=FOLDER. Only a NAME joins runs into one row: like folder names do not."""
    if not specs or isinstance(specs, str):
        raise UserError("give a list of one or more runs, the baseline first.")
    named = [_split(spec) for spec in specs]
    uses = Counter(name or run.name for name, run in named)
    rows: dict[str, list[Run]] = {}
    for name, run in named:
        seeds = rows.setdefault(name or (run.name if uses[run.name] == 1 else str(run.path)), [])
        if any(run.path.samefile(seed.path) for seed in seeds):
            raise UserError(f"{run.path} is given twice. Give it once, or under two names as NAME=RUN.")
        seeds.append(run)
    return rows


def _split(spec: Path | str) -> tuple[str | None, Run]:
    """Both names and folders hold equals signs, as in `beta=0.1=runs/beta=0.1`: split where a folder begins."""
    if isinstance(spec, Path) or "=" not in spec or Path(spec).exists():
        return None, Run.open(spec)
    cuts = [at for at, character in enumerate(spec) if character == "="]
    cut = next((at for at in cuts if Path(spec[at + 1 :]).exists()), cuts[0])
    return spec[:cut].strip() or None, Run.open(Path(spec[cut + 1 :]).expanduser())


def line_up(methods: Methods) -> Lineup:
    runs = [draws for seeds in methods.values() for draws in seeds]
    common = [key for key in runs[0].problems if all(key in draws.problems for draws in runs)]
    if not common:
        examples = "; ".join(f"{draws.run.path} has {' '.join(min(draws.problems))}" for draws in runs)
        raise UserError(
            f"the runs share no problem ({examples}). Give them the same problem ids and benchmark names: "
            "`--benchmark NAME` for an import, or `--tasks NAME=FILE` for a run."
        )
    benchmarks = {}
    for benchmark in dict.fromkeys(benchmark for benchmark, _ in common):
        keys = [key for key in common if key[0] == benchmark]
        benchmarks[benchmark] = {name: [draws.only(keys) for draws in seeds] for name, seeds in methods.items()}
    labelled = {
        name if len(seeds) == 1 else f"{name} (run {number})": draws
        for name, seeds in methods.items()
        for number, draws in enumerate(seeds, 1)
    }
    return Lineup(benchmarks, cautions(labelled, common))
