"""The backend for OpenAI-compatible servers."""

import json
import logging
import re
from collections.abc import Iterator
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any

from eval_harness.errors import UserError
from eval_harness.sampling.backend import Backend, Completion, NextRequest, Request
from eval_harness.sampling.http_client import HttpClient, NoAnswerError, RefusedError, TransientError
from eval_harness.sampling.openai_api import Answer, guard_fields, read_answer, required_fields
from eval_harness.sampling.settings import BackendSettings, Prompt, SamplingSettings

logger = logging.getLogger(__name__)

CONCURRENCY = 64
QUESTION_TIMEOUT = 30
# The completions endpoint stops after 16 tokens unless it is given a budget.
BUDGET_OF_UNKNOWN_CONTEXT = 32768
CONTEXT_IN_ERROR = re.compile(r"(?:context length (?:is|of) |max_model_len=(?:max_total_tokens=)?)(\d+)")


class ServerBackend(Backend):
    """Sends one request for each sample: messages to /chat/completions, and text to /completions."""

    supports_json_schema = True

    def __init__(self, settings: BackendSettings) -> None:
        super().__init__()
        self.settings = settings
        self._client = HttpClient(settings)
        self._unknown_fields: set[str] = set()
        self._prompt_tokens: dict[int, int] = {}  # by the prompt's hash
        try:
            self._card = self._model_card()
            self._context: int | None = settings.context_length or self._card.get("max_model_len")
            self._bos = self._ask_vllm_to_render({"prompt": ""})
            greeting = {"messages": [{"role": "user", "content": "Hello"}]}
            self.has_chat_template = self._bos is None or bool(self._ask_vllm_to_render(greeting))
        except BaseException:
            self.close()
            raise

    def stream(self, next_request: NextRequest, settings: SamplingSettings) -> Iterator[Completion]:
        """After a failure nothing more is sent, but the samples in flight are still delivered before it is raised."""
        room = self.settings.concurrency or CONCURRENCY
        in_flight: set[Future[Completion]] = set()
        finished: SimpleQueue[Future[Completion]] = SimpleQueue()
        failure: BaseException | None = None
        try:
            while True:
                while not failure and len(in_flight) < room and (request := next_request()):
                    future = self._client.start(self._sample(request, settings))
                    in_flight.add(future)
                    future.add_done_callback(finished.put)
                if not in_flight:
                    break
                future = finished.get()
                in_flight.remove(future)
                if not future.exception():
                    yield future.result()
                elif not failure:
                    failure = future.exception()
                    if in_flight:
                        logger.warning("A request failed. Waiting for the %d in flight.", len(in_flight))
        finally:
            for future in in_flight:
                future.cancel()
        if failure:
            raise failure

    def render(self, prompt: Prompt) -> str:
        if isinstance(prompt, str):
            return prompt
        return self._ask_vllm_to_render({"messages": prompt}) or "\n\n".join(turn["content"] for turn in prompt)

    def describe(self) -> dict[str, Any]:
        return {
            "backend": "openai",
            "model": self.settings.model,
            "base_url": self._client.url,
            "revision": self._card.get("root"),  # the weights behind the served name
            "context_length": self.settings.context_length or self._card.get("max_model_len"),
        }

    def close(self) -> None:
        self._client.close()

    async def _sample(self, request: Request, settings: SamplingSettings) -> Completion:
        prompt_hash = hash(json.dumps(request.prompt))
        counted = prompt_hash in self._prompt_tokens
        try:
            answer = await self._generate(request, settings, self._budget(request, settings, prompt_hash))
        except RefusedError as refusal:
            overflow = CONTEXT_IN_ERROR.search(str(refusal))
            if counted or not overflow:
                raise
            # Errors word the prompt's length in too many ways, but every server counts it for a one-token answer.
            self._context = self.settings.context_length or int(overflow[1])
            if prompt_hash not in self._prompt_tokens:
                if not (count := (await self._generate(request, settings, 1)).prompt_tokens):
                    raise
                self._prompt_tokens[prompt_hash] = count
            answer = await self._generate(request, settings, self._budget(request, settings, prompt_hash))
        return Completion(request.key, answer.text, answer.tokens, answer.finish_reason, request.seed)

    def _budget(self, request: Request, settings: SamplingSettings, prompt_hash: int) -> int | None:
        if self._context:
            return settings.budget(self._prompt_tokens.get(prompt_hash, 0), self._context)
        return settings.max_tokens or (BUDGET_OF_UNKNOWN_CONTEXT if isinstance(request.prompt, str) else None)

    async def _generate(self, request: Request, settings: SamplingSettings, budget: int | None) -> Answer:
        """Ask for one sample, leaving out the guard fields that this server says it does not know."""
        required = required_fields(request, settings, names_stop=self._card.get("owned_by") in ("vllm", "sglang"))
        required |= {"model": self.settings.model} | ({"max_tokens": budget} if budget else {})
        if self._bos and isinstance(request.prompt, str) and request.prompt.startswith(self._bos):
            required["add_special_tokens"] = False
        url = self._client.url + ("/completions" if isinstance(request.prompt, str) else "/chat/completions")

        def read(payload: Any) -> Answer:
            if (answer := read_answer(payload, settings.stop)) is None:
                raise TransientError(f"an answer that holds no finished sample: {self._client.excerpt(str(payload))}")
            return answer

        unknown = set(self._unknown_fields)
        while True:
            guards = {name: value for name, value in guard_fields(settings).items() if name not in unknown}
            try:
                answer = await self._client.call(url, guards | required, read)
            except RefusedError as refusal:
                named = set(re.findall(r"\w+", str(refusal))) & (guards.keys() - required.keys())
                if not named:
                    raise
                unknown |= named
            else:
                self._unknown_fields |= unknown  # only now, as an error about something else may quote the request
                return answer

    def _model_card(self) -> dict[str, Any]:
        """The server's entry for the model, if it lists one. Also finds a wrong address or key at once."""
        try:
            listing = self._ask(self._client.url + "/models", None)
        except NoAnswerError as error:
            raise UserError(f"cannot reach {self._client.url} ({error}). Check --base-url.") from None
        except (TransientError, RefusedError):
            return {}
        cards = listing.get("data") if isinstance(listing, dict) else None
        return next((card for card in cards or () if card.get("id") == self.settings.model), {})

    def _ask_vllm_to_render(self, prompt: dict[str, Any]) -> str | None:
        """A prompt with its template and special tokens. None if the server is not vLLM or cannot tell."""
        if self._card.get("owned_by") != "vllm":
            return None
        root, model = self._client.url.removesuffix("/v1"), {"model": self.settings.model}
        try:
            tokens = self._ask(root + "/tokenize", model | prompt)["tokens"]
            return self._ask(root + "/detokenize", model | {"tokens": tokens})["prompt"]
        except (UserError, TransientError):
            return None

    def _ask(self, url: str, body: dict[str, Any] | None) -> Any:
        return self._client.start(self._client.send(url, body, min(QUESTION_TIMEOUT, self.settings.timeout))).result()
