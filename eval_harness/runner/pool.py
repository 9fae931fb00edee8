"""Data-parallel copies of a model on Ray, behind the interface of one backend."""

import sys
from collections import deque
from collections.abc import Hashable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import ray

from eval_harness.errors import UserError
from eval_harness.local_ray import local_ray
from eval_harness.runner.worker import Event, Failure, Signal, Worker
from eval_harness.sampling.backend import Backend, Completion, NextRequest, Prompt, Request, choose_backend
from eval_harness.sampling.settings import BackendSettings, SamplingSettings

CLOSE_SECONDS = 30


@dataclass(eq=False)
class _Member:
    number: int
    actor: Any
    in_flight: dict[Hashable, Request] = field(default_factory=dict)


class WorkerPool(Backend):
    """Workers pull requests as they have room, so a fast one does more. A lost one's requests go to the others.

    Sampling starts as soon as one worker has loaded the model; the rest join when they have.
    """

    def __init__(self, settings: BackendSettings, workers: int, resources: dict[str, int]) -> None:
        super().__init__()
        actor_class = ray.remote(Worker).options(**resources)
        self._members = [_Member(number, actor_class.remote()) for number in range(workers)]
        self._calls = {member.actor.load.remote(settings): member for member in self._members}  # one for each busy one
        self._idle: list[_Member] = []
        self._unassigned: deque[Request] = deque()

    def wait_for_a_worker(self) -> None:
        while not self._idle:
            member, (event,) = self._next_events()
            if isinstance(event, Failure):
                self._lose(member, event)
            else:
                self._idle.append(member)
        self.has_chat_template, self._description = self._ask("introduce")

    def describe(self) -> dict[str, Any]:
        return self._description

    def render(self, prompt: Prompt) -> str:
        return self._ask("render", prompt)

    def stream(self, next_request: NextRequest, settings: SamplingSettings) -> Iterator[Completion]:
        def has_work() -> bool:
            if not self._unassigned and (request := next_request()):
                self._unassigned.append(request)
            return bool(self._unassigned)

        streaming: set[_Member] = set()
        while has_work() or streaming:
            while self._idle and self._unassigned:
                member = self._idle.pop()
                streaming.add(member)
                self._calls[member.actor.start.remote(settings)] = member

            member, events = self._next_events()
            for event in events:
                if isinstance(event, Completion):
                    del member.in_flight[event.key]
                    yield event
            match events[-1]:
                case Completion():
                    self._calls[member.actor.poll.remote()] = member
                case Signal.HAS_ROOM:
                    request = self._unassigned.popleft() if has_work() else None
                    if request:
                        member.in_flight[request.key] = request
                    self._calls[member.actor.give.remote(request)] = member
                case Signal.IDLE:
                    streaming.discard(member)
                    self._idle.append(member)
                case Failure() as failure:
                    streaming.discard(member)
                    self._lose(member, failure)

    def close(self) -> None:
        if self._idle:  # lets a backend end its own processes
            ray.wait([m.actor.close.remote() for m in self._idle], num_returns=len(self._idle), timeout=CLOSE_SECONDS)
        for member in self._members:
            ray.kill(member.actor)

    def _next_events(self) -> tuple[_Member, list[Event]]:
        (call,), _ = ray.wait(list(self._calls))
        member = self._calls.pop(call)
        try:
            return member, ray.get(call)
        except ray.exceptions.RayError as error:
            return member, [Failure(str(error), is_users=False)]

    def _ask(self, method: str, *arguments: Any) -> Any:
        try:
            return ray.get(getattr(self._idle[0].actor, method).remote(*arguments))
        except ray.exceptions.RayTaskError as error:
            raise error.cause from error
        except ray.exceptions.RayError as error:
            self._lose(self._idle.pop(0), Failure(str(error), is_users=False))
            self.wait_for_a_worker()
            return self._ask(method, *arguments)

    def _lose(self, member: _Member, failure: Failure) -> None:
        if failure.is_users:
            raise UserError(failure.message)
        ray.kill(member.actor)
        self._members.remove(member)
        self._unassigned.extend(member.in_flight.values())
        print(f"worker {member.number} was lost, {len(self._members)} left: {failure.message}", file=sys.stderr)
        if not self._members:
            raise UserError(
                "every worker was lost, for the reasons above. The finished samples are stored: "
                "run the same command again to resume."
            )


@contextmanager
def open_pool(settings: BackendSettings, workers: int, address: str | None) -> Iterator[WorkerPool]:
    """Start workers on the Ray that this process is connected to, else on the one at `address`, else on a new one."""
    with ExitStack() as stack:
        is_ours = address in (None, "", "local") and not ray.is_initialized()
        if is_ours:
            stack.enter_context(local_ray())
        elif not ray.is_initialized():
            try:
                ray.init(address=address)
            except (ConnectionError, ValueError) as error:
                raise UserError(f"cannot reach a Ray cluster at {address}. Check --ray-address. ({error})") from error
            stack.callback(ray.shutdown)
        pool = stack.enter_context(WorkerPool(_portable(settings), workers, _resources(settings, workers, is_ours)))
        pool.wait_for_a_worker()
        yield pool


def _portable(settings: BackendSettings) -> BackendSettings:
    """Workers elsewhere have another working directory, and must not choose `auto` each for themselves."""
    backend = choose_backend(settings)
    paths = {"model": settings.model, "lora": settings.lora, "tokenizer": settings.tokenizer}
    local = {name: str(Path(path).resolve()) for name, path in paths.items() if path and Path(path).exists()}
    return settings.model_copy(update={"backend": backend} | ({} if backend == "openai" else local))


def _resources(settings: BackendSettings, workers: int, whole_machine: bool) -> dict[str, int]:
    cluster = ray.cluster_resources()
    gpus = int(cluster.get("GPU", 0))
    uses_gpu = gpus and choose_backend(settings) != "openai" and settings.device != "cpu"
    each = settings.tensor_parallel if uses_gpu else 0
    if each * workers > gpus:
        raise UserError(f"{workers} workers need {each * workers} GPUs, and Ray has {gpus}. Lower --workers.")
    # Ray gives each worker as many threads as it has CPUs.
    return {"num_gpus": each, "num_cpus": int(cluster["CPU"]) // workers if whole_machine else 1}
