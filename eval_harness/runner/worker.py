"""One copy of the model in a Ray actor.

A backend pulls its requests, but an actor can only be called. So the backend streams in a thread, and each call
returns what has happened since the last: completions, then perhaps a signal that the driver must act on.
"""

from dataclasses import dataclass
from enum import Enum, auto
from queue import SimpleQueue
from threading import Thread
from traceback import format_exception
from typing import Any, Self

from eval_harness.errors import UserError
from eval_harness.sampling.backend import Backend, Completion, Prompt, Request, open_backend
from eval_harness.sampling.settings import BackendSettings, SamplingSettings


class Signal(Enum):
    HAS_ROOM = auto()  # waits for `give`
    IDLE = auto()  # waits for `start`


@dataclass(frozen=True)
class Failure:
    """An exception as text, since not every exception survives pickling."""

    message: str
    is_users: bool  # every other worker would meet it too

    @classmethod
    def of(cls, error: BaseException) -> Self:
        return cls(str(error), True) if isinstance(error, UserError) else cls("".join(format_exception(error)), False)


Event = Completion | Signal | Failure


class Worker:
    _backend: Backend

    def __init__(self) -> None:
        self._requests: SimpleQueue[Request | None] = SimpleQueue()
        self._events: SimpleQueue[Event] = SimpleQueue()

    def load(self, settings: BackendSettings) -> list[Event]:
        try:
            self._backend = open_backend(settings)
        except Exception as error:
            return [Failure.of(error)]
        return [Signal.IDLE]

    def introduce(self) -> tuple[bool, dict[str, Any]]:
        return self._backend.has_chat_template, self._backend.describe()

    def render(self, prompt: Prompt) -> str:
        return self._backend.render(prompt)

    def start(self, settings: SamplingSettings) -> list[Event]:
        Thread(target=self._stream, args=(settings,), daemon=True).start()
        return self.poll()

    def give(self, request: Request | None) -> list[Event]:
        self._requests.put(request)
        return self.poll()

    def poll(self) -> list[Event]:
        events = [self._events.get()]
        while not self._events.empty():
            events.append(self._events.get())
        return events

    def close(self) -> None:
        self._backend.close()

    def _stream(self, settings: SamplingSettings) -> None:
        try:
            for completion in self._backend.stream(self._next_request, settings):
                self._events.put(completion)
            self._events.put(Signal.IDLE)
        except BaseException as error:  # a thread that ended in silence would hang the run
            self._events.put(Failure.of(error))

    def _next_request(self) -> Request | None:
        self._events.put(Signal.HAS_ROOM)
        return self._requests.get()
