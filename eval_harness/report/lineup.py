"""From the runs that a user names to rows that can be paired problem by problem."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from eval_harness.errors import UserError
from eval_harness.grading import equivalent
from eval_harness.report.draws import Draws, Key
from eval_harness.store import Manifest, Run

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
        raise UserError(f"the runs share no problem ({examples}). Give them the same benchmark names and problem ids.")
    benchmarks = {}
    for benchmark in dict.fromkeys(benchmark for benchmark, _ in common):
        keys = [key for key in common if key[0] == benchmark]
        benchmarks[benchmark] = {name: [draws.only(keys) for draws in seeds] for name, seeds in methods.items()}
    labelled = {
        name if len(seeds) == 1 else f"{name} ({draws.run.path})": draws
        for name, seeds in methods.items()
        for draws in seeds
    }
    cautions = [*_unlike_problems(labelled, common), *_unlike_settings(labelled), *_unlike_counts(labelled)]
    return Lineup(benchmarks, cautions)


def _unlike_problems(runs: dict[str, Draws], common: list[Key]) -> Iterator[str]:
    (baseline, first), *_ = runs.items()
    for label, draws in runs.items():
        if left_out := set(draws.problems) - set(common):
            where = ", ".join(f"{count} of {name}" for name, count in sorted(Counter(b for b, _ in left_out).items()))
            yield f"{label} has problems that another run lacks. They are left out of every figure: {where}."
        reworded = 0
        for key in common:
            ours, theirs = draws.problems[key], first.problems[key]
            if ours.gold != theirs.gold and not equivalent(ours.gold, theirs.gold):
                raise UserError(
                    f"{' '.join(key)} has the answer {theirs.gold!r} in {first.run.path} and {ours.gold!r} in "
                    f"{draws.run.path}, so the runs cannot be paired. Evaluate both on the same file of problems."
                )
            reworded += bool(ours.problem and theirs.problem) and ours.problem.split() != theirs.problem.split()
        if reworded:
            yield f"{label} words {reworded} of {len(common)} problems differently from {baseline}."


def _unlike_settings(runs: dict[str, Draws]) -> Iterator[str]:
    settings = {label: _settings(draws.run.manifest) for label, draws in runs.items()}
    unknown = [label for label, draws in runs.items() if draws.run.manifest.sampling is None]
    if unknown and len(runs) > 1:
        yield f"The prompt and sampling settings of {', '.join(unknown)} are unknown, so they may differ."
    if silent := [label for label, draws in runs.items() if draws.samples["finish_reason"].isna().any()]:
        yield (
            f"Samples of {', '.join(silent)} do not say why they ended. "
            "One that was cut off may count as unanswered or be graded, and not as truncated."
        )
    # The first run that knows a setting is the standard for it, so an imported baseline hides nothing.
    standard: dict[str, tuple[str, Any]] = {}
    for label, ours in settings.items():
        changes = []
        for name, value in ours.items():
            owner, usual = standard.setdefault(name, (label, value))
            if value != usual and name != "prompts_digest":
                changes.append(f"{name} is {value}, against {usual} for {owner}")
            elif value != usual and runs[label].problems == runs[owner].problems:
                changes.append(f"the prompts, as the model saw them, are not those of {owner}")
        if changes:
            yield f"{label} was evaluated differently: {'; '.join(changes)}."


def _settings(manifest: Manifest) -> dict[str, Any]:
    known = manifest.model_dump(include={"prompt", "prompts_digest"}, exclude_none=True)
    if manifest.sampling:
        known |= manifest.sampling.model_dump()
        if manifest.sampling.max_tokens is None and manifest.context_length:
            known["context_length"] = manifest.context_length
    return known | {"verifier": manifest.verifier or "the built-in grader"}


def _unlike_counts(runs: dict[str, Draws]) -> Iterator[str]:
    for label, draws in runs.items():
        if draws.stops_early:
            yield (
                f"{label} stopped each problem after {draws.run.manifest.stop_after_correct} correct samples. "
                "Its maj@k, Cover and answer diversity are withheld; the other figures are corrected."
            )
            continue
        for benchmark, (least, most) in draws.counts["draws"].groupby("benchmark").agg(["min", "max"]).iterrows():
            if least != most:
                yield (
                    f"{label} has from {least} to {most} samples a problem on {benchmark}, so k goes up to {least}. "
                    "If samples were dropped for being slow, long or wrong, its figures are biased."
                )
    if len({draws.n for draws in runs.values()}) > 1:
        sizes = ", ".join(f"{label}: {draws.n}" for label, draws in runs.items())
        yield f"The runs differ in samples a problem ({sizes}). They are compared up to the smaller number."
