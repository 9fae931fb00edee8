"""The commands that train and evaluate one variant with one seed."""

import json
import shlex
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path
from threading import Event

from eval_harness.errors import UserError
from sage_ext.command_line import to_argv
from sage_ext.study.spec import Study, Variant


@dataclass(frozen=True)
class Job:
    study: Study
    variant: Variant
    seed: int
    out: Path

    def __str__(self) -> str:
        return f"{self.variant.name}, seed {self.seed}"

    @property
    def folder(self) -> Path:
        return self.out / "runs" / self.variant.folder_name / f"seed-{self.seed}"

    @property
    def model_dir(self) -> Path:
        return self.folder / "model"

    @property
    def samples_dir(self) -> Path:
        return self.folder / "samples"

    def training_argv(self) -> list[str]:
        study = self.study
        flags = {
            "actor.model_name_or_path": study.model,
            "data.prompt_dataset": study.train,
            "sage.prompt": study.prompt,
            "sage.verifier": study.verifier,
            "train.seed": self.seed,
            "ckpt.output_dir": self.model_dir,
            "ckpt.path": self.folder / "checkpoints",
            "local": study.local,
        }
        if "eval.steps" in self.variant.flags:
            flags |= {
                "eval.dataset": study.validation,
                "eval.n_samples_per_prompt": study.k,
                "ckpt.best_metric_key": "none",
            }
        dropped = [f"--{name}=false" for name, value in self.variant.flags.items() if value is False]
        recipes = [word for recipe in self.variant.recipes for word in ("--recipe", recipe)]
        return [*recipes, *to_argv(flags | self.variant.flags), *dropped]

    def evaluation_argv(self) -> list[str]:
        study, trained = self.study, self.variant.is_trained
        flags = {
            "model": self.model_dir if trained else study.model,
            "tasks": ",".join(study.tests),
            "prompt": study.prompt,
            "verifier": study.verifier,
            "seed": self.seed,
            "out": self.samples_dir,
        }
        return ["run", "-n", str(study.n), *to_argv(flags | study.evaluation | ({} if trained else self.variant.flags))]

    def needs_training(self) -> bool:
        """Refuses a folder that was trained, or begun, with other flags."""
        record = self.folder / "training.json"
        if not (self.variant.is_trained and record.exists()):
            return self.variant.is_trained
        state = json.loads(record.read_text())
        if state["flags"] != self._portable_argv():
            raise UserError(
                f"{self.folder} was trained with other flags:\n  {shlex.join(state['flags'])}\nand not\n  "
                f"{shlex.join(self._portable_argv())}\nRestore the study, rename the method, or delete that folder."
            )
        return not state["finished"]

    def run(self, python: list[str], stop: Event) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        if self.needs_training():
            self._record(finished=False)
            (self.model_dir / "config.json").unlink(missing_ok=True)  # from a kill while the model was being saved
            self._call([*python, "-m", "sage_ext.train", *self.training_argv(), "--ckpt.load_enable"], stop)
            self._record(finished=True)
        self._call([*python, "-m", "eval_harness", *self.evaluation_argv()], stop)

    def _portable_argv(self) -> list[str]:
        key = self.variant.flags.get("logger.wandb.key")
        return ["***" if word == key else word.replace(str(self.out), "OUT") for word in self.training_argv()]

    def _record(self, *, finished: bool) -> None:
        (self.folder / "training.json").write_text(json.dumps({"flags": self._portable_argv(), "finished": finished}))

    def _call(self, command: list[str], stop: Event) -> None:
        log = self.folder / "console.log"
        with log.open("a") as file:
            # In a process group of its own, so that Ctrl-C reaches it once, through us.
            process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=file, stderr=file, process_group=0)
        while process.poll() is None:
            if stop.wait(0.1):
                process.send_signal(signal.SIGINT)
                process.wait()
        if process.returncode:
            last_lines = "\n".join(log.read_text(errors="replace").strip().splitlines()[-2:])
            raise UserError(f"{self} failed. {log} ends:\n{last_lines}")
