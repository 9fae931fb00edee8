"""JSON over HTTP from a background thread, with back-off, and with the key kept out of every message."""

import asyncio
import json
import logging
import os
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar
from urllib.parse import urlsplit

import aiohttp
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, stop_after_attempt, wait_random_exponential

from eval_harness.errors import UserError
from eval_harness.sampling.settings import BackendSettings

T = TypeVar("T")
logger = logging.getLogger(__name__)

BACK_OFF = wait_random_exponential(multiplier=1, max=60)
LONGEST_RETRY_AFTER = 600


class TransientError(Exception):
    """A failure that may not recur."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class NoAnswerError(TransientError):
    """The server was not reached, or fell silent."""


class RefusedError(UserError):
    """The server understood the request and will not serve it."""


class HttpClient:
    """Requests go on while the caller works, and whether or not it has an event loop of its own."""

    def __init__(self, settings: BackendSettings) -> None:
        self.url = _checked_url(settings.base_url)
        self._settings = settings
        self._key = os.environ.get(settings.api_key_env, "").strip()
        self._session: aiohttp.ClientSession | None = None
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def start(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def close(self) -> None:
        if not self._loop.is_closed():
            self.start(self._shut_down()).result()
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    async def call(self, url: str, body: dict[str, Any], read: Callable[[Any], T]) -> T:
        """POST `body` and `read` the answer, trying again whenever either raises `TransientError`."""
        attempts = self._settings.retries + 1
        retrying = AsyncRetrying(
            retry=retry_if_exception_type(TransientError),
            stop=stop_after_attempt(attempts),
            wait=_pause,
            before_sleep=lambda state: logger.warning("%s: %s. Trying again.", url, _failure(state)),
            reraise=True,
        )

        async def attempt() -> T:
            return read(await self.send(url, body, self._settings.timeout))

        try:
            return await retrying(attempt)
        except TransientError as error:
            raise UserError(f"{url} failed {attempts} times, last with {error}. Check the server.") from None

    async def send(self, url: str, body: dict[str, Any] | None, timeout: float) -> Any:
        """One attempt: a POST of `body`, or a GET if there is none."""
        if self._session is None:
            self._session = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(limit=0),
                headers={"Authorization": f"Bearer {self._key}"} if self._key else None,
                trust_env=self.url.startswith("https:"),  # a cluster's proxy is for the outside world
            )
        limits = aiohttp.ClientTimeout(total=timeout, sock_connect=30)
        try:
            async with self._session.request(
                "GET" if body is None else "POST", url, json=body, timeout=limits, allow_redirects=False
            ) as response:
                text = await response.text("utf-8", errors="replace")
        except aiohttp.ClientError as error:
            raise NoAnswerError(self.excerpt(f"{type(error).__name__}: {error}")) from None
        except TimeoutError:
            raise NoAnswerError(f"no answer in {timeout:g} s (see --timeout)") from None

        if response.status == 200:
            try:
                return json.loads(text)
            except ValueError:
                raise TransientError(f"an answer that is not JSON: {self.excerpt(text)}") from None
        problem = f"status {response.status}: {self.excerpt(text)}"
        if response.status in (408, 429) or response.status >= 500:
            pause = response.headers.get("Retry-After", "")
            raise TransientError(problem, min(int(pause), LONGEST_RETRY_AFTER) if pause.isdecimal() else 0)
        if response.status in (401, 403):
            raise UserError(f"{url} answered {problem}. Put a valid key in ${self._settings.api_key_env}.")
        raise RefusedError(f"{url} answered {problem}")

    def excerpt(self, text: str) -> str:
        """Some servers quote the key that they were sent."""
        return " ".join((text.replace(self._key, "[key]") if self._key else text).split())[:1000]

    async def _shut_down(self) -> None:
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
        if self._session:
            await self._session.close()


def _failure(state: RetryCallState) -> Any:
    return state.outcome and state.outcome.exception()


def _pause(state: RetryCallState) -> float:
    return max(_failure(state).retry_after, BACK_OFF(state))


def _checked_url(base_url: str | None) -> str:
    parts = urlsplit(base_url or "")
    if parts.scheme not in ("http", "https") or not parts.netloc:
        raise UserError("the openai backend needs a server's address, such as --base-url http://localhost:8000/v1.")
    if "@" in parts.netloc or parts.query:
        raise UserError(
            "--base-url is stored with the run, so it may hold no password or query. "
            "Put the key in $OPENAI_API_KEY, or name another variable with --api-key-env."
        )
    return f"{parts.scheme}://{parts.netloc}{parts.path.rstrip('/') or '/v1'}"
