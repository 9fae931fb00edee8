"""What every backend does: turn a stream of requests into a stream of completions."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any, NoReturn, Self

from lm_eval.api.instance import Instance
from lm_eval.api.model import LM

from eval_harness.errors import UserError, require
from eval_harness.sampling.seeds import sample_seed
from eval_harness.sampling.settings import BackendSettings, FinishReason, Prompt, SamplingSettings


@dataclass(frozen=True)
class Request:
    """One sample to draw. `prompt` is text to continue, or chat messages."""

    key: Hashable
    prompt: Prompt
    seed: int
    json_schema: dict[str, Any] | None = None  # only where `Backend.supports_json_schema`


@dataclass(frozen=True)
class Completion:
    """One finished sample. `text` keeps reasoning tags and a matched stop string; `tokens` counts the EOS too."""

    key: Hashable
    text: str
    tokens: int | None  # None if a server does not count them
    finish_reason: FinishReason
    seed: int


NextRequest = Callable[[], Request | None]

_BACKENDS_OF_OPTION = {
    **dict.fromkeys(["revision", "lora", "tokenizer", "dtype"], ("vllm", "hf")),
    **dict.fromkeys(["tensor_parallel", "engine_args"], ("vllm",)),
    "device": ("hf",),
    "base_url": ("openai",),
}


class Backend(LM):
    """An lm-eval model that also streams its samples, with their token counts and finish reasons."""

    has_chat_template: bool
    supports_json_schema: bool = False

    def __init__(self) -> None:
        super().__init__()
        self.seed = 0  # from which `generate_until` derives each sample's
        self._chats: dict[str, Prompt] = {}

    @abstractmethod
    def stream(self, next_request: NextRequest, settings: SamplingSettings) -> Iterator[Completion]:
        """Pull requests while there is room, and yield completions as they finish.

        `next_request` gives None for "nothing just now", and is asked again after each completion. The stream ends
        when it gives None with nothing in flight. A request that fails raises.
        """

    @abstractmethod
    def render(self, prompt: Prompt) -> str:
        """The prompt as the model sees it, as far as that is known."""

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """What was loaded or called, for a run's manifest. Holds no key."""

    def close(self) -> None:
        """Release the model or the connections."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def complete(self, requests: Iterable[Request], settings: SamplingSettings) -> Iterator[Completion]:
        """`stream` for requests that are known beforehand."""
        waiting = iter(requests)
        return self.stream(lambda: next(waiting, None), settings)

    def generate_until(self, requests: list[Instance]) -> list[str]:
        """lm-eval's entry. It passes one object for all the repeats of a request, and each gets its own seed."""
        repeats: Counter[tuple[str, str]] = Counter()
        by_settings: dict[SamplingSettings, list[Request]] = {}
        for position, instance in enumerate(requests):
            context, options = instance.args[:2]
            prompt = self._chats.get(context, context) if isinstance(context, str) else context
            problem = str(instance.task_name), str(instance.doc_id)
            request = Request(position, prompt, sample_seed(self.seed, *problem, repeats[problem]))
            repeats[problem] += 1
            by_settings.setdefault(_from_generation_kwargs(options), []).append(request)
        texts: dict[Hashable, str] = {}
        for settings, alike in by_settings.items():
            for completion in self.complete(alike, settings):
                texts[completion.key] = completion.text
        return [texts[position] for position in range(len(requests))]

    def apply_chat_template(self, chat_history: list[dict[str, str]], add_generation_prompt: bool = True) -> str:
        """lm-eval wants text. `generate_until` finds the messages again, as a server must get those."""
        if not add_generation_prompt:
            raise UserError("this backend cannot continue a begun answer. Leave out the task's gen_prefix.")
        text = self.render(chat_history)
        self._chats[text] = chat_history
        return text

    @property
    def tokenizer_name(self) -> str:
        return self.describe()["model"]

    def loglikelihood(self, requests: list[Instance]) -> NoReturn:
        raise UserError("this backend only samples. For log-likelihood tasks, use one of lm-eval's own models.")

    loglikelihood_rolling = loglikelihood


def _from_generation_kwargs(options: dict[str, Any]) -> SamplingSettings:
    """Read a task's generation_kwargs as lm-eval does, except that the default budget is what the context leaves."""
    from lm_eval.models.utils import normalize_gen_kwargs

    options = normalize_gen_kwargs(options, default_max_gen_toks=0)
    del options["do_sample"]
    options["stop"] = tuple(string for string in options.pop("until") if string)
    options["max_tokens"] = options.pop("max_gen_toks") or None
    if unknown := options.keys() - SamplingSettings.model_fields.keys():
        raise UserError(f"this backend does not apply {', '.join(sorted(unknown))}. Remove it from generation_kwargs.")
    return SamplingSettings(**{"top_p": 1.0} | options)


def choose_backend(settings: BackendSettings) -> str:
    """Resolve `auto`: a server if one is named, transformers if a device is, and else vLLM if it is installed."""
    if settings.backend != "auto":
        return settings.backend
    if settings.base_url:
        return "openai"
    return "vllm" if find_spec("vllm") and not settings.device else "hf"


def open_backend(settings: BackendSettings) -> Backend:
    """Load or connect to a model. Use the result in a `with` block."""
    name = choose_backend(settings)
    for option, backends in _BACKENDS_OF_OPTION.items():
        if name not in backends and getattr(settings, option) != BackendSettings.model_fields[option].default:
            flag = option.replace("_", "-").removesuffix("s")
            raise UserError(f"the {name} backend would ignore --{flag}. Drop it, or use --backend {backends[0]}.")
    return _backend_class(name)(settings)


def _backend_class(name: str) -> Callable[[BackendSettings], Backend]:
    """Each backend is imported only when it is asked for, as each has its own heavy, optional libraries."""
    if name == "openai":
        from eval_harness.sampling.server import ServerBackend

        return ServerBackend
    if name == "vllm":
        require("vllm", "vllm")
        from eval_harness.sampling.vllm import VllmBackend

        return VllmBackend
    for module in ("torch", "transformers", "accelerate"):
        require(module, "hf")
    from eval_harness.sampling.hf import TransformersBackend

    return TransformersBackend
