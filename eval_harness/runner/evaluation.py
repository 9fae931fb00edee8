"""From a model and tasks to a finished run."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from eval_harness.errors import require
from eval_harness.grading import Verdict, ends_inside_reasoning
from eval_harness.runner import provenance
from eval_harness.runner.options import RunOptions
from eval_harness.runner.progress import Progress
from eval_harness.runner.schedule import Draw, Schedule
from eval_harness.sampling.backend import Backend, Request, open_backend
from eval_harness.sampling.seeds import sample_seed
from eval_harness.sampling.settings import Prompt
from eval_harness.store import Manifest, Run, RunWriter, Sample
from eval_harness.store.digests import digest, source_digest
from eval_harness.tasks import load_tasks
from eval_harness.tasks.problems import Problem, check_gradable
from eval_harness.tasks.prompts import default_preset, get_preset

_FROM_BACKEND = {"backend", "revision", "dtype", "quantization", "context_length"}
_KNOWN_ONCE_LOADED = _FROM_BACKEND | {"prompt", "prompts_digest", "reasoning_open", "stop"}


def evaluate(model: str, tasks: Sequence[str], n: int, out: Path | str, **options: Any) -> Run:
    """Sample `model` `n` times on each problem of `tasks`, grade the samples, and return the run stored at `out`.

    Calling it again resumes the run, or extends it to a larger `n`. `options` are those of `sage-eval run`, with
    underscores, and `progress=False` silences it.
    """
    asked = RunOptions.from_flat({"model": str(model), "tasks": tasks, "n": n} | options)
    prompts = _load_prompts(asked, asked.prompt or "raw")
    problems = list(prompts)
    check_gradable(problems, asked.verifier)

    with RunWriter(Path(out)) as writer:
        earlier = writer.existing()
        manifest = _manifest_as_asked(asked, earlier)
        if earlier:  # loading a model takes minutes, so refuse what we can before that
            provenance.refuse_changes(earlier, manifest, problems, ignore=_KNOWN_ONCE_LOADED)

        with _open(asked) as backend:
            preset = asked.prompt or default_preset(backend.has_chat_template)
            prompts = prompts if asked.prompt else _load_prompts(asked, preset)
            manifest = _manifest_as_loaded(manifest, asked, backend, preset, list(prompts.values()))
            if earlier:
                provenance.refuse_changes(earlier, manifest, problems, ignore=set())
            run = writer.describe(manifest, problems)
            # Planning again grades what was drawn. It finds more to do only if a problem was stopped by a verdict
            # that does not repeat, such as one that now times out.
            while not (schedule := Schedule.of(run)).complete:
                with closing(Progress(run.name, schedule, shown=asked.progress)) as progress:
                    _sample(run, writer, backend, prompts, schedule, progress)
    return run


def _sample(
    run: Run,
    writer: RunWriter,
    backend: Backend,
    prompts: dict[Problem, Prompt],
    schedule: Schedule,
    progress: Progress,
) -> None:
    manifest = run.manifest
    seed, sampling = manifest.seed, manifest.sampling
    assert seed is not None and sampling is not None
    problems = {(problem.benchmark, problem.problem_id): problem for problem in prompts}

    def next_request() -> Request | None:
        draw = schedule.start()
        return draw and Request(draw, prompts[problems[draw[:2]]], sample_seed(seed, *draw))

    for completion in backend.stream(next_request, sampling):
        draw = completion.key
        assert isinstance(draw, Draw)
        sample = Sample(*draw, completion.text, completion.tokens, completion.finish_reason, completion.seed)
        writer.add(sample)
        # Only early stopping needs a verdict now; otherwise grading would just hold up the backend.
        verdict = manifest.stop_after_correct and run.grade(sample, problems[draw[:2]]).verdict
        schedule.finish(draw, correct=verdict is Verdict.correct)
        progress.add(completion.tokens or 0)


def _load_prompts(asked: RunOptions, preset: str) -> dict[Problem, Prompt]:
    tasks = load_tasks(asked.tasks, prompt=preset, n=asked.n, limit=asked.limit, verifier=asked.verifier)
    return {problem: prompt for task in tasks for problem, prompt in zip(task.problems, task.prompts(), strict=True)}


def _open(asked: RunOptions) -> AbstractContextManager[Backend]:
    if asked.workers == 1 and not asked.ray_address:
        return open_backend(asked.source)
    require("ray", "ray")
    from eval_harness.runner.pool import open_pool

    return open_pool(asked.source, asked.workers, asked.ray_address)


def _manifest_as_asked(asked: RunOptions, earlier: Run | None) -> Manifest:
    source = asked.source
    return Manifest(
        model=source.model,
        lora=source.lora,
        tokenizer=source.tokenizer,
        weights_digest=provenance.weights_digest(source.model, source.lora, source.tokenizer),
        sampling=asked.sampling,
        seed=asked.seed,
        n=asked.n,
        stop_after_correct=asked.stop_after_correct,
        verifier=asked.verifier,
        verifier_digest=asked.verifier and source_digest(asked.verifier),
        shard=asked.shard,
        versions=provenance.joined_versions(
            provenance.library_versions(), earlier.manifest.versions if earlier else {}
        ),
        created=earlier.manifest.created if earlier else datetime.now(UTC).isoformat(timespec="seconds"),
    )


def _manifest_as_loaded(
    manifest: Manifest, asked: RunOptions, backend: Backend, preset: str, prompts: list[Prompt]
) -> Manifest:
    details = backend.describe()
    rendered = [backend.render(prompt) for prompt in prompts]
    stop = tuple(dict.fromkeys(get_preset(preset).stop + asked.sampling.stop))
    return manifest.model_copy(
        update={name: details.get(name) for name in _FROM_BACKEND}
        | {
            "backend_details": details,
            "prompt": preset,
            "prompts_digest": digest(rendered),
            "reasoning_open": all(map(ends_inside_reasoning, rendered)),
            "sampling": asked.sampling.model_copy(update={"stop": stop}),
        }
    )
