"""From a command line to everything a run needs, checked, with nothing started and nothing written."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from eval_harness.errors import UserError
from eval_harness.plugins import load_object
from eval_harness.tasks.problems import Problem, check_gradable, load_problems
from sage_ext import refusals, resuming
from sage_ext.command_line import CommandLine, to_argv
from sage_ext.hooks.release import Options, check_seams, flatten
from sage_ext.hooks.script import Script
from sage_ext.local import flags as local_flags
from sage_ext.rollout_plan import GRADER, RolloutPlan
from sage_ext.run_folder import RunFolder
from sage_ext.settings import Settings
from sage_ext.training_data import Prompter, check_same_tokens

NO_CLIPPING = ["-1000000", "1000000"]  # OpenRLHF's clip on rewards would fall on our advantages


class _Secret(str):
    """Stays out of the log, to which OpenRLHF prints its settings."""

    def __repr__(self) -> str:
        return "'***'"


@dataclass(frozen=True)
class Plan:
    script: Script
    command: CommandLine
    settings: Settings
    argv: list[str]  # OpenRLHF's
    args: Any  # what its `train` takes, with `sage` and `sage_rollouts` added
    prompter: Prompter | None  # None if OpenRLHF reads the data itself
    datasets: dict[Path, list[Problem]]  # to be written for it

    @classmethod
    def of(cls, command: CommandLine, script_path: Path) -> Self:
        settings = Settings.from_flags(command.sage_flags)
        check_seams(script_path.parents[1])
        script = Script(script_path)
        given = Options.of(script.parse(command.openrlhf_argv))
        graded = not (given.reward_url or given.reward_model or given.agent)

        defaults = local_flags.defaults(given) if command.local else {}
        if settings.advantage != "stock":
            defaults |= given.spelled(reward_clip=NO_CLIPPING)
        if graded:
            defaults |= given.spelled(reward_url=GRADER)
        argv = to_argv(defaults) + command.openrlhf_argv
        _check_inputs(settings, given, graded)
        refusals.check(settings, Options.of(script.parse(argv)))

        if settings.teacher:
            check_same_tokens(given.model, settings.teacher)

        prompter = None
        datasets: dict[Path, list[Problem]] = {}
        if settings.prompt or (graded and not given.label_key):
            datasets, overrides = _datasets(given)
            for problems in datasets.values() if graded else ():
                check_gradable(problems, settings.verifier)
            prompter = Prompter(given.model, settings.prompt)
            settings = settings.model_copy(update={"prompt": prompter.preset_name})
            argv += to_argv(overrides)

        args = script.resolve(argv)
        if command.local:
            local_flags.adapt(args)
        if given.wandb_key:
            given.overwrite(args, wandb_key=_Secret(given.wandb_key))
        resuming.check(settings, given)
        args.sage = settings
        args.sage_rollouts = RolloutPlan(
            model=given.model,
            graded=graded,
            rewarded_by_model=not (graded or given.reward_url or given.agent),
            verifier=settings.verifier,
            min_p=settings.min_p,
            stop=prompter.preset.stop if prompter else (),
        )
        return cls(script, command, settings, argv, args, prompter, datasets)

    @property
    def options(self) -> Options:
        return Options.of(self.args)

    @property
    def folder(self) -> RunFolder:
        return RunFolder(Path(self.options.output_dir))

    def described(self) -> list[str]:
        """The resolved flags, fit to be shown."""
        sage = to_argv({f"sage.{name}": value for name, value in self.settings.as_flags().items()})
        key = self.options.wandb_key
        return [word.replace(key, "***") if key else word for word in sage + self.argv]

    def write_files(self) -> None:
        flags = {name: value for name, value in flatten(self.args).items() if not name.startswith("sage")}
        flags.pop(self.options.name("wandb_key"))
        self.folder.create()
        self.folder.record(self.settings.as_flags(), flags)
        self.folder.start_metrics(after_step=resuming.checkpoint_step(self.options))
        resuming.remember(self.settings, self.options)
        for path, problems in self.datasets.items():
            assert self.prompter is not None
            self.prompter.write(problems, path, for_grader=self.args.sage_rollouts.graded)


def _check_inputs(settings: Settings, given: Options, graded: bool) -> None:
    for option in ("model", "dataset"):
        if not getattr(given, option):
            raise UserError(f"{given.flag(option)} is required.")
    if settings.verifier and not graded:
        raise UserError("--sage.verifier belongs to the ready reward, and you named a reward of your own. Drop one.")
    if settings.verifier:
        load_object(settings.verifier)

    own_format = [name for name in ("label_key", "input_template", "chat_template") if getattr(given, name)]
    own_format += ["input_key"] * (given.input_key != "input")
    if own_format and settings.prompt:
        raise UserError(
            f"--sage.prompt {settings.prompt} and {given.flag(own_format[0])} both say how to read the data. "
            "Drop the second, or add --sage.prompt=false."
        )
    if own_format and graded and not given.label_key:
        raise UserError(
            f"with {given.flag(own_format[0])}, OpenRLHF reads the data, and the reward needs the answers' column. "
            f"Add {given.flag('label_key')}, or drop it to have the columns recognised."
        )


def _datasets(given: Options) -> tuple[dict[Path, list[Problem]], dict[str, Any]]:
    """The problems by the file that will hold them, and the flags that point OpenRLHF there."""
    folder = RunFolder(Path(given.output_dir).resolve())
    if set(str(folder.path)) & set(",@*?[]"):
        raise UserError(f"OpenRLHF cannot read data from under {given.output_dir}. Choose a path without , @ * ? [ ]")
    datasets: dict[Path, list[Problem]] = {}
    overrides = given.spelled(label_key="label")
    for option, stem in (("dataset", "train"), ("eval_dataset", "eval")):
        if sources := getattr(given, option):
            files = {
                folder.path / f"{stem}-{number}.parquet": load_problems(source.strip())
                for number, source in enumerate(sources.split(","))
            }
            datasets |= files
            overrides[given.name(option)] = ",".join(map(str, files))
    return datasets, overrides
