"""Joining the shards of a run."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from eval_harness.errors import UserError
from eval_harness.grading import Grade, Verdict
from eval_harness.runner.provenance import differences, joined_versions
from eval_harness.runner.schedule import Schedule
from eval_harness.store import Run, Shard, new_run


def merge(shards: Sequence[Path | str], out: Path | str) -> Run:
    """Copy all the finished shards of one run into a new run at `out`. The shards are left as they are."""
    runs = [Run.open(path) for path in shards]
    _check_is_one_whole_run(runs)
    with new_run(Path(out)) as writer:
        versions = joined_versions(*(run.manifest.versions for run in runs))
        manifest = runs[0].manifest.model_copy(update={"shard": None, "versions": versions})
        merged = writer.describe(manifest, runs[0].problems())
        for run in runs:
            for sample in run.samples():
                writer.add(sample)
        # Grading again could move a stop, and would call a verifier that the user has not named.
        grades = {key: grade for run in runs for key, grade in _grades(run)}
        merged.verdicts(lambda sample, _: grades[sample.benchmark, sample.problem_id, sample.index])
    return Run.open(out)


def _grades(run: Run) -> Iterator[tuple[tuple[str, str, int], Grade]]:
    table = run.verdicts()[["benchmark", "problem_id", "index", "answer", "verdict"]]
    for benchmark, problem_id, index, answer, verdict in table.itertuples(index=False):
        yield (benchmark, problem_id, index), Grade(answer if isinstance(answer, str) else None, Verdict(verdict))


def _check_is_one_whole_run(runs: list[Run]) -> None:
    if not runs:
        raise UserError("there is nothing to merge. Name the folders of all the shards.")
    given = []
    for run in runs:
        if run.manifest.shard is None:
            raise UserError(f"{run.path} is not a shard. Only runs made with --shard are merged.")
        given.append(run.manifest.shard)
        if found := differences(run, runs[0].manifest, runs[0].problems(), ignore={"shard"}):
            raise UserError(f"{run.path} is not from the same run as {runs[0].path}. It has {'; '.join(found)}.")

    total = given[0].total
    wanted = Counter(Shard(number, total) for number in range(total))
    for shard in Counter(given) - wanted:
        raise UserError(f"shard {shard} is one too many. Name each of the {total} shards once.")
    if missing := wanted - Counter(given):
        raise UserError(f"shards are missing: {', '.join(map(str, missing))}. Run them, and name all {total}.")
    if unfinished := [str(run.path) for run in runs if not Schedule.of(run).complete]:
        raise UserError(f"shards are unfinished: {', '.join(unfinished)}. Run their commands again to finish them.")
