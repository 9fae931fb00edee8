"""What every backend does: turn a stream of requests into a stream of completions."""

from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any, NoReturn, Self

from lm_eval.api.instance import Instance
from lm_eval.api.model import LM

from eval_harness.errors import UserError, require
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
    tokens: int
    finish_reason: FinishReason
    seed: int


NextRequest = Callable[[], Request | None]


class Backend(LM):
    """An lm-eval model that also streams its samples, with their token counts and finish reasons."""

    has_chat_template: bool
    supports_json_schema: bool = False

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
        raise NotImplementedError

    def loglikelihood(self, requests: list[Instance]) -> NoReturn:
        raise UserError("this backend only samples. For log-likelihood tasks, use one of lm-eval's own models.")

    loglikelihood_rolling = loglikelihood


def choose_backend(settings: BackendSettings) -> str:
    """Resolve `auto`: a server if one is named, else vLLM if it is installed, else transformers."""
    if settings.backend != "auto":
        return settings.backend
    if settings.base_url:
        return "openai"
    return "vllm" if find_spec("vllm") else "hf"


def open_backend(settings: BackendSettings) -> Backend:
    """Load or connect to a model. Use the result in a `with` block."""
    require("transformers", "hf")
    from eval_harness.sampling.hf import TransformersBackend

    return TransformersBackend(settings)
