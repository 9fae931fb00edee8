"""Whatever a reader must know before trusting a comparison."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from eval_harness.errors import UserError
from eval_harness.grading import equivalent
from eval_harness.report.draws import Draws, Key
from eval_harness.store import Manifest

# Above these shares, the limits of the evaluation may explain more than the model does.
_LIMITS = {"truncated": (0.05, "were cut off by the length limit"), "timeout": (0.01, "took too long to grade")}


def cautions(runs: dict[str, Draws], common: list[Key]) -> list[str]:
    """`runs` by label, the baseline first; `common` are the problems that all have. Refuses unlike gold answers."""
    return [*_unlike_problems(runs, common), *_unlike_settings(runs), *_unlike_counts(runs), *_ungraded(runs)]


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
    if stopped := [label for label, draws in runs.items() if draws.stops_early]:
        yield (
            f"Sampling stopped early in {', '.join(stopped)}. "
            "There maj@k, Cover and answer diversity are withheld, and the other figures corrected."
        )
    for label, draws in runs.items():
        if draws.stops_early:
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


def _ungraded(runs: dict[str, Draws]) -> Iterator[str]:
    if silent := [label for label, draws in runs.items() if draws.samples["finish_reason"].isna().any()]:
        yield f"Samples of {', '.join(silent)} do not say why they ended, so more may be truncated than are counted."
    for verdict, (limit, what) in _LIMITS.items():
        shares = {label: (draws.samples["verdict"] == verdict).mean() for label, draws in runs.items()}
        if many := [f"{share:.0%} of {label}" for label, share in shares.items() if share >= limit]:
            yield f"Many samples {what}, and count as wrong: {', '.join(many)}."
