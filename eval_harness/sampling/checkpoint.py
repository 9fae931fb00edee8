"""What a model name or folder holds, short of its weights: shared by the transformers and vLLM backends."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import deepcopy
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from transformers import AutoConfig, GenerationConfig
from transformers.utils import cached_file

from eval_harness.errors import UserError
from eval_harness.sampling import tokenization
from eval_harness.sampling.settings import BackendSettings, Prompt, SamplingSettings


class Checkpoint:
    """A model's configuration and tokenizer. If `model` is a LoRA adapter, it stands for its base with that adapter."""

    def __init__(self, settings: BackendSettings) -> None:
        self.settings = settings
        self.model, self.revision = settings.model, settings.revision
        self.adapter: str | None = settings.lora
        self.adapter_revision: str | None = None
        _refuse_training_state(Path(self.model))
        with loading(settings.model):
            # OpenRLHF saves config.json beside an adapter, so only adapter_config.json tells the two apart.
            self.adapter_config = _adapter_config(self.model, self.revision)
            if self.adapter_config:
                if self.adapter:
                    raise UserError(
                        f"{self.model} is an adapter itself. Pass its base as --model, or leave out --lora."
                    )
                self.adapter, self.adapter_revision = self.model, self.revision
                self.model = self.adapter_config["base_model_name_or_path"]
                self.revision = self.adapter_config.get("revision")
        if settings.lora:
            with loading(settings.lora):
                self.adapter_config = _adapter_config(settings.lora, None)
        if self.adapter and self.adapter_config.get("peft_type") != "LORA":
            raise UserError(f"{self.adapter} holds no LoRA adapter. Name a folder with PEFT's adapter_config.json.")
        moved = f"\nIt is the base of {self.adapter}. If it has moved, pass it as --model and the adapter as --lora."
        with loading(self.model, moved if self.model != settings.model else ""):
            self.config = AutoConfig.from_pretrained(self.model, **self.load_options)
            self.tokenizer = self._load_tokenizer()
        self.context_length = self._context_length()
        self.eos_token_ids = self._eos_token_ids()
        self._last_encoded: tuple[Prompt, list[int]] | None = None

    @property
    def load_options(self) -> dict[str, Any]:
        return {"revision": self.revision, "trust_remote_code": self.settings.trust_remote_code}

    def encode(self, prompt: Prompt) -> list[int]:
        """The last prompt's ids are remembered, as a problem's samples are requested in a row."""
        if self._last_encoded is None or self._last_encoded[0] != prompt:
            self._last_encoded = deepcopy(prompt), tokenization.encode(self.tokenizer, prompt)
        return self._last_encoded[1]

    def text(self, prompt_ids: Sequence[int], token_ids: Sequence[int], settings: SamplingSettings) -> str:
        return tokenization.response_text(self.tokenizer, prompt_ids, token_ids, self.eos_token_ids, settings.stop)

    def describe(self) -> dict[str, Any]:
        return {
            "model": self.model,
            "revision": getattr(self.config, "_commit_hash", None) or self.revision,
            "lora": self.adapter,
            "context_length": self.context_length,
            "eos_token_ids": self.eos_token_ids,
        }

    def _load_tokenizer(self) -> Any:
        """An adapter's own tokenizer comes before its base's, as it is the one that training used."""
        name, revision = self.model, self.revision
        if self.settings.tokenizer:
            name, revision = self.settings.tokenizer, None
        elif self.adapter and _find(self.adapter, "tokenizer_config.json", self.adapter_revision):
            name, revision = self.adapter, self.adapter_revision
        return tokenization.load_tokenizer(name, revision=revision, trust_remote_code=self.settings.trust_remote_code)

    def _context_length(self) -> int | None:
        config = self.config.get_text_config()
        stated = getattr(config, "max_position_embeddings", None) or getattr(config, "max_seq_len", None)
        return self.settings.context_length or stated

    def _eos_token_ids(self) -> list[int]:
        """Every end token that the checkpoint names: a base model tuned to chat often names each in one place only."""
        sources = [self.tokenizer, self.config.get_text_config()]
        with suppress(OSError):
            sources.append(GenerationConfig.from_pretrained(self.model, revision=self.revision))
        named = [getattr(source, "eos_token_id", None) for source in sources]
        tokens = (token for ids in named for token in (ids if isinstance(ids, list) else [ids]))
        return sorted({token for token in tokens if token is not None})


@contextmanager
def loading(name: str, mend: str = "") -> Iterator[None]:
    """Turn the errors with which transformers refuses a name or a folder into one message."""
    try:
        yield
    except (OSError, ValueError, SafetensorError) as error:
        if "trust_remote_code" in str(error):
            raise UserError(f"{name} needs its own code to run. If you trust it, pass --trust-remote-code.") from error
        raise UserError(f"cannot load {name} as a model folder or Hub name: {error}{mend}") from error


def _find(name: str, file: str, revision: str | None) -> str | None:
    return cached_file(
        name,
        file,
        revision=revision,
        _raise_exceptions_for_missing_entries=False,
        _raise_exceptions_for_connection_errors=False,
    )


def _adapter_config(name: str, revision: str | None) -> dict[str, Any]:
    path = _find(name, "adapter_config.json", revision)
    return json.loads(Path(path).read_bytes()) if path else {}


def _refuse_training_state(folder: Path) -> None:
    if not (folder / "config.json").exists() and any((folder / name).exists() for name in ("_actor", "latest")):
        raise UserError(
            f"{folder} holds DeepSpeed's training state, not a model. Name the run's final model, "
            "or one of the global_stepN_hf folders that --ckpt.save_hf writes."
        )
